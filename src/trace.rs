//! Everything that the engine tells `tracing`, under OpenTelemetry's HTTP names.
//!
//! Nothing here takes a URL, a header or a body, so no secret can reach a trace.

use std::time::Duration;

use http::StatusCode;
use tracing::Span;
use tracing::field::Empty;
use url::Url;

use crate::error::Error;
use crate::operation::Operation;
use crate::response::Meta;
use crate::retry::Event;

pub(crate) fn call(operation: &Operation, server: &Url) -> Span {
    tracing::info_span!(
        "bonafide",
        otel.name = operation.name,
        otel.kind = "client",
        otel.status_code = Empty,
        http.request.method = operation.method.as_str(),
        url.template = Some(operation.path).filter(|template| !template.is_empty()),
        server.address = server.host_str(),
        server.port = server.port_or_known_default(),
        http.response.status_code = Empty,
        http.request.resend_count = Empty,
        "error.type" = Empty,
    )
}

pub(crate) fn finish(span: &Span, result: Result<&Meta, &Error>) {
    if span.is_disabled() {
        return;
    }
    let (status, attempts) = match result {
        Ok(meta) => (Some(meta.status()), meta.attempts()),
        Err(error) => (error.status(), error.attempts()),
    };
    span.record("http.response.status_code", status.as_ref().map(StatusCode::as_u16));
    span.record("http.request.resend_count", (attempts > 1).then(|| attempts - 1));
    if let Err(error) = result {
        span.record("otel.status_code", "ERROR");
        span.record("error.type", error_type(error));
    }
}

/// Attempt number `attempts` failed, and the next follows after `wait`.
pub(crate) fn retry(event: &Event, error: &Error, attempts: u32, wait: Duration) {
    let reason = match event {
        Event::NeverLeft => "no connection",
        Event::Cut { .. } => "answer cut short",
        Event::Refused { status: 409, .. } => "still in progress",
        Event::Refused { status: 429, .. } => "rate limited",
        Event::Refused { .. } => "server fault",
        _ => "no answer",
    };
    tracing::info!(
        reason,
        wait_ms = wait.as_millis(),
        http.request.resend_count = attempts,
        http.response.status_code = error.status().as_ref().map(StatusCode::as_u16),
        "error.type" = error_type(error),
        "retrying"
    );
}

/// A queue, whose wait is known only afterwards, let a call through.
pub(crate) fn waited(reason: &'static str, wait: Duration) {
    if wait.as_millis() > 0 {
        tracing::info!(reason, wait_ms = wait.as_millis(), "waited");
    }
}

pub(crate) fn polling(wait: Duration) {
    tracing::debug!(reason = "poll interval", wait_ms = wait.as_millis(), "waiting");
}

fn error_type(error: &Error) -> String {
    match error.status().filter(|status| !status.is_success()) {
        Some(status) => status.as_str().to_owned(),
        None => format!("{:?}", error.kind()),
    }
}
