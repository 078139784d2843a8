//! What the window and the pacing each say to the next request.

use std::time::Duration;

use tokio::time::Instant;

/// How long a header may hold a whole group back, so that a bad one cannot lock it.
pub(super) const TRUST: Duration = Duration::from_secs(60);
/// How long a group waits for a response before it sends the next request all the same.
pub(super) const PATIENCE: Duration = Duration::from_secs(5);

/// From the least strict to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Gate {
    Open,
    /// One request may go alone, to find out.
    Probe,
    /// None may go before this instant, unless a response says otherwise.
    WaitUntil(Instant),
}

/// The server has asked for a wait.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Closed {
    pub until: Instant,
    /// The time that the server named, which may be later.
    pub resets: Instant,
}
