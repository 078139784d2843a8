//! The time that a call and each of its attempts may take.

use std::mem;
use std::pin::Pin;
use std::time::{Duration, SystemTime};

use tokio::time::{Instant, timeout_at};

use super::settings::Settings;
use crate::report::failure::Failure;
use crate::report::kind::ErrorKind;
use crate::request::meter::Meter;

const DEFAULT_DEADLINE: Duration = Duration::from_secs(120);

/// `start + wait`, where a wait too long for the clock is as good as never.
pub(crate) fn after(start: Instant, wait: Duration) -> Instant {
    start + wait.min(Duration::from_secs(30 * 365 * 86_400))
}

/// How long after one attempt another is still safe.
#[derive(Clone, Copy)]
pub(super) struct RetryWindow {
    length: Duration,
    name: &'static str,
}

impl RetryWindow {
    /// An hour short of the 24 for which the server remembers a key.
    pub const KEY: Self =
        Self { length: Duration::from_secs(23 * 3600), name: "the 23 hours for which a call retries" };
    /// Well inside the minute in which a final rate limit would stop a repeat.
    pub const FINAL_LIMIT: Self =
        Self { length: Duration::from_secs(45), name: "the 45 s in which it cannot be done twice" };
}

/// An attempt's start on both clocks, since tokio's stands still while the machine sleeps.
type Sent = (Instant, SystemTime);

/// Which limit cut an attempt short.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Expired {
    Attempt,
    Deadline,
}

pub(super) struct Clock {
    pub meter: Meter,
    start: Instant,
    deadline: Option<Duration>,
    attempt_timeout: Duration,
    queued_since: Option<Instant>,
    /// Time in the queue before earlier attempts, which no success has followed yet.
    queued_before: Duration,
    last_admitted: Instant,
    /// Time in the queue for which the default deadline stood still.
    excused: Duration,
    window: Option<(RetryWindow, Sent)>,
}

impl Clock {
    pub fn start(settings: &Settings, is_transfer: bool) -> Self {
        let start = Instant::now();
        Self {
            meter: Meter::new(is_transfer),
            start,
            deadline: settings.deadline,
            attempt_timeout: settings.attempt_timeout,
            queued_since: Some(start),
            queued_before: Duration::ZERO,
            last_admitted: start,
            excused: Duration::ZERO,
            window: None,
        }
    }

    /// Whether the caller chose the deadline, which then never pauses.
    pub fn is_fixed(&self) -> bool {
        self.deadline.is_some()
    }

    /// No attempt starts at or after this instant.
    pub fn cutoff(&self) -> Instant {
        self.within_window(self.deadline())
    }

    /// What the cutoff becomes if a request that is still in flight succeeds.
    pub fn best_cutoff(&self) -> Instant {
        self.within_window(
            self.deadline() + if self.is_fixed() { Duration::ZERO } else { self.queued_before },
        )
    }

    /// The name of the retry window, if that and not the deadline is what ends the call.
    pub fn closing_window(&self) -> Option<&'static str> {
        let (window, _) = self.window?;
        (self.window_end()? < self.deadline()).then_some(window.name)
    }

    /// Opens `window` at the start of an attempt, unless one is open already.
    pub fn open_window(&mut self, window: RetryWindow, sent: Sent) {
        self.window.get_or_insert((window, sent));
    }

    pub fn start_queueing(&mut self, since: Instant) {
        self.queued_since = Some(since);
    }

    /// The queue was still being served at `moment`, so the wait until then was no fault of the server's.
    pub fn excuse_queueing_until(&mut self, moment: Instant) {
        if moment >= self.last_admitted {
            self.excused += mem::take(&mut self.queued_before);
        }
        if let Some(since) = self.queued_since.as_mut().filter(|since| **since < moment) {
            self.excused += moment - mem::replace(since, moment);
        }
    }

    pub fn stop_queueing(&mut self, now: Instant) {
        self.queued_before += self.queued_since.take().map_or(Duration::ZERO, |since| now - since);
        self.last_admitted = now;
    }

    /// Runs an attempt until it ends, its own timeout passes, or the deadline does. `still_moving` is called
    /// whenever a transfer outlasts a timeout.
    pub async fn guard<F: Future>(
        &self,
        start: Instant,
        mut attempt: Pin<&mut F>,
        still_moving: impl Fn(),
    ) -> Result<F::Output, Expired> {
        self.meter.start_attempt();
        let mut now = start;
        loop {
            // Moving bytes push both limits back, so they are looked at again whenever one comes due.
            let reading = self.meter.read();
            let quiet_since = reading.map_or(start, |reading| reading.last_moved);
            let (deadline, timeout) = (self.deadline(), after(quiet_since, self.attempt_timeout));
            if now >= deadline {
                return Err(Expired::Deadline);
            }
            if now >= timeout {
                return Err(Expired::Attempt);
            }
            if now > start && reading.is_some_and(|reading| !reading.is_waiting) {
                still_moving();
            }
            match timeout_at(deadline.min(timeout), attempt.as_mut()).await {
                Ok(output) => return Ok(output),
                Err(_) => now = Instant::now(),
            }
        }
    }

    pub fn failure(&self, expired: Expired) -> Failure {
        let message = match expired {
            Expired::Attempt => format!("timed out after waiting {:?} for the server", self.attempt_timeout),
            Expired::Deadline => {
                format!("the deadline of {:?} passed", self.deadline.unwrap_or(DEFAULT_DEADLINE))
            }
        };
        Failure::new(ErrorKind::Timeout, message)
    }

    fn deadline(&self) -> Instant {
        let earned = || self.meter.read().map_or(Duration::ZERO, |reading| reading.earned);
        after(self.start, self.deadline.unwrap_or_else(|| DEFAULT_DEADLINE + self.excused + earned()))
    }

    fn within_window(&self, deadline: Instant) -> Instant {
        self.window_end().map_or(deadline, |end| end.min(deadline))
    }

    fn window_end(&self) -> Option<Instant> {
        let (window, (sent, sent_by_wall)) = self.window?;
        let slept = sent_by_wall.elapsed().unwrap_or_default().saturating_sub(sent.elapsed());
        Some(sent + window.length.saturating_sub(slept))
    }
}
