//! The loop that every call runs: queue, send, decide, wait.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use tokio::time::{Instant, sleep_until, timeout_at};
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::deadline::{Clock, Expired, RetryWindow, after};
use super::event::{Event, Failed};
use super::flow::{Place, TooLate};
use super::ledger::Ledger;
use super::retry::{Decision, Outages, Rules};
use super::settings::Settings;
use super::sink::Sink;
use super::{Engine, attempt, trace};
use crate::report::api_key::ApiKey;
use crate::report::attempt::{Attempt, NextStep};
use crate::report::error::{Assessment, Error};
use crate::report::failure::Failure;
use crate::report::head::Head;
use crate::report::history::History;
use crate::report::kind::ErrorKind;
use crate::report::outcome::Outcome;
use crate::report::response::{Meta, Response};
use crate::request::draft::Draft;
use crate::request::prepared::Request;

/// How often other calls' successes may cut a call's backoff short, or stop its deadline. A call that keeps
/// failing while they succeed has a fault of its own, and must neither spin nor last for ever.
const MAX_SHORTCUTS: u32 = 10;

/// All that it takes to run one call.
#[derive(Clone)]
pub(crate) struct Invocation {
    pub engine: Arc<Engine>,
    pub api_key: Option<ApiKey>,
    pub settings: Settings,
    pub draft: Draft,
}

impl Invocation {
    /// Runs the call in a task of its own, so that a caller who stops polling holds no other call back.
    /// The body of the result is what `sink` has kept in memory.
    pub async fn run(self: Box<Self>, sink: impl Sink) -> Result<Response<Bytes>, Error> {
        // Boxed, so that a call which waits for its task need not have room for its draft.
        let (task, rules, history) = Box::pin(self.start(sink)).await?;
        task.await.unwrap_or_else(|stopped| {
            let mut ledger = Ledger::new(rules);
            // Nothing is known of its attempts, so the worst is assumed.
            ledger.record(Event::Cut { status: 500 });
            let failure = Failure::new(ErrorKind::Transport, format!("the call ended early: {stopped}"));
            Err(Error::new(failure, History { attempts: 1, ..history }, ledger.assess(false)))
        })
    }

    /// Gives the task, and what it takes to report the call if that dies.
    async fn start(self: Box<Self>, sink: impl Sink) -> Result<(Task, Rules, History), Error> {
        let Self { engine, api_key, settings, draft } = *self;
        let mut history = draft.history();
        let is_named_by_caller = history.key.is_some() || draft.external_id.is_some();
        let request = match Request::prepare(
            draft,
            &engine.base_url,
            api_key.as_ref(),
            settings.auto_external_id,
        )
        .await
        {
            Ok(request) => request,
            Err(failure) => return Err(unprepared(failure, history, is_named_by_caller)),
        };
        history.key.clone_from(&request.key);
        let (rules, tasks) = (Rules::of(&request), engine.tasks.clone());
        let clock = Clock::start(&settings, request.is_transfer());
        let run = Box::new(Run {
            engine,
            request,
            settings,
            clock,
            ledger: Ledger::new(rules),
            history: history.clone(),
        });
        Ok((AbortOnDropHandle::new(trace::spawn(&tasks, run.finish(sink))), rules, history))
    }
}

type Task = AbortOnDropHandle<Result<Response<Bytes>, Error>>;

/// Bad input would have stopped an earlier run of the job too. A missing key or file need not have.
fn unprepared(failure: Failure, history: History, is_named_by_caller: bool) -> Error {
    let may_have_run = is_named_by_caller && failure.kind != ErrorKind::Input;
    let outcome = if may_have_run { Outcome::Unknown } else { Outcome::NotApplied };
    let assessment = Assessment { outcome, ..Assessment::not_applied(failure.kind) };
    Error::new(failure, history, assessment)
}

struct Run {
    engine: Arc<Engine>,
    request: Request,
    settings: Settings,
    clock: Clock,
    ledger: Ledger,
    history: History,
}

/// What a call has used up so far.
#[derive(Default)]
struct Spent {
    /// Attempts that count against the retry policy.
    faults: u32,
    /// Backoffs that another call's success has ended.
    early_ends: u32,
    /// Waits that the server asked for, and that counted as time in the queue.
    excused_waits: u32,
}

/// The wait between a failed attempt and the queue.
struct Backoff {
    decision: Decision,
    /// What the server asks for.
    earliest: Instant,
    latest: Instant,
}

impl Run {
    async fn finish(mut self: Box<Self>, mut sink: impl Sink) -> Result<Response<Bytes>, Error> {
        let result = self.until_settled(&mut sink).await;
        let Self { request, clock, ledger, mut history, .. } = *self;
        history.key = request.key;
        // A replay is the response to one doubtful attempt. With no success, one of them may be the only run.
        history.may_have_repeated =
            ledger.may_have_repeated(result.as_ref().map_or(true, |(head, _)| head.replayed()));
        if history.may_have_repeated {
            trace::may_have_repeated(&history);
        }
        match result {
            Ok((head, body)) => Ok(Response { body, meta: Meta { head, history, api_key: request.api_key } }),
            Err(failure) => {
                let is_too_late = failure.gave_up.is_some() && clock.closing_window().is_some();
                Err(Error::new(failure, history, ledger.assess(is_too_late)))
            }
        }
    }

    async fn until_settled(&mut self, sink: &mut impl Sink) -> Result<(Head, Bytes), Failure> {
        let engine = self.engine.clone();
        let flow = if self.request.is_transfer() { &engine.transfers } else { &engine.calls };
        let mut place = flow.join(&self.request);
        let (mut last, mut spent) = (None::<Failure>, Spent::default());
        loop {
            let queued_at = Instant::now();
            let permit = match engine.stopping.run_until_cancelled(place.acquire(&mut self.clock)).await {
                Some(Ok(permit)) if !engine.stopping.is_cancelled() => permit,
                Some(Err(too_late)) => return Err(self.not_admitted(too_late, last)),
                _ => return Err(shut_down(last)),
            };

            self.history.attempts = self.history.attempts.saturating_add(1);
            let (start, start_by_wall) = (Instant::now(), SystemTime::now());
            self.ledger.note_send(start);
            trace::waited(start - queued_at);
            let span = trace::attempt(&self.request, self.history.attempts);
            // Boxed, so that a queued call need not have room for it.
            let attempt = Box::pin(attempt::run(
                &engine,
                (&self.request, &self.ledger),
                permit,
                (&self.clock, start),
                sink,
            ));
            let result = attempt.instrument(span.clone()).await;

            let status = match &result {
                Ok((head, _)) => Some(head.status),
                Err(failed) => failed.failure.response.as_ref().map(|response| response.head.status),
            };
            if status.is_some() && !engine.has_responded.load(Relaxed) {
                engine.has_responded.store(true, Relaxed);
            }
            let report = Attempt {
                operation: self.history.operation,
                number: self.history.attempts,
                status,
                error: result.as_ref().err().map(|failed| failed.failure.kind),
                queued: start - queued_at,
                elapsed: start.elapsed(),
                next: NextStep::Done,
            };
            trace::end_attempt(span, &report);
            let planned = match result {
                Ok(success) => {
                    engine.hooks.after(&report);
                    return Ok(success);
                }
                Err(failed) => self.plan(failed, (start, start_by_wall), &place, &mut spent),
            };
            engine.hooks.after(&Attempt {
                next: if planned.is_ok() { NextStep::Retry } else { NextStep::Fail },
                ..report
            });
            let (failure, backoff) = planned?;
            last = Some(failure);
            let wait = Box::pin(self.back_off(backoff, &place, &mut spent));
            if let Some(Err(too_late)) = engine.stopping.run_until_cancelled(wait).await {
                return Err(self.not_admitted(too_late, last));
            }
        }
    }

    /// Records a failed attempt. Gives the wait before the next, or else the failure that ends the call.
    fn plan(
        &mut self,
        Failed { event, mut failure }: Failed,
        sent: (Instant, SystemTime),
        place: &Place<'_>,
        spent: &mut Spent,
    ) -> Result<(Failure, Backoff), Failure> {
        let (policy, rules, before) = (self.settings.retry, self.ledger.rules(), self.ledger.last());
        self.ledger.record(event);
        match (rules.rate_limit_is_final, self.ledger.is_in_doubt()) {
            (false, _) => self.clock.open_window(RetryWindow::KEY, sent),
            (true, true) => self.clock.open_window(RetryWindow::FINAL_LIMIT, sent),
            (true, false) => {}
        }
        let rides_out_outages = policy.attempts.is_none() && self.engine.has_responded.load(Relaxed);
        let decision =
            self.ledger.decide(Outages { are_ridden_out: rides_out_outages, is_widespread: false });
        spent.faults += u32::from(decision == Decision::Retry);
        if decision == Decision::Stop
            || policy.never
            || decision == Decision::Retry && spent.faults >= policy.max_faults()
        {
            return Err(failure);
        }
        if self.engine.stopping.is_cancelled() {
            return Err(shut_down(Some(failure)));
        }

        failure.retry_after = self.ledger.requested_wait(failure.retry_after);
        let requested = failure.retry_after.unwrap_or_default();
        // A closed connection needs no rest, and a probing group's wait stands in for the call's own.
        let needs_no_backoff = event == Event::Unprocessed && before != Some(event)
            || decision == Decision::Requeue && policy.backoff.is_none() && place.is_probing();
        let backoff =
            if needs_no_backoff { Duration::ZERO } else { policy.wait_after(self.history.attempts - 1) };
        let (now, wait) = (Instant::now(), backoff.max(requested));
        if after(now, wait) >= self.clock.best_cutoff() {
            return Err(self.out_of_time(failure, Some(wait)));
        }
        trace::retry(event, &failure, self.history.attempts, wait);
        Ok((failure, Backoff { decision, earliest: after(now, requested), latest: after(now, wait) }))
    }

    async fn back_off(
        &mut self,
        Backoff { decision, earliest, latest }: Backoff,
        place: &Place<'_>,
        spent: &mut Spent,
    ) -> Result<(), TooLate> {
        let start = Instant::now();
        let (is_not_now, mut end) = (decision == Decision::Requeue, latest);
        let may_end_early = self.settings.retry.backoff.is_none() && spent.early_ends < MAX_SHORTCUTS;
        if is_not_now && may_end_early && earliest < latest {
            end = timeout_at(latest, place.next_success()).await.map_or(latest, |()| earliest);
            spent.early_ends += u32::from(end < latest);
        }
        let is_excused = is_not_now && earliest > start && spent.excused_waits < MAX_SHORTCUTS;
        spent.excused_waits += u32::from(is_excused);
        self.clock.start_queueing(if is_excused || end < latest { start } else { end });
        // The wait may outlast the cutoff as it is known now, so that is looked at again when it comes.
        loop {
            place.excuse_queueing(&mut self.clock);
            let (now, cutoff) = (Instant::now(), self.clock.cutoff());
            if now >= end {
                break;
            }
            if now >= cutoff {
                return Err(TooLate { retry_after: Some(end - now) });
            }
            sleep_until(end.min(cutoff)).await;
        }
        self.ledger.amend(decision, &mut self.request);
        Ok(())
    }

    fn not_admitted(&self, TooLate { retry_after }: TooLate, last: Option<Failure>) -> Failure {
        let failure = match (last, retry_after) {
            (Some(last), _) => self.out_of_time(last, retry_after),
            (None, Some(wait)) => {
                let cause = format!("the rate limit is used up for {wait:.1?}, which is past the deadline");
                Failure::new(ErrorKind::Timeout, cause)
            }
            (None, None) => {
                self.clock.failure(Expired::Deadline).giving_up("it was still in the client's queue")
            }
        };
        Failure { retry_after: retry_after.or(failure.retry_after), ..failure }
    }

    fn out_of_time(&self, failure: Failure, wait: Option<Duration>) -> Failure {
        let limit = self.clock.closing_window().unwrap_or("the deadline");
        let why = match wait {
            Some(wait) if Instant::now() < self.clock.cutoff() => {
                format!("a wait of {wait:.1?} would pass {limit}")
            }
            _ => format!("no retry fits in {limit}"),
        };
        Failure { retry_after: failure.retry_after.or(wait), ..failure }.giving_up(why)
    }
}

fn shut_down(last: Option<Failure>) -> Failure {
    last.map_or_else(Failure::shutdown, |last| last.giving_up(Failure::shutdown().message))
}
