//! What a call's attempts prove about its effect, and so what its caller should do.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::Instant;

use super::failure_mode::FailureMode::{self, *};
use super::failure_mode::Reason::{InProgress, KeyReused, Other, RateLimited, Unmarked};
use super::failure_mode::anyone_may_say;
use super::retry::{self, Decision, Outages, Rules};
use crate::request::dedupe::{ExternalId, Spelling};
use crate::request::prepared::Request;
use crate::result::action::{Action, Advice, Outcome};
use crate::result::error::Assessment;

/// Each costs a whole upload, and a server that has refused so many will refuse the next.
const MAX_UPLOAD_CUTS: u32 = 3;

pub(crate) struct Ledger {
    call: Rules,
    /// Attempts that may have done the work.
    doubtful: u32,
    /// Those of them that were spelled as written.
    doubtful_as_written: u32,
    /// One of those may yet arrive. A 5xx to a later attempt would then have left the key free for it.
    has_stray: bool,
    applied: bool,
    /// An attempt may have done the work without the key remembering it.
    saw_5xx: bool,
    last: Option<FailureMode>,
    before_last: Option<FailureMode>,
    upload_cuts_in_a_row: u32,
    first_sent: Option<Instant>,
    /// How the latest request was spelled. An attempt changes it when it tries the other spelling.
    sent_protected: AtomicBool,
}

impl Ledger {
    pub fn new(call: Rules) -> Self {
        Self {
            call,
            doubtful: 0,
            doubtful_as_written: 0,
            has_stray: false,
            applied: false,
            saw_5xx: false,
            last: None,
            before_last: None,
            upload_cuts_in_a_row: 0,
            first_sent: None,
            sent_protected: AtomicBool::new(call.spelling == Spelling::Protected),
        }
    }

    pub fn record(&mut self, mode: FailureMode) {
        self.before_last = self.last.replace(mode);
        self.applied |= matches!(mode, Unusable | Cut { status: 200..=299 });
        self.saw_5xx |= matches!(mode, Rejected { status: 500.., .. } | Cut { status: 500.. });
        self.upload_cuts_in_a_row = if mode == UploadCut { self.upload_cuts_in_a_row + 1 } else { 0 };
        let is_running = matches!(mode, Rejected { reason: InProgress, .. });
        // What is running is a doubtful attempt already counted, or else an earlier call's.
        let count = |so_far: u32| (so_far + u32::from(may_have_run(mode))).max(is_running.into());
        self.doubtful = count(self.doubtful);
        if self.spelling() == Spelling::AsWritten {
            self.doubtful_as_written = count(self.doubtful_as_written);
            let has_arrived = matches!(mode, Rejected { status: 500, .. } | Rejected { reason: Other, .. });
            self.has_stray |= may_have_run(mode) && !has_arrived;
        }
        // A 503 is nearly always shed before any work, and protection would fail a call whose id is in use.
        let is_shed = matches!(mode, Rejected { status: 503, .. } | Cut { status: 503 });
        let needs_protection = is_running || may_have_run(mode) && !is_shed;
        if self.call.external_id == ExternalId::Shared
            && (needs_protection || self.spelling() == Spelling::Protected)
        {
            self.call.spelling = Spelling::Protected;
        }
    }

    pub(super) fn note_send(&mut self, now: Instant) {
        self.first_sent.get_or_insert(now);
        *self.sent_protected.get_mut() = self.call.spelling == Spelling::Protected;
    }

    pub(super) fn since_first_send(&self) -> Duration {
        self.first_sent.map_or(Duration::ZERO, |sent| sent.elapsed())
    }

    /// That of the request under way, or else of the latest.
    pub(super) fn spelling(&self) -> Spelling {
        if self.sent_protected.load(Relaxed) { Spelling::Protected } else { Spelling::AsWritten }
    }

    /// The key holds another request, so this attempt goes on to ask for the replay of the other spelling.
    pub(super) fn respell(&self) {
        self.sent_protected.fetch_not(Relaxed);
    }

    /// Whether the latest request went without the external id that the client had added.
    fn dropped_its_id(&self) -> bool {
        self.spelling() == Spelling::AsWritten
            && self.call.external_id.first_spelling() == Spelling::Protected
    }

    /// What the table goes by. No external id finds what a request without one has made.
    fn rules_after_last(&self) -> Rules {
        if self.dropped_its_id() { Rules { spelling: Spelling::AsWritten, ..self.call } } else { self.call }
    }

    /// What to do after the last attempt.
    pub(super) fn decide(&self, outages: Outages) -> Decision {
        match self.last {
            Some(mode) if self.dropped_its_id() && may_have_run(mode) => Decision::Stop,
            Some(mode) if self.upload_cuts_in_a_row < MAX_UPLOAD_CUTS => {
                retry::decide(mode, self.rules_after_last(), outages)
            }
            _ => Decision::Stop,
        }
    }

    /// How long the server asks to be left alone, given the last response's header.
    pub(super) fn requested_wait(&self, header: Option<Duration>) -> Option<Duration> {
        retry::requested_wait(self.last?, self.before_last, header)
    }

    /// Makes the change to the request that `decision` calls for, before the next attempt.
    pub(super) fn amend(&mut self, decision: Decision, request: &mut Request) {
        if decision == Decision::RenewKey {
            request.renew_key();
        }
    }

    pub(super) fn rules(&self) -> Rules {
        self.call
    }

    pub(super) fn last(&self) -> Option<FailureMode> {
        self.last
    }

    pub(super) fn is_in_doubt(&self) -> bool {
        self.doubtful > 0
    }

    /// Whether the work may have been done twice, if `accounted` doubtful attempts are taken to be its one run.
    pub(super) fn may_have_repeated(&self, accounted: bool) -> bool {
        match self.spelling() {
            spelling @ Spelling::AsWritten => {
                Rules { spelling, ..self.call }.can_double() && self.doubtful > u32::from(accounted)
            }
            // The caller's own id finds one of the earlier runs. An id that the client adds finds none.
            Spelling::Protected => {
                self.doubtful_as_written > u32::from(self.call.external_id == ExternalId::Shared)
                    || self.has_stray && self.doubtful > self.doubtful_as_written
            }
        }
    }

    /// `is_too_late` means that a retry window has closed, so that the key no longer makes a repeat safe.
    pub fn assess(&self, is_too_late: bool) -> Assessment {
        let outcome = self.outcome();
        let is_transient = self.last.is_none_or(|mode| retry::is_transient(mode, self.rules_after_last()));
        let by_cause = match () {
            _ if self.last.is_some_and(retry::halts) => Action::Halt,
            _ if is_transient => Action::RetryLater,
            _ => Action::Fix,
        };
        let advice = match (self.last, outcome) {
            _ if !self.call.is_write => Advice::Plain(by_cause),
            // The envelope that was found does not show whether this call has sent another.
            (Some(Conflict), _) if self.call.external_id == ExternalId::Shared => Advice::CheckFirst,
            (Some(Conflict), _) => Advice::LookAtExisting,
            (_, Outcome::Applied) => Advice::DoNotRepeat,
            (Some(Rejected { reason: KeyReused, .. }), _) if self.call.has_callers_key => {
                Advice::KeyWasReused
            }
            (Some(Rejected { reason: KeyReused, .. }), _) => Advice::CheckFirst,
            _ if self.is_in_doubt() => self.after_doubt(by_cause, is_too_late),
            _ => self.without_doubt(by_cause, outcome),
        };
        let advice = match (self.last, advice) {
            (
                Some(Rejected { replayed: true, .. }),
                Advice::CheckFirst | Advice::EarlierRun(Action::Check),
            ) if self.call.has_callers_key => Advice::CheckBeforeNewKey,
            _ => advice,
        };
        Assessment { outcome, is_transient, advice }
    }

    fn outcome(&self) -> Outcome {
        let is_named_by_caller = self.call.has_callers_key || self.call.external_id == ExternalId::Callers;
        let is_ruled_out = self.last.is_some_and(|mode| self.rules_out_earlier_runs(mode));
        if self.last == Some(Conflict) {
            Outcome::Unknown
        } else if self.applied {
            Outcome::Applied
        } else if self.is_in_doubt() || is_named_by_caller && !is_ruled_out {
            Outcome::Unknown
        } else {
            Outcome::NotApplied
        }
    }

    /// Only a fault that the API finds in the request itself would have stopped an earlier run too. Anything else
    /// may have come about since, even through that run's own effect; and a stored response may have followed a 5xx.
    fn rules_out_earlier_runs(&self, mode: FailureMode) -> bool {
        match mode {
            // A DELETE causes its own.
            Rejected { status: 404, reason: Other, .. } => !self.call.is_idempotent,
            // A repeated create is deduplicated, where a repeated `void` may well be called invalid.
            Rejected { status: 400 | 422, reason: Other, .. } => self.call.external_id != ExternalId::None,
            Rejected { status: 413..=415, reason: Other, .. } => true,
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
        // A rerun would begin with a spelling that does not find what this call has made.
        let is_unfindable = call.external_id == ExternalId::Shared
            || call.spelling == Spelling::Protected && self.doubtful_as_written > 0;
        let key_protects = call.has_key && !is_too_late && !may_double && !is_unfindable;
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
        let (call, may_have_run_before) = (self.rules_after_last(), outcome == Outcome::Unknown);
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

fn may_have_run(mode: FailureMode) -> bool {
    match mode {
        Lost | UploadCut | Foreign | FalseSuccess | Unusable => true,
        Rejected { status: 408 | 500.., .. } | Cut { status: 408 | 500.. } => true,
        // These two ask for the request to be made elsewhere.
        Rejected { status: 307 | 308, .. } | Cut { status: 307 | 308 } => false,
        // A gateway's page may stand in for any response, and without its body a response may be anyone's.
        Rejected { status, reason: Unmarked, .. } | Cut { status } => !anyone_may_say(status),
        Rejected { status, .. } => status == 303,
        NoConnection | Unprocessed | Misconfigured | Withheld | NotReady | BadLink | Conflict => false,
    }
}
