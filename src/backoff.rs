//! How often to retry, and how long to wait in between.

use std::time::Duration;

/// How many attempts a call makes after faults, and the backoff between them.
///
/// *What* is retried is not a setting, since that is what keeps a call from running twice.
///
/// ```
/// use std::time::Duration;
/// use bonafide_sdk::{Client, RetryPolicy};
///
/// let brief = RetryPolicy::default().attempts(3).backoff(Duration::from_millis(20), Duration::from_secs(1));
/// let client = Client::builder().retry(brief).build()?;
/// # Ok::<(), bonafide_sdk::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct RetryPolicy {
    pub(crate) enabled: bool,
    pub(crate) attempts: u32,
    first: Duration,
    longest: Duration,
}

impl Default for RetryPolicy {
    /// 10 attempts, with a backoff that doubles from 50 ms to at most 8 s.
    fn default() -> Self {
        Self {
            enabled: true,
            attempts: 10,
            first: Duration::from_millis(50),
            longest: Duration::from_secs(8),
        }
    }
}

impl RetryPolicy {
    /// One request a call. Not even a 429 or a 409 is waited out.
    pub fn never() -> Self {
        Self { enabled: false, attempts: 1, ..Self::default() }
    }

    /// Gives up after this many faults. The first attempt counts, and is always made. Waiting out a 429,
    /// or a request that is still running, costs no attempt.
    pub fn attempts(self, attempts: u32) -> Self {
        Self { enabled: true, attempts, ..self }
    }

    /// Doubles the backoff from `first` up to `longest`. Each wait is between half and all of it.
    /// Neither goes below a millisecond.
    pub fn backoff(self, first: Duration, longest: Duration) -> Self {
        let floor = Duration::from_millis(1);
        Self { first: first.max(floor), longest: longest.max(floor), ..self }
    }

    /// The backoff after `waits` earlier waits of any kind.
    pub(crate) fn wait_after(&self, waits: u32) -> Duration {
        let half = self.first.saturating_mul(2u32.saturating_pow(waits)).min(self.longest) / 2;
        half.saturating_add(half.mul_f64(fastrand::f64()))
    }
}
