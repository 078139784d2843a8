//! How long a server has not served.

use std::time::Duration;

use tokio::time::Instant;

/// Adds up the time in which a server turned requests away.
///
/// It runs on for only so long after each of them. So a time in which the client did not ask, because it was frozen or
/// its permits were taken, is not held against the server.
#[derive(Default)]
pub(super) struct Stopwatch {
    total: Duration,
    total_when_stopped: Duration,
    last_rejection: Option<Instant>,
}

impl Stopwatch {
    const RUNS_ON: Duration = Duration::from_secs(30);

    pub fn read(&self, now: Instant) -> Duration {
        self.total + self.last_rejection.map_or(Duration::ZERO, |last| (now - last).min(Self::RUNS_ON))
    }

    /// The time since it read `earlier`, or since it was last stopped if that is less.
    pub fn since(&self, earlier: Duration, now: Instant) -> Duration {
        self.read(now).saturating_sub(earlier.max(self.total_when_stopped))
    }

    pub fn run(&mut self, sent: Instant, now: Instant) {
        self.last_rejection.get_or_insert(sent);
        (self.total, self.last_rejection) = (self.read(now), Some(now));
    }

    pub fn stop(&mut self, now: Instant) {
        let total = self.read(now);
        *self = Self { total, total_when_stopped: total, last_rejection: None };
    }
}
