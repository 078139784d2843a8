//! Everything that the engine tells `tracing`, under OpenTelemetry's HTTP client conventions.
//!
//! Nothing here records a query, a header or a body, so no secret can reach a trace. Integers are `i64`,
//! since tracing-opentelemetry exports an unsigned one as a string.

use std::time::Duration;

use futures_util::future::BoxFuture;
use http::StatusCode;
use tracing::field::Empty;
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;
use tracing::{Instrument, Span};
use url::Position;

use super::failure_mode::FailureMode;
use crate::request::prepared::Request;
use crate::result::attempt::Attempt;
use crate::result::error::{Error, History};
use crate::result::failure::{ErrorKind, Failure};

/// A call's span. It is internal, since each of its attempts is a client span.
pub(crate) fn call(operation: &str) -> Span {
    tracing::info_span!(
        "bonafide",
        otel.name = operation,
        otel.kind = "internal",
        otel.status_code = Empty,
        "error.type" = Empty,
    )
}

pub(crate) fn end_call<T>(span: &Span, result: &Result<T, Error>) {
    if let Err(error) = result {
        record_error(span, error.status(), error.kind());
    }
}

/// Has a future report to the current span and subscriber, from whichever task it runs in.
pub(super) fn carried_over<F: Future + Send + 'static>(future: F) -> BoxFuture<'static, F::Output> {
    // Setting even an empty subscriber would turn off tracing's fallback to `log`.
    if tracing::dispatcher::get_default(|current| current.is::<NoSubscriber>()) {
        return Box::pin(future);
    }
    Box::pin(future.in_current_span().with_current_subscriber())
}

pub(super) fn attempt(request: &Request, number: u32) -> Span {
    let (method, template, url) = (&request.operation.method, request.operation.path, &request.url);
    tracing::info_span!(
        "attempt",
        otel.name = format!("{method} {template}").trim_end(),
        otel.kind = "client",
        otel.status_code = Empty,
        http.request.method = method.as_str(),
        url.template = Some(template).filter(|template| !template.is_empty()),
        url.full = &url[..Position::AfterPath],
        server.address = url.host_str(),
        server.port = url.port_or_known_default().map(i64::from),
        http.request.resend_count = (number > 1).then(|| i64::from(number - 1)),
        http.response.status_code = Empty,
        "error.type" = Empty,
    )
}

pub(super) fn end_attempt(span: Span, attempt: &Attempt) {
    span.record("http.response.status_code", attempt.status.map(number));
    if let Some(kind) = attempt.error {
        record_error(&span, attempt.status, kind);
    }
}

/// Attempt number `attempts` failed, and the next follows after at most `wait`.
pub(super) fn retry(mode: FailureMode, failure: &Failure, attempts: u32, wait: Duration) {
    let reason = match mode {
        FailureMode::NoConnection => "no connection",
        FailureMode::Unprocessed => "not processed",
        FailureMode::Cut { .. } => "response cut short",
        FailureMode::NotReady => "not ready",
        FailureMode::BadLink => "link refused",
        FailureMode::Foreign => "not the API's response",
        FailureMode::Rejected { status: 409, .. } => "still in progress",
        FailureMode::Rejected { status: 429, .. } => "rate limited",
        FailureMode::Rejected { .. } => "server fault",
        _ => "no response",
    };
    let status = failure.response.as_ref().map(|response| response.head.status);
    tracing::debug!(
        reason,
        wait_ms = millis(wait),
        http.request.resend_count = i64::from(attempts),
        http.response.status_code = status.map(number),
        "error.type" = error_type(status, failure.kind),
        "retrying"
    );
}

/// The queue, whose wait is known only afterwards, let a call through.
pub(super) fn waited(wait: Duration) {
    if millis(wait) > 0 {
        tracing::debug!(reason = "queue", wait_ms = millis(wait), "waited");
    }
}

pub(crate) fn polling(wait: Duration) {
    tracing::debug!(reason = "poll interval", wait_ms = millis(wait), "waiting");
}

/// `waiting` counts all of the client's calls.
pub(super) fn unserved(request: &Request, cause: &str, lasted: Duration, waiting: usize) {
    tracing::warn!(
        parent: None,
        operation = request.operation.name,
        server.address = request.url.host_str(),
        cause,
        for_ms = millis(lasted),
        waiting = i64::try_from(waiting).unwrap_or(i64::MAX),
        "the operation is not being served"
    );
}

pub(super) fn served_again(request: &Request, lasted: Duration) {
    tracing::info!(
        parent: None,
        operation = request.operation.name,
        server.address = request.url.host_str(),
        after_ms = millis(lasted),
        "the operation is being served again"
    );
}

/// A failure in a few words. A trace holds no body, so this leaves out the server's prose.
pub(crate) fn cause(failure: &Failure) -> String {
    let Some(response) = &failure.response else { return failure.message.clone() };
    match (response.head.status, response.problem.as_ref().map(|problem| problem.kind())) {
        (status, Some(kind)) if !kind.name().is_empty() => format!("{status}: {}", kind.name()),
        (status, _) if status.is_success() => format!("{status}, but no whole response of the API's"),
        (status, _) => status.to_string(),
    }
}

pub(super) fn may_have_repeated(history: &History) {
    tracing::warn!(
        operation = history.operation,
        idempotency_key = history.key.as_ref().map(|key| key.as_str()),
        "an earlier attempt may have done the work too, so this write may have run twice"
    );
}

fn record_error(span: &Span, status: Option<StatusCode>, kind: ErrorKind) {
    if !span.is_disabled() {
        span.record("otel.status_code", "ERROR").record("error.type", error_type(status, kind));
    }
}

fn error_type(status: Option<StatusCode>, kind: ErrorKind) -> String {
    match status.filter(|status| !status.is_success()) {
        Some(status) => status.as_str().to_owned(),
        None => format!("{kind:?}"),
    }
}

fn number(status: StatusCode) -> i64 {
    status.as_u16().into()
}

fn millis(wait: Duration) -> i64 {
    wait.as_millis().try_into().unwrap_or(i64::MAX)
}
