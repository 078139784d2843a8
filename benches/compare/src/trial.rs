//! One client process against one new server process, and the median of several such trials.

use std::env;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use crate::client::{Job, Report, Side, Work};
use crate::server::{Behaviour, Endpoint, Tally};

/// What each end saw.
pub struct Trial {
    pub client: Report,
    pub server: Tally,
}

impl Trial {
    pub fn run(side: Side, work: &Work, behaviour: &Behaviour) -> Result<Self> {
        let mut server = this_program("--server", behaviour)?.stdin(Stdio::piped()).spawn()?;
        let mut said = BufReader::new(server.stdout.take().context("the server has no output")?).lines();
        let endpoint: Endpoint = serde_json::from_str(&said.next().context("the server did not start")??)?;

        let certificate = endpoint.certificate.clone();
        let mut client = this_program("--client", &Job { side, endpoint, work: work.clone() })?;
        // Every client then trusts nginx, and no setting of its own has changed.
        if let Some(certificate) = certificate {
            client.env("SSL_CERT_FILE", certificate).env_remove("SSL_CERT_DIR");
        }
        let client = client.output()?;
        // This closes the server's input, which is its signal to report and end.
        server.wait()?;
        ensure!(client.status.success(), "the client ({side:?}) ended with {} at {work:?}", client.status);

        let server = serde_json::from_str(&said.next().context("the server gave no tally")??)?;
        if let Some(setting) = work.setting {
            ensure!(setting.is_seen_in(&server), "{setting:?} did not come about for {side:?}");
        }
        Ok(Self { client: serde_json::from_slice(&client.stdout)?, server })
    }

    /// For work that has no faults to excuse a failure, and whose cost means nothing if it was not done.
    pub fn ensure_complete(&self, requests: u64) -> Result<()> {
        let Self { client, server } = self;
        ensure!(client.failed == 0, "{} calls failed: {}", client.failed, client.last_error);
        ensure!(server.requests == requests, "the server saw {} requests, not {requests}", server.requests);
        Ok(())
    }
}

fn this_program(role: &str, argument: &impl Serialize) -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.args([role, &serde_json::to_string(argument)?]).stdout(Stdio::piped()).stderr(Stdio::inherit());
    Ok(command)
}

/// Measures each subject `rounds` times. They take turns, so that a slow spell of the machine falls on all.
pub fn in_turns<S, T>(
    subjects: &[S],
    rounds: u64,
    measure: impl Fn(&S, u64) -> Result<T>,
) -> Result<Vec<Vec<T>>> {
    let mut all: Vec<_> = subjects.iter().map(|_| Vec::new()).collect();
    for round in 0..rounds {
        for (results, subject) in all.iter_mut().zip(subjects) {
            results.push(measure(subject, round)?);
        }
    }
    Ok(all)
}

pub fn median<T>(results: &[T], figure: impl Fn(&T) -> f64) -> f64 {
    let mut figures: Vec<_> = results.iter().map(figure).collect();
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}
