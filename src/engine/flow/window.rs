//! How many requests of one operation may be in flight, going by failures and by latency.

use std::time::Duration;

use tokio::time::Instant;

use super::health::Evidence;

/// Until a success shows how fast the server is. Several clients with 100 each can bury a small one for minutes.
const FIRST_CEILING: f64 = 5.0;
/// Credit that is kept for reopening a permit straight after a failure.
const RESERVE: f64 = 4.0;
/// How much one such permit weighs in their success rate.
const ONE_RETEST: f64 = 1.0 / 32.0;

const FASTEST_PROBE: Duration = Duration::from_millis(50);
const SLOWEST_PROBE: Duration = Duration::from_millis(500);
const NEWCOMERS_STALL: Duration = Duration::from_secs(1);
const SHORTEST_STALL: Duration = Duration::from_secs(3);
const LONGEST_STALL: Duration = Duration::from_secs(15);

/// What a request counts for against the ceiling. The system's buffers hide a large body's progress on a slow link.
pub(super) fn weight(body_len: u64) -> u32 {
    1 + (body_len >> 16).min(4) as u32
}

pub(super) struct Window {
    cap: usize,
    /// A failure closes a permit, and reopening one costs a credit.
    open: usize,
    credit: f64,
    /// How permits do that are reopened straight after a failure: badly under overload, and as well as any under
    /// random faults. Those in flight count as successes, since failures come back sooner.
    retest_success: f64,
    /// The most that were in flight when a request that succeeded was sent.
    most_served: usize,
    /// What reopens after an outage: the same, but halved each time, since the server may have shrunk.
    has_worked: usize,
    /// The first and the last failure since a success.
    failing: Option<(Instant, Instant)>,

    /// The most weight that the server gets through in a tolerable time.
    ceiling: f64,
    fastest: Option<Duration>,
    latency: Duration,

    /// Requests with no response yet, and their weight.
    pending: usize,
    load: u32,
    last_sent: Instant,
    /// The last response, or the end of an idle time.
    quiet_since: Instant,
}

/// The window as one request left it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sent {
    pub at: Instant,
    weight: u32,
    pending: usize,
    load: u32,
    has_reopened: bool,
    is_retest: bool,
}

impl Window {
    pub fn new(cap: usize, now: Instant) -> Self {
        Self {
            cap,
            open: cap,
            credit: cap as f64,
            retest_success: 0.5,
            most_served: 0,
            has_worked: FIRST_CEILING as usize,
            failing: None,
            ceiling: FIRST_CEILING,
            fastest: None,
            latency: Duration::ZERO,
            pending: 0,
            load: 0,
            last_sent: now,
            quiet_since: now,
        }
    }

    pub fn has_room(&self) -> bool {
        let can_reopen =
            self.credit >= if self.failing.is_some() || self.pending == 0 { 1.0 } else { RESERVE };
        (self.pending < self.open || can_reopen) && f64::from(self.load) < self.ceiling.round().max(1.0)
    }

    /// When one request may go although there is no room. `is_newcomer` means that its group has none in flight.
    pub fn next_probe(&self, is_newcomer: bool) -> Instant {
        if self.pending == 0 {
            let (first, last) = self.failing.unwrap_or((self.quiet_since, self.quiet_since));
            return last + (last - first).clamp(FASTEST_PROBE, SLOWEST_PROBE);
        }
        // Those in flight may hang for reasons of their own, or be in a queue that each probe makes longer.
        let silence = (self.last_sent - self.quiet_since).max(SHORTEST_STALL);
        let stall = (self.latency * 2).max(if is_newcomer { NEWCOMERS_STALL } else { silence });
        self.last_sent.max(self.quiet_since) + (stall * self.load / self.pending as u32).min(LONGEST_STALL)
    }

    /// A call that `keeps_failing` is no test of a permit.
    pub fn send(&mut self, weight: u32, keeps_failing: bool, now: Instant) -> Sent {
        let has_reopened = self.pending >= self.open;
        let is_retest = has_reopened && self.failing.is_some() && !keeps_failing;
        if has_reopened {
            (self.open, self.credit) = (self.pending + 1, (self.credit - 1.0).max(0.0));
        }
        if is_retest {
            self.retest_success += (1.0 - self.retest_success) * ONE_RETEST;
        }
        if self.pending == 0 && self.failing.is_none() {
            self.quiet_since = now;
        }
        (self.pending, self.load, self.last_sent) = (self.pending + 1, self.load + weight, now);
        Sent { at: now, weight, pending: self.pending, load: self.load, has_reopened, is_retest }
    }

    /// Comes before [`succeed`](Self::succeed) or [`fail`](Self::fail), and alone if the request shows neither.
    pub fn settle(&mut self, sent: &Sent, is_response: bool, now: Instant) {
        (self.pending, self.load) = (self.pending - 1, self.load - sent.weight);
        if is_response {
            self.quiet_since = now;
        }
    }

    pub fn succeed(&mut self, sent: &Sent, now: Instant) {
        let was_alone = sent.pending == 1;
        self.failing = None;
        self.most_served = self.most_served.max(sent.pending);
        self.has_worked = self.has_worked.max(sent.pending);
        if sent.has_reopened && self.open.max(sent.pending) * 2 <= self.has_worked {
            // Failures that go on with so few in flight were an outage, which says nothing of capacity.
            (self.open, self.retest_success) = (self.has_worked, 0.5);
            self.has_worked = (self.has_worked / 2).max(2);
        }
        let earned = (4.0 * self.retest_success).clamp(0.25, 2.0);
        self.credit = (self.credit + earned).min(RESERVE.max(self.cap as f64));

        self.latency = now - sent.at;
        self.fastest =
            Some(self.fastest.filter(|_| !was_alone).map_or(self.latency, |it| it.min(self.latency)));
        let fits = self.fits(sent, now);
        self.ceiling = if fits < f64::from(sent.load) { fits } else { self.ceiling.max(fits) };
    }

    pub fn fail(&mut self, sent: &Sent, evidence: Evidence, now: Instant) {
        if sent.is_retest {
            self.retest_success = (self.retest_success - ONE_RETEST).max(0.0);
        }
        // Overload can strike one call again and again too.
        if evidence == Evidence::Nothing && sent.pending <= self.most_served {
            return;
        }
        self.open = self.open.min(self.pending + 1).saturating_sub(1);
        self.failing = Some((self.failing.map_or(now, |(first, _)| first), now));
        let fits = self.fits(sent, now);
        if evidence == Evidence::Stall && fits < f64::from(sent.load) {
            self.ceiling = self.ceiling.min(fits);
        }
    }

    /// The weight at which a request that has just ended would have taken a tolerable time.
    fn fits(&self, sent: &Sent, now: Instant) -> f64 {
        let fastest = self.fastest.unwrap_or_default();
        let tolerance = (fastest * 3).min(fastest + Duration::from_secs(10)).max(Duration::from_secs(5));
        f64::from(sent.load) * tolerance.div_duration_f64(now - sent.at)
    }
}
