//! Rate limits, as fixed windows that open with their first request.

use std::collections::HashMap;
use std::time::Duration;

use super::clock::Moment;
use super::contract::Operation;
use super::responses::{FakeResponse, Refusal, whole_seconds};
use super::route::Route;

/// One of the vendor's documented rate limits, which
/// [`FakeServer::set_rate_limit`](super::FakeServer::set_rate_limit) can change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Limit {
    /// `POST /v1/public/verify`: 60 a minute.
    Verify,
    /// `GET /v1/public/anchors` and `/.well-known/bona-fide/*` together: 240 a minute.
    Anchors,
    /// `GET /v1/sso/discover`: 30 a minute.
    DiscoverSso,
    /// Resending: once a minute for each recipient.
    Resend,
}

impl Limit {
    /// The vendor gives its public limits by path, and those of the anchors by the path's start.
    pub(super) fn public(operation: &Operation) -> Option<Self> {
        let is_under = |start| operation.method == "GET" && operation.path.contains(start);
        match operation.route() {
            Some(Route::Verify) => Some(Self::Verify),
            Some(Route::DiscoverSso) => Some(Self::DiscoverSso),
            Some(Route::Anchors | Route::WellKnown) => Some(Self::Anchors),
            _ => {
                (is_under("/public/anchors") || is_under("/.well-known/bona-fide/")).then_some(Self::Anchors)
            }
        }
    }

    /// So many requests in so much time.
    fn documented(self) -> (u32, Duration) {
        let requests = match self {
            Self::Verify => 60,
            Self::Anchors => 240,
            Self::DiscoverSso => 30,
            Self::Resend => 1,
        };
        (requests, Duration::from_secs(60))
    }
}

#[derive(Debug, Default)]
pub(super) struct Limits {
    changed: HashMap<Limit, (u32, Duration)>,
    windows: HashMap<(Limit, String), LimitPeriod>,
}

#[derive(Debug, Default, Clone, Copy)]
pub(super) struct LimitPeriod {
    closes: Moment,
    allowed: u64,
    counted: u64,
}

impl Limits {
    pub fn set(&mut self, limit: Limit, requests: u32, per: Duration) {
        self.changed.insert(limit, (requests, per));
        self.windows.retain(|(counted, _), _| *counted != limit);
    }

    /// Counts one request in the window that `subject`, an IP or a recipient, has under this limit.
    pub fn count(&mut self, limit: Limit, subject: &str, now: Moment) -> LimitPeriod {
        let (requests, per) = self.changed.get(&limit).copied().unwrap_or(limit.documented());
        let window = self.windows.entry((limit, subject.to_owned())).or_default();
        if now >= window.closes {
            *window = LimitPeriod { closes: now.plus(per), allowed: requests.into(), counted: 0 };
        }
        window.counted += 1;
        *window
    }
}

impl LimitPeriod {
    pub fn check(&self, now: Moment) -> Result<(), Refusal> {
        if self.counted <= self.allowed { Ok(()) } else { Err(Refusal::rate_limited(now.until(self.closes))) }
    }

    pub fn report_on(&self, response: FakeResponse, now: Moment) -> FakeResponse {
        response
            .header("ratelimit-limit", self.allowed)
            .header("ratelimit-remaining", self.allowed.saturating_sub(self.counted))
            .header("ratelimit-reset", whole_seconds(now.until(self.closes)))
    }
}
