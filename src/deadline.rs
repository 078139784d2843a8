//! The time that a call and each of its attempts may take.

use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use tokio::time::{Instant, timeout_at};

use crate::error::{Error, ErrorKind};
use crate::lock;
use crate::settings::Settings;

const DEFAULT_DEADLINE: Duration = Duration::from_secs(120);
/// An hour short of the 24 for which the server remembers a key.
const KEY_LIFETIME: Duration = Duration::from_secs(23 * 3600);
/// The slowest transfer for which the default deadline pauses, in bytes a second.
const SLOWEST_TRANSFER: f64 = 1024.0;

/// `start + wait`, where a wait too long for the clock is as good as never.
pub(crate) fn after(start: Instant, wait: Duration) -> Instant {
    start + wait.min(Duration::from_secs(30 * 365 * 86_400))
}

pub(crate) struct Clock {
    start: Instant,
    allowed: Duration,
    pauses: bool,
    attempt_timeout: Duration,
    /// On both clocks, since tokio's stands still while the machine sleeps.
    first_send: Option<(Instant, SystemTime)>,
    meter: Meter,
}

impl Clock {
    pub fn start(settings: &Settings, is_transfer: bool) -> Self {
        let start = Instant::now();
        let flow = Flow { last_moved: start, unearned: Duration::ZERO, paused: Duration::ZERO };
        Self {
            start,
            allowed: settings.deadline.unwrap_or(DEFAULT_DEADLINE),
            pauses: settings.deadline.is_none(),
            attempt_timeout: settings.attempt_timeout,
            first_send: None,
            meter: Meter(is_transfer.then(|| Arc::new(Mutex::new(flow)))),
        }
    }

    pub fn meter(&self) -> Meter {
        self.meter.clone()
    }

    /// No attempt starts at or after this instant.
    pub fn cutoff(&self) -> Instant {
        let deadline = self.deadline();
        self.key_expiry().map_or(deadline, |expiry| expiry.min(deadline))
    }

    /// Whether the key's age, and not the deadline, is what ends the call.
    pub fn ends_with_key(&self) -> bool {
        self.key_expiry().is_some_and(|expiry| expiry < self.deadline())
    }

    /// Runs an attempt until it ends, its own timeout passes, or the deadline does.
    pub async fn guard<F: Future>(&mut self, mut attempt: Pin<&mut F>) -> Result<F::Output, Error> {
        let start = Instant::now();
        self.first_send.get_or_insert_with(|| (start, SystemTime::now()));
        self.meter.with(|flow| *flow = Flow { last_moved: start, unearned: Duration::ZERO, ..*flow });
        let mut now = start;
        loop {
            // Moving bytes push both limits back, so they are looked at again whenever one comes due.
            let quiet_since = self.meter.with(|flow| flow.last_moved).unwrap_or(start);
            let (deadline, timeout) = (self.deadline(), after(quiet_since, self.attempt_timeout));
            if now >= deadline {
                return Err(self.deadline_passed());
            }
            if now >= timeout {
                let cause = format!("timed out after waiting {:?} for the server", self.attempt_timeout);
                return Err(Error::new(ErrorKind::Timeout, cause));
            }
            match timeout_at(deadline.min(timeout), attempt.as_mut()).await {
                Ok(output) => return Ok(output),
                Err(_) => now = Instant::now(),
            }
        }
    }

    pub fn deadline_passed(&self) -> Error {
        Error::new(ErrorKind::Timeout, format!("the deadline of {:?} passed", self.allowed))
    }

    fn deadline(&self) -> Instant {
        let paused = self.meter.with(|flow| flow.paused).filter(|_| self.pauses);
        after(self.start, self.allowed.saturating_add(paused.unwrap_or_default()))
    }

    fn key_expiry(&self) -> Option<Instant> {
        let (sent, sent_by_wall) = self.first_send?;
        let slept = sent_by_wall.elapsed().unwrap_or_default().saturating_sub(sent.elapsed());
        Some(sent + KEY_LIFETIME.saturating_sub(slept))
    }
}

/// Where a transfer reports that it is alive. It does nothing on other calls.
#[derive(Clone)]
pub(crate) struct Meter(Option<Arc<Mutex<Flow>>>);

struct Flow {
    last_moved: Instant,
    /// Time in this attempt for which too few bytes have moved to pause the deadline.
    unearned: Duration,
    paused: Duration,
}

impl Meter {
    pub fn moved(&self, bytes: usize) {
        self.with(|flow| {
            let now = Instant::now();
            let owed = flow.unearned + (now - flow.last_moved);
            // Surplus speed is not saved up, or a fast start would pay for an endless trickle.
            let earned = owed.min(Duration::from_secs_f64(bytes as f64 / SLOWEST_TRANSFER));
            *flow = Flow { last_moved: now, unearned: owed - earned, paused: flow.paused + earned };
        });
    }

    /// The time since the last report was spent by the reader or the disk, not by the server.
    pub fn excuse(&self) {
        self.with(|flow| {
            let now = Instant::now();
            flow.paused += now - flow.last_moved;
            flow.last_moved = now;
        });
    }

    fn with<T>(&self, use_flow: impl FnOnce(&mut Flow) -> T) -> Option<T> {
        self.0.as_deref().map(|flow| use_flow(&mut lock(flow)))
    }
}
