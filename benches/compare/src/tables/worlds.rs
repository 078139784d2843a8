//! Ours and the experts on the same worlds: a table by family, and the goals.

use std::ops::Range;

use super::figures::{ratio, verdicts};
use crate::worlds::{CLIENTS, FAMILIES, Trial, percentile};

/// Nothing is tuned on these.
pub const SEEDS: Range<u64> = 7_000_000..7_000_320;

/// One client's figures over some worlds.
#[derive(Clone, Copy)]
struct Score {
    median: f64,
    tail: f64,
    requests_a_call: f64,
    /// The worlds in which it lost a healthy call.
    losing: usize,
}

impl Score {
    fn of<'a>(trials: impl Iterator<Item = &'a Trial> + Clone) -> Self {
        let time = |share| percentile(trials.clone().map(|trial| trial.times_the_floor), share);
        Self {
            median: time(0.5),
            tail: time(0.95),
            requests_a_call: percentile(trials.clone().map(|trial| trial.requests_a_call), 0.5),
            losing: trials.filter(|trial| trial.lost > 0).count(),
        }
    }

    fn cell(self) -> String {
        let losing = if self.losing > 0 { format!(", **loses in {}**", self.losing) } else { String::new() };
        format!("{:.2}x ({:.2}x), {:.2}{losing}", self.median, self.tail, self.requests_a_call)
    }
}

pub fn table(seeds: &Range<u64>, trials: &[Vec<Trial>; 3]) -> String {
    let in_family = |family| {
        trials.each_ref().map(|trials| Score::of(trials.iter().filter(|trial| trial.world.family == family)))
    };
    let families: Vec<_> = FAMILIES.iter().map(|&family| (family, in_family(family))).collect();
    let all = trials.each_ref().map(|trials| Score::of(trials.iter()));
    let line = |name: &str, cells: [String; 3]| format!("| {name} | {} |", cells.join(" | "));
    let beside = trials.each_ref().map(|trials| {
        format!("{:.1} s", percentile(trials.iter().filter_map(|trial| trial.beside_a_batch), 0.5))
    });

    let mut lines = vec![line("Family", CLIENTS.map(String::from)), "|---|---|---|---|".into()];
    lines.extend(families.iter().map(|(name, scores)| line(&format!("`{name}`"), scores.map(Score::cell))));
    let name = format!("**All {}**, from seed {}", seeds.end - seeds.start, seeds.start);
    lines.push(line(&name, all.map(Score::cell)));
    lines.push(line("Median time of one create beside a batch", beside));
    format!("{}\n\n{}", lines.join("\n"), verdicts(&judge(all, &families)))
}

/// For each figure, the better expert is the one that does better on that figure.
fn judge(all: [Score; 3], families: &[(&str, [Score; 3])]) -> Vec<(String, bool)> {
    let lead = |[ours, tuned, adaptive]: [Score; 3], figure: fn(Score) -> f64| {
        figure(tuned).min(figure(adaptive)) / figure(ours)
    };
    let tail = lead(all, |score| score.tail);
    let behind = families.iter().map(|(name, scores)| (name, 1.0 / lead(*scores, |score| score.median)));
    let (family, behind) = behind.reduce(|most, it| if it.1 > most.1 { it } else { most }).expect("some");
    vec![
        ("no call lost".into(), all[0].losing == 0),
        (format!("a 95th percentile 3x lower than the better expert's ({})", ratio(tail)), tail >= 3.0),
        ("no more requests a call".into(), lead(all, |score| score.requests_a_call) >= 1.0),
        (
            format!("no family's median over 30% behind (`{family}`: {:.0}%)", (behind - 1.0) * 100.0),
            behind <= 1.3,
        ),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ours_is_held_to_the_better_expert_on_each_figure() {
        let score = |median, tail, requests_a_call, losing| Score { median, tail, requests_a_call, losing };
        let met = |ours| {
            let scores = [ours, score(1.0, 9.0, 3.0, 0), score(2.0, 6.0, 1.5, 0)];
            let goals = judge(scores, &[("level", [ours; 3]), ("other", scores)]);
            goals.into_iter().map(|(_, is_met)| is_met).collect::<Vec<_>>()
        };
        assert_eq!(met(score(1.29, 2.0, 1.5, 0)), [true; 4]);
        assert_eq!(met(score(1.31, 2.1, 1.6, 1)), [false; 4]);
    }
}
