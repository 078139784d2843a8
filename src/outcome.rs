//! Whether a call took effect, judged over all its attempts.

use crate::problem::ProblemKind::{IdempotencyInProgress, IdempotencyKeyReused};
use crate::retry::Event;

/// Whether a failed call took effect on the server.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// It did not: the input was bad, or every attempt stayed unsent or was refused.
    NotApplied,
    /// It did: the server answered 2xx, and something failed after that. Do not send it anew.
    Applied,
    /// It may have. An answer was lost or was a 5xx, a 408 or a 303; or the request is still running; or
    /// the key is yours, so an earlier call may have used it, and this call got no verdict on it.
    ///
    /// Resume with [`Error::idempotency_key`](crate::Error::idempotency_key), or run `create_once` again.
    Unknown,
}

/// What the attempts so far prove.
#[derive(Debug)]
pub(crate) struct Ledger {
    /// Attempts that may have done the work.
    doubtful: u32,
    applied: bool,
    saw_5xx: bool,
    callers_key: bool,
    /// The last answer is the one that the server keeps for the key.
    has_verdict: bool,
}

impl Ledger {
    pub fn new(callers_key: bool) -> Self {
        Self { doubtful: 0, applied: false, saw_5xx: false, callers_key, has_verdict: false }
    }

    pub fn record(&mut self, event: &Event) {
        use Event::{CertificateRefused, Cut, Lost, NeverLeft, Refused, Unusable, Withheld};

        self.has_verdict = false;
        self.applied |= matches!(event, Unusable | Cut { status: 200..=299 });
        self.saw_5xx |= matches!(event, Refused { status: 500.., .. } | Cut { status: 500.. });
        match event {
            NeverLeft | CertificateRefused | Withheld => {}
            Lost | Unusable | Refused { status: 303 | 408 | 500.., .. } => self.doubtful += 1,
            // A 409 without its body may be the one that means "still running".
            Cut { status: 200..=299 | 303 | 408 | 409 | 500.. } => self.doubtful += 1,
            // What is running is a doubtful attempt already counted, or else an earlier call's.
            Refused { problem: Some(IdempotencyInProgress), .. } => self.doubtful = self.doubtful.max(1),
            Refused { replayed: true, .. } => self.has_verdict = true,
            // These are given before the key's stored answer is looked at.
            Refused { status: 300..=399 | 401 | 403 | 407 | 429, .. } | Cut { .. } => {}
            Refused { problem: Some(IdempotencyKeyReused), .. } => {}
            // Without a problem, these may be a proxy's in a deploy, or an unlabelled "still running".
            Refused { status: 404 | 405 | 409 | 421, problem: None, .. } => {}
            Refused { .. } => self.has_verdict = true,
        }
    }

    pub fn outcome(&self) -> Outcome {
        if self.applied {
            Outcome::Applied
        } else if self.doubtful > 0 || (self.callers_key && !self.has_verdict) {
            Outcome::Unknown
        } else {
            Outcome::NotApplied
        }
    }

    pub fn saw_5xx(&self) -> bool {
        self.saw_5xx
    }

    /// Whether the key would only fetch the last refusal again.
    pub fn has_verdict(&self) -> bool {
        self.has_verdict
    }

    /// Whether more than one of the failed attempts may have done the work.
    pub fn failures_may_have_repeated(&self) -> bool {
        self.doubtful > 1
    }

    /// Whether a success that comes now may be the second run of the work.
    pub fn may_have_repeated(&self, replayed: bool) -> bool {
        // A replay accounts for one doubtful attempt, and no more.
        self.doubtful > u32::from(replayed)
    }
}
