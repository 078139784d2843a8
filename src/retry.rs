//! The retry table: a pure function from what happened to what to do.

use crate::problem::ProblemKind;

/// How an attempt failed.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Event {
    /// No DNS answer or no connection, so the request never left.
    NeverLeft,
    /// The server's certificate was refused, so the request never left.
    CertificateRefused,
    /// Something on this side, such as a changed file, kept the request from leaving whole.
    Withheld,
    /// A timeout or a reset, with no answer.
    Lost,
    /// An answer began with this status, then stalled or was cut short.
    Cut { status: u16 },
    /// An answer that is no success.
    Refused { status: u16, problem: Option<ProblemKind>, replayed: bool },
    /// A success that is too large, or cannot be stored.
    Unusable,
}

/// What the table needs to know of a call.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rules {
    /// It has a key, its method is idempotent, or the document marks it so.
    pub repeatable: bool,
    /// Its key was made for this call alone.
    pub automatic_key: bool,
    /// See [`Operation::rate_limit_is_final`](crate::operation::Operation::rate_limit_is_final).
    pub rate_limit_is_final: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Verdict {
    Stop,
    /// A fault. The retry costs an attempt and a token of the budget.
    Retry,
    /// The server is well and says "not yet". Only the deadline bounds this.
    Wait,
    /// As `Wait`, but the old key would only fetch the same stored refusal.
    WaitForNewKey,
}

pub(crate) fn judge(event: &Event, call: Rules) -> Verdict {
    use Event::{CertificateRefused, Cut, Lost, NeverLeft, Refused, Unusable, Withheld};
    use ProblemKind::{IdempotencyInProgress, RateLimited};
    use Verdict::{Retry, Stop, Wait, WaitForNewKey};

    let only_if = |safe: bool, verdict| if safe { verdict } else { Stop };
    match event {
        NeverLeft => Retry,
        CertificateRefused | Withheld | Unusable => Stop,

        Refused { status: 429, .. } | Cut { status: 429 } if call.rate_limit_is_final => Stop,
        Refused { status: 429, replayed: true, .. } => only_if(call.automatic_key, WaitForNewKey),
        Refused { status: 429, problem: Some(RateLimited), .. } => Wait,
        Refused { status: 429, .. } => only_if(call.repeatable, Wait),
        Refused { status: 409, problem: Some(IdempotencyInProgress), .. } => only_if(call.repeatable, Wait),

        Lost | Cut { .. } | Refused { status: 408 | 500..=599, .. } => only_if(call.repeatable, Retry),
        Refused { .. } => Stop,
    }
}

/// Whether running the job again later can help: the table would retry, if only it were safe.
pub(crate) fn is_transient(event: &Event, call: Rules) -> bool {
    judge(event, Rules { repeatable: true, ..call }) != Verdict::Stop
}
