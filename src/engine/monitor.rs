//! What an operator sees of a client: its gauges, and a few lines when an operation stops being served.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::Instant;

use super::failure_mode::{FailedAttempt, Signal};
use super::{retry, trace};
use crate::lock;
use crate::request::prepared::Request;

/// How long an operation goes with no success before that is logged, if its requests fail, hang or are limited.
const FAILING: Duration = Duration::from_secs(3);
pub(super) const HANGING: Duration = Duration::from_secs(8);
const LIMITED: Duration = Duration::from_secs(90);
const BETWEEN_WARNINGS: Duration = Duration::from_secs(30);

/// How busy a client and its clones are. See [`Client::stats`](crate::Client::stats).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Calls that wait for their turn or for a retry. Rows that a batch has not read yet are not counted.
    pub queued: usize,
    /// Requests that are under way, uploads and downloads too.
    pub in_flight: usize,
}

#[derive(Default)]
pub(super) struct Monitor {
    in_flight: AtomicUsize,
    operations: Mutex<HashMap<&'static str, Status>>,
}

#[derive(Default)]
struct Status {
    last_served: Option<Instant>,
    unserved_since: Option<Instant>,
    last_warning: Option<Instant>,
    /// A warning has gone out, and no word of the end yet.
    is_announced: bool,
}

impl Monitor {
    /// `calls` is how many the client is running.
    pub fn stats(&self, calls: usize) -> Stats {
        let in_flight = self.in_flight.load(Relaxed);
        Stats { queued: calls.saturating_sub(in_flight), in_flight }
    }

    pub fn count_in_flight(&self) -> InFlight<'_> {
        self.in_flight.fetch_add(1, Relaxed);
        InFlight(&self.in_flight)
    }

    /// Takes in an attempt that was sent at `sent`.
    pub fn record(&self, request: &Request, failed: Option<&FailedAttempt>, sent: Instant, calls: usize) {
        let Some(FailedAttempt { mode, failure }) = failed else { return self.served(request) };
        let grace = match mode.signal() {
            _ if retry::halts(*mode) => Duration::ZERO,
            Signal::Failing | Signal::Unreachable => FAILING,
            Signal::RateLimited => LIMITED,
            Signal::Served | Signal::InProgress => return self.served(request),
            Signal::Unsent => return,
        };
        if let Some(lasted) = self.unserved(request, sent, grace) {
            trace::unserved(request, &trace::cause(failure), lasted, calls);
        }
    }

    pub fn hanging(&self, request: &Request, silent_since: Instant, calls: usize) {
        if let Some(lasted) = self.unserved(request, silent_since, HANGING) {
            trace::unserved(request, "no response", lasted, calls);
        }
    }

    /// Gives how long the operation has gone unserved, if a warning is due.
    fn unserved(&self, request: &Request, since: Instant, grace: Duration) -> Option<Duration> {
        let (mut operations, now) = (lock(&self.operations), Instant::now());
        let status = operations.entry(request.operation.name).or_default();
        let lasted =
            now - *status.unserved_since.get_or_insert(since.max(status.last_served.unwrap_or(since)));
        let is_due = lasted >= grace && status.last_warning.is_none_or(|last| now - last >= BETWEEN_WARNINGS);
        is_due.then(|| {
            (status.last_warning, status.is_announced) = (Some(now), true);
            lasted
        })
    }

    fn served(&self, request: &Request) {
        let (mut operations, now) = (lock(&self.operations), Instant::now());
        let status = operations.entry(request.operation.name).or_default();
        let announced = status.unserved_since.filter(|_| status.is_announced);
        *status = Status { last_served: Some(now), last_warning: status.last_warning, ..Status::default() };
        // A subscriber may ask for the gauges, or be slow.
        drop(operations);
        if let Some(since) = announced {
            trace::served_again(request, now - since);
        }
    }
}

pub(super) struct InFlight<'a>(&'a AtomicUsize);

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}
