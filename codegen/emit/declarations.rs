//! progenitor writes the structs: their fields, types and docs, with an `Option` or a `Box` where one is due.
//!
//! It sees only normalised schemas, since raw ones make it panic or guess wrong. `model::object!` takes the
//! place of its serde derives, which fail on a field of the wrong type and write extras in no fixed order.

use std::collections::HashMap;
use std::error::Error;

use progenitor_impl::{GenerationSettings, Generator};
use serde_json::{Map, Value, json};
use syn::{GenericArgument, Item, ItemStruct, PathArguments, Type, parse_quote};

use super::prose;
use crate::codegen::schema::{Definition, Shape, Ty, Types};

const EXTRA: &str = "Fields that the OpenAPI document lacks, or that came with another type. \
    When sent, one wins over a typed field of its name.";

/// A field's name in Rust, its schema, and whether it is always there.
type Property = (String, Value, bool);

/// Each struct by its name. A union is a struct of its variants here, so that a cycle through it is seen.
pub fn of(types: &Types) -> Result<HashMap<String, ItemStruct>, Box<dyn Error>> {
    let mut settings = GenerationSettings::new();
    settings.with_map_type("::std::collections::BTreeMap");
    let mut replace = |name: &str, path: &str| {
        settings.with_replacement(name, path, [].into_iter());
        (name.to_owned(), json!({}))
    };
    let mut schemas = Map::from_iter([
        replace("BuiltinValue", "::serde_json::Value"),
        replace("BuiltinTimestamp", "crate::Timestamp"),
    ]);
    let mut orders = HashMap::new();
    for definition in &types.definitions {
        let (name, properties) = (&definition.name, properties(definition, types));
        schemas.extend([match properties.is_empty() {
            true => replace(name, name),
            false => (name.clone(), object(definition, &properties)),
        }]);
        orders.insert(
            name,
            properties.into_iter().map(|(ident, ..)| ident).zip(0..).collect::<HashMap<_, _>>(),
        );
    }

    let mut generator = Generator::new(&settings);
    generator.generate_tokens(&serde_json::from_value(json!({
        "openapi": "3.0.3",
        "info": { "title": "", "version": "" },
        "paths": {},
        "components": { "schemas": schemas },
    }))?)?;
    let file: syn::File = syn::parse2(generator.get_type_space().to_stream())?;
    let structs = file.items.into_iter().filter_map(|item| {
        let Item::Struct(item) = item else { return None };
        let name = item.ident.to_string();
        let order = orders.get(&name)?;
        Some((name, adapt(item, order)))
    });
    Ok(structs.collect())
}

fn properties(definition: &Definition, types: &Types) -> Vec<Property> {
    let described = |ty: &Ty, docs: &str, nullable| json!({ "description": docs, "nullable": nullable, "allOf": [schema(ty, types)] });
    match &definition.shape {
        Shape::Struct(fields) => {
            let extra = ("extra".to_owned(), described(&Ty::Map(Box::new(Ty::Any)), EXTRA, false), true);
            let fields = fields.iter().map(|field| {
                // Without `nullable`, an optional list would be an empty one.
                let schema = described(&field.ty, &prose::of_field(field), !field.is_always_there());
                (field.ident.clone(), schema, field.is_always_there())
            });
            fields.chain([extra]).collect()
        }
        Shape::Union(union) => union
            .variants
            .iter()
            .zip(0..)
            .map(|(variant, n)| (format!("v{n}"), schema(&variant.ty, types), true))
            .collect(),
        Shape::Id | Shape::Enum(_) | Shape::Alias(_) => Vec::new(),
    }
}

fn object(definition: &Definition, properties: &[Property]) -> Value {
    let required = properties.iter().filter(|(.., is_required)| *is_required).map(|(ident, ..)| ident);
    json!({
        "type": "object",
        "description": prose::of_definition(definition),
        "required": required.collect::<Vec<_>>(),
        "properties": Map::from_iter(properties.iter().map(|(ident, schema, _)| (ident.clone(), schema.clone()))),
    })
}

/// Takes serde's attributes off, and puts the fields back from alphabetical into the document's order.
fn adapt(mut item: ItemStruct, order: &HashMap<String, usize>) -> ItemStruct {
    let is_doc = |attribute: &syn::Attribute| attribute.path().is_ident("doc");
    item.attrs.retain(is_doc);
    item.attrs.extend([parse_quote!(#[derive(Clone, PartialEq)]), parse_quote!(#[non_exhaustive])]);
    let mut fields: Vec<_> = item.fields.iter().cloned().collect();
    fields.sort_by_cached_key(|field| order.get(&field.ident.as_ref()?.to_string()));
    for (place, mut field) in item.fields.iter_mut().zip(fields) {
        field.attrs.retain(is_doc);
        // Which way round the two come depends on where progenitor entered the cycle.
        if let Some(inner) = inside("Box", &field.ty).and_then(|boxed| inside("Option", boxed)) {
            field.ty = parse_quote!(Option<Box<#inner>>);
        }
        *place = field;
    }
    item
}

/// The `T` of `wrapper<T>`.
fn inside<'a>(wrapper: &str, ty: &'a Type) -> Option<&'a Type> {
    let Type::Path(ty) = ty else { return None };
    let last = ty.path.segments.last().filter(|last| last.ident == wrapper)?;
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    if let GenericArgument::Type(inner) = arguments.args.first()? { Some(inner) } else { None }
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
