//! Whether an operation's failures are the server's, or each call's own.

use std::time::Duration;

use tokio::time::Instant;

/// The share of calls that fail is of about this many, which is well over those in flight: failures come back sooner.
const RECENT_CALLS: f64 = 512.0;
/// It counts this many successes more, so that a few calls prove nothing.
const BENEFIT_OF_DOUBT: f64 = 16.0;
/// Below this share, ten attempts are enough for any call that is only unlucky.
const WIDESPREAD: f64 = 0.2;
/// A run of failures that chance gives less often than this is no bad luck.
const UNLIKELY: f64 = 1e-6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::engine) enum Blame {
    /// Other calls fail too, and none succeeds.
    Outage,
    /// So many requests fail that this call may just be unlucky.
    Luck,
    /// No call has succeeded yet, and too few have failed to tell.
    Unclear,
    Own,
}

impl Blame {
    /// Once a call has had two `failures` before, more of them tell of that call, unless all calls fail.
    pub(super) fn tells_of_the_server(self, failures: u32) -> bool {
        failures < 2 || matches!(self, Self::Outage | Self::Unclear)
    }
}

/// Requests are known by their numbers, which rise as they are sent.
#[derive(Default)]
pub(super) struct Health {
    pub downtime: Stopwatch,
    /// The highest number that has succeeded.
    latest_served: u64,
    /// The three highest numbers that were a call's first failure, the lowest first.
    first_failures: [u64; 3],
    /// Recent calls, and those of them whose first attempt failed.
    calls: f64,
    failed_calls: f64,
}

impl Health {
    /// `failures` is how many the call has had before.
    pub fn succeed(&mut self, number: u64, failures: u32, now: Instant) {
        self.latest_served = self.latest_served.max(number);
        if failures == 0 {
            self.count_call(0.0);
        }
        self.downtime.stop(now);
    }

    pub fn fail(&mut self, number: u64, failures: u32, sent: Instant, now: Instant) -> Blame {
        if failures == 0 {
            self.first_failures[0] = self.first_failures[0].max(number);
            self.first_failures.sort_unstable();
            self.count_call(1.0);
        }
        // Failures come back sooner than successes, so for a moment any few look like an outage.
        let has_lasted = self.downtime.since(Duration::ZERO, now).max(now - sent) >= Duration::from_secs(1);
        let blame = match self.failed_calls / (self.calls + BENEFIT_OF_DOUBT) {
            _ if self.first_failures[0].min(number) > self.latest_served && has_lasted => Blame::Outage,
            share if share > WIDESPREAD && share.min(0.6).powf(failures.into()) > UNLIKELY => Blame::Luck,
            _ if self.latest_served == 0 => Blame::Unclear,
            _ => Blame::Own,
        };
        if blame.tells_of_the_server(failures) {
            self.downtime.run(sent, now);
        }
        blame
    }

    fn count_call(&mut self, failed: f64) {
        let kept = 1.0 - 1.0 / RECENT_CALLS;
        (self.calls, self.failed_calls) = (self.calls * kept + 1.0, self.failed_calls * kept + failed);
    }
}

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
