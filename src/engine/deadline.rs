//! How long a call may go on.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

/// By default, what a call may spend on its own attempts and backoff, and on waiting for a sign of life.
const DEFAULT_DEADLINE: Duration = Duration::from_secs(120);
/// The wait for a sign of life in a batch, and for a success where the server gives nothing but 429s.
const LONG_WAIT: Duration = Duration::from_secs(15 * 60);
/// How often the default deadline stands still for a `Retry-After`, and for a request that is still in progress.
const EXCUSED_WAITS: u32 = 20;
const EXCUSED_IN_PROGRESS: u32 = 50;

/// `start + wait`, where a wait too long for the clock is as good as never.
pub(crate) fn after(start: Instant, wait: Duration) -> Instant {
    start + wait.min(Duration::from_secs(30 * 365 * 86_400))
}

/// How long after one attempt another is still safe.
#[derive(Debug, Clone, Copy, PartialEq)]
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

/// Time in which a server did not serve.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Downtime {
    /// With 5xx responses, timeouts or failed connections.
    pub failing: Duration,
    /// With 429s.
    pub refusing: Duration,
}

/// What ends a call that has no final response.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum TimeLimit {
    /// The caller's, or the default for the call's own time.
    Deadline(Duration),
    /// The default for a server that does not serve.
    Downtime(Duration),
    Window(RetryWindow),
}

impl fmt::Display for TimeLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Deadline(length) => write!(f, "the deadline of {length:?}"),
            Self::Downtime(length) => write!(f, "the deadline of {length:?} for the server to come back"),
            Self::Window(window) => f.write_str(window.name),
        }
    }
}

/// Why a call waits between two attempts.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wait {
    /// The server named the time.
    Requested,
    InProgress,
    /// The failure may not be the call's own.
    Blameless,
    Own,
}

pub(super) struct Budget {
    start: Instant,
    /// A deadline that the caller sets counts all time, and replaces the defaults.
    deadline: Option<Duration>,
    batch_start: Option<Instant>,
    /// A batch does not wait long for a host that may not exist.
    host_exists: Arc<AtomicBool>,
    own_time_left: Duration,
    waits_left: u32,
    in_progress_left: u32,
    /// With its start on both clocks, since tokio's stands still while the machine sleeps.
    window: Option<(RetryWindow, Instant, SystemTime)>,
}

impl Budget {
    pub fn new(
        deadline: Option<Duration>,
        batch_start: Option<Instant>,
        host_exists: Arc<AtomicBool>,
    ) -> Self {
        Self {
            start: Instant::now(),
            deadline,
            batch_start,
            host_exists,
            own_time_left: DEFAULT_DEADLINE,
            waits_left: EXCUSED_WAITS,
            in_progress_left: EXCUSED_IN_PROGRESS,
            window: None,
        }
    }

    /// Opens `window` at the start of an attempt, unless one is open already.
    pub fn open_window(&mut self, window: RetryWindow, (sent, sent_by_wall): (Instant, SystemTime)) {
        self.window.get_or_insert((window, sent, sent_by_wall));
    }

    /// When the retry window closes.
    pub fn window_end(&self) -> Option<(Instant, TimeLimit)> {
        let (window, sent, sent_by_wall) = self.window?;
        let slept = sent_by_wall.elapsed().unwrap_or_default().saturating_sub(sent.elapsed());
        Some((sent + window.length.saturating_sub(slept), TimeLimit::Window(window)))
    }

    pub fn callers_deadline(&self) -> Option<(Instant, TimeLimit)> {
        self.deadline.map(|length| (after(self.start, length), TimeLimit::Deadline(length)))
    }

    /// The earlier of the limits that nothing can put off.
    pub fn fixed_cutoff(&self) -> Option<(Instant, TimeLimit)> {
        [self.callers_deadline(), self.window_end()].into_iter().flatten().min_by_key(|(at, _)| *at)
    }

    /// No attempt starts at or after this instant, unless the server shows a sign of life first.
    pub fn cutoff(&self, now: Instant, downtime: Downtime) -> (Instant, TimeLimit) {
        let by_default = self.patience(now, downtime).map(|(left, limit)| (now + left, limit));
        let limits = [self.fixed_cutoff(), by_default].into_iter().flatten();
        limits.min_by_key(|(at, _)| *at).expect("a call has the caller's deadline or the default")
    }

    /// How long the next attempt may go without progress, where the caller has set no deadline.
    pub fn allowance(&self, now: Instant, downtime: Downtime) -> Option<(Duration, TimeLimit)> {
        let (patience, own) = (self.patience(now, downtime)?, self.own_time_left);
        Some(if patience.0 < own { patience } else { (own, TimeLimit::Deadline(DEFAULT_DEADLINE)) })
    }

    pub fn spend(&mut self, own_time: Duration) {
        self.own_time_left = self.own_time_left.saturating_sub(own_time);
    }

    /// Takes a wait out of the budget, or gives the limit that it would pass.
    pub fn afford(&mut self, length: Duration, wait: Wait) -> Result<(), TimeLimit> {
        if self.deadline.is_none() && length > DEFAULT_DEADLINE {
            return Err(TimeLimit::Deadline(DEFAULT_DEADLINE));
        }
        if let Some((_, limit)) = self.fixed_cutoff().filter(|(at, _)| after(Instant::now(), length) >= *at) {
            return Err(limit);
        }
        let take = |left: &mut u32| left.checked_sub(1).map(|less| *left = less).is_some();
        let is_excused = match wait {
            _ if self.deadline.is_some() => return Ok(()),
            Wait::Requested => take(&mut self.waits_left),
            Wait::InProgress => take(&mut self.in_progress_left),
            Wait::Blameless => true,
            Wait::Own => false,
        };
        self.spend(if is_excused { Duration::ZERO } else { length });
        if self.own_time_left.is_zero() { Err(TimeLimit::Deadline(DEFAULT_DEADLINE)) } else { Ok(()) }
    }

    /// How much more downtime the call sits through, where the caller has set no deadline.
    fn patience(&self, now: Instant, downtime: Downtime) -> Option<(Duration, TimeLimit)> {
        let Downtime { failing, refusing } = downtime;
        let waits_long = self.batch_start.is_some() && self.host_exists.load(Relaxed);
        let for_failures = if waits_long { LONG_WAIT } else { DEFAULT_DEADLINE };
        let age = now - self.batch_start.unwrap_or(self.start);
        let left = [(for_failures, failing), (LONG_WAIT, refusing)]
            .map(|(most, used)| (most.saturating_sub(used.min(age)), TimeLimit::Downtime(most)));
        left.into_iter().min_by_key(|(left, _)| *left).filter(|_| self.deadline.is_none())
    }
}
