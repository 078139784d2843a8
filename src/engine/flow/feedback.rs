//! What one request tells flow control.

use std::time::Duration;

use http::StatusCode;

use crate::engine::event::{Event, Failed, Signal};
use crate::report::head::Head;
use crate::report::rate_limit;

#[derive(Debug, Clone, Copy)]
pub(in crate::engine) struct Feedback {
    pub(super) load: Load,
    pub(super) usage: Usage,
}

/// What the request says of the server.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Load {
    /// It was served, if only with an error of its own.
    Served,
    Shed(Shed),
    /// A fault that fewer requests would not cure.
    Faulty,
    Unknown,
}

/// "Not now": a 429, 502, 503, 504 or failed connection.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Shed {
    pub is_rate_limit: bool,
    pub retry_after: Option<Duration>,
}

/// What the request says of the rate limit.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Usage {
    /// Fresh headers.
    Known {
        remaining: u64,
        reset: Duration,
    },
    /// A success without headers: there is no limit here.
    Unlimited,
    /// Nothing, but the server may have counted it.
    MaybeCounted,
    NotCounted,
    /// It came from a cache, and so never met the limit.
    Cached,
}

impl Feedback {
    pub const CANCELLED: Self = Self { load: Load::Unknown, usage: Usage::MaybeCounted };
    pub const UNSENT: Self = Self { load: Load::Unknown, usage: Usage::NotCounted };

    pub fn of_success(head: &Head) -> Self {
        Self { load: Load::Served, usage: Usage::of(head) }
    }

    pub fn of_failure(Failed { event, failure }: &Failed) -> Self {
        let shed = |is_rate_limit| Load::Shed(Shed { is_rate_limit, retry_after: failure.retry_after });
        let load = match event.signal() {
            Signal::Unsent => return Self::UNSENT,
            Signal::Unreachable => return Self { load: shed(false), ..Self::UNSENT },
            Signal::RateLimited => shed(true),
            Signal::Failing if matches!(event, Event::Lost | Event::Rejected { status: 502..=504, .. }) => {
                shed(false)
            }
            Signal::Failing => Load::Faulty,
            Signal::InProgress | Signal::Served => Load::Served,
        };
        let head =
            failure.response.as_ref().filter(|_| *event != Event::Foreign).map(|response| &response.head);
        Self { load, usage: head.map_or(Usage::MaybeCounted, Usage::of) }
    }
}

impl Usage {
    fn of(head: &Head) -> Self {
        match head.rate_limit() {
            // A replay brings the headers of the day that it was stored.
            _ if head.replayed() => Self::MaybeCounted,
            _ if head.is_cached() => Self::Cached,
            Some(limit) if limit.remaining == 0 => Self::Known {
                remaining: 0,
                reset: rate_limit::retry_after(&head.headers).unwrap_or(limit.reset),
            },
            Some(limit) => Self::Known { remaining: limit.remaining, reset: limit.reset },
            None if head.status.is_success() => Self::Unlimited,
            None if head.status == StatusCode::TOO_MANY_REQUESTS => Self::NotCounted,
            None => Self::MaybeCounted,
        }
    }
}
