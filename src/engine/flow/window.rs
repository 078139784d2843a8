//! How many requests a group may have in flight, going by how the server takes them.

use std::time::Duration;

use tokio::time::Instant;

use super::feedback::Shed;
use super::gate::{Closed, Gate, PATIENCE, TRUST};
use crate::engine::backoff::jittered;
use crate::engine::deadline::after;

/// Against a loss of one for each request shed. Overload then settles at 1.5 requests a call, and faults that
/// strike under a third of requests at random leave the window open, which halving would not.
const GROWTH: f64 = 0.5;
const FASTEST_PROBE: Duration = Duration::from_millis(50);
const SLOWEST_PROBE: Duration = Duration::from_secs(1);
/// This many 429s in a row, each with a `Retry-After`, are the group's limit and not some call's own.
const LIMITED_IN_A_ROW: u32 = 5;
/// Lets the calls that wait out the same `Retry-After` get back to their places before the group goes on.
const HEAD_START: Duration = Duration::from_millis(3);

pub(super) struct Window {
    cap: f64,
    size: f64,
    /// The size at the last success. An outage says nothing of capacity, so this comes back after one.
    healthy_size: f64,
    probing: Option<Probing>,
    /// Requests served since the last probe that succeeded.
    served: u32,
    limited_in_a_row: u32,
    quota: Option<Quota>,
}

/// The window is down to one.
struct Probing {
    next: Instant,
    since: Instant,
    /// The last `Retry-After` of a 429, and when it ends.
    rate_limit: Option<(Duration, Instant)>,
}

/// A limit that only `Retry-After` tells of will likely allow as many requests as it did the last time.
struct Quota {
    requests: u32,
    expires: Instant,
}

impl Window {
    pub fn new(cap: usize) -> Self {
        let cap = cap as f64;
        Self { cap, size: cap, healthy_size: cap, probing: None, served: 0, limited_in_a_row: 0, quota: None }
    }

    pub fn is_probing(&self) -> bool {
        self.probing.is_some()
    }

    pub fn gate(&self, now: Instant, in_flight: usize, last_sent: Instant) -> Gate {
        let allowed = self.allowed(now);
        match &self.probing {
            Some(probing) if now < probing.next => Gate::WaitUntil(probing.next),
            Some(_) => Gate::Probe,
            None if allowed >= self.cap || (in_flight + 1) as f64 <= allowed => Gate::Open,
            // Stalled requests must not fill a small window for as long as they take to time out.
            None if now < last_sent + PATIENCE => Gate::WaitUntil(last_sent + PATIENCE),
            None => Gate::Open,
        }
    }

    pub fn closed(&self, now: Instant) -> Option<Closed> {
        let Probing { next, rate_limit, .. } = self.probing.as_ref()?;
        rate_limit
            .filter(|(_, ends)| now < *ends.min(next))
            .map(|(_, resets)| Closed { until: *next, resets })
    }

    pub fn grow(&mut self, now: Instant, was_probe: bool) {
        // A request from before the limit was reached does not show that it has lifted.
        match self.probing.take_if(|probing| was_probe || probing.rate_limit.is_none()) {
            Some(Probing { rate_limit: Some((wait, _)), .. }) => {
                self.quota = Some(Quota { requests: self.served, expires: now + wait.min(TRUST) });
                (self.size, self.served) = (f64::from(self.served).clamp(1.0, self.cap), 0);
            }
            Some(_) if was_probe => (self.size, self.served) = (self.healthy_size, 0),
            _ => {}
        }
        self.limited_in_a_row = 0;
        self.served = self.served.saturating_add(1);
        self.size = (self.size + GROWTH).min(self.cap);
        self.healthy_size = self.size;
    }

    /// `calls` is how many the group has.
    pub fn shrink(&mut self, now: Instant, shed: Shed, was_probe: bool, calls: usize) {
        let rate_limit = shed.retry_after.filter(|_| shed.is_rate_limit);
        self.limited_in_a_row = self.limited_in_a_row.saturating_add(rate_limit.is_some().into());
        let is_at_limit =
            rate_limit.is_some() && (self.limited_in_a_row >= LIMITED_IN_A_ROW || self.quota(now).is_some());
        self.size = if is_at_limit { 1.0 } else { (self.size - 1.0).max(1.0) };
        if self.size > 1.0 && !self.is_probing() {
            return;
        }
        let is_new = !self.is_probing();
        let probing = self.probing.get_or_insert(Probing { next: now, since: now, rate_limit: None });
        if is_new || was_probe {
            // The pause doubles with the outage's age. The more calls are waiting, the less a probe costs each
            // of them, and the more it is worth to notice the end soon.
            let pause = (now - probing.since) / (1 + calls / 25).min(32) as u32;
            probing.next = probing.next.max(now + jittered(pause.clamp(FASTEST_PROBE, SLOWEST_PROBE)));
        }
        if let Some(wait) = shed.retry_after {
            probing.next = probing.next.max(now + wait.min(TRUST) + HEAD_START);
            probing.rate_limit = rate_limit.map(|wait| (wait, after(now, wait)));
        }
    }

    fn quota(&self, now: Instant) -> Option<u32> {
        self.quota.as_ref().filter(|quota| now < quota.expires).map(|quota| quota.requests)
    }

    /// Only one request goes beyond a quota, so that one 429 finds its end and not a window of them. If that
    /// is served too, the window opens again from there.
    fn allowed(&self, now: Instant) -> f64 {
        let left = |quota: u32| f64::from(quota.abs_diff(self.served)) + 1.0;
        self.quota(now).map_or(self.size, |quota| self.size.min(left(quota)))
    }
}
