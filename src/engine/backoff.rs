//! How often to retry, and how long to wait in between.

use std::time::Duration;

const DEFAULT_ATTEMPTS: u32 = 10;
const DEFAULT_BACKOFF: (Duration, Duration) = (Duration::from_millis(50), Duration::from_secs(8));

/// How many attempts a call makes after faults, and the backoff between them.
///
/// By default an outage or an overload is ridden out, and a call's own faults get 10 attempts. The backoff doubles
/// from 50 ms to 8 s, but stays short while other calls fail as well, since flow control then sets the pace.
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
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[must_use]
pub struct RetryPolicy {
    pub(super) never: bool,
    pub(super) attempts: Option<u32>,
    pub(super) backoff: Option<(Duration, Duration)>,
}

impl RetryPolicy {
    /// One request a call. Not even a 429 or a 409 is waited out.
    pub fn never() -> Self {
        Self { never: true, ..Self::default() }
    }

    /// Gives up after this many faults, in an outage too. The first attempt counts, and is always made.
    /// Waiting out a 429, or a request that is still running, costs no attempt.
    pub fn attempts(self, attempts: u32) -> Self {
        Self { never: false, attempts: Some(attempts), ..self }
    }

    /// Doubles the backoff from `first` up to `longest`. Each wait is between half and all of it, whatever
    /// other calls meet. Neither goes below a millisecond.
    pub fn backoff(self, first: Duration, longest: Duration) -> Self {
        let floor = Duration::from_millis(1);
        Self { backoff: Some((first.max(floor), longest.max(floor))), ..self }
    }

    pub(super) fn max_faults(&self) -> u32 {
        self.attempts.unwrap_or(DEFAULT_ATTEMPTS)
    }

    /// Between half and all of the backoff that has doubled `waits` times.
    pub(crate) fn wait_after(&self, waits: u32) -> Duration {
        let (first, longest) = self.backoff.unwrap_or(DEFAULT_BACKOFF);
        let half = first.saturating_mul(2u32.saturating_pow(waits)).min(longest) / 2;
        half.saturating_add(half.mul_f64(fastrand::f64()))
    }
}
