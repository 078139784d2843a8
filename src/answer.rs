//! What the server sent back.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};

use crate::api_key::ApiKey;
use crate::problem::Problem;
use crate::rate_limit::{self, RateLimit};

static REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");
static DEDUPLICATED: HeaderName = HeaderName::from_static("x-deduplicated");
const EXCERPT_CHARS: usize = 300;

/// An answer's status and headers.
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

    pub fn rate_limit(&self) -> Option<RateLimit> {
        RateLimit::parse(&self.headers)
    }

    pub fn asked_wait(&self) -> Option<Duration> {
        rate_limit::asked_wait(self.status, &self.headers)
    }

    fn is_true(&self, name: &HeaderName) -> bool {
        self.headers.get(name).is_some_and(|value| value.as_bytes().eq_ignore_ascii_case(b"true"))
    }
}

/// An answer as an error keeps it: with the API key taken out, in case the server echoed it.
pub(crate) struct Answer {
    pub head: Head,
    pub body: Bytes,
    pub problem: Option<Problem>,
}

impl Answer {
    pub fn new(mut head: Head, mut body: Bytes, api_key: Option<&ApiKey>) -> Self {
        let mut problem = if head.status.is_success() { None } else { Problem::parse(&body) };
        if let Some(api_key) = api_key {
            if let Some(clean) = api_key.scrub_body(&body) {
                problem = problem.map(|problem| problem.redacted(&clean));
                body = clean;
            }
            for value in head.headers.values_mut() {
                let clean = api_key.scrub(&String::from_utf8_lossy(value.as_bytes()));
                if let Some(clean) = clean.and_then(|text| HeaderValue::try_from(text).ok()) {
                    *value = clean;
                }
            }
        }
        Self { head, body, problem }
    }

    /// One line about a refusal, in the server's own words where it gave any.
    pub fn describe(&self) -> String {
        let status = self.head.status;
        let mut line = format!("the server answered {}", status.as_u16());
        if let Some(reason) = status.canonical_reason() {
            line = format!("{line} {reason}");
        }
        let (name, words) = match &self.problem {
            Some(problem) => {
                let words = problem.detail().or(problem.title()).map(excerpt);
                (excerpt(problem.kind().name()), words.unwrap_or_else(|| self.body_excerpt()))
            }
            // A redirect's body repeats its target, which may be a signed URL.
            None if status.is_redirection() => (String::new(), "the redirect was not followed".to_owned()),
            None => (String::new(), self.body_excerpt()),
        };
        if !name.is_empty() {
            line = format!("{line} ({name})");
        }
        if words.is_empty() { line } else { format!("{line}: {words}") }
    }

    fn body_excerpt(&self) -> String {
        excerpt(&String::from_utf8_lossy(&self.body))
    }
}

/// The start of `text` on one line, so that a server cannot flood or forge a log.
fn excerpt(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut chars = words.flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut excerpt: String = chars.by_ref().take(EXCERPT_CHARS).collect();
    excerpt.extend(chars.next().map(|_| '…'));
    excerpt
}
