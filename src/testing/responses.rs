//! What the fake sends back: a success, or an RFC 9457 problem.

use std::fmt;
use std::time::Duration;

use http::StatusCode;
use serde_json::{Value, json};

#[derive(Debug, Clone)]
pub(super) struct FakeResponse {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
}

impl FakeResponse {
    pub fn new(media_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..Self::empty() }.header("content-type", media_type)
    }

    pub fn json(body: &Value) -> Self {
        Self::new("application/json", body.to_string())
    }

    pub fn empty() -> Self {
        Self { status: 200, headers: Vec::new(), body: Vec::new() }
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

/// Why the fake would not do something, such as [sign](super::FakeServer::sign) a voided envelope.
#[derive(Debug, Clone)]
pub struct Refusal {
    pub(super) status: u16,
    name: String,
    detail: String,
    retry_after: Option<Duration>,
}

impl Refusal {
    pub(super) fn new(status: u16, name: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { status, name: name.into(), detail: detail.into(), retry_after: None }
    }

    pub(super) fn invalid(detail: impl Into<String>) -> Self {
        Self::new(400, "invalid-request", detail)
    }

    pub(super) fn not_found(noun: &str, id: &str) -> Self {
        Self::new(404, "not-found", format!("there is no {noun} `{id}`"))
    }

    pub(super) fn wrong_state(detail: impl Into<String>) -> Self {
        Self::new(409, "invalid-state", detail)
    }

    pub(super) fn not_modelled(what: &str) -> Self {
        let detail = format!("the fake cannot model {what} under this OpenAPI document: mount a mock for it");
        Self::new(501, "not-modelled", detail)
    }

    pub(super) fn rate_limited(retry_after: Duration) -> Self {
        let error = Self::new(429, "rate-limited", "too many requests");
        Self { retry_after: Some(retry_after), ..error }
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
            "title": StatusCode::from_u16(status).ok().and_then(|it| it.canonical_reason()).unwrap_or("Error"),
            "status": status,
            "detail": detail,
        });
        let response = Self { status, ..Self::new("application/problem+json", problem.to_string()) };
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
