//! What a user can set.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use http::HeaderMap;

use super::backoff::RetryPolicy;
use crate::request::conventions::RESERVED_HEADERS;
use crate::result::attempt::Attempt;

/// For a client, and again for one call.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Settings {
    pub retry: RetryPolicy,
    pub attempt_timeout: Duration,
    /// `None` is the default deadline, which differs from a chosen one: it counts only the call's own time.
    pub deadline: Option<Duration>,
    pub max_response_size: usize,
    pub auto_external_id: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            retry: RetryPolicy::default(),
            attempt_timeout: Duration::from_secs(30),
            deadline: None,
            max_response_size: 32 << 20,
            auto_external_id: true,
        }
    }
}

type OnRequest = dyn Fn(&mut HeaderMap) + Send + Sync;
type OnAttempt = dyn Fn(&Attempt) + Send + Sync;

/// The callbacks around each attempt.
#[derive(Default)]
pub(crate) struct Hooks {
    pub on_request: Vec<Box<OnRequest>>,
    pub on_attempt: Vec<Box<OnAttempt>>,
}

impl Hooks {
    /// `headers` hold neither key yet, and whatever a hook writes in their place is dropped.
    pub(super) fn before(&self, headers: &mut HeaderMap) {
        for hook in &self.on_request {
            hook(headers);
            RESERVED_HEADERS.iter().for_each(|(name, _)| drop(headers.remove(*name)));
        }
    }

    /// A hook that only watches must not change the result. The panic hook has reported its panic.
    pub(super) fn after(&self, attempt: &Attempt) {
        self.on_attempt.iter().for_each(|hook| drop(catch_unwind(AssertUnwindSafe(|| hook(attempt)))));
    }
}
