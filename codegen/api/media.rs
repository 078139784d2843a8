//! The media types of a body, in the order that we prefer them.

use crate::codegen::Result;
use crate::codegen::json::Json;
use crate::codegen::schema::Normaliser;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Json,
    Multipart,
    Form,
    Text,
    Binary,
}

pub struct Media<'a> {
    pub kind: Kind,
    /// As the document writes it, fit for a header.
    pub name: &'a str,
    pub schema: &'a Json,
    pub encoding: &'a Json,
}

impl Media<'_> {
    /// What to send as `Content-Type`, which allows no wildcard.
    pub fn concrete_name(&self) -> &str {
        match self.kind {
            _ if !self.name.contains('*') => self.name,
            Kind::Json => "application/json",
            Kind::Text => "text/plain",
            _ => "application/octet-stream",
        }
    }
}

/// What the `content` of a request body or response offers, best first.
pub fn offered<'a>(schemas: &Normaliser<'a>, holder: &'a Json) -> Result<Vec<Media<'a>>> {
    let (mut offered, mut has_file) = (Vec::new(), false);
    for (name, entry) in holder["content"].fields() {
        let parts = schemas.parts(&entry["schema"])?;
        let essence = name.split(';').next().unwrap_or(name).trim().to_lowercase();
        let kind = match essence.as_str() {
            "multipart/form-data" => Kind::Multipart,
            "application/x-www-form-urlencoded" => Kind::Form,
            _ if parts.is_binary() => Kind::Binary,
            "text/plain" | "text/html" => Kind::Text,
            "*/*" if parts.kinds() == ["string"] => Kind::Text,
            "*/*" if entry.has("schema") => Kind::Json,
            other if other.ends_with("/json") || other.ends_with("+json") => Kind::Json,
            _ => Kind::Binary,
        };
        let is_printable = name.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ');
        let name = if is_printable { name } else { "*/*" };
        has_file |= parts.is_binary();
        offered.push(Media { kind, name, schema: &entry["schema"], encoding: &entry["encoding"] });
    }
    // Converters add a bare `application/json` to everything, also to what is plainly a file.
    offered.retain(|media| !(has_file && media.kind == Kind::Json && *media.schema == Json::Null));
    offered.sort_by_key(|media| (media.kind, media.name != "application/json"));
    Ok(offered)
}
