//! A response's status and headers, and what they say.

use std::time::{Duration, SystemTime};

use http::header::{AGE, CONTENT_TYPE, DATE};
use http::{HeaderMap, HeaderName, StatusCode};

use super::rate_limit::{self, RateLimit};

static REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");
static DEDUPLICATED: HeaderName = HeaderName::from_static("x-deduplicated");
/// Which of these the vendor sends, if any, is not known. A gateway's own come last.
const REQUEST_IDS: [&str; 8] = [
    "x-request-id",
    "request-id",
    "x-requestid",
    "x-correlation-id",
    "correlation-id",
    "x-amzn-requestid",
    "x-amz-request-id",
    "cf-ray",
];

#[derive(Clone)]
pub(crate) struct Head {
    pub status: StatusCode,
    pub headers: HeaderMap,
}

impl Head {
    pub fn replayed(&self) -> bool {
        self.is_true(&REPLAYED)
    }

    pub fn deduplicated(&self) -> bool {
        self.is_true(&DEDUPLICATED)
    }

    /// Only the API sets these headers.
    pub fn has_api_marks(&self) -> bool {
        self.replayed() || self.deduplicated()
    }

    pub fn date(&self) -> Option<SystemTime> {
        rate_limit::date(&self.headers, &DATE)
    }

    pub fn is_cached(&self) -> bool {
        self.text(&AGE).is_some_and(|age| age.parse::<u64>().is_ok_and(|age| age > 0))
    }

    /// A cache's copy has the headers of another time, and perhaps of another caller.
    pub fn rate_limit(&self) -> Option<RateLimit> {
        RateLimit::parse(&self.headers).filter(|_| !self.is_cached())
    }

    pub fn requested_wait(&self) -> Option<Duration> {
        rate_limit::requested_wait(self.status, &self.headers)
    }

    pub fn request_id(&self) -> Option<&str> {
        REQUEST_IDS.into_iter().filter_map(|name| self.text(name)).find(|id| !id.is_empty())
    }

    /// The `Content-Type` without its parameters. It is empty if there is none.
    pub fn media_type(&self) -> &str {
        let header = self.text(&CONTENT_TYPE).unwrap_or_default();
        header.split(';').next().unwrap_or_default().trim()
    }

    fn text(&self, name: impl http::header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn is_true(&self, name: &HeaderName) -> bool {
        self.text(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}
