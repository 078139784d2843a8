//! The order in which a group's calls are sent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use tokio::sync::Notify;
use tokio::time::Instant;

use super::health::Strikes;

/// What flow control knows of a call that wants a permit.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Claim {
    /// The id of its batch, or 0.
    batch: usize,
    /// See [`weight`](super::window::weight).
    pub weight: u32,
    pub attempts: u32,
    pub strikes: Strikes,
    /// It has had a 429 while other calls were accepted, so its 429s say nothing of the limit.
    pub is_singled_out: bool,
    /// When it is too late to send, if that is fixed.
    pub cutoff: Option<Instant>,
}

impl Claim {
    pub fn new(batch: usize, weight: u32) -> Self {
        Self { batch, weight, ..Self::default() }
    }

    fn as_probe(&self) -> ProbeOrder {
        (self.strikes.is_costly, self.attempts, self.cutoff.is_none(), self.cutoff)
    }
}

/// A call that has failed may have a fault of its own, so the fewest attempts go first, and then the nearest cutoff.
type ProbeOrder = (bool, u32, bool, Option<Instant>);

/// Whether its calls are costly, and their batch. Each line sends one call in a round, so a batch delays another call
/// by one request.
type Line = (bool, usize);

/// A line, and a place in it.
pub(super) type Turn = (Line, u64);

pub(super) struct Waiter<Grant> {
    pub granted: OnceLock<Grant>,
    pub wake: Notify,
}

struct Entry<Grant> {
    claim: Claim,
    waiter: Arc<Waiter<Grant>>,
}

pub(super) struct Queue<Grant> {
    calls: BTreeMap<Turn, Entry<Grant>>,
    probes: BTreeSet<(ProbeOrder, Turn)>,
    pushed: u64,
    round: u64,
    /// The next round of each line that has calls, and the same in order.
    lines: BTreeMap<Line, u64>,
    rounds: BTreeSet<(u64, Line)>,
    /// One call keeps the queue's timer, so that a long queue costs no more per call.
    alarm: Option<(Turn, Instant)>,
}

impl<Grant> Queue<Grant> {
    pub fn new() -> Self {
        let (calls, probes, lines, rounds) = Default::default();
        Self { calls, probes, pushed: 0, round: 0, lines, rounds, alarm: None }
    }

    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    /// Puts a call at the back of its line.
    pub fn push(&mut self, claim: Claim) -> (Turn, Arc<Waiter<Grant>>) {
        let line = (claim.strikes.is_costly, claim.batch);
        if !self.lines.contains_key(&line) {
            self.schedule(line);
        }
        self.pushed += 1;
        let turn = (line, self.pushed);
        let waiter = Arc::new(Waiter { granted: OnceLock::new(), wake: Notify::new() });
        self.probes.insert((claim.as_probe(), turn));
        self.calls.insert(turn, Entry { claim, waiter: waiter.clone() });
        (turn, waiter)
    }

    pub fn remove(&mut self, turn @ (line, _): Turn) -> Option<(Claim, Arc<Waiter<Grant>>)> {
        let Entry { claim, waiter } = self.calls.remove(&turn)?;
        self.probes.remove(&(claim.as_probe(), turn));
        self.alarm.take_if(|(keeper, _)| *keeper == turn);
        if self.first_of(line).is_none()
            && let Some(round) = self.lines.remove(&line)
        {
            self.rounds.remove(&(round, line));
        }
        Some((claim, waiter))
    }

    pub fn pop(&mut self, is_probe: bool) -> Option<(Claim, Arc<Waiter<Grant>>)> {
        let (round, next_line) = *self.rounds.first()?;
        let turn = if is_probe { self.probe_from(next_line)? } else { self.first_of(next_line)? };
        self.round = round;
        self.schedule(turn.0);
        self.remove(turn)
    }

    /// Gives a line its next round.
    fn schedule(&mut self, line @ (is_costly, _): Line) {
        // Or the few calls that hang would soon hold every permit.
        let round = self.round + if is_costly { 100 } else { 1 };
        if let Some(old) = self.lines.insert(line, round) {
            self.rounds.remove(&(old, line));
        }
        self.rounds.insert((round, line));
    }

    /// The best probe. Of equals, one of this line's.
    fn probe_from(&self, line: Line) -> Option<Turn> {
        let best @ (order, _) = self.probes.first()?;
        Some(self.probes.range((*order, (line, 0))..=(*order, (line, u64::MAX))).next().unwrap_or(best).1)
    }

    fn first_of(&self, line: Line) -> Option<Turn> {
        self.calls.range((line, 0)..=(line, u64::MAX)).next().map(|(turn, _)| *turn)
    }

    pub fn best_probe(&self) -> Option<(&Claim, &Waiter<Grant>)> {
        let entry = &self.calls[&self.probes.first()?.1];
        Some((&entry.claim, &entry.waiter))
    }

    /// Has the queue looked at again by `at`. A timer that rings too soon is harmless, and is then set again.
    pub fn set_alarm(&mut self, at: Instant, now: Instant) {
        if self.alarm.is_none_or(|(_, set)| set <= now || at < set)
            && let Some((&turn, entry)) = self.calls.last_key_value()
        {
            self.alarm = Some((turn, at));
            entry.waiter.wake.notify_one();
        }
    }

    /// `now` is when the queue was last looked at. An alarm that has come due since then must still ring.
    pub fn alarm_of(&self, turn: Turn, now: Instant) -> Option<Instant> {
        self.alarm.filter(|(keeper, at)| *keeper == turn && *at > now).map(|(_, at)| at)
    }
}
