//! Path, query and header parameters.

use indexmap::{IndexMap, IndexSet};

use super::{Source, Style};
use crate::codegen::Result;
use crate::codegen::conventions::why_reserved;
use crate::codegen::document::Document;
use crate::codegen::json::Json;
use crate::codegen::names::pascal;
use crate::codegen::schema::{About, Constant, Normaliser, Ty};

#[derive(Debug)]
pub struct Parameter {
    pub name: String,
    pub location: Location,
    pub about: About,
    pub ty: Ty,
    pub required: bool,
    /// The only value of a required parameter, which is then sent unasked.
    pub constant: Option<String>,
    /// Its default, or else its minimum, if that is a whole number.
    pub start: Option<u64>,
    pub is_date: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Location {
    Path,
    Query(Style),
    Header,
}

/// The style of a parameter, or of an entry of a form's `encoding`.
pub fn style(node: &Json) -> Style {
    match (node["style"].text(), node["explode"].flag()) {
        _ if node.has("content") => Style::Json,
        (Some("deepObject"), _) => Style::DeepObject,
        (_, Some(true)) => Style::Exploded,
        (Some("spaceDelimited"), _) => Style::Joined(' '),
        (Some("pipeDelimited"), _) => Style::Joined('|'),
        (_, Some(false)) => Style::Joined(','),
        _ => Style::Exploded,
    }
}

/// The names between braces in a path.
pub fn placeholders(path: &str) -> IndexSet<&str> {
    path.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0)).collect()
}

/// The parameters, those of the path in its order before the rest, and whether one is `Idempotency-Key`.
pub fn read<'a>(
    document: &'a Document,
    schemas: &mut Normaliser<'a>,
    source: &Source<'a>,
    stem: &str,
    warnings: &mut Vec<String>,
) -> Result<(Vec<Parameter>, bool)> {
    // A placeholder that is not declared is a string.
    let mut declared: IndexMap<_, _> = placeholders(&source.path)
        .into_iter()
        .map(|name| (("path", name.to_owned()), (name, &Json::Null)))
        .collect();
    for node in [source.item, source.node].iter().flat_map(|level| level["parameters"].items()) {
        let node = document.resolve(node)?;
        let (Some(name), Some(place)) = (node["name"].text(), node["in"].text()) else {
            return Err(document.error(node, "a parameter needs a `name` and an `in`"));
        };
        let key = (place, if place == "header" { name.to_lowercase() } else { name.to_owned() });
        if place != "path" || declared.contains_key(&key) {
            declared.insert(key, (name, node));
        }
    }
    let keyed = declared.contains_key(&("header", "idempotency-key".to_owned()));

    let pairs = source.query.split_terminator('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
    let fixed = pairs.filter(|(_, value)| !value.contains('{')).map(|(name, value)| Parameter {
        name: name.to_owned(),
        location: Location::Query(Style::Exploded),
        about: About::default(),
        ty: Ty::Text,
        required: true,
        constant: Some(value.to_owned()),
        start: None,
        is_date: false,
    });
    let mut parameters: Vec<_> = fixed.collect();
    for ((place, key), (name, node)) in declared {
        if place == "cookie" && node["required"].is_true() {
            warnings.push(format!("the cookie `{name}` is not sent; set it with `.header(\"cookie\", ..)`"));
        }
        if let Some(style @ ("label" | "matrix")) = node["style"].text() {
            warnings.push(format!("`{name}` is sent plainly, and not in the `{style}` style"));
        }
        let location = match place {
            "path" => Location::Path,
            "query" => Location::Query(style(node)),
            "header" if why_reserved(&key).is_none() && !matches!(&*key, "accept" | "content-type") => {
                Location::Header
            }
            "header" | "cookie" => continue,
            _ => return Err(document.error(node, "`in` must be `path`, `query`, `header` or `cookie`")),
        };
        let schema = node["content"].fields().next().map_or(&node["schema"], |(_, media)| &media["schema"]);
        let parts = schemas.parts(schema)?;
        let required = location == Location::Path || node["required"].is_true();
        let constant = match parts.constant() {
            Some(Constant::Text(value)) if required => Some(value),
            _ => None,
        };
        let ty = match constant {
            Some(_) => Ty::Text,
            None => schemas.read(schema, &format!("{stem}{}", pascal(name)))?.without_null(),
        };
        let mut about = About::of(node);
        if about.description.is_empty() {
            about.description = parts.about().description;
        }
        // A single value of no type is text by the time it is in a URL or a header.
        let ty = if ty == Ty::Any && !matches!(location, Location::Query(Style::DeepObject | Style::Json)) {
            Ty::Text
        } else {
            ty
        };
        parameters.push(Parameter {
            name: name.to_owned(),
            location,
            about,
            ty,
            required,
            constant,
            start: parts.start(),
            is_date: parts.format().starts_with("date"),
        });
    }
    Ok((parameters, keyed))
}
