//! The retry table: pure functions from what happened to what to do.

use std::time::Duration;

use super::failure_mode::FailureMode::{self, *};
use super::failure_mode::Reason::{InProgress, Other, Plan, RateLimited, Unmarked};
use crate::request::dedupe::{ExternalId, Spelling};
use crate::request::prepared::Request;

/// What the table and the ledger need to know of a call.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rules {
    pub is_write: bool,
    /// Its method says that a second run changes nothing more.
    pub is_idempotent: bool,
    pub has_key: bool,
    pub has_callers_key: bool,
    /// This crate made the key, which a caller can have only by keeping it.
    pub has_generated_key: bool,
    pub external_id: ExternalId,
    /// That of its next request.
    pub spelling: Spelling,
    /// See [`Operation::rate_limit_is_final`](crate::request::operation::Operation::rate_limit_is_final).
    pub rate_limit_is_final: bool,
}

impl Rules {
    pub(super) fn of(request: &Request) -> Self {
        Self {
            is_write: request.operation.is_write(),
            is_idempotent: request.operation.method.is_idempotent(),
            has_key: request.key.is_some(),
            has_callers_key: request.has_callers_key,
            has_generated_key: request
                .key
                .as_ref()
                .is_some_and(|key| !request.has_callers_key || key.is_generated()),
            external_id: request.external_id,
            spelling: request.external_id.first_spelling(),
            rate_limit_is_final: request.operation.rate_limit_is_final,
        }
    }

    /// Whether a second run, which a key does not prevent after a 5xx, would leave a second result.
    pub(super) fn can_double(self) -> bool {
        self.is_write && !self.is_idempotent && self.spelling == Spelling::AsWritten
    }

    fn is_repeatable(self) -> bool {
        self.has_key || !self.can_double()
    }

    /// A caller's key must stay, unless an external id does its job.
    fn can_renew_key(self) -> bool {
        let is_protected = self.spelling == Spelling::Protected && self.external_id != ExternalId::Shared;
        self.has_key && (!self.has_callers_key || is_protected)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Decision {
    Stop,
    /// A fault. The retry costs an attempt.
    Retry,
    /// "Not now", said of the server. It costs no attempt.
    Requeue,
    /// "Not yet", said of this call. It costs no attempt.
    Wait,
    /// As `Wait`, but the old key would only fetch the same stored error, whose cause may have passed.
    RenewKey,
}

/// What is known beyond the call.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Outages {
    /// False where the caller limits the attempts, or the host has never responded.
    pub are_ridden_out: bool,
    /// So many other calls fail too that a 500 is not this call's own.
    pub is_widespread: bool,
}

pub(super) fn decide(mode: FailureMode, call: Rules, outages: Outages) -> Decision {
    use Decision::{RenewKey, Requeue, Retry, Stop, Wait};

    let if_repeatable = |decision| if call.is_repeatable() { decision } else { Stop };
    let not_now = if outages.are_ridden_out { Requeue } else { Retry };
    match mode {
        Unprocessed => Requeue,
        NoConnection => not_now,
        Misconfigured | Withheld | Unusable | FalseSuccess | Conflict => Stop,

        Rejected { status: 429, .. } | Cut { status: 429 } if call.rate_limit_is_final => Stop,
        Rejected { status, replayed: true, .. } if status == 429 || refuses_every_call(mode) => {
            if call.can_renew_key() { RenewKey } else { Stop }
        }
        Rejected { status: 429, reason: RateLimited, .. } => Requeue,
        Rejected { status: 429, .. } if mode.is_rate_limit() => if_repeatable(Requeue),
        Rejected { status: 409, reason: InProgress, .. } => if_repeatable(Wait),
        NotReady => Wait,

        Rejected { status: 501 | 505, .. } => Stop,
        Lost | Rejected { status: 502..=504 | 520..=527 | 530, .. } if !call.can_double() => not_now,
        Rejected { status: 500..=599, .. } if outages.is_widespread && !call.can_double() => not_now,
        Lost | UploadCut | Foreign | BadLink | Cut { .. } => if_repeatable(Retry),
        Rejected { status: 408 | 421 | 425 | 500..=599, .. } => if_repeatable(Retry),
        Rejected { .. } => Stop,
    }
}

/// How long the server asks to be left alone after `mode`, given the failure before it.
pub(super) fn requested_wait(
    mode: FailureMode,
    before: Option<FailureMode>,
    header: Option<Duration>,
) -> Option<Duration> {
    match (before, mode) {
        // This is a replay of the 429 that has just been waited out.
        (Some(Rejected { status: 429, .. }), Rejected { status: 429, replayed: true, .. }) => None,
        _ => header,
    }
}

/// Whether the cause can pass by itself: mostly, whether the table would retry, if only it were safe.
pub(super) fn is_transient(mode: FailureMode, call: Rules) -> bool {
    match mode {
        // Not the vendor's own limit, which has a name.
        Rejected { status: 429, reason: Unmarked | Other, replayed: false, .. } => true,
        // A gateway's routes and rules get fixed, though seldom while a call waits.
        _ if mode.is_hearsay() => true,
        _ => decide(mode, Rules { is_idempotent: true, ..call }, Outages::default()) != Decision::Stop,
    }
}

/// Whether every other call would fail in the same way.
pub(super) fn halts(mode: FailureMode) -> bool {
    // A replay tells how things were, up to a day ago.
    refuses_every_call(mode) && !matches!(mode, Rejected { replayed: true, .. })
}

fn refuses_every_call(mode: FailureMode) -> bool {
    matches!(
        mode,
        Misconfigured
            | Rejected { status: 401 | 402 | 407, .. }
            | Rejected { status: 403 | 429, reason: Plan, .. }
    )
}
