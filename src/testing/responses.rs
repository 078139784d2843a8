//! What the fake sends back: a success, or an RFC 9457 problem.

use std::fmt;
use std::time::Duration;

use http::StatusCode;
use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub(super) struct FakeResponse {
    pub status: StatusCode,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
}

impl FakeResponse {
    pub fn ok(body: Value) -> Self {
        Self::new(StatusCode::OK, "application/json", body.to_string().into())
    }

    pub fn created(body: Value) -> Self {
        Self { status: StatusCode::CREATED, ..Self::ok(body) }
    }

    pub fn no_content() -> Self {
        Self { status: StatusCode::NO_CONTENT, headers: Vec::new(), body: Vec::new() }
    }

    pub fn pdf(document: Vec<u8>) -> Self {
        Self::file("application/pdf", document)
    }

    pub fn file(media_type: &str, content: Vec<u8>) -> Self {
        Self::new(StatusCode::OK, media_type, content)
    }

    fn new(status: StatusCode, media_type: &str, body: Vec<u8>) -> Self {
        Self { status, headers: vec![("content-type", media_type.to_owned())], body }
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

/// What a request gets in place of a response.
#[derive(Debug)]
pub(super) struct Disconnected;

impl fmt::Display for Disconnected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the fake was told to close the connection")
    }
}

impl std::error::Error for Disconnected {}

/// Why the fake would not do something, such as [sign](super::FakeServer::sign) a voided envelope.
#[derive(Debug, Clone)]
pub struct Refusal {
    status: StatusCode,
    name: String,
    detail: String,
    retry_after: Option<Duration>,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, name: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { status, name: name.into(), detail: detail.into(), retry_after: None }
    }

    pub(super) fn invalid(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid-request", detail)
    }

    pub(super) fn not_found(noun: &str, id: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not-found", format!("there is no {noun} `{id}`"))
    }

    pub(super) fn wrong_state(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, "invalid-state", detail)
    }

    pub(super) fn not_modelled(what: &str) -> Self {
        let detail = format!("the fake cannot model {what} under this OpenAPI document: mount a mock for it");
        Self::new(StatusCode::NOT_IMPLEMENTED, "not-modelled", detail)
    }

    pub(super) fn rate_limited(retry_after: Duration) -> Self {
        let error = Self::new(StatusCode::TOO_MANY_REQUESTS, "rate-limited", "too many requests");
        Self { retry_after: Some(retry_after), ..error }
    }

    pub(super) fn is_server_error(&self) -> bool {
        self.status.is_server_error()
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl std::error::Error for Refusal {}

impl From<Refusal> for FakeResponse {
    fn from(Refusal { status, name, detail, retry_after }: Refusal) -> Self {
        let problem = json!({
            "type": format!("/problems/{name}"),
            "title": status.canonical_reason().unwrap_or("Error"),
            "status": status.as_u16(),
            "detail": detail,
        });
        let response = Self::new(status, "application/problem+json", problem.to_string().into());
        match retry_after {
            Some(wait) => response.header("retry-after", whole_seconds(wait)),
            None => response,
        }
    }
}

/// Rounds up, so that a client that waits this long is never early.
pub(super) fn whole_seconds(wait: Duration) -> u64 {
    wait.as_secs().saturating_add(u64::from(wait.subsec_nanos() > 0))
}

/// Leaves out an object's null fields, since the document's optional fields are not nullable.
pub(super) fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
