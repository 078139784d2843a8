//! Whether an operation's failures are the server's, or each call's own.

use std::time::Duration;

use tokio::time::Instant;

/// The share of calls that fail is of about this many, which is well over those in flight: failures come back sooner.
const RECENT_CALLS: f64 = 512.0;
/// It counts this many successes more, so that a few calls prove nothing.
const BENEFIT_OF_DOUBT: f64 = 16.0;
/// Below this share, ten attempts are enough for any call that is only unlucky.
const WIDESPREAD: f64 = 0.2;
/// A run of failures that chance gives less often than this is no bad luck. Flow control may give up on a call long
/// before the call itself does.
const UNLIKELY: f64 = 1e-6;
const SUSPICIOUS: f64 = 1e-2;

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

/// What a failure is evidence of.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Evidence {
    /// No request sent after it has succeeded, so it may have been in a queue that is too long.
    OfAStall,
    OfLoad,
    /// The call has failed more often than others do.
    OfTheCall,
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

    pub fn fail(&mut self, number: u64, failures: u32, sent: Instant, now: Instant) -> (Blame, Evidence) {
        if failures == 0 {
            self.first_failures[0] = self.first_failures[0].max(number);
            self.first_failures.sort_unstable();
            self.count_call(1.0);
        }
        let share = (self.failed_calls / (self.calls + BENEFIT_OF_DOUBT)).min(0.6);
        let (chance, is_overtaken) = (share.powf(failures.into()), number < self.latest_served);
        // Failures come back sooner than successes, so for a moment any few look like an outage.
        let has_lasted = self.downtime.since(Duration::ZERO, now).max(now - sent) >= Duration::from_secs(1);
        let strikes_all = self.first_failures[0] > self.latest_served && !is_overtaken;
        let blame = match () {
            _ if strikes_all && has_lasted => Blame::Outage,
            _ if share > WIDESPREAD && chance > UNLIKELY => Blame::Luck,
            _ if self.latest_served == 0 => Blame::Unclear,
            _ => Blame::Own,
        };
        if chance < SUSPICIOUS && blame != Blame::Outage && self.latest_served > 0 {
            return (blame, Evidence::OfTheCall);
        }
        self.downtime.run(sent, now);
        (blame, if is_overtaken { Evidence::OfLoad } else { Evidence::OfAStall })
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
