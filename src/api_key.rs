//! The API key, and keeping it out of everything that might be logged.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use http::HeaderValue;
use serde_json::Value;

use crate::error::{Error, ErrorKind};

const SCHEME: &str = "Bearer ";
const REDACTED: &str = "[redacted]";

#[derive(Clone)]
pub(crate) struct ApiKey(Arc<(Box<str>, HeaderValue)>);

impl ApiKey {
    pub fn new(text: &str) -> Result<Self, Error> {
        // A key read from a file often brings a line end or a byte order mark with it.
        let key = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let refuse = |why: &str| Error::new(ErrorKind::Config, format!("the API key {why}"));
        if key.is_empty() {
            return Err(refuse("is missing or empty"));
        }
        if key.starts_with(SCHEME) {
            return Err(refuse("starts with \"Bearer \", which the client adds itself"));
        }
        let mut header = HeaderValue::try_from(format!("{SCHEME}{key}"))
            .ok()
            .filter(|_| key.bytes().all(|byte| byte.is_ascii_graphic()))
            .ok_or_else(|| refuse("has a space, a control character or a non-ASCII character in it"))?;
        header.set_sensitive(true);
        Ok(Self(Arc::new((key.into(), header))))
    }

    pub fn authorization(&self) -> HeaderValue {
        self.0.1.clone()
    }

    /// `text` without the key, or `None` if the key is not in it.
    pub fn scrub(&self, text: &str) -> Option<String> {
        let key = &*self.0.0;
        let quoted = Value::from(key).to_string();
        let escaped = &quoted[1..quoted.len() - 1];
        [key, escaped].into_iter().find(|form| text.contains(form)).map(|form| text.replace(form, REDACTED))
    }

    /// Like [`scrub`](Self::scrub), and also finds a key behind JSON's optional escapes.
    pub fn scrub_body(&self, body: &[u8]) -> Option<Bytes> {
        let unescaped = serde_json::from_slice::<Value>(body).map(|json| json.to_string());
        let clean = unescaped.ok().and_then(|text| self.scrub(&text));
        clean.or_else(|| self.scrub(&String::from_utf8_lossy(body))).map(Bytes::from)
    }
}

impl fmt::Debug for ApiKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(REDACTED)
    }
}
