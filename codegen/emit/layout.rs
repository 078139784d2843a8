//! progenitor lays out the structs: it gives each field its Rust type, and boxes those that recur.
//!
//! It sees only normalised schemas, since raw ones make it panic or guess wrong. Its own derives are
//! left out, because they drop unknown members and write the rest in no fixed order.

use std::collections::HashMap;
use std::error::Error;

use proc_macro2::TokenStream;
use progenitor_impl::{GenerationSettings, Generator};
use serde_json::{Map, Value, json};
use typify::TypeDetails;

use crate::codegen::schema::{Definition, Shape, Ty, Types};

/// The place of one field or variant.
#[derive(Clone)]
pub struct Slot {
    /// Without the `Option` of a field that may be absent.
    pub rust_type: TokenStream,
    pub boxed: bool,
}

/// For each definition, the slots of its fields or variants, in order.
pub fn of(types: &Types) -> Result<Vec<Vec<Slot>>, Box<dyn Error>> {
    let mut settings = GenerationSettings::new();
    settings.with_map_type("::std::collections::BTreeMap");
    let mut schemas = Map::new();
    let mut replace = |name: &str, path: &str| {
        settings.with_replacement(name, path, [].into_iter());
        json!({})
    };
    for (name, path) in [("BuiltinValue", "::serde_json::Value"), ("BuiltinTimestamp", "crate::Timestamp")] {
        schemas.insert(name.to_owned(), replace(name, path));
    }
    for definition in &types.definitions {
        let members: Map<_, _> = members(definition).map(|(name, ty)| (name, schema(ty, types))).collect();
        let schema = match members.is_empty() {
            true => replace(&definition.name, &format!("types::{}", definition.name)),
            false => {
                json!({ "type": "object", "required": members.keys().collect::<Vec<_>>(), "properties": members })
            }
        };
        schemas.insert(definition.name.clone(), schema);
    }

    let mut generator = Generator::new(&settings);
    generator.generate_tokens(&serde_json::from_value(json!({
        "openapi": "3.0.3",
        "info": { "title": "", "version": "" },
        "paths": {},
        "components": { "schemas": schemas },
    }))?)?;

    let space = generator.get_type_space();
    let mut slots = HashMap::new();
    for ty in space.iter_types() {
        let TypeDetails::Struct(fields) = ty.details() else { continue };
        for (member, id) in fields.properties() {
            let field = space.get_type(&id)?;
            let slot =
                Slot { rust_type: field.ident(), boxed: matches!(field.details(), TypeDetails::Box(_)) };
            slots.insert((ty.name(), member.to_owned()), slot);
        }
    }
    let mut take = |name: &str, member| {
        slots.remove(&(name.to_owned(), member)).ok_or(format!("progenitor changed `{name}`"))
    };
    let layouts = types
        .definitions
        .iter()
        .map(|definition| members(definition).map(|(member, _)| take(&definition.name, member)).collect());
    Ok(layouts.collect::<Result<_, _>>()?)
}

/// What a type holds. A union counts as a struct of its variants, so that a cycle through it is seen.
fn members(definition: &Definition) -> Box<dyn Iterator<Item = (String, &Ty)> + '_> {
    match &definition.shape {
        Shape::Struct(fields) => Box::new(fields.iter().map(|field| (field.ident.clone(), &field.ty))),
        Shape::Union(union) => {
            Box::new(union.variants.iter().zip(0..).map(|(variant, n)| (format!("v{n}"), &variant.ty)))
        }
        Shape::Id | Shape::Enum(_) | Shape::Alias(_) => Box::new(std::iter::empty()),
    }
}

fn schema(ty: &Ty, types: &Types) -> Value {
    let reference = |name: &str| json!({ "$ref": format!("#/components/schemas/{name}") });
    match ty {
        Ty::Any => reference("BuiltinValue"),
        Ty::Timestamp => reference("BuiltinTimestamp"),
        Ty::Named(index) => reference(&types.definitions[*index].name),
        Ty::Bool => json!({ "type": "boolean" }),
        Ty::Integer(format) => json!({ "type": "integer", "format": format }),
        Ty::Number => json!({ "type": "number" }),
        Ty::Text => json!({ "type": "string" }),
        Ty::List(item) => json!({ "type": "array", "items": schema(item, types) }),
        Ty::Map(value) => json!({ "type": "object", "additionalProperties": schema(value, types) }),
        Ty::Nullable(inner) => json!({ "nullable": true, "allOf": [schema(inner, types)] }),
    }
}
