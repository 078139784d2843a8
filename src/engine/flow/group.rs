//! The calls that share a queue, a window and a rate limit.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use tokio::sync::Notify;
use tokio::time::Instant;

use super::feedback::{Feedback, Load};
use super::gate::{Closed, Gate, PATIENCE};
use super::pacing::Pacing;
use super::window::Window;
use crate::request::operation::Operation;

/// A request that has been let through.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sent {
    at: Instant,
    is_probe: bool,
}

/// A queued call.
#[derive(Default)]
pub(super) struct Waiter {
    pub granted: OnceLock<Sent>,
    pub wake: Notify,
    /// Its cutoff, if the caller fixed that.
    cutoff: Option<Instant>,
}

/// Whether requests are being served, which is what stops a queued call's deadline.
#[derive(Default)]
pub(super) struct Health {
    pub is_failing: bool,
    pub last_served: Option<Instant>,
}

impl Health {
    pub fn record(&mut self, load: Load, now: Instant) {
        match load {
            Load::Served => *self = Self { is_failing: false, last_served: Some(now) },
            Load::Shed(_) | Load::Faulty => self.is_failing = true,
            Load::Unknown => {}
        }
    }
}

pub(super) struct Group {
    pub window: Window,
    pub health: Health,
    pub served: Arc<Notify>,
    /// Calls that have a place here, whatever they are doing.
    pub calls: usize,
    pub in_flight: usize,
    pacing: Pacing,
    /// Holding a call until a final limit lifts would run it twice, so its group learns nothing and never waits.
    limit_is_final: bool,
    /// Requests in flight that have not been reported on.
    pending: usize,
    last_sent: Instant,
    probe_sent: Option<Instant>,
    queue: BTreeMap<u64, Arc<Waiter>>,
    /// The same calls by their fixed cutoffs, to find those for which a limit lifts too late.
    cutoffs: BTreeSet<(Instant, u64)>,
    /// The first call of the queue keeps the group's one timer: its number, and when to look again.
    alarm: Option<(u64, Instant)>,
}

impl Group {
    pub fn new(operation: &Operation, cap: usize) -> Self {
        let is_paced = operation.limit_group.is_some() && !operation.rate_limit_is_final;
        Self {
            window: Window::new(cap),
            health: Health::default(),
            served: Arc::default(),
            calls: 0,
            in_flight: 0,
            pacing: if is_paced { Pacing::NotLearned } else { Pacing::Unlimited },
            limit_is_final: operation.rate_limit_is_final,
            pending: 0,
            last_sent: Instant::now(),
            probe_sent: None,
            queue: BTreeMap::new(),
            cutoffs: BTreeSet::new(),
            alarm: None,
        }
    }

    pub fn has_queue(&self) -> bool {
        !self.queue.is_empty()
    }

    pub fn closed(&self, now: Instant) -> Option<Closed> {
        self.pacing.closed(now).max(self.window.closed(now))
    }

    pub fn alarm_for(&self, number: u64) -> Option<Instant> {
        self.alarm.filter(|(first, _)| *first == number).map(|(_, at)| at)
    }

    pub fn enqueue(&mut self, number: u64, cutoff: Option<Instant>) -> Arc<Waiter> {
        self.cutoffs.extend(cutoff.map(|cutoff| (cutoff, number)));
        self.queue.entry(number).or_insert_with(|| Arc::new(Waiter { cutoff, ..Waiter::default() })).clone()
    }

    pub fn dequeue(&mut self, number: u64) -> Option<Arc<Waiter>> {
        let waiter = self.queue.remove(&number)?;
        waiter.cutoff.inspect(|cutoff| _ = self.cutoffs.remove(&(*cutoff, number)));
        Some(waiter)
    }

    /// Lets one request through, if the gate allows.
    pub fn admit(&mut self, now: Instant) -> Option<Sent> {
        let is_probe = match self.gate(now) {
            Gate::WaitUntil(_) => return None,
            gate => gate == Gate::Probe,
        };
        self.in_flight += 1;
        self.pending += 1;
        self.last_sent = now;
        self.probe_sent = is_probe.then_some(now).or(self.probe_sent);
        Some(Sent { at: now, is_probe })
    }

    /// Hands a permit to the first call of the queue, if the gate allows.
    pub fn admit_first(&mut self, now: Instant) -> Option<()> {
        let first = *self.queue.first_key_value()?.0;
        let (sent, waiter) = (self.admit(now)?, self.dequeue(first)?);
        _ = waiter.granted.set(sent);
        waiter.wake.notify_one();
        Some(())
    }

    /// Gives whether the request was a probe that was shed.
    pub fn report(&mut self, sent: Sent, Feedback { load, usage }: Feedback, now: Instant) -> bool {
        self.pending -= 1;
        self.probe_sent.take_if(|latest| sent.is_probe && *latest == sent.at);
        self.health.record(load, now);
        if self.limit_is_final {
            return false;
        }
        self.pacing.learn(usage, sent.at, now);
        match load {
            Load::Served => {
                self.window.grow(now, sent.is_probe);
                self.served.notify_waiters();
            }
            Load::Shed(shed) => {
                self.window.shrink(now, shed, sent.is_probe, self.calls);
                return sent.is_probe && self.window.is_probing();
            }
            Load::Faulty | Load::Unknown => {}
        }
        false
    }

    /// Gives whether the first call of the queue needs only a permit. Otherwise this wakes the few calls that
    /// a change concerns, so that a long queue costs no more per call.
    pub fn is_ready(&mut self, now: Instant) -> bool {
        let before = self.alarm.take();
        let Some((&first, waiter)) = self.queue.first_key_value() else { return false };
        let Gate::WaitUntil(until) = self.gate(now) else { return true };
        // A timer that rings too soon is harmless, and is then set again.
        self.alarm = before.filter(|(number, at)| *number == first && now < *at && *at <= until);
        if self.alarm.is_none() {
            self.alarm = Some((first, until));
            waiter.wake.notify_one();
        }
        if let Some(Closed { until, .. }) = self.closed(now) {
            while let Some(&(_, number)) = self.cutoffs.first().filter(|(cutoff, _)| *cutoff <= until) {
                self.cutoffs.pop_first();
                self.queue[&number].wake.notify_one();
            }
        }
        false
    }

    fn gate(&self, now: Instant) -> Gate {
        let gate =
            self.window.gate(now, self.in_flight, self.last_sent).max(self.pacing.gate(now, self.pending));
        match self.probe_sent.map(|sent| sent + PATIENCE) {
            Some(until) if gate == Gate::Probe && now < until => Gate::WaitUntil(until),
            _ => gate,
        }
    }
}
