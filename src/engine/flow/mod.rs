//! Flow control: when a request may leave.
//!
//! A request needs a [`Permit`], of which a client has a fixed number. Each signal from the server has one rule:
//!
//! | Signal | Rule | Shared by |
//! |---|---|---|
//! | A 5xx, a timeout, no connection, a slow success | [`window`] | An operation |
//! | 429s | [`throttle`] | A [`group`]: an operation and an API key |
//! | `RateLimit` headers | [`pacing`] | A group |
//!
//! The [`scheduler`] picks the group whose rules let a request go, and that group's [`queue`] picks the call. [`health`]
//! says whose fault a failure is, and so whether it counts against the window or the call.

pub(crate) mod feedback;
mod group;
mod health;
mod memory;
pub(crate) mod pacing;
mod queue;
mod responses;
mod scheduler;
mod stopwatch;
mod throttle;
mod window;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, timeout_at};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub(super) use self::feedback::Feedback;
pub(super) use self::health::Blame;
use self::queue::{Claim, Turn, Waiter};
use self::scheduler::{Ids, Scheduler, Ticket};
use super::deadline::{Budget, Downtime, TimeLimit};
use super::lane::Lane;
use crate::lock;
use crate::request::prepared::Request;
use crate::result::api_key::ApiKey;

pub(super) struct Flow(Mutex<Scheduler>);

/// The call cannot be sent in time.
pub(super) struct TooLate {
    pub limit: TimeLimit,
    /// When the server has said that its rate limit lifts.
    pub retry_after: Option<Duration>,
}

impl Flow {
    pub fn new(permits: usize) -> Self {
        Self(Mutex::new(Scheduler::new(permits)))
    }

    pub fn join(&self, request: &Request, lane: Option<&Lane>) -> Place<'_> {
        let operation = xxh3_64(request.group_name().as_bytes());
        let api_key = request.api_key.as_ref().map_or("", ApiKey::as_str);
        let ids = Ids { operation, group: xxh3_64_with_seed(api_key.as_bytes(), operation) };
        let readings = lock(&self.0).join(ids, &request.operation);
        Place {
            flow: self,
            ids,
            claim: Claim::new(lane.map_or(0, Lane::id), window::weight(request.body_len())),
            // A batch has one wait for all its rows, or each fresh row would begin it again.
            waiting_from: if lane.is_some() { Downtime::default() } else { readings },
            blame: Blame::Own,
            queued: None,
        }
    }
}

/// A call's standing with flow control, over all its attempts.
pub(super) struct Place<'a> {
    flow: &'a Flow,
    ids: Ids,
    claim: Claim,
    /// What the server's downtime read when the call began to wait for it.
    waiting_from: Downtime,
    blame: Blame,
    queued: Option<(Turn, Arc<Waiter<Ticket>>)>,
}

impl Place<'_> {
    /// Waits for the call's turn. It also gives how long the server has kept the call waiting with no sign of life.
    pub async fn acquire(&mut self, budget: &Budget) -> Result<(Permit<'_>, Downtime), TooLate> {
        self.claim.cutoff = budget.fixed_cutoff().map(|(cutoff, _)| cutoff);
        self.blame = Blame::Own;
        loop {
            let (waiter, look_again) = {
                let (mut scheduler, now) = (lock(&self.flow.0), Instant::now());
                let downtime = scheduler.downtime(self.ids, self.waiting_from, now);
                let (cutoff, limit) = budget.cutoff(now, downtime);
                let granted = self.queued.as_ref().and_then(|(_, waiter)| waiter.granted.get().copied());
                let group = scheduler.group(self.ids);
                if now >= cutoff || granted.is_none() && group.opens_too_late_for(&self.claim, now) {
                    return Err(TooLate { limit, retry_after: group.retry_after(now) });
                }
                let is_new = self.queued.is_none();
                if let Some(ticket) =
                    granted.or_else(|| is_new.then(|| scheduler.admit_at_once(self.ids, self.claim, now))?)
                {
                    self.queued = None;
                    let (claim, blame) = (&mut self.claim, &mut self.blame);
                    return Ok((
                        Permit { flow: self.flow, ticket, claim, blame, is_reported: false },
                        downtime,
                    ));
                }
                let (turn, waiter) =
                    self.queued.get_or_insert_with(|| scheduler.enqueue(self.ids, self.claim));
                scheduler.update(self.ids, now);
                let alarm = scheduler.group(self.ids).queue.alarm_of(*turn, now);
                (waiter.clone(), alarm.map_or(cutoff, |alarm| alarm.min(cutoff)))
            };
            _ = timeout_at(look_again, waiter.wake.notified()).await;
        }
    }

    /// Whose fault the last attempt's failure was.
    pub fn blame(&self) -> Blame {
        self.blame
    }

    /// The call has waited for as long as the server asked, which is no downtime.
    pub fn has_waited_as_asked(&mut self, wait: Duration) {
        let (mut scheduler, now) = (lock(&self.flow.0), Instant::now());
        let unexcused = scheduler.downtime(self.ids, self.waiting_from, now).failing.saturating_sub(wait);
        self.waiting_from.failing = scheduler.readings(self.ids, now).failing - unexcused;
        self.claim.is_singled_out |= scheduler.group(self.ids).throttle.was_open_during(wait, now);
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        lock(&self.flow.0).leave(self.ids, self.queued.take());
    }
}

/// Leave to have one request in flight.
pub(super) struct Permit<'a> {
    flow: &'a Flow,
    ticket: Ticket,
    claim: &'a mut Claim,
    blame: &'a mut Blame,
    is_reported: bool,
}

impl<'a> Permit<'a> {
    /// Tells when a request sent before this one was last answered, if that was lately. A server with a queue is then
    /// still on its way.
    pub fn queue_moved(&self) -> impl Fn() -> Option<Instant> + use<'a> {
        let (flow, ticket) = (self.flow, self.ticket);
        move || lock(&flow.0).queue_moved(&ticket)
    }

    /// Says how the request went. Only the first report counts.
    pub fn report(&mut self, mut feedback: Feedback) {
        if std::mem::replace(&mut self.is_reported, true) {
            return;
        }
        let now = Instant::now();
        // That the caller was in a hurry says nothing of the server.
        if !feedback.is_response && self.claim.cutoff.is_some_and(|cutoff| now >= cutoff) {
            feedback = Feedback::CANCELLED;
        }
        *self.blame = lock(&self.flow.0).report(&self.ticket, self.claim, feedback, now);
        self.claim.attempts += 1;
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.report(Feedback::CANCELLED);
        lock(&self.flow.0).release(self.ticket.ids);
    }
}
