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

    fn documented(self) -> Allowance {
        let requests = match self {
            Self::Verify => 60,
            Self::Anchors => 240,
            Self::DiscoverSso => 30,
            Self::Resend => 1,
        };
        Allowance { requests, per: Duration::from_secs(60) }
    }
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Allowance {
    pub requests: u32,
    pub per: Duration,
}

#[derive(Debug, Default)]
struct FixedWindow {
    closes: Moment,
    remaining: u32,
}

#[derive(Debug, Default)]
pub(super) struct Limits {
    changed: HashMap<Limit, Allowance>,
    windows: HashMap<(Limit, String), FixedWindow>,
}

impl Limits {
    pub fn set(&mut self, limit: Limit, allowance: Allowance) {
        self.changed.insert(limit, allowance);
        self.windows.retain(|(counted, _), _| *counted != limit);
    }

    /// Counts one request against the window that `subject`, an IP or a recipient, has under this limit.
    pub fn count(&mut self, limit: Limit, subject: &str, now: Moment) -> WindowUsage {
        let allowance = self.changed.get(&limit).copied().unwrap_or(limit.documented());
        let window = self.windows.entry((limit, subject.to_owned())).or_default();
        if now >= window.closes {
            *window = FixedWindow { closes: now.plus(allowance.per), remaining: allowance.requests };
        }
        let allowed = window.remaining > 0;
        window.remaining = window.remaining.saturating_sub(1);
        WindowUsage {
            allowed,
            limit: allowance.requests,
            remaining: window.remaining,
            reset: now.until(window.closes),
        }
    }
}

/// A window, just after a request was counted.
pub(super) struct WindowUsage {
    allowed: bool,
    limit: u32,
    remaining: u32,
    reset: Duration,
}

impl WindowUsage {
    pub fn check(&self) -> Result<(), Refusal> {
        if self.allowed { Ok(()) } else { Err(Refusal::rate_limited(self.reset)) }
    }

    pub fn report_on(&self, response: FakeResponse) -> FakeResponse {
        response
            .header("ratelimit-limit", self.limit)
            .header("ratelimit-remaining", self.remaining)
            .header("ratelimit-reset", whole_seconds(self.reset))
    }
}
