//! Putting every client in one situation, and judging ours by the goals.

use std::collections::BTreeMap;
use std::thread;

use anyhow::Result;

use super::figures::{count, time, verdicts};
use super::{Choice, Lines, STAGGER};
use crate::client::{Setting, Side, Work};
use crate::server::Behaviour;
use crate::trial::{Trial, in_turns, median};

pub const COLUMNS: &[&str] = &["Situation", "Floor", "Ours", "Stock", "Tuned", "Adaptive", "Goals"];

pub struct Situation {
    pub what: String,
    pub work: Work,
    pub server: Behaviour,
    /// The least seconds that the server's delays allow, with 100 requests in flight.
    pub floor: f64,
    /// A goal besides the two of every situation: none lost or doubled, and at most 15% slower than an expert.
    pub most_requests_a_call: Option<f64>,
    pub rounds: u64,
    /// It is nearly all waiting, so the clients run side by side, and once.
    pub waits: bool,
}

/// One client's rounds: the median time and requests, and the sum of the rest.
#[derive(Default)]
struct Score {
    seconds: f64,
    requests_a_call: f64,
    /// Calls whose work the server never did, whatever the client believes.
    lost: u64,
    doubled: u64,
    /// Calls that ended in an error, whether lost or not.
    failed: u64,
    files_refused: u64,
}

type Scores = BTreeMap<Side, Score>;

impl Situation {
    pub fn measure(&self, choice: &Choice) -> Result<Lines> {
        let trials = self.trials(choice)?;
        let scores: Scores =
            choice.sides.iter().zip(&trials).map(|(side, trials)| (*side, self.score(trials))).collect();
        let mut cells = vec![self.what.clone(), time(self.floor)];
        cells.extend(Side::ALL.map(|side| scores.get(&side).map(Score::cell).unwrap_or_default()));
        cells.push(verdicts(&self.judge(&scores)));
        Ok(vec![cells])
    }

    fn trials(&self, choice: &Choice) -> Result<Vec<Vec<Trial>>> {
        let trial = |side: &Side, seed| {
            let trial = Trial::run(*side, &self.work, &Behaviour { seed, ..self.server })?;
            if *side == Side::Ours && trial.client.failed > 0 {
                eprintln!("Our last error in \"{}\": {}", self.what, trial.client.last_error);
            }
            Ok(trial)
        };
        if !self.waits {
            return in_turns(&choice.sides, choice.rounds(self.rounds), trial);
        }
        thread::scope(|scope| {
            let mut running = Vec::new();
            for side in &choice.sides {
                running.push(scope.spawn(move || trial(side, 0)));
                thread::sleep(STAGGER);
            }
            running.into_iter().map(|trial| Ok(vec![trial.join().expect("no trial panics")?])).collect()
        })
    }

    fn score(&self, trials: &[Trial]) -> Score {
        let total = |count: &dyn Fn(&Trial) -> u64| trials.iter().map(count).sum();
        Score {
            seconds: median(trials, |trial| trial.client.usage.wall),
            requests_a_call: median(trials, |trial| trial.server.requests as f64) / self.work.calls as f64,
            lost: total(&|trial| self.work.calls.saturating_sub(trial.server.served)),
            doubled: total(&|trial| trial.server.doubled),
            failed: total(&|trial| trial.client.failed),
            files_refused: total(&|trial| trial.client.files_refused),
        }
    }

    /// A goal is left out if a client that it needs was not run.
    fn judge(&self, scores: &Scores) -> Vec<(String, bool)> {
        let Some(ours) = scores.get(&Side::Ours) else { return Vec::new() };
        // An expert that gave up on calls has not set a time.
        let experts = [Side::Tuned, Side::Adaptive].into_iter().filter_map(|side| scores.get(&side));
        let fastest = experts.filter(|it| it.is_exact()).map(|it| it.seconds).reduce(f64::min);

        let mut verdicts = vec![("none lost or doubled".into(), ours.is_exact())];
        verdicts.extend(fastest.map(|seconds| ("within 15%".into(), ours.seconds <= 1.15 * seconds)));
        verdicts.extend(
            self.most_requests_a_call.map(|most| (format!("{most} a call"), ours.requests_a_call <= most)),
        );
        if let Some(Setting::FileLimit(_)) = self.work.setting {
            verdicts.push(("files still open".into(), ours.files_refused == 0));
        }
        verdicts
    }
}

impl Score {
    fn is_exact(&self) -> bool {
        self.lost + self.doubled + self.failed == 0
    }

    fn cell(&self) -> String {
        let mut cell = format!("{}, {:.2}", time(self.seconds), self.requests_a_call);
        let unreported = self.failed.saturating_sub(self.lost);
        for (calls, fate) in [(self.lost, "lost"), (self.doubled, "doubled"), (unreported, "sent but failed")]
        {
            if calls > 0 {
                cell += &format!(", **{} {fate}**", count(calls));
            }
        }
        if self.files_refused > 0 {
            cell += ", **out of files**";
        }
        cell
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::client::Task;

    #[test]
    fn ours_is_held_to_each_expert_that_lost_nothing() {
        let situation = Situation {
            what: String::new(),
            work: Work::all_at_once(Task::Create, 100),
            server: Behaviour::default(),
            floor: 10.0,
            most_requests_a_call: Some(1.5),
            rounds: 1,
            waits: false,
        };
        let score =
            |seconds, requests_a_call, lost| Score { seconds, requests_a_call, lost, ..Score::default() };
        let judge = |ours, adaptive| {
            let scores = [(Side::Ours, ours), (Side::Tuned, score(20.0, 5.0, 0)), (Side::Adaptive, adaptive)];
            verdicts(&situation.judge(&scores.into()))
        };
        assert_eq!(
            judge(score(12.5, 1.5, 0), score(10.5, 1.75, 0)),
            "**Missed:** within 15%. Met: none lost or doubled; 1.5 a call."
        );
        assert_eq!(
            judge(score(12.5, 1.6, 1), score(10.5, 1.75, 1)),
            "**Missed:** none lost or doubled; 1.5 a call. Met: within 15%."
        );
    }
}
