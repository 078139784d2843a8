//! What one request tells flow control.

use std::time::Duration;

use http::StatusCode;

use crate::engine::failure_mode::{FailedAttempt, FailureMode, Signal};
use crate::result::failure::ErrorKind;
use crate::result::head::Head;
use crate::result::rate_limit;

#[derive(Debug, Clone, Copy)]
pub(in crate::engine) struct Feedback {
    pub(super) signal: Signal,
    pub(super) is_response: bool,
    pub(super) retry_after: Option<Duration>,
    pub(super) usage: Usage,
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
    pub const UNSENT: Self =
        Self { signal: Signal::Unsent, is_response: false, retry_after: None, usage: Usage::NotCounted };
    pub const CANCELLED: Self = Self { usage: Usage::MaybeCounted, ..Self::UNSENT };

    pub fn of_success(head: &Head) -> Self {
        Self { signal: Signal::Served, is_response: true, retry_after: None, usage: Usage::of(head) }
    }

    pub fn of_failure(FailedAttempt { mode, failure }: &FailedAttempt) -> Self {
        let (signal, head) = (mode.signal(), failure.response.as_ref().map(|response| &response.head));
        let usage = match signal {
            Signal::Unsent | Signal::Unreachable => Usage::NotCounted,
            _ => head.filter(|_| *mode != FailureMode::Foreign).map_or(Usage::MaybeCounted, Usage::of),
        };
        let is_response = head.is_some() && failure.kind != ErrorKind::Timeout;
        Self { signal, is_response, retry_after: failure.retry_after, usage }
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
