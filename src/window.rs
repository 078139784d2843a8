//! What the answers so far say about one rate limit, and so whether another request may go.

use std::time::Duration;

use tokio::time::Instant;

use crate::deadline::after;

/// How long a header is believed, so that a bad one cannot lock a group.
const TRUST: Duration = Duration::from_secs(60);
/// A server that rounds down says "0 seconds" for most of a second. This keeps probes from spinning.
const SHORTEST_CLOSURE: Duration = Duration::from_millis(250);
/// How long a probe goes alone. It may be stalled, or its caller may have stopped polling it.
const PROBE_PATIENCE: Duration = Duration::from_secs(5);
/// `RateLimit-Reset` is in whole seconds.
const ROUNDING: Duration = Duration::from_secs(1);

/// What one request taught.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Lesson {
    /// Fresh headers.
    Window { remaining: u64, reset: Duration },
    /// A success without headers: there is no limit here.
    Unlimited,
    /// Nothing, but the server may have counted it.
    MaybeCounted,
    /// Nothing, and it was not counted.
    NotCounted,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Gate {
    Open,
    /// Nothing is known, so one request may go alone to find out.
    Probe,
    /// Requests in flight may have taken what is left. Their answers will tell, or else this instant.
    Busy {
        until: Instant,
    },
    /// Nothing is left before `until`. The server named `resets`, which may be later.
    Closed {
        until: Instant,
        resets: Instant,
    },
}

#[derive(Debug)]
pub(crate) struct Allowance {
    limit: Limit,
    in_flight: u64,
    probe_sent: Option<Instant>,
}

#[derive(Debug)]
enum Limit {
    None,
    NotLearned,
    Known(Window),
}

#[derive(Debug)]
struct Window {
    /// The lowest figure seen, since answers arrive in any order.
    remaining: u64,
    resets: Instant,
    trusted_until: Instant,
    /// An answer to a request sent before this may speak of the window before.
    opened: Option<Instant>,
}

impl Window {
    fn ends(&self) -> Instant {
        self.resets.min(self.trusted_until)
    }
}

impl Allowance {
    pub fn new(known_to_be_limited: bool) -> Self {
        let limit = if known_to_be_limited { Limit::NotLearned } else { Limit::None };
        Self { limit, in_flight: 0, probe_sent: None }
    }

    pub fn gate(&self, now: Instant) -> Gate {
        match &self.limit {
            Limit::None => Gate::Open,
            // What was left of a window is still there after its reset, so light traffic never queues.
            Limit::Known(window) if now < window.trusted_until && window.remaining > self.in_flight => {
                Gate::Open
            }
            Limit::Known(window) if now < window.ends() => match window.remaining {
                0 => Gate::Closed { until: window.ends(), resets: window.resets },
                _ => Gate::Busy { until: window.ends() },
            },
            // A new window is asked about, not assumed full: it may slide, or another process may share it.
            _ => match self.probe_sent.map(|sent| sent + PROBE_PATIENCE) {
                Some(until) if now < until => Gate::Busy { until },
                _ => Gate::Probe,
            },
        }
    }

    pub fn holds_a_window(&self, now: Instant) -> bool {
        matches!(&self.limit, Limit::Known(window) if now < window.ends())
    }

    pub fn send(&mut self, sent: Instant, probe: bool) {
        self.in_flight += 1;
        if probe {
            self.probe_sent = Some(sent);
        }
    }

    pub fn learn(&mut self, lesson: Lesson, sent: Instant, probe: bool) {
        self.in_flight -= 1;
        self.probe_sent.take_if(|latest| probe && *latest == sent);
        match (lesson, &mut self.limit) {
            (Lesson::Window { remaining, reset }, _) => self.merge(remaining, reset, sent),
            (Lesson::Unlimited, limit) => *limit = Limit::None,
            (Lesson::MaybeCounted, Limit::Known(window)) => {
                window.remaining = window.remaining.saturating_sub(1);
            }
            (Lesson::MaybeCounted | Lesson::NotCounted, _) => {}
        }
    }

    fn merge(&mut self, remaining: u64, reset: Duration, sent: Instant) {
        let now = Instant::now();
        let resets = after(now, if remaining == 0 { reset.max(SHORTEST_CLOSURE) } else { reset });
        let seen = Window { remaining, resets, trusted_until: now + TRUST, opened: None };
        let Limit::Known(window) = &mut self.limit else {
            self.limit = Limit::Known(seen);
            return;
        };
        let resets_no_sooner_than = after(sent, reset.saturating_sub(ROUNDING));
        if window.opened.is_some_and(|opened| sent < opened) {
            window.remaining = window.remaining.saturating_sub(1);
        } else if sent >= window.ends() || resets_no_sooner_than > window.resets {
            *window = Window { opened: Some(sent), ..seen };
        } else {
            window.remaining = window.remaining.min(remaining);
            window.resets = window.resets.min(resets);
            window.trusted_until = seen.trusted_until;
        }
    }
}
