//! Results made without a socket, for unit tests of the code that handles them.

use bytes::Bytes;
use http::{HeaderMap, StatusCode};

use crate::answer::{Answer, Head};
use crate::attempt;
use crate::error::{Error, ErrorKind};
use crate::outcome::{Ledger, Outcome};
use crate::response::{Meta, Response};
use crate::retry::{self, Rules};
use crate::transport::Failure;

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
    let meta = Meta {
        head: head(status, &headers),
        operation: "test".into(),
        is_write: false,
        attempts: 1,
        may_have_repeated: false,
        key: None,
        api_key: None,
    };
    Response { body, meta }
}

/// The error of a call whose only attempt got this answer, judged as a real one would be.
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
    let body = Bytes::copy_from_slice(body.as_ref());
    if status.is_success() {
        let unreadable = Error::new(ErrorKind::Decode, "the body is unreadable");
        return response_with(status, headers, ()).meta.into_error(unreadable, body);
    }
    let Failure { event, mut error } = attempt::refusal(Answer::new(head(status, &headers), body, None));
    let mut ledger = Ledger::new(false);
    ledger.record(&event);
    error.0.outcome = ledger.outcome();
    let rules = Rules { repeatable: true, automatic_key: false, rate_limit_is_final: false };
    error.0.transient = retry::is_transient(&event, rules);
    error.0.attempts = 1;
    error
}

/// An error of this kind and outcome, with no answer. It is transient if it is a transport error or a
/// timeout.
///
/// ```
/// use bonafide_sdk::{ErrorKind, Outcome, testing};
///
/// assert!(testing::error(ErrorKind::Timeout, Outcome::Unknown).is_transient());
/// ```
pub fn error(kind: ErrorKind, outcome: Outcome) -> Error {
    let mut error = Error::new(kind, format!("a test's {kind:?} error"));
    error.0.outcome = outcome;
    error
}

fn head(status: StatusCode, headers: &[(&str, &str)]) -> Head {
    let parse = |(name, value): &(&str, &str)| Some((name.parse().ok()?, value.parse().ok()?));
    let headers: Option<HeaderMap> = headers.iter().map(parse).collect();
    Head { status, headers: headers.expect("a header's name or value is not a valid one") }
}
