//! Reads a request's query and JSON body, and says what is wrong with them.

use std::collections::BTreeMap;

use http::header::CONTENT_TYPE;
use serde_json::{Map, Value};
use wiremock::Request;

use super::responses::Refusal;

pub(super) fn query(request: &Request, name: &str) -> Option<String> {
    request.url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

/// The parameters of the request's `Content-Type`, which must be this one.
pub(super) fn expect_media_type<'a>(request: &'a Request, expected: &str) -> Result<&'a str, Refusal> {
    let header = request.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let (media_type, parameters) = header.split_once(';').unwrap_or((header, ""));
    if media_type.trim().eq_ignore_ascii_case(expected) {
        Ok(parameters)
    } else {
        Err(Refusal::invalid(format!("`Content-Type` must be {expected}")))
    }
}

/// A JSON object. Null counts as absent. Fields that nobody asks for are ignored, since the real API has
/// fields that our document lacks.
pub(super) struct RequestObject(Map<String, Value>);

impl RequestObject {
    pub fn from_body(request: &Request) -> Result<Self, Refusal> {
        expect_media_type(request, "application/json")?;
        let fields = request.body_json();
        fields.map(Self).map_err(|error| Refusal::invalid(format!("the body is not a JSON object: {error}")))
    }

    pub fn required_text(&self, name: &str) -> Result<String, Refusal> {
        let text = self.text(name)?.filter(|text| !text.is_empty());
        text.ok_or_else(|| Refusal::invalid(format!("`{name}` is required")))
    }

    pub fn text(&self, name: &str) -> Result<Option<String>, Refusal> {
        self.field(name, "a string", |value| value.as_str().map(str::to_owned))
    }

    pub fn count(&self, name: &str) -> Result<Option<u32>, Refusal> {
        self.field(name, "a whole number below 2^32", |value| value.as_u64()?.try_into().ok())
    }

    pub fn objects(&self, name: &str) -> Result<Vec<Self>, Refusal> {
        let objects = self.field(name, "an array of objects", |value| {
            value.as_array()?.iter().map(|item| item.as_object().cloned().map(Self)).collect()
        });
        objects.map(Option::unwrap_or_default)
    }

    pub fn texts_by_name(&self, name: &str) -> Result<BTreeMap<String, String>, Refusal> {
        let texts = self.field(name, "an object of strings", |value| {
            value.as_object()?.iter().map(|(key, text)| Some((key.clone(), text.as_str()?.into()))).collect()
        });
        texts.map(Option::unwrap_or_default)
    }

    fn field<T>(
        &self,
        name: &str,
        expected: &str,
        read: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<Option<T>, Refusal> {
        let wrong_type = || Refusal::invalid(format!("`{name}` must be {expected}"));
        let present = self.0.get(name).filter(|value| !value.is_null());
        present.map(|value| read(value).ok_or_else(wrong_type)).transpose()
    }
}
