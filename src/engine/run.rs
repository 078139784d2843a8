//! The loop that every call runs: queue, send, decide, wait.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use tokio::time::{Instant, sleep};
use tracing::Instrument;

use super::attempt::{self, Timeouts};
use super::deadline::{Budget, Downtime, RetryWindow, TimeLimit, Wait};
use super::failure_mode::{FailedAttempt, FailureMode, Signal};
use super::flow::{Blame, Permit, TooLate};
use super::lane::Lane;
use super::ledger::Ledger;
use super::retry::{Decision, Outages, Rules};
use super::settings::Settings;
use super::sink::Sink;
use super::task::Task;
use super::{Engine, trace};
use crate::request::draft::Draft;
use crate::request::prepared::Request;
use crate::result::action::Outcome;
use crate::result::api_key::ApiKey;
use crate::result::attempt::{Attempt, NextStep};
use crate::result::error::{Assessment, Error, History};
use crate::result::failure::{ErrorKind, Failure};
use crate::result::head::Head;
use crate::result::response::{Meta, Response};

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
            ledger.record(FailureMode::Cut { status: 500 });
            let failure = Failure::new(ErrorKind::Transport, format!("the call ended early: {stopped}"));
            Err(Error::new(failure, History { attempts: 1, ..history }, ledger.assess(false)))
        })
    }

    /// Gives the task, and what it takes to report the call if that dies.
    async fn start(self: Box<Self>, sink: impl Sink) -> Result<(CallTask, Rules, History), Error> {
        let Self { engine, api_key, settings, draft } = *self;
        let (mut history, lane) = (draft.history(), Lane::current());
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
        let budget =
            Budget::new(settings.deadline, lane.as_ref().map(Lane::start), engine.host_exists.clone());
        let run = Box::new(Run {
            engine,
            request,
            settings,
            lane,
            budget,
            ledger: Ledger::new(rules),
            history: history.clone(),
            faults: 0,
            doublings: 0,
            is_too_late: false,
        });
        Ok((Task::spawn(trace::carried_over(tasks.track_future(run.finish(sink)))), rules, history))
    }
}

type CallTask = Task<Result<Response<Bytes>, Error>>;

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
    lane: Option<Lane>,
    budget: Budget,
    ledger: Ledger,
    history: History,
    /// Attempts that count against the retry policy.
    faults: u32,
    /// How often the backoff has doubled.
    doublings: u32,
    /// A retry window has ended the call, so its key no longer makes a repeat safe.
    is_too_late: bool,
}

/// A failed attempt, and what the loop needs to know of it.
struct Miss {
    failed: FailedAttempt,
    record: Attempt,
    sent: (Instant, SystemTime),
    own_time: Duration,
}

impl Run {
    async fn finish(mut self: Box<Self>, mut sink: impl Sink) -> Result<Response<Bytes>, Error> {
        let result = self.until_settled(&mut sink).await;
        let Self { request, budget, ledger, mut history, is_too_late, .. } = *self;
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
                let has_closed = budget.window_end().is_some_and(|(end, _)| end <= Instant::now());
                Err(Error::new(failure, history, ledger.assess(is_too_late || has_closed)))
            }
        }
    }

    async fn until_settled(&mut self, sink: &mut impl Sink) -> Result<(Head, Bytes), Failure> {
        let engine = self.engine.clone();
        let flow = if self.request.is_transfer() { &engine.transfers } else { &engine.calls };
        let mut place = flow.join(&self.request, self.lane.as_ref());
        let (mut last, mut retrying) = (None::<Failure>, None);
        loop {
            let queued_at = Instant::now();
            let (permit, downtime) = match self.unless_stopped(place.acquire(&self.budget)).await {
                Some(Ok(granted)) if self.stop().is_none() => granted,
                Some(Err(too_late)) => return Err(self.not_admitted(too_late, last)),
                _ => return Err(stopped(self.stop().unwrap_or_else(Failure::shutdown), last)),
            };
            // Boxed, so that a queued call need not have room for it.
            let Miss { failed, record, sent, own_time } =
                match Box::pin(self.attempt(permit, downtime, queued_at, sink)).await {
                    Ok(success) => return Ok(success),
                    Err(miss) => *miss,
                };
            if place.blame() == Blame::Own {
                self.budget.spend(own_time);
            }
            let planned = self.plan(failed, sent, place.blame());
            let next = if planned.is_ok() { NextStep::Retry } else { NextStep::Fail };
            engine.hooks.after(&Attempt { next, ..record });

            let (failure, decision, length, wait) = planned?;
            last = Some(failure);
            retrying = retrying.or_else(|| self.lane.as_ref().map(Lane::count_as_retrying));
            self.unless_stopped(sleep(length)).await;
            if wait == Wait::Requested {
                place.has_waited_as_asked(length);
            }
            self.ledger.amend(decision, &mut self.request);
        }
    }

    async fn attempt(
        &mut self,
        permit: Permit<'_>,
        downtime: Downtime,
        queued_at: Instant,
        sink: &mut impl Sink,
    ) -> Result<(Head, Bytes), Box<Miss>> {
        let (engine, sent @ (start, _)) = (&*self.engine, (Instant::now(), SystemTime::now()));
        self.history.attempts = self.history.attempts.saturating_add(1);
        self.ledger.note_send(start);
        trace::waited(start - queued_at);
        let span = trace::attempt(&self.request, self.history.attempts);
        let timeouts = Timeouts {
            start,
            silence: self.settings.attempt_timeout,
            callers_deadline: self.budget.callers_deadline(),
            allowance: self.budget.allowance(start, downtime),
        };
        let attempt = attempt::run(engine, (&self.request, &self.ledger), permit, timeouts, sink);
        let (result, own_time) = attempt.instrument(span.clone()).await;

        let failed = result.as_ref().err();
        let status = match &result {
            Ok((head, _)) => Some(head.status),
            Err(failed) => failed.failure.response.as_ref().map(|response| response.head.status),
        };
        // Only a host that exists can leave a request waiting.
        let has_hung =
            failed.is_some_and(|it| it.mode == FailureMode::Lost && it.failure.kind == ErrorKind::Timeout);
        if has_hung || status.is_some() && failed.is_none_or(|failed| failed.mode != FailureMode::Foreign) {
            engine.host_exists.store(true, Relaxed);
        }
        engine.monitor.record(&self.request, failed, start, engine.tasks.len());
        let record = Attempt {
            operation: self.history.operation,
            number: self.history.attempts,
            status,
            error: failed.map(|failed| failed.failure.kind),
            queued: start - queued_at,
            elapsed: start.elapsed(),
            next: NextStep::Done,
        };
        trace::end_attempt(span, &record);
        let success = result.map_err(|failed| Box::new(Miss { failed, record, sent, own_time }))?;
        engine.hooks.after(&record);
        Ok(success)
    }

    /// Records a failed attempt. Gives the wait before the next, or else the failure that ends the call.
    fn plan(
        &mut self,
        FailedAttempt { mode, mut failure }: FailedAttempt,
        sent: (Instant, SystemTime),
        blame: Blame,
    ) -> Result<(Failure, Decision, Duration, Wait), Failure> {
        let (policy, rules, before) = (self.settings.retry, self.ledger.rules(), self.ledger.last());
        self.ledger.record(mode);
        match (rules.rate_limit_is_final, self.ledger.is_in_doubt()) {
            (false, _) => self.budget.open_window(RetryWindow::KEY, sent),
            (true, true) => self.budget.open_window(RetryWindow::FINAL_LIMIT, sent),
            (true, false) => {}
        }
        let decision = self.ledger.decide(Outages {
            are_ridden_out: policy.attempts.is_none() && self.engine.host_exists.load(Relaxed),
            is_widespread: matches!(blame, Blame::Outage | Blame::Luck),
        });
        self.faults += u32::from(decision == Decision::Retry);
        if decision == Decision::Stop
            || policy.never
            || decision == Decision::Retry && self.faults >= policy.max_faults()
        {
            return Err(failure);
        }
        if let Some(stop) = self.stop() {
            return Err(stopped(stop, Some(failure)));
        }

        // A closed connection needs no rest.
        let is_immediate = mode == FailureMode::Unprocessed && before != Some(mode);
        let backoff = if is_immediate { Duration::ZERO } else { self.backoff(decision, blame) };
        failure.retry_after = self.ledger.requested_wait(failure.retry_after);
        let length = backoff.max(failure.retry_after.unwrap_or_default());
        let wait = match failure.retry_after {
            _ if mode.signal() == Signal::InProgress => Wait::InProgress,
            Some(_) => Wait::Requested,
            None if blame == Blame::Own => Wait::Own,
            None => Wait::Blameless,
        };
        if let Err(limit) = self.budget.afford(length, wait) {
            return Err(self.give_up(
                failure,
                limit,
                Some(length),
                format!("a wait of {length:.1?} would pass {limit}"),
            ));
        }
        trace::retry(mode, &failure, self.history.attempts, length);
        Ok((failure, decision, length, wait))
    }

    /// It stays short while flow control sets the pace, so that the call is ready when its turn comes.
    fn backoff(&mut self, decision: Decision, blame: Blame) -> Duration {
        let policy = self.settings.retry;
        let is_paced = policy.backoff.is_none() && decision == Decision::Requeue;
        policy.wait_after(match blame {
            Blame::Luck if is_paced => (self.history.attempts / 3).min(4),
            Blame::Outage if is_paced => 3,
            _ => {
                self.doublings += 1;
                self.doublings - 1
            }
        })
    }

    /// Why no further attempt may start, if that is so.
    fn stop(&self) -> Option<Failure> {
        if self.engine.stopping.is_cancelled() {
            return Some(Failure::shutdown());
        }
        self.lane.as_ref()?.has_given_up().then(|| Failure::new(ErrorKind::Shutdown, "its batch has halted"))
    }

    async fn unless_stopped<F: Future>(&self, wait: F) -> Option<F::Output> {
        // Pinned, so that a queued call has room for it once and not in each layer.
        let wait = pin!(wait);
        let wait = self.engine.stopping.run_until_cancelled(wait);
        match &self.lane {
            Some(lane) => lane.unless_given_up(wait).await?,
            None => wait.await,
        }
    }

    fn not_admitted(&mut self, TooLate { limit, retry_after }: TooLate, last: Option<Failure>) -> Failure {
        let why = if last.is_some() {
            format!("no retry fits in {limit}")
        } else {
            "it was still in the client's queue".into()
        };
        let failure = last.unwrap_or_else(|| {
            let cause = match retry_after {
                Some(wait) => format!("the rate limit is used up for {wait:.1?}, which is past {limit}"),
                None => format!("{limit} passed"),
            };
            Failure::new(ErrorKind::Timeout, cause)
        });
        self.give_up(
            Failure { retry_after: retry_after.or(failure.retry_after), ..failure },
            limit,
            None,
            why,
        )
    }

    fn give_up(
        &mut self,
        failure: Failure,
        limit: TimeLimit,
        wait: Option<Duration>,
        why: String,
    ) -> Failure {
        match limit {
            TimeLimit::Window(_) => self.is_too_late = true,
            TimeLimit::Downtime(_) => self.lane.iter().for_each(Lane::give_up),
            TimeLimit::Deadline(_) => {}
        }
        // An attempt that the limit has cut short says so already.
        if self.history.attempts > 0 && failure.message.starts_with(&limit.to_string()) {
            return failure;
        }
        Failure { retry_after: failure.retry_after.or(wait), ..failure }.giving_up(why)
    }
}

fn stopped(stop: Failure, last: Option<Failure>) -> Failure {
    match last {
        Some(last) => last.giving_up(stop.message),
        None => stop,
    }
}
