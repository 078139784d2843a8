//! The order in which a group's calls are sent.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use tokio::sync::Notify;
use tokio::time::Instant;

use super::health::Strikes;

/// What flow control knows of a call that wants a permit.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Claim {
    /// Its batch, or 0.
    lane: usize,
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
    pub fn new(lane: usize, weight: u32) -> Self {
        Self { lane, weight, ..Self::default() }
    }

    fn as_probe(&self) -> ProbeOrder {
        (self.strikes.is_costly, self.attempts, self.cutoff.is_none(), self.cutoff)
    }
}

/// A call that has failed may have a fault of its own, so the fewest attempts go first, and then the nearest cutoff.
type ProbeOrder = (bool, u32, bool, Option<Instant>);

/// A round and a lane. Each lane has one call in a round, so a batch delays another call by one request.
pub(super) type Turn = (u64, usize);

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
    round: u64,
    /// The last round of each lane that has calls in a later round than this.
    last_rounds: BTreeMap<usize, u64>,
    /// One call keeps the queue's timer, so that a long queue costs no more per call.
    alarm: Option<(Turn, Instant)>,
}

impl<Grant> Queue<Grant> {
    pub fn new() -> Self {
        let (calls, probes, last_rounds) = Default::default();
        Self { calls, probes, round: 0, last_rounds, alarm: None }
    }

    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    /// Puts a call at the back of its lane.
    pub fn push(&mut self, claim: Claim) -> (Turn, Arc<Waiter<Grant>>) {
        // Or the few calls that hang would soon hold every permit.
        let (lane, stride) = if claim.strikes.is_costly { (!claim.lane, 100) } else { (claim.lane, 1) };
        let last = self.last_rounds.entry(lane).or_default();
        *last = self.round.max(*last) + stride;
        let turn = (*last, lane);
        let waiter = Arc::new(Waiter { granted: OnceLock::new(), wake: Notify::new() });
        self.probes.insert((claim.as_probe(), turn));
        self.calls.insert(turn, Entry { claim, waiter: waiter.clone() });
        (turn, waiter)
    }

    pub fn remove(&mut self, turn @ (round, lane): Turn) -> Option<(Claim, Arc<Waiter<Grant>>)> {
        let Entry { claim, waiter } = self.calls.remove(&turn)?;
        self.probes.remove(&(claim.as_probe(), turn));
        self.alarm.take_if(|(keeper, _)| *keeper == turn);
        if self.is_empty() || round <= self.round && self.last_rounds.get(&lane) == Some(&round) {
            self.last_rounds.retain(|_, last| !self.calls.is_empty() && *last > self.round);
        }
        Some((claim, waiter))
    }

    pub fn pop(&mut self, is_probe: bool) -> Option<(Claim, Arc<Waiter<Grant>>)> {
        let first = *self.calls.first_key_value()?.0;
        self.round = self.round.max(first.0);
        self.remove(self.probes.first().filter(|_| is_probe).map_or(first, |(_, turn)| *turn))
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
