//! `multipart/form-data` whose bytes depend on nothing but its parts.

use std::fmt::Write;

use bytes::Bytes;
use http::HeaderValue;
use serde_json::Value;
use xxhash_rust::xxh3::Xxh3;

use super::conventions::Style;
use super::parameters;
use super::pinned_file::refuse_boundary;
use super::upload::Upload;
use super::upload_body::{Piece, UploadBody};
use crate::result::failure::{ErrorKind, Failure};

#[derive(Clone)]
pub(crate) enum Part {
    Field { name: String, is_json: bool, text: String },
    File { name: String, upload: Upload },
}

impl Part {
    /// With no style, OpenAPI's default: a part for each item of an array, and objects as JSON.
    pub fn fields(name: &str, value: Value, style: Option<Style>) -> Vec<Self> {
        let by_default = |value: Value| {
            let is_json = value.is_object() || value.is_array();
            Self::Field { name: name.into(), is_json, text: parameters::text(value) }
        };
        match (style, value) {
            (Some(style), value) => {
                let (mut pairs, is_json) = (Vec::new(), style == Style::Json);
                parameters::flatten(name, value, style, &mut pairs);
                pairs.into_iter().map(|(name, text)| Self::Field { name, is_json, text }).collect()
            }
            (None, Value::Null) => Vec::new(),
            (None, Value::Array(items)) => items.into_iter().map(by_default).collect(),
            (None, single) => vec![by_default(single)],
        }
    }

    async fn headers_and_content(self) -> Result<(String, Piece), Failure> {
        let disposition = |name| format!("Content-Disposition: form-data; name=\"{}\"", escape(name));
        match self {
            Self::Field { name, is_json, text } => {
                let media_type = if is_json { "\r\nContent-Type: application/json" } else { "" };
                Ok((disposition(&name) + media_type, Piece::Framing(text.into())))
            }
            Self::File { name, upload } => {
                let (file_name, media_type) = (escape(&upload.file_name), upload.media_type());
                media_type_header(media_type)?;
                let headers =
                    format!("{}; filename=\"{file_name}\"\r\nContent-Type: {media_type}", disposition(&name));
                Ok((headers, Piece::of(upload.source).await?))
            }
        }
    }
}

/// The `Content-Type` and the body.
pub(crate) async fn encode(parts: Vec<Part>) -> Result<(HeaderValue, UploadBody), Failure> {
    // The boundary comes from the parts' headers and lengths, so that no file is read twice. Only a file
    // made for the purpose can contain it, and that one is refused.
    let mut digest = Xxh3::new();
    let mut contents = Vec::new();
    for part in parts {
        let (headers, content) = part.headers_and_content().await?;
        digest.update(headers.as_bytes());
        digest.update(&content.len().to_le_bytes());
        contents.push((headers, content));
    }
    let boundary = format!("bonafide-{:032x}", digest.digest128());

    let mut pieces = Vec::new();
    for (headers, content) in contents {
        if let Piece::Framing(bytes) | Piece::Memory(bytes) = &content {
            refuse_boundary(bytes, &boundary)?;
        }
        let opening = Piece::Framing(format!("--{boundary}\r\n{headers}\r\n\r\n").into());
        pieces.extend([opening, content, Piece::Framing(Bytes::from_static(b"\r\n"))]);
    }
    pieces.push(Piece::Framing(format!("--{boundary}--\r\n").into()));
    let content_type = media_type_header(&format!("multipart/form-data; boundary={boundary}"))?;
    Ok((content_type, UploadBody::new(pieces, Some(boundary.into()))))
}

pub(crate) fn media_type_header(media_type: &str) -> Result<HeaderValue, Failure> {
    HeaderValue::from_str(media_type)
        .map_err(|_| Failure::new(ErrorKind::Input, "the content type has a control character in it"))
}

/// Percent-encodes what could end a quoted name, as browsers do. Other text stays UTF-8 (RFC 7578).
fn escape(name: &str) -> String {
    name.chars().fold(String::new(), |mut escaped, c| {
        match c {
            '"' | '\\' | '\0'..='\x1f' | '\x7f' => _ = write!(escaped, "%{:02X}", u32::from(c)),
            _ => escaped.push(c),
        }
        escaped
    })
}
