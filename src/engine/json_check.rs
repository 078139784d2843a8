//! Telling the API's own success from a 2xx that only looks like one.

use memchr::memmem;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use super::event::Event;
use crate::model::json;
use crate::report::head::Head;
use crate::report::problem::STANDARD_FIELDS;
use crate::request::operation::{Operation, Returns};

/// An error is short. A longer body of a read is checked only at its ends, which spares a page a second pass.
const SHORT: usize = 4 << 10;
/// What stands beside `error` in an object that says nothing else.
const ERROR_FIELDS: [&str; 7] =
    ["error", "errors", "error_description", "message", "code", "status", "statusCode"];

/// [`Event::Foreign`] or [`Event::FalseSuccess`], if the 2xx is one of them.
pub(super) fn check(operation: &Operation, head: &Head, body: &[u8]) -> Option<Event> {
    let body = json::without_bom(body).trim_ascii();
    if body.is_empty() || is_vouched_for(head) {
        return None;
    }
    let is_bracketed = matches!(body, [b'{', .., b'}'] | [b'[', .., b']']);
    if is_bracketed && (begins_with_id(body) || body.len() > SHORT && !operation.is_write()) {
        return is_labelled_problem(head).then_some(Event::FalseSuccess);
    }
    if serde_json::from_slice::<IgnoredAny>(body).is_err() {
        let is_html = || {
            is_unwanted_html(operation, head) || body.starts_with(b"<") && !operation.accept.contains("text/")
        };
        return (operation.returns == Returns::Json || is_html()).then_some(Event::Foreign);
    }
    (is_labelled_problem(head) || is_error(body, operation.is_write())).then_some(Event::FalseSuccess)
}

/// All that can be told of a body that did not arrive whole.
pub(super) fn is_unwanted_html(operation: &Operation, head: &Head) -> bool {
    !is_vouched_for(head)
        && head.media_type().eq_ignore_ascii_case("text/html")
        && !["text/html", "*/*"].iter().any(|wanted| operation.accept.contains(wanted))
}

/// Only the API sets these headers.
fn is_vouched_for(head: &Head) -> bool {
    head.replayed() || head.deduplicated()
}

/// Nearly every success does, and then needs no pass but the one that decodes it.
fn begins_with_id(body: &[u8]) -> bool {
    body[1..].trim_ascii_start().starts_with(b"\"id\"")
}

fn is_labelled_problem(head: &Head) -> bool {
    head.media_type().eq_ignore_ascii_case("application/problem+json")
}

/// A resource may well have a `title` or an `error`, but then it has an `id`. So may the result of a read, such
/// as a failed verification, but then it has other fields.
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
    let signs = [
        (says_so("error") || says_so("errors")) && has_only(&ERROR_FIELDS),
        is_write && (says_so("error") || *field("success") == false || *field("ok") == false),
        problem_fields > 0 && field("status").as_u64() >= Some(400),
        problem_fields > 1 && has_only(&STANDARD_FIELDS),
    ];
    !object.contains_key("id") && signs.contains(&true)
}
