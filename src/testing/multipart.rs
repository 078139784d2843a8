//! Finds the uploaded file in a `multipart/form-data` body.

use memchr::memmem;
use wiremock::Request;

use super::input::expect_media_type;
use super::responses::Refusal;

pub(super) struct FilePart<'a> {
    pub name: Option<&'a str>,
    pub content: &'a [u8],
}

pub(super) fn file_part(request: &Request) -> Result<FilePart<'_>, Refusal> {
    let parameters = expect_media_type(request, "multipart/form-data")?;
    parameter(parameters, "boundary")
        .and_then(|boundary| find_file(&request.body, boundary))
        .ok_or_else(|| Refusal::invalid("the body has no complete part named `file`"))
}

fn find_file<'a>(body: &'a [u8], boundary: &str) -> Option<FilePart<'a>> {
    let delimiter = format!("\r\n--{boundary}");
    let (_preamble, mut rest) = split_once(body, &delimiter[2..])?;
    loop {
        let (part, after) = split_once(rest, &delimiter)?;
        let (headers, content) = split_once(part, "\r\n\r\n")?;
        let (_, disposition) = str::from_utf8(headers)
            .ok()?
            .lines()
            .filter_map(|line| line.split_once(':'))
            .find(|(name, _)| name.eq_ignore_ascii_case("content-disposition"))?;
        if parameter(disposition, "name") == Some("file") {
            return Some(FilePart { name: parameter(disposition, "filename"), content });
        }
        rest = after;
    }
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
