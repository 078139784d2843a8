//! The user's callbacks around each attempt.

use std::panic::{AssertUnwindSafe, catch_unwind};

use http::HeaderMap;

use crate::report::attempt::Attempt;
use crate::request::reserved_headers::RESERVED;

type OnRequest = dyn Fn(&mut HeaderMap) + Send + Sync;
type OnAttempt = dyn Fn(&Attempt) + Send + Sync;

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
            RESERVED.iter().for_each(|(name, _)| drop(headers.remove(*name)));
        }
    }

    /// A hook that only watches must not change the result. The panic hook has reported its panic.
    pub(super) fn after(&self, attempt: &Attempt) {
        self.on_attempt.iter().for_each(|hook| drop(catch_unwind(AssertUnwindSafe(|| hook(attempt)))));
    }
}
