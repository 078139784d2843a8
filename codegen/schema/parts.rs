//! A schema seen together with all that it takes in through `$ref` and `allOf`.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::types::{About, Constant};
use crate::codegen::document::Document;
use crate::codegen::json::{Address, Json};
use crate::codegen::{MAX_DEPTH, Result};

/// The keywords that say more about a value than its `type` does.
const STRUCTURE: [&str; 11] = [
    "$ref",
    "allOf",
    "oneOf",
    "anyOf",
    "properties",
    "additionalProperties",
    "patternProperties",
    "items",
    "prefixItems",
    "enum",
    "const",
];

/// How much a schema says about its value's shape. Zero is nothing: prose and constraints only.
pub fn detail(schema: &Json) -> usize {
    match schema.get("items") {
        Some(items) => 1 + detail(items),
        None if STRUCTURE.iter().any(|keyword| schema.has(keyword)) => 2,
        None => usize::from(schema.has("type")),
    }
}

/// Schemas that all hold of one value, each once, with bases before what extends them.
#[derive(Clone, Default)]
pub struct Parts<'a> {
    schemas: IndexMap<Address, &'a Json>,
}

/// One definition of a field, and the part that it stands in.
#[derive(Clone, Copy)]
pub struct Property<'a> {
    pub schema: &'a Json,
    pub owner: &'a Json,
}

impl<'a> Parts<'a> {
    pub fn of(document: &'a Document, schema: &'a Json) -> Result<Self> {
        let mut parts = Self::default();
        parts.gather(document, schema, &mut Vec::new())?;
        Ok(parts)
    }

    fn gather(&mut self, document: &'a Document, schema: &'a Json, trail: &mut Vec<Address>) -> Result<()> {
        if self.contains(schema) {
            return Ok(());
        }
        if trail.contains(&schema.address()) {
            return Err(document.error(schema, "its references form a loop"));
        }
        if trail.len() > MAX_DEPTH {
            return Err(document.error(schema, format!("references nest more than {MAX_DEPTH} deep")));
        }
        trail.push(schema.address());
        for base in document.target(schema)?.into_iter().chain(schema["allOf"].items()) {
            self.gather(document, base, trail)?;
        }
        trail.pop();
        self.schemas.insert(schema.address(), schema);
        Ok(())
    }

    pub fn and(&self, other: &Self) -> Self {
        let mut both = self.clone();
        both.schemas.extend(&other.schemas);
        both
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &'a Json> {
        self.schemas.values().copied()
    }

    pub fn contains(&self, schema: &Json) -> bool {
        self.schemas.contains_key(&schema.address())
    }

    /// The last word on `keyword`.
    pub fn get(&self, keyword: &str) -> &'a Json {
        self.iter().rev().find_map(|part| part.get(keyword)).unwrap_or(&Json::Null)
    }

    pub fn has(&self, keyword: &str) -> bool {
        *self.get(keyword) != Json::Null
    }

    pub fn format(&self) -> &'a str {
        self.get("format").text().unwrap_or_default()
    }

    pub fn about(&self) -> About {
        let last = |keyword| self.iter().rev().find(|part| part.has(keyword)).map(About::of);
        let description = last("description").unwrap_or_default().description;
        About { description, ..self.iter().next_back().map(About::of).unwrap_or_default() }
    }

    /// The fields in document order. Of several definitions the most detailed wins, then the last.
    pub fn properties(&self) -> IndexMap<&'a str, Property<'a>> {
        let mut properties = IndexMap::new();
        for owner in self.iter() {
            for (name, schema) in owner["properties"].fields() {
                let property = Property { schema, owner };
                let known = properties.entry(name).or_insert(property);
                if detail(schema) >= detail(known.schema) {
                    *known = property;
                }
            }
        }
        properties.retain(|_, property| property.schema.flag() != Some(false));
        properties
    }

    pub fn has_properties(&self) -> bool {
        self.iter().any(|part| part["properties"].fields().next().is_some())
    }

    pub fn required(&self) -> HashSet<&'a str> {
        self.iter().flat_map(|part| part["required"].items()).filter_map(Json::text).collect()
    }

    /// The values that `const` or `enum` allows.
    fn values(&self) -> &'a [Json] {
        let values =
            |part: &'a Json| part.get("const").map(std::slice::from_ref).unwrap_or(part["enum"].items());
        self.iter().rev().map(values).find(|values| !values.is_empty()).unwrap_or_default()
    }

    pub fn spelled_values(&self) -> IndexSet<String> {
        self.values().iter().filter_map(Json::spelling).collect()
    }

    /// The only values that it can have. Several strings count as none, since their enum is open.
    pub fn allowed(&self) -> Vec<Constant> {
        let constant = |value: &Json| match (value, self.kinds().as_slice()) {
            _ if self.allows_null() => None,
            (_, ["string"]) if self.values().len() == 1 => value.spelling().map(Constant::Text),
            (Json::Bool(flag), ["boolean"]) => Some(Constant::Bool(*flag)),
            // Beyond this a number has been rounded, and is not the document's.
            (Json::Number(number), ["integer"] | ["number"]) if number.abs() < 2f64.powi(53) => {
                Some(Constant::Number(*number))
            }
            _ => None,
        };
        self.values().iter().map(constant).collect::<Option<_>>().unwrap_or_default()
    }

    pub fn constant(&self) -> Option<Constant> {
        <[_; 1]>::try_from(self.allowed()).ok().map(|[only]| only)
    }

    /// The OpenAPI format of the Rust integer that holds it.
    pub fn integer_format(&self) -> &'static str {
        let bound = |keyword| if let Json::Number(bound) = self.get(keyword) { *bound } else { 0.0 };
        let is_beyond_i64 =
            bound("maximum").max(bound("exclusiveMaximum")) > i64::MAX as f64 && bound("minimum") >= 0.0;
        let sized = ["int32", "uint32", "uint64"].into_iter().find(|format| *format == self.format());
        sized.unwrap_or(if is_beyond_i64 { "uint64" } else { "int64" })
    }

    /// Whether it says only `type: object`, as NestJS does of any type that it cannot see.
    pub fn is_bare_object(&self) -> bool {
        let says_more = ["properties", "additionalProperties", "patternProperties", "oneOf", "anyOf"];
        self.kinds() == ["object"] && !says_more.iter().any(|keyword| self.has(keyword))
    }

    /// Its `type`s, as declared or as its other keywords imply.
    fn kinds_and_null(&self) -> IndexSet<&'a str> {
        let implies = |keywords: &[&str]| keywords.iter().any(|keyword| self.has(keyword));
        match self.get("type") {
            Json::Text(kind) => [kind.as_str()].into(),
            // An unquoted `null` is not text in YAML.
            Json::List(kinds) => kinds.iter().map(|kind| kind.text().unwrap_or("null")).collect(),
            _ if implies(&["properties", "additionalProperties", "patternProperties"]) => ["object"].into(),
            _ if implies(&["items", "prefixItems"]) => ["array"].into(),
            _ if self.iter().any(|part| part.get("type") == Some(&Json::Null)) => ["null"].into(),
            _ => self.values().iter().map(kind_of).collect(),
        }
    }

    pub fn kinds(&self) -> Vec<&'a str> {
        self.kinds_and_null().into_iter().filter(|kind| *kind != "null").collect()
    }

    pub fn is_only_null(&self) -> bool {
        self.values() == [Json::Null] || self.kinds_and_null().iter().eq(&["null"])
    }

    pub fn allows_null(&self) -> bool {
        self.get("nullable").is_true() || self.kinds_and_null().contains("null")
    }

    /// Whether it stands for raw bytes, in the words of OpenAPI 3.0 or 3.1.
    pub fn is_binary(&self) -> bool {
        let is_raw = self.get("contentMediaType").text().is_some_and(|media| !media.contains("json"));
        matches!(self.format(), "binary" | "file")
            || self.get("type").text() == Some("file")
            || is_raw && !self.has("contentEncoding")
    }

    /// The default, or else the minimum, if it is a whole number.
    pub fn start(&self) -> Option<u64> {
        let number = |keyword| self.get(keyword).spelling()?.parse::<u64>().ok();
        // OpenAPI 3.0 writes `exclusiveMinimum` as a flag, and 3.1 as the bound.
        let below = number("exclusiveMinimum")
            .or(number("minimum").filter(|_| self.get("exclusiveMinimum").is_true()));
        number("default").or(below.map(|below| below.saturating_add(1))).or(number("minimum"))
    }
}

fn kind_of(value: &Json) -> &'static str {
    match value {
        Json::Null => "null",
        Json::Bool(_) => "boolean",
        Json::Number(number) if number.fract() == 0.0 => "integer",
        Json::Number(_) => "number",
        Json::Text(_) => "string",
        Json::List(_) => "array",
        Json::Object(_) => "object",
    }
}
