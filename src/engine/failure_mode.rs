//! How an attempt failed, in the terms that the retry table and the ledger go by.

use crate::result::error_response::ErrorResponse;
use crate::result::failure::{ErrorKind, Failure};
use crate::result::problem::ProblemKind;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum FailureMode {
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
    /// The connection closed on a large upload, which is how a server refuses one that it will not read.
    UploadCut,
    /// A response began with this status, then stalled or was cut short.
    Cut { status: u16 },
    /// A whole response that is no 2xx.
    Rejected { status: u16, reason: Reason, replayed: bool, names_a_wait: bool },
    /// What a read asks for is still being made, and the server says when to come back.
    NotReady,
    /// The host that a download was redirected to refused the link.
    BadLink,
    /// A 2xx that is not the API's, such as a sign-in or maintenance page.
    Foreign,
    /// A 2xx that carries an error.
    FalseSuccess,
    /// A success that is too large, or cannot be stored.
    Unusable,
    /// A success that is another resource, found under the call's external id.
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

impl FailureMode {
    pub fn signal(self) -> Signal {
        match self {
            Self::Unprocessed | Self::Misconfigured | Self::Withheld => Signal::Unsent,
            Self::NoConnection => Signal::Unreachable,
            Self::Rejected { replayed: true, .. } => Signal::Served,
            Self::Rejected { .. } if self.is_rate_limit() => Signal::RateLimited,
            Self::NotReady | Self::Rejected { reason: Reason::InProgress, .. } => Signal::InProgress,
            Self::Lost | Self::UploadCut | Self::Foreign | Self::Cut { .. } => Signal::Failing,
            Self::Rejected { status: 408 | 500.., .. } => Signal::Failing,
            Self::Rejected { .. } | Self::BadLink | Self::FalseSuccess | Self::Unusable | Self::Conflict => {
                Signal::Served
            }
        }
    }

    /// A 429 that says "not now": it names a wait, or speaks of no plan.
    pub fn is_rate_limit(self) -> bool {
        matches!(self, Self::Rejected { status: 429, reason, names_a_wait, .. } if names_a_wait || reason != Reason::Plan)
    }

    /// A redirect or a 4xx that only the API could vouch for, from something that may not be the API.
    pub(super) fn is_hearsay(self) -> bool {
        matches!(self, Self::Rejected { status, reason: Reason::Unmarked, .. } if !anyone_may_say(status))
    }
}

/// "Not now", "not authorised" or "too large", which hold whether the API says them or a gateway does.
pub(super) fn anyone_may_say(status: u16) -> bool {
    matches!(status, 408 | 421 | 425 | 429 | 500..|401| 402 | 407 | 413 | 414 | 431)
}

/// What an error response says of itself.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Reason {
    /// It has none of the API's marks, so it may be a gateway's, a firewall's or a storage host's.
    Unmarked,
    RateLimited,
    InProgress,
    KeyReused,
    /// A plan or a quota. The vendor's names for these are not known, so this goes by their words.
    Plan,
    Other,
}

impl Reason {
    fn of(response: &ErrorResponse) -> Self {
        let speaks_of_a_plan = |name: &str| {
            let name = name.to_ascii_lowercase().replace("explan", "");
            ["plan", "quota", "subscription", "billing"].iter().any(|word| name.contains(word))
        };
        match response.problem.as_ref().map(|problem| problem.kind()) {
            _ if !response.has_api_marks() => Self::Unmarked,
            Some(ProblemKind::RateLimited) => Self::RateLimited,
            Some(ProblemKind::IdempotencyInProgress) => Self::InProgress,
            Some(ProblemKind::IdempotencyKeyReused) => Self::KeyReused,
            Some(ProblemKind::Other(name)) if speaks_of_a_plan(&name) => Self::Plan,
            _ => Self::Other,
        }
    }
}

/// An attempt that did not succeed: what the engine goes by, and what the caller would be told.
pub(crate) struct FailedAttempt {
    pub mode: FailureMode,
    pub failure: Failure,
}

impl FailedAttempt {
    pub fn new(mode: FailureMode, failure: Failure) -> Self {
        Self { mode, failure }
    }

    /// `note` continues the description of the response.
    pub fn rejected(response: ErrorResponse, note: &str) -> Self {
        let mode = rejection(&response, Reason::of(&response));
        let doubt = if mode.is_hearsay() { ", which may not be the API's own response" } else { "" };
        let message = [response.describe(doubt).trim_end_matches('.'), note].concat();
        Self::new(mode, Failure::new(ErrorKind::Api, message).with_response(response))
    }

    /// An error from where a download was redirected to. Its body is not quoted, since it may repeat the link.
    pub(super) fn rejected_by_storage(response: ErrorResponse, host: &str) -> Self {
        let status = response.head.status;
        let mode = match status.as_u16() {
            400..=403 => FailureMode::BadLink,
            _ => rejection(&response, Reason::Unmarked),
        };
        let message = format!("the download was redirected to {host}, which answered {status}");
        Self::new(mode, Failure::new(ErrorKind::Api, message).with_response(response))
    }
}

fn rejection(ErrorResponse { head, .. }: &ErrorResponse, reason: Reason) -> FailureMode {
    FailureMode::Rejected {
        status: head.status.as_u16(),
        reason,
        replayed: head.replayed(),
        names_a_wait: head.requested_wait().is_some(),
    }
}
