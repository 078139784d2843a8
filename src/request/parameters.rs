//! Writing a user's values into a path, a query or a form, so that text stays text.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::Value;

use super::conventions::Style;

/// Everything but RFC 3986's unreserved characters.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Names and values, not yet percent-encoded.
pub(crate) type Pairs = Vec<(String, String)>;

/// `text` as exactly one path segment.
pub(crate) fn segment(name: &str, text: &str) -> Result<String, String> {
    match text {
        "" => Err(format!("`{name}` is empty")),
        "." | ".." => Err(format!("`{name}` is \"{text}\", which would change the path")),
        _ => Ok(utf8_percent_encode(text, ESCAPED).to_string()),
    }
}

/// Splits a path that the user wrote from its query, and refuses one that URL parsing would alter.
pub(crate) fn path_and_query(text: &str) -> Result<(String, Pairs), String> {
    let (path, query) = text.split_once('?').unwrap_or((text, ""));
    let is_dots = |segment| matches!(&*percent_decode_str(segment).decode_utf8_lossy(), "." | "..");
    let why = if path.split('/').next().is_some_and(|first| first.ends_with(':')) {
        "is a whole URL; give only the part after the base URL, such as /v1/envelopes"
    } else if path.split('/').any(is_dots) {
        "has a `.` or `..` segment"
    } else if text.contains(|c: char| c.is_control() || c == '#') || path.contains('\\') {
        "has a `#`, a backslash or a control character; percent-encode it"
    } else {
        let path = format!("/{}", path.strip_prefix('/').unwrap_or(path));
        return Ok((path, decode(query)));
    };
    Err(format!("the path {why}"))
}

pub(crate) fn decode(query: &str) -> Pairs {
    url::form_urlencoded::parse(query.as_bytes()).into_owned().collect()
}

/// A space is `%20`, since not every server reads `+` as one.
pub(crate) fn encode(pairs: &Pairs) -> String {
    let mut encoded = String::new();
    for (name, value) in pairs {
        if !encoded.is_empty() {
            encoded.push('&');
        }
        encoded.extend(utf8_percent_encode(name, ESCAPED));
        encoded.push('=');
        encoded.extend(utf8_percent_encode(value, ESCAPED));
    }
    encoded
}

/// The pairs that stand for one parameter.
pub(crate) fn flatten(name: &str, value: Value, style: Style, pairs: &mut Pairs) {
    match (style, value) {
        (_, Value::Null) => {}
        (Style::Json, value) => pairs.push((name.into(), value.to_string())),
        (Style::Joined(separator), value) => pairs.push((name.into(), joined(value, separator))),
        (Style::Exploded, Value::Object(fields)) => {
            fields.into_iter().for_each(|(field, value)| flatten(&field, value, style, pairs));
        }
        (Style::DeepObject, Value::Object(fields)) => {
            for (field, value) in fields {
                flatten(&format!("{name}[{field}]"), value, style, pairs);
            }
        }
        (Style::DeepObject, Value::Array(items)) if items.iter().any(Value::is_object) => {
            for (index, item) in items.into_iter().enumerate() {
                flatten(&format!("{name}[{index}]"), item, style, pairs);
            }
        }
        (_, Value::Array(items)) => pairs.extend(items.into_iter().map(|item| (name.into(), text(item)))),
        (_, value) => pairs.push((name.into(), text(value))),
    }
}

/// OpenAPI's `simple` style, with any separator.
pub(crate) fn joined(value: Value, separator: char) -> String {
    let parts: Vec<String> = match value {
        Value::Array(items) => items.into_iter().map(text).collect(),
        Value::Object(fields) => fields.into_iter().flat_map(|(name, value)| [name, text(value)]).collect(),
        single => return text(single),
    };
    parts.join(&separator.to_string())
}

/// A string without its quotes, and anything else as JSON.
pub(crate) fn text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}
