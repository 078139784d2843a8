//! A request as the generated method and the caller's setters describe it.
//!
//! Nothing here fails. The first bad input is kept, and surfaces when the call is awaited.

use std::borrow::Cow;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde::Serialize;
use serde_json::Value;

use super::conventions::{Style, why_reserved};
use super::external_id;
use super::multipart::Part;
use super::operation::Operation;
use super::parameters::{self, Pairs};
use super::upload::Upload;
use crate::model::{Sorted, drop_zero_fractions};
use crate::result::error::History;
use crate::result::idempotency_key::IdempotencyKey;
use crate::result::progress::Listener;

#[derive(Clone)]
pub(crate) struct Draft {
    pub operation: Cow<'static, Operation>,
    /// The operation's name, or that of the variation that was called.
    pub name: &'static str,
    /// See [`History::route`].
    pub route: Option<Arc<str>>,
    pub path: Cow<'static, str>,
    pub query: Pairs,
    pub headers: HeaderMap,
    pub content: Content,
    pub key: KeySource,
    /// The id of a `create_once`.
    pub external_id: Option<String>,
    pub progress: Listener,
    pub bad_input: Option<String>,
}

/// Where a call's key comes from.
#[derive(Clone)]
pub(crate) enum KeySource {
    None,
    Automatic,
    /// An earlier call may have used this one.
    Caller(IdempotencyKey),
}

#[derive(Clone)]
pub(crate) enum Content {
    None,
    Bytes { media_type: &'static str, bytes: Bytes },
    File { media_type: &'static str, upload: Upload },
    Multipart(Vec<Part>),
}

impl Draft {
    pub fn new(operation: &'static Operation) -> Self {
        Self {
            operation: Cow::Borrowed(operation),
            name: operation.name,
            route: None,
            path: operation.path.into(),
            query: Pairs::new(),
            headers: HeaderMap::new(),
            content: Content::None,
            key: if operation.keyed { KeySource::Automatic } else { KeySource::None },
            external_id: None,
            progress: Listener::default(),
            bad_input: None,
        }
    }

    /// The call's history before anything is sent.
    pub fn history(&self) -> History {
        History {
            operation: self.name,
            route: self.route.clone(),
            is_write: self.operation.is_write(),
            key: if let KeySource::Caller(key) = &self.key { Some(key.clone()) } else { None },
            ..History::default()
        }
    }

    /// Unwraps `input`, or notes why it is bad.
    pub fn accept<T>(&mut self, input: Result<T, String>) -> Option<T> {
        input.map_err(|why| self.bad_input.get_or_insert(why)).ok()
    }

    pub fn set_path(&mut self, path: &str) {
        if let Some((path, query)) = self.accept(parameters::path_and_query(path)) {
            self.path = path.into();
            self.overlay_query(query);
        }
    }

    /// Adds `pairs`, in place of any with the same names.
    pub fn overlay_query(&mut self, pairs: Pairs) {
        self.query.retain(|(old, _)| pairs.iter().all(|(new, _)| new != old));
        self.query.extend(pairs);
    }

    pub fn set_header(&mut self, name: &str, value: &(impl Serialize + ?Sized)) {
        let text = parameters::joined(self.value(name, value), ',');
        if let Some((name, value)) = self.accept(header(name, text)) {
            let full = self.headers.try_insert(name, value).map_err(|_| "there are too many headers".into());
            self.accept(full);
        }
    }

    /// Sorts the fields, or a `HashMap` would give a restarted process other bytes for the same key.
    pub fn any_json(&mut self, media_type: &'static str, body: &(impl Serialize + ?Sized)) {
        self.encoded(media_type, serde_json::to_vec(&Sorted(body)));
    }

    fn encoded(&mut self, media_type: &'static str, json: serde_json::Result<Vec<u8>>) {
        let json = json.map_err(|cause| format!("the body cannot be written as JSON: {cause}"));
        if let Some(json) = self.accept(json) {
            self.content = Content::Bytes { media_type, bytes: json.into() };
        }
    }

    fn value(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> Value {
        let value = serde_json::to_value(value).map_err(|cause| format!("`{name}` cannot be sent: {cause}"));
        let mut value = self.accept(value).unwrap_or_default();
        drop_zero_fractions(&mut value);
        value.sort_all_objects();
        value
    }
}

#[allow(dead_code, reason = "only generated code calls these, and which of them depends on the document")]
impl Draft {
    /// Fills in `{name}` of the path template.
    pub fn segment(&mut self, name: &str, value: &(impl Serialize + ?Sized)) {
        let text = parameters::joined(self.value(name, value), ',');
        if let Some(segment) = self.accept(parameters::segment(name, &text)) {
            self.path = self.path.replace(&format!("{{{name}}}"), &segment).into();
        }
    }

    pub fn set_query(&mut self, name: &str, value: &(impl Serialize + ?Sized), style: Style) {
        let mut pairs = Pairs::new();
        parameters::flatten(name, self.value(name, value), style, &mut pairs);
        let is_part = |sent: &str| sent.strip_prefix(name).is_some_and(|rest| rest.starts_with('['));
        self.query.retain(|(sent, _)| sent != name && !is_part(sent));
        self.overlay_query(pairs);
    }

    /// For a type that already writes its fields in order.
    pub fn json(&mut self, media_type: &'static str, body: &(impl Serialize + ?Sized)) {
        self.encoded(media_type, serde_json::to_vec(body));
    }

    /// `styles` has the fields that are not written in the default way.
    pub fn form(&mut self, body: &(impl Serialize + ?Sized), styles: &[(&str, Style)]) {
        let mut pairs = Pairs::new();
        for (name, value) in self.object(body) {
            parameters::flatten(
                &name,
                value,
                Style::of(&name, styles).unwrap_or(Style::Exploded),
                &mut pairs,
            );
        }
        self.text("application/x-www-form-urlencoded", parameters::encode(&pairs));
    }

    pub fn text(&mut self, media_type: &'static str, body: String) {
        self.content = Content::Bytes { media_type, bytes: body.into() };
    }

    pub fn binary(&mut self, media_type: &'static str, upload: Upload) {
        self.content = Content::File { media_type, upload };
    }

    /// Adds each field of `body` as a multipart field.
    pub fn fields(&mut self, body: &(impl Serialize + ?Sized), styles: &[(&str, Style)]) {
        let fields =
            self.object(body).flat_map(|(name, value)| Part::fields(&name, value, Style::of(&name, styles)));
        self.add_parts(fields);
    }

    pub fn file(&mut self, name: &str, upload: Upload) {
        self.add_parts([Part::File { name: name.into(), upload }]);
    }

    pub fn once(&mut self, name: &'static str, external_id: String) {
        self.name = name;
        self.external_id = self.accept(external_id::check(external_id));
    }

    fn add_parts(&mut self, new: impl IntoIterator<Item = Part>) {
        match &mut self.content {
            Content::Multipart(parts) => parts.extend(new),
            other => *other = Content::Multipart(new.into_iter().collect()),
        }
    }

    fn object<B: Serialize + ?Sized>(&mut self, body: &B) -> serde_json::map::IntoIter {
        let fields = match self.value("body", body) {
            Value::Object(fields) => Ok(fields),
            _ => Err("the body of a form must be an object".into()),
        };
        self.accept(fields).unwrap_or_default().into_iter()
    }
}

fn header(name: &str, value: String) -> Result<(HeaderName, HeaderValue), String> {
    // A bad name is not quoted: it is often a whole `Name: secret` line.
    let name = HeaderName::try_from(name).map_err(|_| "a header's name is not a valid one")?;
    let why = match (why_reserved(name.as_str()), HeaderValue::try_from(value)) {
        (Some(why), _) => why,
        (_, Err(_)) => "has a line break or another control character in its value",
        (_, Ok(mut value)) => {
            value.set_sensitive(true);
            return Ok((name, value));
        }
    };
    Err(format!("the header `{name}` {why}"))
}
