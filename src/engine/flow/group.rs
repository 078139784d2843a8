//! The calls of one operation under one API key, which share a queue and a rate limit.

use std::time::Duration;

use tokio::time::Instant;

use super::feedback::Feedback;
use super::pacing::{Gate, Pacing};
use super::queue::{Claim, Queue};
use super::stopwatch::Stopwatch;
use super::throttle::Throttle;
use crate::engine::failure_mode::Signal;

/// How long the queue waits for the response to a request that asks about the limit.
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) struct Group<Grant> {
    pub queue: Queue<Grant>,
    /// Requests that hold a permit.
    pub in_flight: usize,
    /// The time in which it has had nothing but 429s.
    pub downtime: Stopwatch,
    pacing: Pacing,
    pub throttle: Throttle,
    /// Requests with no response yet.
    pending: usize,
    /// The number of the request that asks about the limit, and when it was sent.
    probe: Option<(u64, Instant)>,
}

impl<Grant> Group<Grant> {
    pub fn new(is_known_to_be_limited: bool, now: Instant) -> Self {
        Self {
            queue: Queue::new(),
            in_flight: 0,
            downtime: Stopwatch::default(),
            pacing: if is_known_to_be_limited { Pacing::NotLearned } else { Pacing::Unlimited },
            throttle: Throttle::new(now),
            pending: 0,
            probe: None,
        }
    }

    /// When the rate limit lets the next request go.
    pub fn next(&self, now: Instant) -> Instant {
        let paced = match (self.pacing.gate(now, self.pending), self.probe) {
            (Gate::WaitUntil(until), _) => until,
            (Gate::Probe, Some((_, sent))) => sent + PROBE_TIMEOUT,
            (Gate::Probe | Gate::Open, _) => now,
        };
        let untried = self.queue.best_probe().filter(|(claim, _)| claim.attempts == 0);
        paced.max(self.throttle.next(now, untried.and_then(|(claim, _)| claim.cutoff)))
    }

    pub fn is_paused(&self, now: Instant) -> bool {
        self.throttle.paused_until(now).is_some()
    }

    pub fn retry_after(&self, now: Instant) -> Option<Duration> {
        let announced = self.pacing.closed(now).map(|closed| closed.resets);
        announced.max(self.throttle.paused_until(now)).map(|lifts| lifts - now)
    }

    pub fn opens_too_late_for(&self, claim: &Claim, now: Instant) -> bool {
        claim
            .cutoff
            .is_some_and(|cutoff| self.pacing.closed(now).is_some_and(|closed| closed.until >= cutoff))
    }

    /// Has a call that waits in vain find that out. When it leaves, this runs again for the next.
    pub fn wake_hopeless(&self, now: Instant) {
        if let Some((claim, waiter)) = self.queue.best_probe()
            && self.opens_too_late_for(claim, now)
        {
            waiter.wake.notify_one();
        }
    }

    /// Gives the request's number in this group.
    pub fn send(&mut self, now: Instant) -> u64 {
        let number = self.throttle.send(!self.queue.is_empty(), now);
        if self.pacing.gate(now, self.pending) == Gate::Probe {
            self.probe = Some((number, now));
        }
        (self.in_flight, self.pending) = (self.in_flight + 1, self.pending + 1);
        number
    }

    pub fn report(
        &mut self,
        (number, sent): (u64, Instant),
        claim: &Claim,
        feedback: Feedback,
        now: Instant,
    ) {
        self.pending -= 1;
        self.probe.take_if(|(probe, _)| *probe == number);
        self.pacing.learn(feedback.usage, sent, now);
        match feedback.signal {
            Signal::Served | Signal::InProgress => {
                self.throttle.accept(number, sent);
                self.downtime.stop(now);
            }
            Signal::RateLimited if claim.is_singled_out => self.throttle.forget(),
            Signal::RateLimited => {
                // Headers tell more than the throttle could learn.
                match self.pacing.closed(now) {
                    Some(_) => self.throttle.forget(),
                    None => self.throttle.refuse(number, sent, feedback.retry_after, now),
                }
                self.downtime.run(sent, now);
            }
            _ => {}
        }
    }
}
