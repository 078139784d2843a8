//! What the `RateLimit` headers so far say about one limit, and so whether another request may go.

use std::time::Duration;

use tokio::time::Instant;

use super::feedback::Usage;
use crate::engine::deadline::after;

/// How long a header may hold a whole group back, so that a bad one cannot lock it.
pub(super) const TRUST: Duration = Duration::from_secs(60);
/// A server that rounds down says "0 seconds" for most of a second. This keeps probes from spinning.
const SHORTEST_CLOSURE: Duration = Duration::from_millis(250);
/// `RateLimit-Reset` is in whole seconds.
const ROUNDING: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Gate {
    Open,
    /// One request may go alone, to find out.
    Probe,
    /// None may go before this instant, unless a response says otherwise.
    WaitUntil(Instant),
}

/// The limit is used up.
pub(super) struct Closed {
    pub until: Instant,
    /// The time that the server named, which may be later.
    pub resets: Instant,
}

#[derive(Debug)]
pub(crate) enum Pacing {
    Unlimited,
    /// The document says that there is a limit, but no response has told of it yet.
    NotLearned,
    Limited(Period),
}

/// One period of the server's limit.
#[derive(Debug)]
pub(crate) struct Period {
    /// The lowest figure seen, since responses arrive in any order.
    remaining: u64,
    resets: Instant,
    trusted_until: Instant,
    /// A response to a request sent before this may speak of the period before.
    began: Option<Instant>,
}

impl Period {
    fn ends(&self) -> Instant {
        self.resets.min(self.trusted_until)
    }
}

impl Pacing {
    /// `pending` is the number of requests that have no response yet.
    pub fn gate(&self, now: Instant, pending: usize) -> Gate {
        match self {
            Self::Unlimited => Gate::Open,
            // What was left of a period is still there after its reset, so light traffic never queues.
            Self::Limited(period) if now < period.trusted_until && period.remaining > pending as u64 => {
                Gate::Open
            }
            Self::Limited(period) if now < period.ends() => Gate::WaitUntil(period.ends()),
            // A new period is asked about, not assumed full: it may slide, or another process may share it.
            _ => Gate::Probe,
        }
    }

    pub(super) fn closed(&self, now: Instant) -> Option<Closed> {
        let Self::Limited(period) = self else { return None };
        (period.remaining == 0 && now < period.ends())
            .then(|| Closed { until: period.ends(), resets: period.resets })
    }

    pub fn learn(&mut self, usage: Usage, sent: Instant, now: Instant) {
        // Probing a cache would never end. The next fresh headers bring the limit back.
        let is_probing = self.gate(now, 0) == Gate::Probe;
        match (usage, &mut *self) {
            (Usage::Known { remaining, reset }, _) => self.merge(remaining, reset, sent, now),
            (Usage::Unlimited, _) => *self = Self::Unlimited,
            (Usage::Cached, _) if is_probing => *self = Self::Unlimited,
            (Usage::MaybeCounted, Self::Limited(period)) => {
                period.remaining = period.remaining.saturating_sub(1)
            }
            (Usage::MaybeCounted | Usage::NotCounted | Usage::Cached, _) => {}
        }
    }

    fn merge(&mut self, remaining: u64, reset: Duration, sent: Instant, now: Instant) {
        let resets = after(now, if remaining == 0 { reset.max(SHORTEST_CLOSURE) } else { reset });
        let seen = Period { remaining, resets, trusted_until: now + TRUST, began: None };
        let Self::Limited(period) = self else {
            *self = Self::Limited(seen);
            return;
        };
        let resets_no_sooner_than = after(sent, reset.saturating_sub(ROUNDING));
        if period.began.is_some_and(|began| sent < began) {
            period.remaining = period.remaining.saturating_sub(1);
        } else if sent >= period.ends() || resets_no_sooner_than > period.resets {
            *period = Period { began: Some(sent), ..seen };
        } else {
            period.remaining = period.remaining.min(remaining);
            period.resets = period.resets.min(resets);
            period.trusted_until = seen.trusted_until;
        }
    }
}
