//! What each side costs to compile from nothing.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use nix::sys::resource::UsageWho;
use serde_json::Value;

use super::figures::{ratio, time, verdict};
use super::{Lines, Table};
use crate::trial::{median, rounds};
use crate::usage::{Stopwatch, Times};

pub const TABLE: Table = Table {
    name: "build",
    columns: &["Cost", "Ours", "Peer", "Peer ÷ ours", "Goal"],
    rows: &[("cold-build", cold_build)],
};

struct Build {
    times: Times,
    crates: usize,
    generator: f64,
}

fn cold_build() -> Result<Lines> {
    let (mut ours, mut peer) = (Vec::new(), Vec::new());
    for _ in 0..rounds(3)? {
        ours.push(Build::of("ours", "../..")?);
        peer.push(Build::of("peer", "peer")?);
    }
    let medians =
        |figure: fn(&Build) -> f64| [&ours, &peer].map(|side| median(side.iter().map(figure).collect()));
    let [our_generator, peer_generator] = medians(|build| build.generator);
    let line = |what: &str, figure: fn(&Build) -> f64, show: fn(f64) -> String| {
        let [ours, peer] = medians(figure);
        vec![what.into(), show(ours), show(peer), ratio(peer / ours), verdict("No worse", ours <= peer)]
    };
    Ok(vec![
        line("Crates compiled", |build| build.crates as f64, |crates| crates.to_string()),
        line("Cold debug build: time", |build| build.times.wall, time),
        line("Cold debug build: CPU", |build| build.times.cpu, time),
        vec![
            "The generator's run, within that".into(),
            time(our_generator),
            time(peer_generator),
            ratio(peer_generator / our_generator),
            verdict("Under 1 s", our_generator < 1.0),
        ],
    ])
}

impl Build {
    /// `generating` is the folder of the crate whose build script writes the client.
    fn of(package: &str, generating: &str) -> Result<Self> {
        let (here, target) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir()?);
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["build", "--offline", "--quiet", "--message-format=json", "--package", package]);
        // A dependency from a registry is never built incrementally, and a compiler cache is not cold.
        cargo.env("CARGO_INCREMENTAL", "0").env("RUSTC_WRAPPER", "").env("CARGO_TARGET_DIR", target.path());
        let (times, output) = timed(cargo.current_dir(here))?;

        let messages: Vec<Value> = output.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
        let artifacts = || messages.iter().filter(|message| message["reason"] == "compiler-artifact");
        let crates: HashSet<_> = artifacts().map(|artifact| &artifact["package_id"]).collect();

        let folder = here.join(generating).canonicalize()?;
        let script = artifacts()
            .find(|artifact| path(&artifact["target"]["src_path"]) == Some(folder.join("build.rs")))
            .and_then(|artifact| path(&artifact["filenames"][0]))
            .context("cargo compiled no generator")?;
        let mut generator = Command::new(script);
        generator.current_dir(folder).env("OUT_DIR", target.path());
        let runs = (0..5).map(|_| Ok(timed(&mut generator)?.0.wall)).collect::<Result<_>>()?;
        ensure!(target.path().join("generated.rs").exists(), "the generator wrote nothing");
        Ok(Self { times, crates: crates.len(), generator: median(runs) })
    }
}

fn path(value: &Value) -> Option<PathBuf> {
    Path::new(value.as_str()?).canonicalize().ok()
}

fn timed(command: &mut Command) -> Result<(Times, String)> {
    let stopwatch = Stopwatch::start(UsageWho::RUSAGE_CHILDREN)?;
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok((stopwatch.stop()?, String::from_utf8(output.stdout)?))
}
