//! How an attempt failed, in the terms that the retry table and the ledger go by.

use crate::report::error_response::ErrorResponse;
use crate::report::failure::Failure;
use crate::report::kind::ErrorKind;
use crate::report::problem::ProblemKind;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Event {
    /// No DNS record or no connection, so the request never left.
    NoConnection,
    /// HTTP/2 proves that the server did not process it.
    Unprocessed,
    /// The server's certificate was refused, or the proxy cannot be used, so the request never left.
    Misconfigured,
    /// Something on this side, such as a changed file, kept the request from leaving whole.
    Withheld,
    /// A timeout or a reset, with no response.
    Lost,
    /// A response began with this status, then stalled or was cut short.
    Cut { status: u16 },
    /// A whole response that is no 2xx.
    Rejected { status: u16, reason: Reason, replayed: bool, names_a_wait: bool },
    /// A 2xx that is not the API's, such as a sign-in or maintenance page.
    Foreign,
    /// A 2xx that carries an error.
    FalseSuccess,
    /// A success that is too large, or cannot be stored.
    Unusable,
    /// A success that is another resource, found under the caller's external id.
    Conflict,
}

/// What an attempt tells flow control about the server.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Signal {
    /// Nothing, since the request did not leave.
    Unsent,
    Unreachable,
    /// A 5xx, a timeout, or a response that is cut short or is not the API's.
    Failing,
    RateLimited,
    /// The server is still working on it.
    InProgress,
    /// It was served, if only with an error of its own.
    Served,
}

impl Event {
    pub fn signal(self) -> Signal {
        match self {
            Self::Unprocessed | Self::Misconfigured | Self::Withheld => Signal::Unsent,
            Self::NoConnection => Signal::Unreachable,
            Self::Rejected { replayed: true, .. } => Signal::Served,
            Self::Rejected { .. } if self.is_rate_limit() => Signal::RateLimited,
            Self::Rejected { reason: Reason::InProgress, .. } => Signal::InProgress,
            Self::Lost | Self::Foreign | Self::Cut { .. } | Self::Rejected { status: 408 | 500.., .. } => {
                Signal::Failing
            }
            Self::Rejected { .. } | Self::FalseSuccess | Self::Unusable | Self::Conflict => Signal::Served,
        }
    }

    /// A 429 that says "not now": it names the rate limit, a wait, or no other cause.
    pub fn is_rate_limit(self) -> bool {
        let Self::Rejected { status: 429, reason, names_a_wait, .. } = self else { return false };
        names_a_wait || matches!(reason, Reason::RateLimited | Reason::NoProblem | Reason::Unnamed)
    }
}

/// What an error response's problem says.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Reason {
    NoProblem,
    Unnamed,
    RateLimited,
    InProgress,
    KeyReused,
    /// A plan or a quota. The vendor's names for these are not known, so this goes by their words.
    Plan,
    /// The resource's state, which the call's own earlier effect may have changed. This goes by words too.
    State,
    /// The request's own form, by its words too.
    Invalid,
    Other,
}

impl Reason {
    fn of(kind: &ProblemKind) -> Self {
        let name = kind.name().to_ascii_lowercase();
        let mentions = |words: &[&str]| words.iter().any(|word| name.contains(word));
        match kind {
            ProblemKind::RateLimited => Self::RateLimited,
            ProblemKind::IdempotencyInProgress => Self::InProgress,
            ProblemKind::IdempotencyKeyReused => Self::KeyReused,
            _ if name.is_empty() => Self::Unnamed,
            _ if mentions(&["plan", "quota", "subscription", "billing"]) && !name.contains("explan") => {
                Self::Plan
            }
            _ if mentions(&["state", "status", "already", "conflict", "exists", "duplicate"]) => Self::State,
            _ if mentions(&["valid", "malformed", "bad"]) => Self::Invalid,
            _ => Self::Other,
        }
    }
}

/// An attempt that did not succeed: what the engine goes by, and what the caller would be told.
pub(crate) struct Failed {
    pub event: Event,
    pub failure: Failure,
}

impl Failed {
    pub fn new(event: Event, failure: Failure) -> Self {
        Self { event, failure }
    }

    /// `note` continues the description of the response.
    pub fn rejected(response: ErrorResponse, note: &str) -> Self {
        let event = Event::Rejected {
            status: response.head.status.as_u16(),
            reason: response
                .problem
                .as_ref()
                .map_or(Reason::NoProblem, |problem| Reason::of(&problem.kind())),
            replayed: response.head.replayed(),
            names_a_wait: response.head.requested_wait().is_some(),
        };
        let message = [response.describe().trim_end_matches('.'), note].concat();
        Self::new(event, Failure::new(ErrorKind::Api, message).with_response(response))
    }
}
