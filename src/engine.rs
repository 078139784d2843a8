//! The loop that every call runs: pace, send, read, judge, wait.

use std::borrow::Cow;
use std::time::Duration;

use tokio::time::{Instant, sleep_until, timeout_at};

use crate::advice::Advice;
use crate::answer::Head;
use crate::client::Client;
use crate::deadline::{Clock, after};
use crate::draft::Draft;
use crate::error::{Error, ErrorKind};
use crate::idempotency::IdempotencyKey;
use crate::outcome::{Ledger, Outcome};
use crate::pacing::{Lane, Ticket, TooLate};
use crate::request::Request;
use crate::response::Meta;
use crate::retry::{Event, Verdict, is_transient, judge};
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
        let lane = self
            .client
            .shared
            .pacer
            .enter(self.request.limit_group(), self.request.operation.limit_group.is_some());
        let mut last: Option<(Verdict, Error)> = None;
        loop {
            let ticket = match self.pace(&lane, last.as_ref().map(|(_, error)| error)).await {
                Ok(ticket) => ticket,
                Err(too_late) => return Err(self.not_admitted(too_late, last.map(|(_, error)| error))),
            };
            if let Some((Verdict::WaitForNewKey, _)) = last {
                self.request.key = Some(IdempotencyKey::random());
            }

            self.attempts = self.attempts.saturating_add(1);
            let Failure { event, mut error } =
                match attempt::run(self.client, &self.request, ticket, &mut self.clock, sink).await {
                    Ok(head) => return Ok(head),
                    Err(failure) => failure,
                };

            self.ledger.record(&event);
            let verdict = judge(&event, self.request.rules());
            error.0.transient = is_transient(&event, self.request.rules());
            if verdict == Verdict::WaitForNewKey && last.take().is_some_and(|(_, last)| last.is_429()) {
                // This is a replay of the 429 that has just been waited out.
                error.0.retry_after = None;
            }
            last = Some((verdict, Box::pin(self.wait(verdict, event, error)).await?));
        }
    }

    async fn pace<'l>(&self, lane: &'l Lane, last: Option<&Error>) -> Result<Ticket<'l>, TooLate> {
        // A 429 that names a time and no window speaks of this call alone.
        let was_given_a_time = last.is_some_and(|last| {
            last.is_429() && !last.replayed() && last.retry_after().is_some() && last.rate_limit().is_none()
        });
        // Holding a call until a final limit lifts would run it twice, just as waiting out its 429 would.
        let ticket = if was_given_a_time || self.request.operation.rate_limit_is_final {
            lane.skip_line()
        } else {
            lane.admit(self.clock.cutoff()).await?
        };
        // Looked at last, since the machine may have slept through any of the waits.
        if Instant::now() >= self.clock.cutoff() {
            ticket.never_left();
            return Err(TooLate { retry_after: None });
        }
        Ok(ticket)
    }

    /// Waits as the verdict asks. Either way the failure's error comes back, as `Err` if the call is over.
    async fn wait(&mut self, verdict: Verdict, event: Event, error: Error) -> Result<Error, Error> {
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
        error.0.advice = Advice::after(&error, &self.request, &self.ledger, self.key_too_old);
        error.0.key = self.request.key;
        error.in_operation(self.request.label)
    }
}

fn gave_up(mut error: Error, why: impl Into<Cow<'static, str>>) -> Error {
    error.0.gave_up = Some(why.into());
    error
}
