//! One attempt, within its time.

use std::pin::{Pin, pin};
use std::time::Duration;

use bytes::Bytes;
use tokio::time::{Instant, timeout_at};

use super::Engine;
use super::deadline::{TimeLimit, after};
use super::exchange::Exchange;
use super::failure_mode::{FailedAttempt, FailureMode};
use super::flow::Permit;
use super::ledger::Ledger;
use super::monitor::HANGING;
use super::sink::Sink;
use crate::request::meter::Meter;
use crate::request::prepared::Request;
use crate::result::failure::{ErrorKind, Failure};
use crate::result::head::Head;

/// A timer that rings this late shows that the process was not running.
const FROZEN: Duration = Duration::from_secs(1);

/// What cuts an attempt short.
pub(super) struct Timeouts {
    pub start: Instant,
    /// How long it may be silent: its own bytes do not move, and no request sent before it is answered.
    pub silence: Duration,
    pub callers_deadline: Option<(Instant, TimeLimit)>,
    /// How much of its own time it may take.
    pub allowance: Option<(Duration, TimeLimit)>,
}

/// On success, gives the head and what `sink` has kept in memory. It also gives the time that was the call's own.
pub(super) async fn run(
    engine: &Engine,
    (request, ledger): (&Request, &Ledger),
    permit: Permit<'_>,
    timeouts: Timeouts,
    sink: &mut impl Sink,
) -> (Result<(Head, Bytes), FailedAttempt>, Duration) {
    let (lease, meter) = (engine.transport.lease(request.is_transfer()), Meter::new(timeouts.start));
    let _in_flight = engine.monitor.count_in_flight();
    let queue_moved = permit.queue_moved();
    let mut exchange = Exchange::new(engine, request, ledger, &lease, &meter, permit);
    let mut watch = Watch { restarted: timeouts.start, timeouts, meter: &meter, queue_moved };
    let hanging = |since| engine.monitor.hanging(request, since, engine.tasks.len());
    let ended = watch.guard(pin!(exchange.run(sink)), hanging).await;

    let ended = ended.unwrap_or_else(|limit| {
        let message = match limit {
            Some(limit) => format!("{limit} passed"),
            None => {
                lease.retire();
                format!("timed out after waiting {:?} for the server", watch.timeouts.silence)
            }
        };
        Err(FailedAttempt::new(FailureMode::Lost, Failure::new(ErrorKind::Timeout, message)))
    });
    if let Err(FailedAttempt { mode: FailureMode::Lost, .. }) = ended {
        lease.retire_if_silent();
    }
    let own_time = watch.progress().1.elapsed();
    (exchange.judge(ended), own_time)
}

struct Watch<'a, F> {
    timeouts: Timeouts,
    meter: &'a Meter,
    queue_moved: F,
    /// When the server's queue last moved, or the process ran again after a freeze.
    restarted: Instant,
}

impl<F: Fn() -> Option<Instant>> Watch<'_, F> {
    /// Runs `attempt` until it ends or passes a limit, which is `None` for silence. Progress puts the limits off, so
    /// they are looked at again whenever one comes due.
    async fn guard<A: Future>(
        &mut self,
        mut attempt: Pin<&mut A>,
        hanging: impl Fn(Instant),
    ) -> Result<A::Output, Option<TimeLimit>> {
        let Timeouts { start, silence, callers_deadline, allowance } = self.timeouts;
        let (mut now, mut silent_since, mut own_since) = (start, start, start);
        loop {
            let by_default = allowance.map(|(length, limit)| (own_since + length, limit));
            let deadline = callers_deadline.or(by_default).map(|(at, limit)| (at, Some(limit)));
            let timeout = after(silent_since, silence);
            let (end, limit) = deadline.filter(|(at, _)| *at <= timeout).unwrap_or((timeout, None));
            if now >= end {
                return Err(limit);
            }
            if now - silent_since >= HANGING {
                hanging(silent_since);
            }
            let due = end.min(now + HANGING);
            if let Ok(output) = timeout_at(due, attempt.as_mut()).await {
                return Ok(output);
            }
            now = Instant::now();
            if now - due > FROZEN {
                self.restarted = now;
            }
            (silent_since, own_since) = self.progress();
        }
    }

    /// Since when it has been silent, and since when its time has been its own.
    fn progress(&mut self) -> (Instant, Instant) {
        if let Some(moved) = (self.queue_moved)() {
            self.restarted = self.restarted.max(moved);
        }
        let reading = self.meter.read();
        (reading.last_moved.max(self.restarted), reading.excused_until.max(self.restarted))
    }
}
