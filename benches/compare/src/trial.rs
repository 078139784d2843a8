//! One client process against one new server process, and the median of several such trials.

use std::env;
use std::io::{BufRead, BufReader};
use std::num::NonZeroU64;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::client::{Job, Report, Side, Work};
use crate::server::{Behaviour, Tally};

/// What each end saw.
pub struct Trial {
    pub client: Report,
    pub server: Tally,
}

impl Trial {
    pub fn run(side: Side, work: &Work, behaviour: &Behaviour) -> Result<Self> {
        let mut server = this_program("--server", behaviour)?.stdin(Stdio::piped()).spawn()?;
        let mut said = BufReader::new(server.stdout.take().context("the server has no output")?).lines();
        let base_url = said.next().context("the server did not start")??;

        let client = this_program("--client", &Job { side, base_url, work: work.clone() })?.output()?;
        // This closes the server's input, which is its signal to report and end.
        server.wait()?;
        ensure!(client.status.success(), "the client ({side:?}) failed at {work:?}");
        let tally = said.next().context("the server gave no tally")??;
        Ok(Self { client: serde_json::from_slice(&client.stdout)?, server: serde_json::from_str(&tally)? })
    }

    /// Creates that left no envelope on the server, whatever the client believes.
    pub fn lost(&self) -> u64 {
        self.client.calls.made - self.server.distinct_envelopes
    }

    pub fn doubled(&self) -> u64 {
        self.server.envelopes - self.server.distinct_envelopes
    }
}

fn this_program(role: &str, argument: &impl Serialize) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.args([role, &serde_json::to_string(argument)?]).stdout(Stdio::piped()).stderr(Stdio::inherit());
    Ok(command)
}

/// The trials of one side at one piece of work.
#[derive(Default)]
pub struct Series(Vec<Trial>);

impl Series {
    /// The sides take turns, so that a slow spell of the machine falls on all of them.
    pub fn of_sides<const N: usize>(
        sides: [Side; N],
        rounds: u64,
        work: &Work,
        behaviour: &Behaviour,
    ) -> Result<[Self; N]> {
        let mut all = sides.map(|_| Self::default());
        for seed in 0..self::rounds(rounds)? {
            for (series, side) in all.iter_mut().zip(sides) {
                series.push(Trial::run(side, work, &Behaviour { seed, ..*behaviour })?);
            }
        }
        Ok(all)
    }

    pub fn push(&mut self, trial: Trial) {
        self.0.push(trial);
    }

    pub fn median(&self, figure: impl Fn(&Trial) -> f64) -> f64 {
        median(self.0.iter().map(figure).collect())
    }

    pub fn total(&self, count: impl Fn(&Trial) -> u64) -> u64 {
        self.0.iter().map(count).sum()
    }

    pub fn wall(&self) -> f64 {
        self.median(|trial| trial.client.times.wall)
    }

    pub fn cpu(&self) -> f64 {
        self.median(|trial| trial.client.times.cpu)
    }

    pub fn peak_memory(&self) -> f64 {
        self.median(|trial| trial.client.peak_memory)
    }

    /// For work that has no faults to excuse a failure, and whose cost means nothing if it was not done.
    pub fn ensure_complete(&self, requests: u64) -> Result<()> {
        for Trial { client, server } in &self.0 {
            ensure!(
                client.calls.failed == 0,
                "{} calls failed: {}",
                client.calls.failed,
                client.calls.last_error
            );
            ensure!(
                server.requests == requests,
                "the server saw {} requests, not {requests}",
                server.requests
            );
        }
        Ok(())
    }
}

/// `ROUNDS=1` keeps a run short under a profiler.
pub fn rounds(usual: u64) -> Result<u64> {
    let Ok(chosen) = env::var("ROUNDS") else { return Ok(usual) };
    Ok(chosen.parse::<NonZeroU64>().context("ROUNDS is not a positive number")?.get())
}

pub fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}
