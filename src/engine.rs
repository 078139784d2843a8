//! The loop that every call runs: pace, send, read, judge, wait.

use std::borrow::Cow;
use std::time::Duration;

use http::StatusCode;
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::answer::Head;
use crate::client::Client;
use crate::deadline::{Clock, after};
use crate::draft::Draft;
use crate::error::{Error, ErrorKind};
use crate::idempotency::IdempotencyKey;
use crate::outcome::{Advice, Ledger, Outcome};
use crate::pacing::TooLate;
use crate::problem::{Problem, ProblemKind};
use crate::request::Request;
use crate::response::Meta;
use crate::retry::{Verdict, is_transient, judge};
use crate::sink::Sink;
use crate::transport::Failure;
use crate::{attempt, trace};

/// Runs one logical operation. On success its body is in `sink`.
pub(crate) async fn run(client: &Client, draft: Draft, sink: &mut impl Sink) -> Result<Meta, Error> {
    if draft.was_started {
        let mut error =
            Error::new(ErrorKind::Input, "the call was changed after it had started, which cancelled it");
        error.0.outcome = Outcome::Unknown;
        return Err(error);
    }
    let label = draft.label.clone();
    let request = Request::prepare(client, draft).await.map_err(|error| error.in_operation(label))?;
    let mut run = Run {
        client,
        clock: Clock::start(&request.settings, request.is_download || request.upload().is_some()),
        ledger: Ledger::new(request.has_callers_key),
        request,
        attempts: 0,
        faults: 0,
        key_too_old: false,
    };
    match run.until_settled(sink).await {
        Ok(head) => Ok(run.succeeded(head)),
        Err(error) => Err(run.failed(error)),
    }
}

struct Run<'a> {
    client: &'a Client,
    request: Request,
    clock: Clock,
    ledger: Ledger,
    attempts: u32,
    /// The attempts that count against the retry policy.
    faults: u32,
    key_too_old: bool,
}

impl Run<'_> {
    async fn until_settled(&mut self, sink: &mut impl Sink) -> Result<Head, Error> {
        let operation = &self.request.operation;
        let group = operation.limit_group.unwrap_or(match operation.path {
            "" => &self.request.label,
            _ => operation.name,
        });
        let lane = self.client.shared.pacer.enter(group, operation.limit_group.is_some());
        let mut last: Option<(Verdict, Error)> = None;
        loop {
            let admitted = match &last {
                // Held back until the limit lifts, it would run twice just as if its 429 were waited out.
                _ if self.request.operation.rate_limit_is_final => Ok(lane.skip_line()),
                Some((_, error)) if was_given_a_time(error) => Ok(lane.skip_line()),
                _ => lane.admit(self.clock.cutoff()).await,
            };
            let was_limited = last.as_ref().is_some_and(|(_, error)| is_429(error));
            let ticket = match (admitted, last.take()) {
                (Err(too_late), last) => {
                    return Err(self.not_admitted(too_late, last.map(|(_, error)| error)));
                }
                // Checked again, since the machine may have slept through any of the waits.
                (Ok(ticket), Some((_, error))) if Instant::now() >= self.clock.cutoff() => {
                    ticket.never_left();
                    return Err(self.out_of_time(error, None));
                }
                (Ok(ticket), Some((Verdict::WaitForNewKey, _))) => {
                    self.request.key = Some(IdempotencyKey::random());
                    ticket
                }
                (Ok(ticket), _) => ticket,
            };

            self.attempts = self.attempts.saturating_add(1);
            let mut failure =
                match attempt::run(self.client, &self.request, ticket, &mut self.clock, sink).await {
                    Ok(head) => return Ok(head),
                    Err(failure) => failure,
                };
            self.ledger.record(&failure.event);
            let verdict = judge(&failure.event, self.request.rules());
            failure.error.0.transient = is_transient(&failure.event, self.request.rules());
            if verdict == Verdict::WaitForNewKey && was_limited {
                // This is a replay of the 429 that has just been waited out.
                failure.error.0.retry_after = None;
            }
            last = Some((verdict, Box::pin(self.wait(verdict, failure)).await?));
        }
    }

    /// Waits as the verdict asks. Either way the failure's error comes back, as `Err` if the call is over.
    async fn wait(&mut self, verdict: Verdict, Failure { event, error }: Failure) -> Result<Error, Error> {
        let policy = self.request.settings.retry;
        self.faults += u32::from(verdict == Verdict::Retry);
        if verdict == Verdict::Stop || !policy.enabled {
            return Err(error);
        }
        if verdict == Verdict::Retry && self.faults >= policy.attempts {
            return Err(error);
        }

        let wait = policy.wait_after(self.attempts - 1).max(error.retry_after().unwrap_or_default());
        let resume_at = after(Instant::now(), wait);
        if resume_at >= self.clock.cutoff() {
            return Err(self.out_of_time(error, Some(wait)));
        }
        trace::retry(&event, &error, self.attempts, wait);
        sleep_until(resume_at).await;

        let token = self.client.shared.budget.clone().spend();
        if verdict == Verdict::Retry && timeout_at(self.clock.cutoff(), token).await.is_err() {
            return Err(gave_up(self.out_of_time(error, None), "time ran out in the retry budget's queue"));
        }
        Ok(error)
    }

    fn not_admitted(&mut self, TooLate { retry_after }: TooLate, last: Option<Error>) -> Error {
        let mut error = match (last, retry_after) {
            (Some(last), _) => self.out_of_time(last, retry_after),
            (None, Some(wait)) => {
                let cause = format!("the rate limit is used up for {wait:.1?}, which is past the deadline");
                Error::new(ErrorKind::Timeout, cause)
            }
            (None, None) => self.clock.deadline_passed(),
        };
        error.0.retry_after = retry_after.or(error.0.retry_after);
        error
    }

    fn out_of_time(&mut self, mut error: Error, wait: Option<Duration>) -> Error {
        self.key_too_old = self.clock.ends_with_key();
        let limit = if self.key_too_old { "the 23 hours for which a call retries" } else { "the deadline" };
        error.0.retry_after = error.0.retry_after.or(wait);
        match wait {
            Some(wait) if Instant::now() < self.clock.cutoff() => {
                gave_up(error, format!("a wait of {wait:.1?} would pass {limit}"))
            }
            _ => gave_up(error, format!("no retry fits in {limit}")),
        }
    }

    fn succeeded(self, head: Head) -> Meta {
        self.client.shared.budget.reward_success();
        let Self { client, request, ledger, attempts, .. } = self;
        Meta {
            may_have_repeated: request.can_double() && ledger.may_have_repeated(head.replayed()),
            head,
            is_write: request.is_write(),
            operation: request.label,
            attempts,
            key: request.key,
            api_key: client.api_key.clone(),
        }
    }

    fn failed(self, mut error: Error) -> Error {
        error.0.attempts = self.attempts;
        error.0.outcome = self.ledger.outcome();
        error.0.may_have_repeated = self.request.can_double() && self.ledger.failures_may_have_repeated();
        error.0.advice = self.advice(&error).filter(|_| self.request.is_write());
        error.0.key = self.request.key;
        error.in_operation(self.request.label)
    }

    fn advice(&self, error: &Error) -> Option<Advice> {
        let reused = error.problem().map(Problem::kind) == Some(ProblemKind::IdempotencyKeyReused);
        let resumable = self.request.key.is_some() && !self.key_too_old && !self.ledger.has_verdict();
        match error.outcome() {
            Outcome::Applied => Some(Advice::DoNotRepeat),
            Outcome::NotApplied if self.request.operation.rate_limit_is_final && is_429(error) => {
                Some(Advice::DoneAMomentAgo)
            }
            _ if reused => self.request.has_callers_key.then_some(Advice::KeyWasReused),
            Outcome::NotApplied => {
                (error.replayed() && self.request.has_callers_key).then_some(Advice::UseNewKey)
            }
            Outcome::Unknown if self.request.is_once => Some(Advice::RunOnceAgain),
            Outcome::Unknown if resumable => Some(Advice::ResumeWithKey { after_5xx: self.ledger.saw_5xx() }),
            Outcome::Unknown => Some(Advice::CheckFirst),
        }
    }
}

/// A 429 that names a time and no window speaks of this call alone, and overrides the group's pacing.
fn was_given_a_time(error: &Error) -> bool {
    is_429(error) && !error.replayed() && error.retry_after().is_some() && error.rate_limit().is_none()
}

fn is_429(error: &Error) -> bool {
    error.status() == Some(StatusCode::TOO_MANY_REQUESTS)
}

fn gave_up(mut error: Error, why: impl Into<Cow<'static, str>>) -> Error {
    error.0.gave_up = Some(why.into());
    error
}
