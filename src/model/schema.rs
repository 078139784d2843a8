//! JSON Schemas of the generated types, for the `schemars` feature.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value};

use super::Timestamp;

type Build = fn(&mut SchemaGenerator) -> Schema;

pub(crate) fn of<T: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<T>()
}

pub(crate) fn described(generator: &mut SchemaGenerator, description: &str, build: Build) -> Schema {
    let mut schema = build(generator);
    if !description.is_empty() {
        schema.insert("description".to_owned(), description.into());
    }
    schema
}

/// Takes each member's name, its description, whether it is required, and its schema.
pub(crate) fn object(generator: &mut SchemaGenerator, members: &[(&str, &str, bool, Build)]) -> Schema {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for &(name, description, is_required, build) in members {
        properties.insert(name.to_owned(), described(generator, description, build).into());
        required.extend(is_required.then_some(name));
    }
    json_schema!({ "type": "object", "properties": properties, "required": required })
}

/// A string, with the values that the document lists, if any.
pub(crate) fn text(values: &[&str]) -> Schema {
    if values.is_empty() {
        json_schema!({ "type": "string" })
    } else {
        json_schema!({ "type": "string", "enum": values })
    }
}

pub(crate) fn any_of(generator: &mut SchemaGenerator, variants: &[Build]) -> Schema {
    let variants: Vec<Value> = variants.iter().map(|build| build(generator).into()).collect();
    if variants.is_empty() { json_schema!({}) } else { json_schema!({ "anyOf": variants }) }
}

impl JsonSchema for Timestamp {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Timestamp".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "format": "date-time" })
    }
}
