//! Whether an operation's failures are the server's, or each call's own.

use std::time::Duration;

use tokio::time::Instant;

use super::stopwatch::Stopwatch;

/// The share of calls that fail is of about this many, which is well over those in flight: failures come back sooner.
const RECENT_CALLS: f64 = 512.0;
/// It counts this many successes more, so that a few calls prove nothing.
const BENEFIT_OF_DOUBT: f64 = 16.0;
/// Below this share, ten attempts are enough for any call that is only unlucky.
const WIDESPREAD: f64 = 0.2;
/// A run of failures that chance gives less often than this is no bad luck.
const UNLIKELY: f64 = 1e-5;
/// This many of a call's strikes count in full against the server. Each later one counts half as much as the last, so a
/// call that always fails closes three permits.
const FULL_STRIKES: u32 = 2;
/// A failed attempt that took this long has cost other calls a permit.
const LONG_ATTEMPT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::engine) enum Blame {
    /// Other calls fail too, and none succeeds.
    Outage,
    /// So many requests fail that this call may just be unlucky.
    Luck,
    /// No call has succeeded since this one began to fail, and too few have failed to tell.
    Unclear,
    Own,
}

/// What a failure shows of the server.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Evidence {
    /// No request sent after it has succeeded, so it may have been in a queue that is too long.
    Stall,
    /// Too many may have been in flight.
    Load,
    /// The call keeps failing while others succeed.
    Nothing,
}

/// One call's 5xx responses, timeouts and failed connections. Those in an outage say nothing against it.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Strikes {
    count: u32,
    /// The number of the first such request.
    first: u64,
    /// The call is in the share of those that fail.
    is_counted: bool,
    /// It has held a permit for long and failed, while later requests succeeded.
    pub is_costly: bool,
}

impl Strikes {
    pub fn are_many(self) -> bool {
        self.count >= FULL_STRIKES
    }

    /// How much the next strike says of the server.
    fn next_weight(self) -> f64 {
        0.5_f64.powf((self.count + 1).saturating_sub(FULL_STRIKES).into())
    }
}

/// Requests are known by their numbers, which rise as they are sent.
#[derive(Default)]
pub(super) struct Health {
    pub downtime: Stopwatch,
    /// The highest number that has succeeded, and the highest that had been sent at the last success.
    latest_served: u64,
    sent_by_last_success: u64,
    /// The three highest numbers that were a call's first strike, the lowest first.
    first_strikes: [u64; 3],
    /// Recent calls, and those of them whose first attempt failed.
    calls: f64,
    failed_calls: f64,
}

impl Health {
    pub fn succeed(&mut self, number: u64, last_sent: u64, strikes: Strikes, now: Instant) {
        (self.latest_served, self.sent_by_last_success) = (self.latest_served.max(number), last_sent);
        if !strikes.is_counted {
            self.count_call(0.0);
        }
        self.downtime.stop(now);
    }

    pub fn fail(
        &mut self,
        number: u64,
        strikes: &mut Strikes,
        sent: Instant,
        now: Instant,
    ) -> (Blame, Evidence) {
        if !std::mem::replace(&mut strikes.is_counted, true) {
            self.count_call(1.0);
        }
        if strikes.count == 0 {
            strikes.first = number;
            self.first_strikes[0] = self.first_strikes[0].max(number);
            self.first_strikes.sort_unstable();
        }
        let is_overtaken = number < self.latest_served;
        let strikes_all = self.first_strikes[0] > self.latest_served && !is_overtaken;
        // Failures come back sooner than successes, so for a moment any few look like an outage.
        let has_lasted = self.downtime.since(Duration::ZERO, now).max(now - sent) >= Duration::from_secs(1);
        let blame = match () {
            _ if strikes_all && has_lasted => Blame::Outage,
            _ if self.may_be_luck(strikes.count) => Blame::Luck,
            _ if self.sent_by_last_success < strikes.first => Blame::Unclear,
            _ => Blame::Own,
        };
        if strikes_all || blame != Blame::Own {
            self.downtime.run(sent, now);
        }

        let is_telling = strikes_all || fastrand::f64() < strikes.next_weight();
        let evidence = match () {
            _ if !is_telling || strikes.is_costly => Evidence::Nothing,
            _ if is_overtaken => Evidence::Load,
            _ => Evidence::Stall,
        };
        strikes.count = if blame == Blame::Outage { 0 } else { strikes.count + 1 };
        strikes.is_costly |= is_overtaken && now - sent >= LONG_ATTEMPT;
        (blame, evidence)
    }

    fn may_be_luck(&self, strikes: u32) -> bool {
        // A higher share is left by an outage, and would excuse a call almost for ever.
        let share = (self.failed_calls / (self.calls + BENEFIT_OF_DOUBT)).min(0.6);
        share > WIDESPREAD && share.powf(strikes.into()) > UNLIKELY
    }

    fn count_call(&mut self, failed: f64) {
        let kept = 1.0 - 1.0 / RECENT_CALLS;
        (self.calls, self.failed_calls) = (self.calls * kept + 1.0, self.failed_calls * kept + failed);
    }
}
