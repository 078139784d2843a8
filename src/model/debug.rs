//! How much of a field `Debug` shows. Whoever has a signing URL can sign, and logs travel far.

use std::collections::BTreeMap;
use std::fmt::{self, Debug};

use serde_json::Value;
use url::{Origin, Url};

use super::Encode;

const HIDDEN: &str = "<hidden>";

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

/// For text, which is cut to its origin if it turns out to be a URL.
pub(crate) fn text(value: &(impl Debug + Encode)) -> Shown<'_> {
    without_urls(value, value.to_json(), false)
}

/// For a field that is known to hold a URL, and so is hidden if it has no origin.
pub(crate) fn url(value: &(impl Debug + Encode)) -> Shown<'_> {
    without_urls(value, value.to_json(), true)
}

fn without_urls(value: &dyn Debug, mut json: Value, is_url: bool) -> Shown<'_> {
    if cut_urls(&mut json, is_url) { Shown::As(json.to_string()) } else { Shown::Whole(value) }
}

/// Whether anything was cut.
fn cut_urls(value: &mut Value, is_url: bool) -> bool {
    let cut = |any, inner| cut_urls(inner, is_url) | any;
    match value {
        Value::Array(items) => return items.iter_mut().fold(false, cut),
        Value::Object(fields) => return fields.values_mut().fold(false, cut),
        Value::String(text) => match Url::parse(text).map(|url| url.origin()).ok().filter(Origin::is_tuple) {
            Some(origin) => *text = origin.ascii_serialization() + "/…",
            None if is_url => *text = HIDDEN.into(),
            None => return false,
        },
        _ => return false,
    }
    true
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
