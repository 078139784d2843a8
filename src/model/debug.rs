//! How much of a field `Debug` shows.

use std::collections::BTreeMap;
use std::fmt::{self, Debug};

use serde_json::Value;

use super::encode::Encode;
use super::redact::{HIDDEN, redact};

pub(crate) enum Shown<'a> {
    Whole(&'a dyn Debug),
    As(String),
}

impl Debug for Shown<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole(value) => value.fmt(formatter),
            Self::As(text) => formatter.write_str(text),
        }
    }
}

pub(crate) fn shown(value: &dyn Debug) -> Shown<'_> {
    Shown::Whole(value)
}

pub(crate) fn hidden(_: &dyn Debug) -> Shown<'_> {
    Shown::As(HIDDEN.into())
}

/// For text, which may turn out to hold a URL or a secret.
pub(crate) fn text(value: &(impl Debug + Encode)) -> Shown<'_> {
    let json = value.to_json().to_string();
    Some(redact(&json)).filter(|shown| *shown != json).map_or(Shown::Whole(value), Shown::As)
}

/// For a field that is known to hold a URL, and so is hidden if it has no origin.
pub(crate) fn url(value: &(impl Debug + Encode)) -> Shown<'_> {
    let mut json = value.to_json();
    hide_paths(&mut json);
    if json.is_null() { Shown::Whole(value) } else { Shown::As(redact(&json.to_string())) }
}

fn hide_paths(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(hide_paths),
        Value::Object(fields) => fields.values_mut().for_each(hide_paths),
        Value::String(text) if !text.contains("://") || text.contains(' ') => *text = HIDDEN.into(),
        _ => {}
    }
}

/// Shows only the names of extras, since nothing says which of them are secret.
pub(crate) fn object(
    formatter: &mut fmt::Formatter<'_>,
    object: &str,
    fields: &[(&str, Shown<'_>)],
    extra: &BTreeMap<String, Value>,
) -> fmt::Result {
    let mut output = formatter.debug_struct(object);
    for (name, value) in fields {
        output.field(name, value);
    }
    if !extra.is_empty() {
        output.field("extra", &extra.keys());
    }
    output.finish()
}
