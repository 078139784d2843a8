//! What a process has used: time, CPU and memory.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Usage {
    /// In seconds.
    pub wall: f64,
    /// User and kernel time together, in seconds.
    pub cpu: f64,
    /// This process's resident bytes, whoever's time was measured.
    pub peak_memory: f64,
}

pub struct Stopwatch {
    whose: UsageWho,
    started: Instant,
    cpu_before: f64,
}

impl Stopwatch {
    pub fn start(whose: UsageWho) -> Result<Self> {
        Ok(Self { whose, started: Instant::now(), cpu_before: cpu_seconds(whose)? })
    }

    pub fn stop(self) -> Result<Usage> {
        Ok(Usage {
            wall: self.started.elapsed().as_secs_f64(),
            cpu: cpu_seconds(self.whose)? - self.cpu_before,
            peak_memory: peak_memory()?,
        })
    }
}

fn cpu_seconds(whose: UsageWho) -> Result<f64> {
    let usage = getrusage(whose)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

/// Not from `getrusage`, whose figure starts at the parent's.
fn peak_memory() -> Result<f64> {
    Ok(proc_field("/proc/self/status", "VmHWM")?.trim_end_matches(" kB").parse::<f64>()? * 1024.0)
}

/// The value of the first `name: value` line.
pub fn proc_field(file: &str, name: &str) -> Result<String> {
    let text = fs::read_to_string(file)?;
    let field = text.lines().filter_map(|line| line.split_once(':')).find(|(key, _)| key.trim() == name);
    Ok(field.with_context(|| format!("{file} has no {name}"))?.1.trim().to_owned())
}
