//! Decoding JSON: strictly, then leniently, and with no value quoted in an error.

use std::cell::Cell;
use std::marker::PhantomData;

use bytes::Bytes;
use serde::de::{DeserializeOwned, DeserializeSeed};

/// Why a successful answer could not be read. It quotes nothing of the body, which may hold secrets.
#[derive(Debug)]
pub(crate) struct Unreadable(pub String);

pub(crate) fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T, Unreadable> {
    decode_with(body, || PhantomData)
}

/// Decodes strictly, and only if the shape is wrong again with [`is_lenient`] set.
pub(crate) fn decode_with<'a, S: DeserializeSeed<'a>>(
    body: &'a [u8],
    seed: impl Fn() -> S,
) -> Result<S::Value, Unreadable> {
    // One check of the whole body is faster than one for each string in it.
    let text = str::from_utf8(body).map_err(|_| Unreadable("it is not UTF-8".into()))?;
    let text = text.trim_start_matches('\u{feff}');
    let read = || {
        let mut json = serde_json::Deserializer::from_str(text);
        let value = seed().deserialize(&mut json)?;
        json.end().map(|()| value)
    };
    let decoded = read().or_else(|strict| {
        if strict.is_eof() {
            return Err(strict);
        }
        let _lenient = Leniency::begin();
        read()
    });
    decoded.map_err(|error| Unreadable(without_values(&error)))
}

/// Replaces each half of a surrogate pair that lacks the other, if there is any.
///
/// JavaScript writes one for text that was cut in the middle of an emoji. JSON allows it and Rust's strings
/// do not, so one such name would make its whole page unreadable.
pub(crate) fn mend_surrogates(body: &Bytes) -> Option<Bytes> {
    let unit = |at: usize| {
        let digits = body.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut mended, mut at) = (body.to_vec(), 0);
    while at < body.len() {
        at += match (unit(at), body[at]) {
            (Some(0xD800..=0xDBFF), _) if matches!(unit(at + 6), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                mended[at..at + 6].copy_from_slice(b"\\ufffd");
                6
            }
            (_, b'\\') => 2,
            _ => 1,
        };
    }
    (mended != *body).then(|| mended.into())
}

thread_local! {
    // serde gives a `Deserialize` no context, and this one must reach through the user's own types.
    static LENIENT: Cell<bool> = const { Cell::new(false) };
}

/// Whether an optional member of an unexpected type should move to `extra`.
pub(crate) fn is_lenient() -> bool {
    LENIENT.get()
}

struct Leniency {
    before: bool,
}

impl Leniency {
    fn begin() -> Self {
        Self { before: LENIENT.replace(true) }
    }
}

impl Drop for Leniency {
    fn drop(&mut self) {
        LENIENT.set(self.before);
    }
}

/// serde's messages quote the value that they met. This keeps the parts that come from the type.
fn without_values(error: &serde_json::Error) -> String {
    let message = error.to_string();
    if !error.is_data() {
        return format!("it is not JSON ({message})");
    }
    if message.starts_with("missing field") || message.starts_with("duplicate field") {
        return message;
    }
    let from_serde = ["invalid type", "invalid value", "invalid length", "unknown variant", "unknown field"];
    match message.rsplit_once(", expected ") {
        Some((found, expected)) if from_serde.iter().any(|start| found.starts_with(start)) => {
            format!("expected {expected}")
        }
        _ => format!("unexpected value at line {} column {}", error.line(), error.column()),
    }
}
