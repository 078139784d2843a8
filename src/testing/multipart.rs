//! Reads a `multipart/form-data` body.

use memchr::memmem;
use wiremock::Request;

use super::input::expect_media_type;
use super::responses::Refusal;

pub(super) struct ReceivedPart<'a> {
    pub name: &'a str,
    pub filename: Option<&'a str>,
    pub content: &'a [u8],
}

pub(super) fn file_part(request: &Request) -> Result<ReceivedPart<'_>, Refusal> {
    let file = parts(request)?.into_iter().find(|part| part.name == "file");
    file.ok_or_else(|| Refusal::invalid("the body has no part named `file`"))
}

pub(super) fn parts(request: &Request) -> Result<Vec<ReceivedPart<'_>>, Refusal> {
    let parameters = expect_media_type(request, "multipart/form-data")?;
    parameter(parameters, "boundary")
        .and_then(|boundary| split_parts(&request.body, boundary))
        .ok_or_else(|| Refusal::invalid("the body is not a complete form"))
}

fn split_parts<'a>(body: &'a [u8], boundary: &str) -> Option<Vec<ReceivedPart<'a>>> {
    let delimiter = format!("\r\n--{boundary}");
    let (_preamble, mut rest) = split_once(body, &delimiter[2..])?;
    let mut parts = Vec::new();
    while !rest.starts_with(b"--") {
        let (part, after) = split_once(rest, &delimiter)?;
        let (headers, content) = split_once(part, "\r\n\r\n")?;
        let (_, disposition) = str::from_utf8(headers)
            .ok()?
            .lines()
            .filter_map(|line| line.split_once(':'))
            .find(|(name, _)| name.eq_ignore_ascii_case("content-disposition"))?;
        let (name, filename) = (parameter(disposition, "name")?, parameter(disposition, "filename"));
        parts.push(ReceivedPart { name, filename, content });
        rest = after;
    }
    Some(parts)
}

fn split_once<'a>(bytes: &'a [u8], separator: &str) -> Option<(&'a [u8], &'a [u8])> {
    memmem::find(bytes, separator.as_bytes()).map(|at| (&bytes[..at], &bytes[at + separator.len()..]))
}

/// The value of `name=value` or `name="value"` in a header. A semicolon within quotes separates nothing.
fn parameter<'a>(header: &'a str, name: &str) -> Option<&'a str> {
    let mut quoted = false;
    header
        .split(|character| {
            quoted ^= character == '"';
            character == ';' && !quoted
        })
        .filter_map(|pair| pair.trim().split_once('='))
        .find(|(key, _)| key.eq_ignore_ascii_case(name))
        .map(|(_, value)| value.trim_matches('"'))
}
