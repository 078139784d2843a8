//! What a metrics hook is told about each request.

use std::time::Duration;

use http::StatusCode;

use super::failure::ErrorKind;
use super::named;

/// One request of a call. See [`ClientBuilder::on_attempt`](crate::ClientBuilder::on_attempt).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attempt {
    /// Such as `envelopes.create`. It never holds an id, so it can be a metric's label.
    pub operation: &'static str,
    /// Which of the call's attempts it was, from 1.
    pub number: u32,
    /// The response's status, if one arrived.
    pub status: Option<StatusCode>,
    /// How it failed, if it did.
    pub error: Option<ErrorKind>,
    /// How long it waited in the client's queue.
    pub queued: Duration,
    /// How long it took from there, with its response's body.
    pub elapsed: Duration,
    /// What the call does now.
    pub next: NextStep,
}

named! {
    /// What follows an [`Attempt`].
    ///
    /// `Display` and serde give its name in snake case.
    NextStep {
        /// The response is a success, and the call sends no more.
        Done = "done",
        /// The call waits, and then queues for another attempt.
        Retry = "retry",
        /// The call fails.
        Fail = "fail",
    }
}
