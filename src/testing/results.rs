//! Results made without a socket, for unit tests of the code that handles them.

use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};

use crate::engine::failure_mode::FailedAttempt;
use crate::engine::ledger::Ledger;
use crate::engine::retry::Rules;
use crate::engine::verdict;
use crate::request::dedupe::{Dedupe, ExternalId};
use crate::request::operation::Operation;
use crate::result::action::Advice;
use crate::result::error::{Assessment, Error, History};
use crate::result::error_response::ErrorResponse;
use crate::result::failure::Failure;
use crate::result::head::Head;
use crate::{ErrorKind, IdempotencyKey, Meta, Outcome, Response};

/// A 200 with this body, at the first attempt.
///
/// ```
/// use bonafide_sdk::{testing, types::Envelope};
///
/// let sent = testing::response(Envelope::new("env_1"));
/// assert!(!sent.meta().replayed());
/// ```
pub fn response<T>(body: T) -> Response<T> {
    response_with(StatusCode::OK, [], body)
}

/// A success with this status and these headers, which `replayed()` and its like then read.
///
/// ```
/// use bonafide_sdk::{StatusCode, testing, types::Envelope};
///
/// let found = testing::response_with(StatusCode::OK, [("x-deduplicated", "true")], Envelope::new("env_1"));
/// assert!(found.meta().deduplicated());
/// ```
///
/// # Panics
///
/// If a header is not a valid one.
pub fn response_with<T, const N: usize>(
    status: StatusCode,
    headers: [(&str, &str); N],
    body: T,
) -> Response<T> {
    Response { body, meta: Meta { head: head(status, &headers), history: history(), api_key: None } }
}

/// The error of a plain `create` whose only attempt got this response, judged as a real one would be.
///
/// ```
/// use bonafide_sdk::{Outcome, ProblemKind, StatusCode, testing};
///
/// let body = r#"{"type": "rate-limited"}"#;
/// let error = testing::error_from_answer(StatusCode::TOO_MANY_REQUESTS, [("retry-after", "7")], body);
/// assert_eq!(error.problem().unwrap().kind(), ProblemKind::RateLimited);
/// assert_eq!(error.retry_after().unwrap().as_secs(), 7);
/// assert_eq!(error.outcome(), Outcome::NotApplied);
/// ```
///
/// # Panics
///
/// If a header is not a valid one.
pub fn error_from_answer<const N: usize>(
    status: StatusCode,
    headers: [(&str, &str); N],
    body: impl AsRef<[u8]>,
) -> Error {
    let (head, body) = (head(status, &headers), Bytes::copy_from_slice(body.as_ref()));
    let dedupe = Some(&Dedupe { on: "external_id", compare: &[], withdrawn: &[] });
    let create = Operation { method: Method::POST, dedupe, ..Operation::PLAIN };
    let FailedAttempt { mode, failure } = if !status.is_success() {
        FailedAttempt::rejected(ErrorResponse::with_problem(head, body, None), "")
    } else if let Err(failed) = verdict::check_is_genuine(&create, None, head, body.clone()) {
        failed
    } else {
        let unreadable = Failure::new(ErrorKind::Decode, "the body is unreadable");
        return response_with(status, headers, ()).meta.into_error(unreadable, body);
    };
    let mut ledger = Ledger::new(Rules {
        is_write: true,
        is_idempotent: false,
        has_key: true,
        has_callers_key: false,
        has_generated_key: true,
        external_id: ExternalId::Automatic,
        spelling: ExternalId::Automatic.first_spelling(),
        rate_limit_is_final: false,
    });
    ledger.record(mode);
    Error::new(failure, history(), ledger.assess(false))
}

/// An error of this kind and outcome, with no response. It is transient if it is a transport error, a
/// timeout or a shutdown, and its action is that of a plain `create`.
///
/// ```
/// use bonafide_sdk::{ErrorKind, Outcome, testing};
///
/// assert!(testing::error(ErrorKind::Timeout, Outcome::Unknown).is_transient());
/// ```
pub fn error(kind: ErrorKind, outcome: Outcome) -> Error {
    error_with(kind, outcome, Advice::ResumeWithKey)
}

/// As [`error`], with the action of a `create_once`, which is safe to run again with no key to carry over.
///
/// ```
/// use bonafide_sdk::{Action, ErrorKind, Outcome, testing};
///
/// assert_eq!(testing::error(ErrorKind::Timeout, Outcome::Unknown).action(), Action::Resume);
/// assert_eq!(testing::create_once_error(ErrorKind::Timeout, Outcome::Unknown).action(), Action::RetryLater);
/// ```
pub fn create_once_error(kind: ErrorKind, outcome: Outcome) -> Error {
    error_with(kind, outcome, Advice::RunOnceAgain)
}

/// `rerun` is the advice after a transient failure that may have taken effect.
fn error_with(kind: ErrorKind, outcome: Outcome, rerun: Advice) -> Error {
    let plain = Assessment::not_applied(kind);
    let advice = match outcome {
        Outcome::NotApplied => plain.advice,
        Outcome::Applied => Advice::DoNotRepeat,
        Outcome::Unknown if plain.is_transient => rerun,
        Outcome::Unknown => Advice::CheckFirst,
    };
    Error::new(
        Failure::new(kind, format!("a test's {kind:?} error")),
        history(),
        Assessment { outcome, advice, ..plain },
    )
}

fn history() -> History {
    History {
        operation: "test",
        is_write: true,
        key: Some(IdempotencyKey::random()),
        attempts: 1,
        ..History::default()
    }
}

fn head(status: StatusCode, headers: &[(&str, &str)]) -> Head {
    let parse = |(name, value): &(&str, &str)| Some((name.parse().ok()?, value.parse().ok()?));
    let headers: Option<HeaderMap> = headers.iter().map(parse).collect();
    Head { status, headers: headers.expect("a header's name or value is not a valid one") }
}
