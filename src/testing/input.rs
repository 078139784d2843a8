//! Reads a request's query and body, and says what is wrong with them.

use memchr::memmem;
use serde_json::{Value, json};
use wiremock::Request;

use super::contract::Body;
use super::responses::Refusal;
use super::sampler::fill;

/// What a request's body holds.
pub(super) struct Input<'a> {
    /// An object. A form's file is in it by its name and size.
    pub fields: Value,
    pub file: Option<&'a [u8]>,
}

struct Part<'a> {
    name: &'a str,
    filename: Option<&'a str>,
    content: &'a [u8],
}

pub(super) fn query(request: &Request, name: &str) -> Option<String> {
    request.url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

pub(super) fn read<'a>(request: &'a Request, body: &Body) -> Result<Input<'a>, Refusal> {
    let mut input = Input { fields: json!({}), file: None };
    if body.media_types.is_empty() || request.body.is_empty() && !body.is_required {
        return Ok(input);
    }
    let header = request.headers.get("content-type").and_then(|it| it.to_str().ok()).unwrap_or_default();
    let media_type = header.split(';').next().unwrap_or_default().trim().to_lowercase();
    if !body.media_types.iter().any(|it| *it == media_type || it.contains('*')) {
        return Err(Refusal::invalid(format!("`Content-Type` must be {}", body.media_types.join(" or "))));
    }
    if media_type == "multipart/form-data" {
        let parts = parameter(header, "boundary").and_then(|boundary| split_parts(&request.body, boundary));
        let parts = parts.ok_or_else(|| Refusal::invalid("the body is not a complete form"))?;
        if let Some(absent) = body.files.iter().find(|name| parts.iter().all(|part| part.name != *name)) {
            return Err(Refusal::invalid(format!("the body has no part named `{absent}`")));
        }
        for Part { name, filename, content } in parts {
            if filename.is_some() || body.files.iter().any(|file| file == name) {
                input.file.get_or_insert(content);
                fill(
                    &mut input.fields,
                    json!({ "name": filename, "filename": filename, "size": content.len() }),
                );
            } else {
                input.fields[name] = String::from_utf8_lossy(content).into();
            }
        }
    } else if media_type == "application/x-www-form-urlencoded" {
        input.fields = url::form_urlencoded::parse(&request.body).collect();
    } else if let Some(schema) = body.json.filter(|_| media_type.contains("json")) {
        let not_json = |error| Refusal::invalid(format!("the body is not JSON: {error}"));
        let mut json = request.body_json().map_err(not_json)?;
        schema.admit("body", &mut json).map_err(Refusal::invalid)?;
        fill(&mut input.fields, json);
    }
    Ok(input)
}

fn split_parts<'a>(body: &'a [u8], boundary: &str) -> Option<Vec<Part<'a>>> {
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
        parts.push(Part { name, filename, content });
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
