//! A rate limit that only 429s tell of: requests leave evenly, a little faster than they have been accepted.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use super::pacing::TRUST;

const SECOND: Duration = Duration::from_secs(1);
/// A shorter `Retry-After` is mostly rounding.
const SHORTEST_PAUSE: Duration = Duration::from_secs(3);
/// The most time between two requests while 429s name no long wait.
const LONGEST_GAP: Duration = Duration::from_secs(8);
const SAMPLE_EVERY: Duration = Duration::from_millis(100);
/// Timers ring a little late, which must not lower the rate.
const SLACK: Duration = Duration::from_millis(5);

pub(super) struct Throttle {
    /// How many requests have been sent, which is also the number of the last.
    sent: u64,
    last_sent: Instant,
    /// A bit for each of the last requests, the latest lowest: whether it got a 429.
    refused: u128,
    /// The waits that the last three 429s named. A call may have one of its own, so the shortest counts.
    waits: [Duration; 3],
    /// Requests that have had no 429. Those in flight count, since a 429 comes back sooner than a success.
    accepted: u64,
    /// What `accepted` was at earlier times.
    samples: VecDeque<(Instant, u64)>,
    /// The longest that the limit has been seen to stay shut.
    period: Duration,
    pace: Option<Pace>,
    shut: Option<Shut>,
}

struct Pace {
    next: Instant,
    /// When it last held a request back, or one was refused.
    last_needed: Instant,
    /// The number of the last request before it began.
    after: u64,
    /// The time between two requests in a pause. It grows as they show that pauses are real.
    probe_gap: Duration,
}

/// Requests have been refused in a row, and none sent since has succeeded.
struct Shut {
    since: Instant,
    /// Only the success of a request after this one ends it.
    number: u64,
    /// The end of a long `Retry-After`.
    paused_until: Option<Instant>,
}

impl Throttle {
    pub fn new(now: Instant) -> Self {
        let samples = VecDeque::new();
        Self {
            sent: 0,
            last_sent: now,
            refused: 0,
            waits: Default::default(),
            accepted: 0,
            samples,
            period: SECOND,
            pace: None,
            shut: None,
        }
    }

    pub fn paused_until(&self, now: Instant) -> Option<Instant> {
        self.shut.as_ref()?.paused_until.filter(|until| now < *until)
    }

    /// When the next request may go. A few test a pause, since the 429s may have been their own calls' alone. More do
    /// so if an untried call's `cutoff` comes before its end.
    pub fn next(&self, now: Instant, cutoff: Option<Instant>) -> Instant {
        let Some(pace) = self.pace.as_ref().filter(|pace| !self.has_lapsed(pace, now)) else { return now };
        match self.shut {
            Some(Shut { paused_until: Some(until), .. }) if now < until => {
                let gap = if cutoff.is_some_and(|cutoff| cutoff <= until) { SECOND } else { pace.probe_gap };
                until.min(self.last_sent + gap)
            }
            Some(Shut { since, paused_until: None, .. }) if self.refused & 1 == 1 => {
                pace.next.max(self.last_sent + ((self.last_sent - since) / 8).min(LONGEST_GAP))
            }
            _ => pace.next,
        }
    }

    /// Gives the request's number.
    pub fn send(&mut self, has_waited: bool, now: Instant) -> u64 {
        if self.samples.back().is_none_or(|(at, _)| now - *at >= SAMPLE_EVERY) {
            self.samples.drain(..self.samples.partition_point(|(at, _)| now - *at > TRUST * 2));
            self.samples.push_back((now, self.accepted));
        }
        (self.sent, self.accepted, self.last_sent) = (self.sent + 1, self.accepted + 1, now);
        self.refused <<= 1;
        self.pace = self.pace.take().filter(|pace| !self.has_lapsed(pace, now)).map(|pace| {
            let due = if now - pace.next < SLACK { pace.next.min(now) } else { now };
            let last_needed = if has_waited { now } else { pace.last_needed };
            Pace { next: due + self.interval(&pace, now), last_needed, ..pace }
        });
        self.shut.take_if(|_| self.pace.is_none());
        self.sent
    }

    pub fn accept(&mut self, number: u64, sent: Instant) {
        let (Some(shut), Some(pace)) = (self.shut.take_if(|shut| number > shut.number), &mut self.pace)
        else {
            return;
        };
        let was_shut_for = sent - shut.since;
        match shut.paused_until {
            // The limit has opened before the time that it named, or long after. Either way, that was no period.
            Some(until) if sent + SECOND < until || was_shut_for > self.period * 3 => {
                (self.period, pace.next, pace.probe_gap) = (SECOND, sent, SECOND);
            }
            None if self.waits[2].is_zero() => self.period = self.period.max(was_shut_for).min(TRUST),
            _ => {}
        }
    }

    /// A request has had a 429 that tells nothing new of the limit.
    pub fn forget(&mut self) {
        self.accepted -= 1;
    }

    pub fn refuse(&mut self, number: u64, sent: Instant, wait: Option<Duration>, now: Instant) {
        self.accepted -= 1;
        self.waits = [self.waits[1], self.waits[2], wait.unwrap_or_default()];
        let bit = u32::try_from(self.sent - number).ok().and_then(|age| 1_u128.checked_shl(age)).unwrap_or(0);
        self.refused |= bit;
        let three = self.refused & self.refused >> 1 & self.refused >> 2;
        let is_in_a_row = (three | three << 1 | three << 2) & bit != 0;
        if !is_in_a_row && self.pace.is_none() {
            return;
        }

        let (wait, was_probe) =
            (self.waits.into_iter().fold(TRUST, Duration::min), self.is_probe(number, sent));
        self.period = self.period.max(wait);
        let pace = self.pace.get_or_insert(Pace {
            next: now,
            last_needed: now,
            after: self.sent,
            probe_gap: SECOND,
        });
        pace.last_needed = now;
        if was_probe {
            pace.probe_gap = (pace.probe_gap * 4).min(TRUST);
        }
        if is_in_a_row {
            let shut = self.shut.get_or_insert(Shut { since: now, number: self.sent, paused_until: None });
            if wait >= SHORTEST_PAUSE {
                (shut.number, shut.paused_until) = (self.sent, Some(now + wait));
            }
        }
    }

    /// Whether requests were accepted during a `wait` that has just ended. If so, it was not the limit's.
    pub fn was_open_during(&self, wait: Duration, now: Instant) -> bool {
        wait >= SHORTEST_PAUSE && self.accepted_in(wait, now) > self.accepted_in(SECOND * 2, now)
    }

    fn accepted_in(&self, last: Duration, now: Instant) -> u64 {
        let oldest = self.samples.get(self.samples.partition_point(|(at, _)| now - *at > last));
        oldest.map_or(0, |(_, accepted)| self.accepted.saturating_sub(*accepted))
    }

    fn is_probe(&self, number: u64, sent: Instant) -> bool {
        self.shut.as_ref().is_some_and(|shut| number > shut.number) && self.paused_until(sent).is_some()
    }

    fn has_lapsed(&self, pace: &Pace, now: Instant) -> bool {
        now - pace.last_needed > self.period * 2 + LONGEST_GAP
    }

    /// The time between two requests.
    fn interval(&self, pace: &Pace, now: Instant) -> Duration {
        let rate = self.rate(self.period * 2, now).max(self.rate(self.period, now));
        // The multiple falls from 2 to 1.1 as up to a quarter of recent requests were refused. At a low rate, twenty of
        // them would reach back too far.
        let recent = self.accepted_in(self.period * 2, now).clamp(5, 20);
        let refused = (self.refused & ((1 << (self.sent - pace.after).min(recent)) - 1)).count_ones();
        let multiple = (2.0 - 3.6 * f64::from(refused) / recent as f64).max(1.1);
        SECOND.div_f64(rate * multiple)
    }

    /// Accepted requests a second, since the last one that was sent `span` ago or more.
    fn rate(&self, span: Duration, now: Instant) -> f64 {
        let (since, accepted) =
            self.samples[self.samples.partition_point(|(at, _)| now - *at >= span).max(1) - 1];
        // The request that is leaving now ends the span, and is no part of it.
        let count = self.accepted.saturating_sub(accepted + 1).max(1);
        count as f64 / (now - since).clamp(self.period, span * 2).as_secs_f64()
    }
}
