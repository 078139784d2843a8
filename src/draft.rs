//! A request as the generated method and the caller's setters describe it.
//!
//! Nothing here fails. The first bad input is kept, and surfaces when the call is awaited.

use std::borrow::Cow;

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, HOST, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde::Serialize;
use serde_json::Value;

use crate::idempotency::{IDEMPOTENCY_KEY, KeySource};
use crate::model::{Sorted, drop_zero_fractions};
use crate::multipart::Part;
use crate::operation::{Operation, Style};
use crate::parameters::{self, Pairs};
use crate::progress::Listener;
use crate::settings::Settings;
use crate::upload::Upload;

#[derive(Clone)]
pub(crate) struct Draft {
    pub operation: Cow<'static, Operation>,
    /// What errors call it.
    pub label: Cow<'static, str>,
    pub path: Cow<'static, str>,
    pub query: Pairs,
    pub headers: HeaderMap,
    pub content: Content,
    pub key: KeySource,
    /// The id of a `create_once`.
    pub external_id: Option<String>,
    pub is_download: bool,
    pub progress: Listener,
    pub settings: Settings,
    /// This is what a running call leaves behind.
    pub was_started: bool,
    pub bad_input: Option<String>,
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
            label: operation.name.into(),
            path: operation.path.into(),
            query: Pairs::new(),
            headers: HeaderMap::new(),
            content: Content::None,
            key: if operation.keyed { KeySource::Automatic } else { KeySource::None },
            external_id: None,
            is_download: false,
            progress: Listener::default(),
            settings: Settings::default(),
            was_started: false,
            bad_input: None,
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

    /// Sorts the members, or a `HashMap` would give a restarted process other bytes for the same key.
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

    /// For a type that already writes its members in order.
    pub fn json(&mut self, media_type: &'static str, body: &(impl Serialize + ?Sized)) {
        self.encoded(media_type, serde_json::to_vec(body));
    }

    pub fn form(&mut self, body: &(impl Serialize + ?Sized), style: Style) {
        let mut pairs = Pairs::new();
        for (name, value) in self.members(body) {
            parameters::flatten(&name, value, style, &mut pairs);
        }
        self.text("application/x-www-form-urlencoded", parameters::encode(&pairs));
    }

    pub fn text(&mut self, media_type: &'static str, body: String) {
        self.content = Content::Bytes { media_type, bytes: body.into() };
    }

    pub fn binary(&mut self, media_type: &'static str, upload: Upload) {
        self.content = Content::File { media_type, upload };
    }

    /// Adds each member of `body` as a multipart field.
    pub fn fields(&mut self, body: &(impl Serialize + ?Sized)) {
        let fields = self.members(body).flat_map(|(name, value)| Part::fields(name, value));
        self.add_parts(fields);
    }

    pub fn file(&mut self, name: &str, upload: Upload) {
        self.add_parts([Part::File { name: name.into(), upload }]);
    }

    pub fn once(&mut self, external_id: String) {
        self.label = format!("{}_once", self.label).into();
        let blank = external_id.trim().is_empty();
        let checked = if blank { Err("the external id is empty".into()) } else { Ok(external_id) };
        self.external_id = self.accept(checked);
    }

    fn add_parts(&mut self, new: impl IntoIterator<Item = Part>) {
        match &mut self.content {
            Content::Multipart(parts) => parts.extend(new),
            other => *other = Content::Multipart(new.into_iter().collect()),
        }
    }

    fn members<B: Serialize + ?Sized>(&mut self, body: &B) -> serde_json::map::IntoIter {
        let members = match self.value("body", body) {
            Value::Object(members) => Ok(members),
            _ => Err("the body of a form must be an object".into()),
        };
        self.accept(members).unwrap_or_default().into_iter()
    }
}

fn header(name: &str, value: String) -> Result<(HeaderName, HeaderValue), String> {
    // A bad name is not quoted: it is often a whole `Name: secret` line.
    let name = HeaderName::try_from(name).map_err(|_| "a header's name is not a valid one")?;
    let why = match HeaderValue::try_from(value) {
        _ if name == AUTHORIZATION => "comes from the API key: use `Client::with_api_key`",
        _ if name == IDEMPOTENCY_KEY => "is set with `idempotency_key`",
        _ if [HOST, CONTENT_LENGTH, TRANSFER_ENCODING].contains(&name) => "is set by the client",
        Err(_) => "has a line break or another control character in its value",
        Ok(mut value) => {
            value.set_sensitive(true);
            return Ok((name, value));
        }
    };
    Err(format!("the header `{name}` {why}"))
}
