//! The last sentence of an error's message: what the caller of a failed write should do next.

use crate::error::Error;
use crate::idempotency::IdempotencyKey;
use crate::outcome::Ledger;
use crate::outcome::Outcome::{Applied, NotApplied, Unknown};
use crate::problem::{Problem, ProblemKind};
use crate::request::Request;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Advice {
    DoNotRepeat,
    RunOnceAgain,
    DoneAMomentAgo,
    ResumeWithKey { after_5xx: bool },
    KeyWasReused,
    CheckFirst,
    UseNewKey,
}

impl Advice {
    pub fn after(error: &Error, request: &Request, ledger: &Ledger, key_too_old: bool) -> Option<Self> {
        let reused = error.problem().map(Problem::kind) == Some(ProblemKind::IdempotencyKeyReused);
        let resumable = request.key.is_some() && !key_too_old && !ledger.has_verdict();
        match ledger.outcome() {
            _ if !request.is_write() => None,
            Applied => Some(Self::DoNotRepeat),
            Unknown if reused && request.has_callers_key => Some(Self::KeyWasReused),
            Unknown if request.is_once => Some(Self::RunOnceAgain),
            Unknown if resumable && !reused => Some(Self::ResumeWithKey { after_5xx: ledger.saw_5xx() }),
            Unknown => Some(Self::CheckFirst),
            NotApplied if request.operation.rate_limit_is_final && error.is_429() => {
                Some(Self::DoneAMomentAgo)
            }
            NotApplied if request.has_callers_key && error.replayed() => Some(Self::UseNewKey),
            NotApplied => None,
        }
    }

    pub fn words(self, key: Option<&IdempotencyKey>) -> String {
        let key = key.map_or("", IdempotencyKey::as_str);
        match self {
            Self::DoNotRepeat => "The call took effect, so do not send it anew".into(),
            Self::RunOnceAgain => {
                "It may have taken effect; running create_once again with the same id is safe".into()
            }
            Self::DoneAMomentAgo => {
                "The same was done a moment ago, so waiting to repeat it would do it twice".into()
            }
            Self::ResumeWithKey { after_5xx } => format!(
                "It may have taken effect; to resume it, repeat the call with the idempotency key \"{key}\", \
                 which holds for 24 hours and for the same API key{}",
                if after_5xx {
                    ". A 5xx is not stored: if it came after the work, resuming does that again"
                } else {
                    ""
                }
            ),
            Self::KeyWasReused => {
                format!("The key \"{key}\" belongs to an earlier request, which may have taken effect")
            }
            Self::CheckFirst => "It may have taken effect, so check before you repeat it".into(),
            Self::UseNewKey => {
                format!("This refusal is a stored replay for the key \"{key}\"; to try again, use a new key")
            }
        }
    }
}
