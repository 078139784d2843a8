//! Flow control: the one mechanism that decides when a request may leave.
//!
//! A request needs a [`Permit`], of which a client has a fixed number. Calls wait for one in the queue of
//! their [`Group`], which lets them through as far as its window and the `RateLimit` headers allow.

pub(crate) mod feedback;
pub(crate) mod gate;
mod group;
pub(crate) mod pacing;
mod scheduler;
mod window;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

pub(super) use self::feedback::Feedback;
use self::group::{Sent, Waiter};
use self::scheduler::{GroupId, Scheduler};
use super::deadline::Clock;
use crate::lock;
use crate::report::api_key::ApiKey;
use crate::request::prepared::Request;

pub(super) struct Flow(Mutex<Scheduler>);

/// The call cannot be sent in time.
pub(super) struct TooLate {
    pub retry_after: Option<Duration>,
}

impl Flow {
    pub fn new(permits: usize) -> Self {
        Self(Mutex::new(Scheduler::new(permits)))
    }

    /// A place in the request's group: its API key and its operation, or for a public call its limit group.
    pub fn join(&self, request: &Request) -> Place<'_> {
        let tenant = xxh3_64(request.api_key.as_ref().map_or("", ApiKey::as_str).as_bytes());
        let group = xxh3_64_with_seed(request.group_name().as_bytes(), tenant);
        let number = lock(&self.0).join(group, &request.operation);
        Place { flow: self, group, number, waiter: None }
    }
}

/// A call's place in its group's queue, which it keeps over its retries.
pub(super) struct Place<'a> {
    flow: &'a Flow,
    group: GroupId,
    number: u64,
    /// Set while the call is queued.
    waiter: Option<Arc<Waiter>>,
}

impl<'a> Place<'a> {
    /// Waits for the call's turn.
    pub async fn acquire(&mut self, clock: &mut Clock) -> Result<Permit<'_>, TooLate> {
        loop {
            let (waiter, look_again) = {
                let (mut scheduler, now) = (lock(&self.flow.0), Instant::now());
                scheduler.excuse_queueing(self.group, clock, now);
                let cutoff = clock.cutoff();
                let closed = scheduler.group(self.group).closed(now);
                let granted = self.waiter.as_ref().and_then(|waiter| waiter.granted.get().copied());
                // The default deadline may yet be put off, so only a fixed one is known to be too near.
                let is_hopeless =
                    granted.is_none() && clock.is_fixed() && closed.is_some_and(|it| it.until >= cutoff);
                if now >= cutoff || is_hopeless {
                    return Err(TooLate { retry_after: closed.map(|closed| closed.resets - now) });
                }
                let is_new = self.waiter.is_none();
                if let Some(sent) =
                    granted.or_else(|| is_new.then(|| scheduler.admit_at_once(self.group, now))?)
                {
                    self.waiter = None;
                    clock.stop_queueing(now);
                    return Ok(Permit {
                        flow: self.flow,
                        group: self.group,
                        number: &mut self.number,
                        sent: Some(sent),
                    });
                }
                let waiter = self.waiter.get_or_insert_with(|| {
                    scheduler.group(self.group).enqueue(self.number, clock.is_fixed().then_some(cutoff))
                });
                scheduler.update(self.group, now);
                let alarm = scheduler.group(self.group).alarm_for(self.number);
                (waiter.clone(), alarm.map_or(cutoff, |alarm| alarm.min(cutoff)))
            };
            _ = timeout_at(look_again, waiter.wake.notified()).await;
        }
    }

    /// Stops the default deadline for as long as the group's queue has been served.
    pub fn excuse_queueing(&self, clock: &mut Clock) {
        lock(&self.flow.0).excuse_queueing(self.group, clock, Instant::now());
    }

    /// Whether the group sends only one request at a time, after a wait.
    pub fn is_probing(&self) -> bool {
        lock(&self.flow.0).group(self.group).window.is_probing()
    }

    /// Ends when the server next serves a call of this group.
    pub async fn next_success(&self) {
        let served: Arc<Notify> = lock(&self.flow.0).group(self.group).served.clone();
        served.notified().await;
    }
}

impl Drop for Place<'_> {
    fn drop(&mut self) {
        lock(&self.flow.0).leave(self.group, self.number, self.waiter.take());
    }
}

/// Leave to have one request in flight.
pub(super) struct Permit<'a> {
    flow: &'a Flow,
    group: GroupId,
    number: &'a mut u64,
    /// `None` once the request has been reported on.
    sent: Option<Sent>,
}

impl<'a> Permit<'a> {
    /// For a long transfer to call now and then, so that the calls queued behind it know that it is being served.
    pub fn heartbeat(&self) -> impl Fn() + use<'a> {
        let (flow, group) = (self.flow, self.group);
        move || lock(&flow.0).note_progress(group)
    }

    /// Tells the group how the request went. Only the first report counts.
    pub fn report(&mut self, feedback: Feedback) {
        let Some(sent) = self.sent.take() else { return };
        let mut scheduler = lock(&self.flow.0);
        // A probe that fails may have a fault of its own, so the next is another call's.
        if scheduler.report(self.group, sent, feedback) {
            *self.number = scheduler.next_number();
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.report(Feedback::CANCELLED);
        lock(&self.flow.0).release(self.group);
    }
}
