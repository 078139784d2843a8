//! What each side costs to compile from nothing.

use std::collections::HashSet;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use nix::sys::resource::UsageWho;
use serde_json::Value;

use super::figures::{ratio, time, verdicts};
use super::{Choice, Lines, Row, Table};
use crate::trial::{in_turns, median};
use crate::usage::{Stopwatch, Usage};

pub fn table() -> Table {
    let rows = vec![Row::new("cold-build", cold_build)];
    Table { name: "build", columns: &["Cost", "Ours", "Stock", "Stock ÷ ours", "Goal"], rows }
}

struct Build {
    usage: Usage,
    crates: usize,
}

fn cold_build(choice: &Choice) -> Result<Lines> {
    let builds = in_turns(&["ours", "peer"], choice.rounds(3), |package, _| Build::of(package))?;
    let line = |what: &str, figure: fn(&Build) -> f64, show: fn(f64) -> String| {
        let [ours, stock] = [0, 1].map(|side| median(&builds[side], figure));
        let verdict = verdicts(&[("within 10%".into(), ours <= 1.1 * stock)]);
        vec![what.into(), show(ours), show(stock), ratio(stock / ours), verdict]
    };
    Ok(vec![
        line("Crates compiled", |build| build.crates as f64, |crates| crates.to_string()),
        line("Cold debug build: time", |build| build.usage.wall, time),
        line("Cold debug build: CPU", |build| build.usage.cpu, time),
    ])
}

impl Build {
    fn of(package: &str) -> Result<Self> {
        let target = tempfile::tempdir()?;
        let mut cargo = Command::new("cargo");
        cargo.args(["build", "--offline", "--quiet", "--message-format=json", "--package", package]);
        // A dependency from a registry is never built incrementally, and a compiler cache is not cold.
        cargo.env("CARGO_INCREMENTAL", "0").env("RUSTC_WRAPPER", "").env("CARGO_TARGET_DIR", target.path());

        let stopwatch = Stopwatch::start(UsageWho::RUSAGE_CHILDREN)?;
        let output = cargo.current_dir(env!("CARGO_MANIFEST_DIR")).stderr(Stdio::inherit()).output()?;
        let usage = stopwatch.stop()?;
        ensure!(output.status.success(), "{package} did not build");

        let messages: Vec<Value> =
            serde_json::Deserializer::from_slice(&output.stdout).into_iter().collect::<Result<_, _>>()?;
        let artifacts = messages.iter().filter(|message| message["reason"] == "compiler-artifact");
        let crates: HashSet<_> = artifacts.map(|artifact| &artifact["package_id"]).collect();
        Ok(Self { usage, crates: crates.len() })
    }
}
