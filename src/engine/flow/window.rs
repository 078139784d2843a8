//! How many requests of one operation may be in flight, going by failures and by latency.

use std::time::Duration;

use tokio::time::Instant;

/// Until a success shows how fast the server is. Several clients with 100 each can bury a small one for minutes.
const FIRST_CEILING: f64 = 5.0;
const ONE_PERMIT: f64 = 1.0 / 32.0;
const UNTESTED: [f64; 2] = [0.0, 0.5];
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
    /// The recent failure rate of permits that were open, and of reopened ones. Requests in flight count as
    /// successes, since failures come back sooner.
    failure_rates: [f64; 2],
    /// How many were in flight when the last request to succeed was sent.
    last_worked: usize,
    /// The most weight that the server gets through in a tolerable time.
    ceiling: f64,
    fastest: Option<Duration>,
    latency: Duration,
    latest_served: Option<Instant>,
    /// Requests with no response yet, and their weight.
    pending: usize,
    load: u32,
    last_sent: Instant,
    /// The last response, or the end of a time with nothing in flight.
    quiet_since: Instant,
    /// The first and the last failure since a success.
    failing: Option<(Instant, Instant)>,
}

/// The window as one request left it.
#[derive(Debug, Clone, Copy)]
pub(super) struct Sent {
    pub at: Instant,
    weight: u32,
    pending: usize,
    load: u32,
    has_reopened: bool,
}

impl Window {
    pub fn new(cap: usize, now: Instant) -> Self {
        Self {
            cap,
            open: cap,
            credit: cap as f64,
            failure_rates: UNTESTED,
            last_worked: cap,
            ceiling: FIRST_CEILING,
            fastest: None,
            latency: Duration::ZERO,
            latest_served: None,
            pending: 0,
            load: 0,
            last_sent: now,
            quiet_since: now,
            failing: None,
        }
    }

    pub fn has_room(&self) -> bool {
        (self.pending < self.open || self.credit >= 1.0)
            && f64::from(self.load) < self.ceiling.round().max(1.0)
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
        let stall = stall * self.load / self.pending as u32;
        self.last_sent.max(self.quiet_since) + stall.min(LONGEST_STALL)
    }

    pub fn send(&mut self, weight: u32, now: Instant) -> Sent {
        let has_reopened = self.pending >= self.open;
        if has_reopened {
            (self.open, self.credit) = (self.pending + 1, (self.credit - 1.0).max(0.0));
        }
        self.failure_rates[usize::from(has_reopened)] *= 1.0 - ONE_PERMIT;
        if self.pending == 0 && self.failing.is_none() {
            self.quiet_since = now;
        }
        (self.pending, self.load, self.last_sent) = (self.pending + 1, self.load + weight, now);
        Sent { at: now, weight, pending: self.pending, load: self.load, has_reopened }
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
        // An outage says nothing of capacity.
        if self.failing.take().is_some() && sent.has_reopened && was_alone {
            (self.open, self.failure_rates) = (self.open.max(self.last_worked), UNTESTED);
        } else {
            self.last_worked = sent.pending;
        }
        // Under overload, reopened permits fail and the others do not. Under random faults, they do equally well.
        let [usual, reopened] = self.failure_rates.map(|rate| 1.0 - rate);
        let earned = (2.5 * reopened / usual.max(0.1)).clamp(0.25, 3.0);
        self.credit = (self.credit + earned).min(self.cap as f64);

        (self.latency, self.latest_served) = (now - sent.at, self.latest_served.max(Some(sent.at)));
        self.fastest =
            Some(self.fastest.filter(|_| !was_alone).map_or(self.latency, |it| it.min(self.latency)));
        let fits = self.fits(sent, now);
        self.ceiling = if fits < f64::from(sent.load) { fits } else { self.ceiling.max(fits) };
    }

    /// A call's `own_fault` closes only a permit that was reopened beside others.
    pub fn fail(&mut self, sent: &Sent, is_own_fault: bool, now: Instant) {
        if is_own_fault && (!sent.has_reopened || sent.pending == 1) {
            return;
        }
        self.open = self.open.min(self.pending + 1).saturating_sub(1);
        self.failing = Some((self.failing.map_or(now, |(first, _)| first), now));
        let rate = &mut self.failure_rates[usize::from(sent.has_reopened)];
        *rate = (*rate + ONE_PERMIT).min(1.0);
        // A request that a later one has overtaken was in no queue.
        let fits = self.fits(sent, now);
        if fits < f64::from(sent.load) && self.latest_served.is_none_or(|latest| latest <= sent.at) {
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
