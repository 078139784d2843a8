//! The API key, and keeping it out of everything that might be logged.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use http::HeaderValue;
use serde_json::Value;

use crate::model::json;

const SCHEME: &str = "Bearer ";
const REDACTED: &str = "[redacted]";
/// A shorter key, such as a test's `acme`, turns up in text by chance. Only its whole header is looked for.
const SHORTEST_SECRET: usize = 8;
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// A setting without what comes along when it is copied: a line end, a byte order mark, or the quotes of a
/// `.env` file, which `docker --env-file` keeps.
pub(crate) fn unwrap_pasted(text: &str) -> &str {
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    QUOTES.into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text).trim()
}

#[derive(Clone)]
pub(crate) struct ApiKey(Arc<(Box<str>, HeaderValue)>);

impl ApiKey {
    pub fn new(text: &str) -> Result<Self, String> {
        let key = unwrap_pasted(text);
        let refuse = |why: &str| format!("the API key {why}");
        if key.is_empty() {
            return Err(refuse("is missing or empty"));
        }
        if key.starts_with(SCHEME) {
            return Err(refuse("starts with \"Bearer \", which the client adds itself"));
        }
        if key.starts_with(QUOTES) || key.ends_with(QUOTES) {
            return Err(refuse("has a quotation mark at one end only"));
        }
        let mut header = HeaderValue::try_from(format!("{SCHEME}{key}"))
            .ok()
            .filter(|_| key.bytes().all(|byte| byte.is_ascii_graphic()))
            .ok_or_else(|| refuse("has a space, a control character or a non-ASCII character in it"))?;
        header.set_sensitive(true);
        Ok(Self(Arc::new((key.into(), header))))
    }

    pub fn as_str(&self) -> &str {
        &self.0.0
    }

    pub fn authorization(&self) -> HeaderValue {
        self.0.1.clone()
    }

    /// `text` without the key, or `None` if the key is not in it.
    pub fn scrub(&self, text: &str) -> Option<String> {
        let key = if self.as_str().len() < SHORTEST_SECRET { self.0.1.to_str().ok()? } else { self.as_str() };
        let quoted = Value::from(key).to_string();
        let escaped = &quoted[1..quoted.len() - 1];
        [key, escaped].into_iter().find(|form| text.contains(form)).map(|form| text.replace(form, REDACTED))
    }

    /// Like [`scrub`](Self::scrub), and also finds a key behind JSON's optional escapes.
    pub fn scrub_body(&self, body: &[u8]) -> Option<Bytes> {
        let unescaped = json::decode::<Value>(body).map(|json| json.to_string());
        let clean = unescaped.ok().and_then(|text| self.scrub(&text));
        clean.or_else(|| self.scrub(&String::from_utf8_lossy(body))).map(Bytes::from)
    }
}

impl fmt::Debug for ApiKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(REDACTED)
    }
}
