//! JSON Schemas of the generated types, for the `schemars` feature.
//!
//! A schema accepts all that its type has a place for, so enums and unions are open here too.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::Map;

use super::text::IdText;
use super::timestamp::Timestamp;

pub(crate) type Build = fn(&mut SchemaGenerator) -> Schema;

pub(crate) fn of<T: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    generator.subschema_for::<T>()
}

pub(crate) fn described(mut schema: Schema, description: &str) -> Schema {
    if !description.is_empty() {
        schema.insert("description".to_owned(), description.into());
    }
    schema
}

/// Takes each field's name, its description, whether it is required, and its schema.
pub(crate) fn object(generator: &mut SchemaGenerator, fields: &[(&str, &str, bool, Build)]) -> Schema {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for &(name, description, is_required, build) in fields {
        let schema = build(generator);
        let schema =
            if is_required { schema } else { json_schema!({ "anyOf": [schema, { "type": "null" }] }) };
        properties.insert(name.to_owned(), described(schema, description).into());
        required.extend(is_required.then_some(name));
    }
    json_schema!({ "type": "object", "properties": properties, "required": required })
}

pub(crate) fn open_enum(values: &[&str]) -> Schema {
    json_schema!({ "type": "string", "anyOf": [{ "enum": values }, {}] })
}

pub(crate) fn any_of(generator: &mut SchemaGenerator, variants: &[Build]) -> Schema {
    let variants: Vec<_> = variants.iter().map(|build| build(generator)).chain([json_schema!({})]).collect();
    json_schema!({ "anyOf": variants })
}

macro_rules! inline_schemas {
    ($($ty:ident: $schema:tt)*) => {$(
        impl JsonSchema for $ty {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($ty).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    )*};
}

inline_schemas! {
    Timestamp: { "type": "string", "format": "date-time" }
    IdText: { "type": ["string", "integer"] }
}
