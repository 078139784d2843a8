//! From a body's bytes to a value, with nothing of the body quoted in an error.

use std::marker::PhantomData;

use bytes::Bytes;
use serde::de::{DeserializeOwned, DeserializeSeed};

use super::mismatch;

/// Why a successful response could not be read. It quotes nothing of the body, which may hold secrets.
#[derive(Debug)]
pub(crate) struct Unreadable(pub String);

pub(crate) fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T, Unreadable> {
    decode_with(body, || PhantomData).or_else(|why| decode_with(&repair(body).ok_or(why)?, || PhantomData))
}

/// `seed` is called a second time only to describe a failure.
pub(crate) fn decode_with<'a, S: DeserializeSeed<'a>>(
    body: &'a [u8],
    seed: impl Fn() -> S,
) -> Result<S::Value, Unreadable> {
    // One check of the whole body is faster than one for each string in it.
    let text = str::from_utf8(without_bom(body)).map_err(|_| Unreadable("it is not UTF-8".into()))?;
    let mut json = serde_json::Deserializer::from_str(text);
    let decoded = seed().deserialize(&mut json).and_then(|value| json.end().map(|()| value));
    decoded.map_err(|error| {
        Unreadable(match serde_json::from_str(text) {
            Err(syntax) => format!("it is not JSON ({syntax})"),
            Ok(json) => mismatch::describe(json, seed()).unwrap_or_else(|| {
                format!("unexpected value at line {} column {}", error.line(), error.column())
            }),
        })
    })
}

/// RFC 8259 lets a reader ignore a byte order mark, and serde_json does not.
pub(crate) fn without_bom(body: &[u8]) -> &[u8] {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)
}

/// Replaces each byte that is not UTF-8, and each half of a surrogate pair that lacks the other, if there is any.
///
/// JavaScript writes such a half for text that was cut in the middle of an emoji. JSON allows it and Rust's strings
/// do not, so one such name would make its whole page unreadable.
pub(crate) fn repair(given: &[u8]) -> Option<Bytes> {
    let text = String::from_utf8_lossy(given);
    let body = text.as_bytes();
    let unit = |at: usize| {
        let digits = body.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut fixed, mut at) = (body.to_vec(), 0);
    while at < body.len() {
        at += match (unit(at), body[at]) {
            (Some(0xD800..=0xDBFF), _) if matches!(unit(at + 6), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                fixed[at..at + 6].copy_from_slice(b"\\ufffd");
                6
            }
            (_, b'\\') => 2,
            _ => 1,
        };
    }
    (fixed != given).then(|| fixed.into())
}
