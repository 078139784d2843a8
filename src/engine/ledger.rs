//! What a call's attempts prove about its effect, and so what its caller should do.

use std::time::Duration;

use tokio::time::Instant;

use super::event::Event::{self, *};
use super::event::Reason::{self, InProgress, KeyReused, NoProblem, RateLimited};
use super::retry::{self, Decision, Outages, Rules};
use crate::report::action::{Action, Advice};
use crate::report::error::Assessment;
use crate::report::idempotency_key::IdempotencyKey;
use crate::report::outcome::Outcome;
use crate::request::dedupe::ExternalId;
use crate::request::prepared::Request;

pub(crate) struct Ledger {
    call: Rules,
    /// Attempts that may have done the work.
    doubtful: u32,
    applied: bool,
    /// An attempt may have done the work without the key remembering it.
    saw_5xx: bool,
    last: Option<Event>,
    before_last: Option<Event>,
    first_sent: Option<Instant>,
}

impl Ledger {
    pub fn new(call: Rules) -> Self {
        Self {
            call,
            doubtful: 0,
            applied: false,
            saw_5xx: false,
            last: None,
            before_last: None,
            first_sent: None,
        }
    }

    pub fn record(&mut self, event: Event) {
        self.before_last = self.last.replace(event);
        self.applied |= matches!(event, Unusable | Cut { status: 200..=299 });
        self.saw_5xx |= matches!(event, Rejected { status: 500.., .. } | Cut { status: 500.. });
        match event {
            _ if may_have_run(event) => self.doubtful += 1,
            // What is running is a doubtful attempt already counted, or else an earlier call's.
            Rejected { reason: InProgress, .. } => self.doubtful = self.doubtful.max(1),
            _ => {}
        }
    }

    pub(super) fn note_send(&mut self, now: Instant) {
        self.first_sent.get_or_insert(now);
    }

    /// What to do after the last attempt.
    pub(super) fn decide(&self, outages: Outages) -> Decision {
        self.last.map_or(Decision::Stop, |event| retry::decide(event, self.call, outages))
    }

    /// How long the server asks to be left alone, given the last response's header.
    pub(super) fn requested_wait(&self, header: Option<Duration>) -> Option<Duration> {
        retry::requested_wait(self.last?, self.before_last, header)
    }

    /// Makes the change to the request that `decision` calls for, before the next attempt.
    pub(super) fn amend(&mut self, decision: Decision, request: &mut Request) {
        if decision == Decision::RenewKey {
            request.key = request.key.as_ref().and_then(IdempotencyKey::renewed);
        }
    }

    pub(super) fn rules(&self) -> Rules {
        self.call
    }

    pub(super) fn last(&self) -> Option<Event> {
        self.last
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        self.doubtful > 0
    }

    /// Whether the work may have been done twice, if `accounted` doubtful attempts are taken to be its one run.
    pub(super) fn may_have_repeated(&self, accounted: bool) -> bool {
        self.call.can_double() && self.doubtful > u32::from(accounted)
    }

    /// `is_too_late` means that a retry window has closed, so that the key no longer makes a repeat safe.
    pub fn assess(&self, is_too_late: bool) -> Assessment {
        let outcome = self.outcome();
        let is_transient = self.last.is_none_or(|event| retry::is_transient(event, self.call));
        let by_cause = match () {
            _ if self.last.is_some_and(retry::halts) => Action::Halt,
            _ if is_transient => Action::RetryLater,
            _ => Action::Fix,
        };
        let advice = match (self.last, outcome) {
            _ if !self.call.is_write => Advice::Plain(by_cause),
            (Some(Conflict), _) => Advice::UseNewId,
            (_, Outcome::Applied) => Advice::DoNotRepeat,
            (Some(Rejected { reason: KeyReused, .. }), _) if self.call.has_callers_key => {
                Advice::KeyWasReused
            }
            (Some(Rejected { reason: KeyReused, .. }), _) => Advice::CheckFirst,
            _ if self.is_in_doubt() => self.after_doubt(by_cause, is_too_late),
            _ => self.without_doubt(by_cause, outcome),
        };
        Assessment { outcome, is_transient, advice }
    }

    fn outcome(&self) -> Outcome {
        let is_named_by_caller = self.call.has_callers_key || self.call.external_id == ExternalId::Callers;
        let is_ruled_out = self.last.is_some_and(|event| self.rules_out_earlier_runs(event));
        if self.applied && self.last != Some(Conflict) {
            Outcome::Applied
        } else if self.is_in_doubt() || is_named_by_caller && !is_ruled_out {
            Outcome::Unknown
        } else {
            Outcome::NotApplied
        }
    }

    /// Only a fault in the request itself would have stopped an earlier run too. Anything else may have come
    /// about since, even through that run's own effect; and a stored response may have followed a 5xx.
    fn rules_out_earlier_runs(&self, event: Event) -> bool {
        match event {
            Conflict => true,
            Rejected { reason: KeyReused | Reason::State | Reason::Plan, .. } => false,
            // A bare one may be a proxy's in a deploy, and a DELETE causes its own.
            Rejected { status: 404, reason, .. } => reason != NoProblem && !self.call.is_idempotent,
            // Where there is no body to be wrong, it is the resource that stands in the way.
            Rejected { status: 400 | 422, reason, .. } => self.call.has_body || reason == Reason::Invalid,
            Rejected { status, .. } => matches!(status, 413..=415),
            _ => false,
        }
    }

    /// Whether the job can run again as it is, with no key to carry over.
    fn rerun(&self) -> Option<Advice> {
        match self.call.external_id {
            ExternalId::Callers => Some(Advice::RunOnceAgain),
            _ => self.call.is_idempotent.then_some(Advice::RunAgain),
        }
    }

    /// An attempt of this very call may have done the work.
    fn after_doubt(&self, by_cause: Action, is_too_late: bool) -> Advice {
        let call = self.call;
        // A key stores no 5xx, and a lost response may have been one: only a final limit would stop the repeat.
        let may_double = call.rate_limit_is_final || call.can_double() && self.saw_5xx;
        let key_protects = call.has_key && !is_too_late && !may_double;
        match (self.rerun(), by_cause) {
            (Some(_), Action::Halt) => Advice::Plain(Action::Halt),
            // Another run would end in the same doubt.
            (Some(_), Action::Fix) if self.last.is_some_and(may_have_run) => Advice::CheckFirst,
            (Some(rerun), _) => rerun,
            (None, Action::RetryLater) if key_protects => Advice::ResumeWithKey,
            // The fix may be a new API key, under which only an external id still holds.
            (None, Action::Halt) if key_protects && !call.can_double() => Advice::ResumeWithKey,
            (None, _) => Advice::CheckFirst,
        }
    }

    /// This call did nothing, though an earlier run of its job may have.
    fn without_doubt(&self, by_cause: Action, outcome: Outcome) -> Advice {
        let (call, may_have_run_before) = (self.call, outcome == Outcome::Unknown);
        // A rerun could double unless the job keeps its key, or its external id.
        let needs_its_key = call.has_callers_key && self.rerun().is_none();
        match self.last {
            _ if by_cause == Action::Halt && may_have_run_before && call.can_double() => Advice::HaltWithKey,
            Some(Rejected { status: 429, reason: RateLimited, .. }) if call.rate_limit_is_final => {
                Advice::DoneAMomentAgo
            }
            Some(Rejected { status: 429, .. } | Cut { status: 429 })
                if call.rate_limit_is_final
                    && by_cause != Action::Halt
                    && (may_have_run_before || by_cause == Action::Fix) =>
            {
                Advice::CheckFirst
            }
            Some(Rejected { replayed: true, .. })
                if by_cause == Action::Fix
                    && call.has_callers_key
                    && !(may_have_run_before && needs_its_key) =>
            {
                Advice::UseNewKey
            }
            _ if !may_have_run_before => Advice::Plain(by_cause),
            _ => Advice::EarlierRun(match by_cause {
                // A key that names the job comes back by itself. One that was passed back must be passed again.
                Action::RetryLater if needs_its_key && call.has_generated_key => Action::Resume,
                // The corrected request would need a new key.
                Action::Fix if needs_its_key => Action::Check,
                action => action,
            }),
        }
    }
}

fn may_have_run(event: Event) -> bool {
    match event {
        Lost | Foreign | FalseSuccess | Unusable => true,
        Rejected { status, .. } => matches!(status, 303 | 408 | 500..),
        // A 409 without its body may be the one that means "still running".
        Cut { status } => matches!(status, 200..=299 | 303 | 408 | 409 | 500..),
        NoConnection | Unprocessed | Misconfigured | Withheld | Conflict => false,
    }
}
