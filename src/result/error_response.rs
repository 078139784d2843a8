//! The response of a failed attempt, and one line about it.

use std::fmt;

use bytes::Bytes;
use http::HeaderValue;
use serde_json::Value;

use super::api_key::ApiKey;
use super::head::Head;
use super::problem::Problem;
use crate::model::json;
use crate::model::redact::redact;

const EXCERPT_CHARS: usize = 300;

/// A response with the API key taken out, in case the server echoed it.
pub(crate) struct ErrorResponse {
    pub head: Head,
    pub body: Bytes,
    pub problem: Option<Problem>,
}

impl fmt::Debug for ErrorResponse {
    // The headers and the body may hold secrets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.head.status.fmt(f)
    }
}

impl ErrorResponse {
    /// A response that reports an error, and so may hold a problem.
    pub fn with_problem(head: Head, body: Bytes, api_key: Option<&ApiKey>) -> Self {
        let response = Self::unusable(head, body, api_key);
        Self { problem: Problem::parse(&response.body), ..response }
    }

    /// A response that reports no error itself, but cannot be used.
    pub fn unusable(head: Head, body: Bytes, api_key: Option<&ApiKey>) -> Self {
        Self { head, body, problem: None }.scrubbed(api_key)
    }

    fn scrubbed(mut self, api_key: Option<&ApiKey>) -> Self {
        let Some(api_key) = api_key else { return self };
        self.body = api_key.scrub_body(&self.body).unwrap_or(self.body);
        for value in self.head.headers.values_mut() {
            let clean = api_key.scrub(&String::from_utf8_lossy(value.as_bytes()));
            if let Some(clean) = clean.and_then(|text| HeaderValue::try_from(text).ok()) {
                *value = clean;
            }
        }
        self
    }

    /// Whether it is the API's. A gateway's JSON, such as `{"message": "Forbidden"}`, is no problem and names no error.
    pub fn has_api_marks(&self) -> bool {
        let names_an_error = |body: Value| body.get("error").or(body.get("errors")).is_some();
        self.head.has_api_marks()
            || !self.head.status.is_redirection()
                && (self.problem.is_some() || json::decode(&self.body).is_ok_and(names_an_error))
    }

    /// One line, in the server's own words where it gave any. `remark` comes before those.
    pub fn describe(&self, remark: &str) -> String {
        let status = self.head.status;
        let mut line = format!("the server answered {}", status.as_u16());
        line.extend(status.canonical_reason().map(|reason| format!(" {reason}")));
        let name = self.problem.as_ref().map(|problem| excerpt(problem.kind().name()));
        line.extend(name.filter(|name| !name.is_empty()).map(|name| format!(" ({name})")));
        if status.is_success() {
            line += " with an error";
        }
        line += remark;
        let words = match self.problem.as_ref().and_then(explanation) {
            Some(words) => words,
            // A redirect's body repeats its target, which may be a signed URL.
            None if status.is_redirection() => "the redirect was not followed".to_owned(),
            None => excerpt(&redact(&String::from_utf8_lossy(&self.body))),
        };
        if words.is_empty() { line } else { format!("{line}: {words}") }
    }
}

/// The problem's own words, and then its extensions, which is where a server lists the invalid fields.
fn explanation(problem: &Problem) -> Option<String> {
    let words = excerpt(problem.detail().or(problem.title())?);
    let extensions = problem.extensions().filter(|(name, value)| *name != "code" && !value.is_null());
    let mut extensions: Vec<_> = extensions.collect();
    if extensions.is_empty() {
        return Some(words);
    }
    // Field errors are a list or a map, and must not be the part that the excerpt cuts.
    extensions.sort_by_key(|(_, value)| !value.is_array() && !value.is_object());
    let listed: Vec<_> =
        extensions.iter().map(|(name, value)| format!("{}: {value}", Value::from(*name))).collect();
    Some(format!("{}; {}", words.trim_end_matches('.'), excerpt(&redact(&listed.join(", ")))))
}

/// The start of `text` on one line, so that a server cannot flood or forge a log.
pub(crate) fn excerpt(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut chars = words.flat_map(|word| " ".chars().chain(word.chars())).skip(1);
    let mut excerpt: String = chars.by_ref().take(EXCERPT_CHARS).collect();
    excerpt.extend(chars.next().map(|_| '…'));
    excerpt
}
