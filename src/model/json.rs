//! From a body's bytes to a value, with nothing of the body quoted in an error.

use std::borrow::Cow;
use std::fmt;

use bytes::Bytes;
use serde::de::{Deserialize, DeserializeOwned, Visitor};
use serde_json::Deserializer;

/// The path is made of the body's field names, which can be of any length.
const MAX_PATH_CHARS: usize = 120;

/// Why a successful response could not be read. It quotes nothing of the body, which may hold secrets.
#[derive(Debug)]
pub(crate) struct Unreadable(pub String);

pub(crate) fn decode<T: DeserializeOwned>(body: &[u8]) -> Result<T, Unreadable> {
    decode_as_it_is(body).or_else(|why| decode_as_it_is(&repair(body).ok_or(why)?))
}

fn decode_as_it_is<T: DeserializeOwned>(body: &[u8]) -> Result<T, Unreadable> {
    // One check of the whole body is faster than one for each string in it.
    let text = str::from_utf8(without_bom(body)).map_err(|_| Unreadable("it is not UTF-8".into()))?;
    serde_json::from_str(text).map_err(|error| {
        if !error.is_data() {
            return Unreadable(format!("it is not JSON ({error})"));
        }
        // Tracking the path is slow, so it is done only now.
        let tracked = serde_path_to_error::deserialize::<_, T>(&mut Deserializer::from_str(text)).err();
        let path = tracked.map(|tracked| tracked.path().to_string()).filter(|path| path != ".");
        let place = path.map(|path| format!(" at `{:.MAX_PATH_CHARS$}`", path.escape_debug().to_string()));
        Unreadable(without_the_value(&error) + &place.unwrap_or_default())
    })
}

/// serde's messages quote the value that they met, and then say what the type expects. Only that end is kept.
fn without_the_value(error: &serde_json::Error) -> String {
    let message = error.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(message, _)| message);
    let is_serdes =
        ["invalid type: ", "invalid value: ", "unknown variant `"].iter().any(|it| message.starts_with(it));
    match message.rsplit_once(", expected ") {
        Some((_, expected)) if is_serdes => format!("expected {expected}"),
        _ if message.starts_with("missing field `") => message.into(),
        _ => "unexpected value".into(),
    }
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

/// A string that points into the input wherever it can, which a plain `Cow` never does.
pub(crate) struct Borrowed<'de>(pub Cow<'de, str>);

impl<'de> Deserialize<'de> for Borrowed<'de> {
    #[inline]
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(BorrowedVisitor)
    }
}

struct BorrowedVisitor;

impl<'de> Visitor<'de> for BorrowedVisitor {
    type Value = Borrowed<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string")
    }

    #[inline]
    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Borrowed(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Borrowed(text.to_owned().into()))
    }
}
