//! Telling the API's own success from a 2xx that only looks like one.

use std::sync::LazyLock;

use http::StatusCode;
use memchr::memmem;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::failure_mode::FailureMode;
use crate::model::json;
use crate::request::operation::{Operation, Returns};
use crate::result::head::Head;
use crate::result::problem::STANDARD_FIELDS;

/// An error is short. A longer body of a read is checked only at its ends, which spares a page a second pass.
const SHORT: usize = 4 << 10;
/// What stands beside `error` in an object that says nothing else. Such an `id` is the request's.
const ERROR_FIELDS: [&str; 8] =
    ["id", "error", "errors", "error_description", "message", "code", "status", "statusCode"];
static ERROR: LazyLock<memmem::Finder> = LazyLock::new(|| memmem::Finder::new("\"error"));

/// [`FailureMode::Foreign`] or [`FailureMode::FalseSuccess`], if the 2xx is one of them.
pub(super) fn check(operation: &Operation, head: &Head, body: &[u8]) -> Option<FailureMode> {
    let body = json::without_bom(body).trim_ascii();
    let is_bracketed = matches!(body, [b'{', .., b'}'] | [b'[', .., b']']);
    let is_long_read = is_bracketed && body.len() > SHORT && !operation.is_write();
    // Nearly every success is one of these, and then needs no pass but the one that decodes it.
    let is_plain = is_long_read || is_bracketed && begins_with_id(body) && ERROR.find(body).is_none();
    if is_plain || !is_empty(operation, head, body) && serde_json::from_slice::<IgnoredAny>(body).is_ok() {
        let carries_an_error = is_labelled_problem(head) || !is_plain && is_error(body, operation.is_write());
        return (carries_an_error && !head.deduplicated()).then_some(FailureMode::FalseSuccess);
    }
    let is_foreign = match operation.returns {
        Returns::Json => true,
        _ if head.status == StatusCode::NO_CONTENT => false,
        Returns::OptionalJson if !body.is_empty() => true,
        _ => {
            is_unwanted_html(operation, head) || body.starts_with(b"<") && !operation.accept.contains("text/")
        }
    };
    (is_foreign && !head.has_api_marks()).then_some(FailureMode::Foreign)
}

/// A create gives what it has made. Short of a 201, JSON with nothing in it proves no more than no body does.
pub(super) fn is_empty(operation: &Operation, head: &Head, body: &[u8]) -> bool {
    let needs_a_resource = operation.dedupe.is_some()
        && operation.returns == Returns::Json
        && head.status != StatusCode::CREATED;
    body.trim_ascii().is_empty() || needs_a_resource && matches!(body.trim_ascii(), b"null" | b"{}" | b"[]")
}

fn is_unwanted_html(operation: &Operation, head: &Head) -> bool {
    !head.has_api_marks()
        && head.media_type().eq_ignore_ascii_case("text/html")
        && !["text/html", "*/*"].iter().any(|wanted| operation.accept.contains(wanted))
}

/// Whether the head alone shows the API's success, for a body that did not arrive whole.
pub(super) fn head_proves_success(operation: &Operation, head: &Head) -> bool {
    let is_due = match operation.returns {
        Returns::Json | Returns::OptionalJson => {
            head.status == StatusCode::CREATED || head.media_type().ends_with("json")
        }
        Returns::Other | Returns::File => true,
    };
    head.has_api_marks() || is_due && !is_labelled_problem(head) && !is_unwanted_html(operation, head)
}

fn begins_with_id(body: &[u8]) -> bool {
    body[1..].trim_ascii_start().starts_with(b"\"id\"")
}

fn is_labelled_problem(head: &Head) -> bool {
    head.media_type().eq_ignore_ascii_case("application/problem+json")
}

/// A resource may well have a `title` or an `error`, but then it has an `id` and more. So may the result of a
/// read, such as a failed verification, but then it has other fields.
fn is_error(body: &[u8], is_write: bool) -> bool {
    let mentions = |name: &&str| memmem::find(body, name.as_bytes()).is_some();
    if !["\"error", "\"title\"", "\"detail\"", "\"type\"", "false"].iter().any(mentions) {
        return false;
    }
    let Ok(object) = json::decode::<Map<String, Value>>(body) else { return false };
    let has_only = |names: &[&str]| object.keys().all(|name| names.contains(&name.as_str()));
    let field = |name: &str| object.get(name).unwrap_or(&Value::Null);
    let says_so = |name: &str| match field(name) {
        Value::String(text) => !text.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => !fields.is_empty(),
        other => *other == true,
    };
    let problem_fields = ["type", "title", "detail"].into_iter().filter(|name| says_so(name)).count();
    let is_error_alone = (says_so("error") || says_so("errors")) && has_only(&ERROR_FIELDS);
    let signs_without_an_id = [
        is_write && (says_so("error") || *field("success") == false || *field("ok") == false),
        problem_fields > 0 && field("status").as_u64() >= Some(400),
        problem_fields > 1 && has_only(&STANDARD_FIELDS),
    ];
    is_error_alone
        || is_write && says_so("error") && field("error").is_object()
        || !object.contains_key("id") && signs_without_an_id.contains(&true)
}
