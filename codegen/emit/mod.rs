//! Writing an [`Api`] as Rust.

mod arguments;
mod enums;
mod input;
mod layout;
mod method_docs;
mod methods;
pub mod prose;
mod resources;
mod structs;

use std::error::Error;

use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};

use crate::codegen::api::Api;
use crate::codegen::schema::{Definition, Shape, Ty, Types};

/// The source of the `generated` module.
pub fn client(api: &Api) -> Result<String, Box<dyn Error>> {
    let layouts = layout::of(&api.types)?;
    let definitions = api.types.definitions.iter().zip(&layouts).filter(|(definition, _)| !definition.hidden);
    let definitions = definitions.map(|(definition, slots)| define(definition, slots, &api.types));
    let resources = resources::all(api);
    let base_url = optional(api.base_url.as_ref());
    let file = syn::parse2(quote! {
        pub(crate) const DEFAULT_BASE_URL: Option<&str> = #base_url;

        /// The bodies of requests and answers.
        ///
        /// A struct is built with `new`, which takes what is required, and then a setter for each field.
        /// Members and values that the OpenAPI document lacks are kept: in a struct's `extra`, and in an
        /// enum's `Other`.
        pub mod types {
            #[allow(unused_imports)]
            use {super::types, crate::model};

            #(#definitions)*
        }

        #resources
    })?;
    Ok(prettyplease::unparse(&file))
}

fn define(definition: &Definition, slots: &[layout::Slot], types: &Types) -> TokenStream {
    let name = ident(&definition.name);
    let docs = prose::about(&definition.about, &format!("The `{name}` schema."));
    let description = &definition.about.description;
    let (code, schema) = match &definition.shape {
        Shape::Struct(fields) => structs::define(&name, fields, slots, types),
        Shape::Enum(values) => enums::open_enum(&name, values, definition),
        Shape::Union(union) => enums::union(&name, union, slots, types),
        Shape::Id => {
            let code = quote! {
                #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
                pub struct #name(compact_str::CompactString);
                model::id!(#name);
            };
            (code, quote! { |_| model::schema::text(&[]) })
        }
        Shape::Alias(ty) => {
            let ty = rust_type(ty, types);
            return quote! { #docs pub type #name = #ty; };
        }
    };
    quote! {
        #docs
        #code
        model::json_schema!(#name, #description, #schema);
    }
}

fn ident(name: &str) -> Ident {
    format_ident!("{name}")
}

fn optional(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}

pub fn rust_type(ty: &Ty, types: &Types) -> TokenStream {
    let around = |wrap: fn(TokenStream) -> TokenStream, inner| wrap(rust_type(inner, types));
    match ty {
        Ty::Any => quote!(serde_json::Value),
        Ty::Bool => quote!(bool),
        Ty::Integer("int32") => quote!(i32),
        Ty::Integer("uint32") => quote!(u32),
        Ty::Integer("uint64") => quote!(u64),
        Ty::Integer(_) => quote!(i64),
        Ty::Number => quote!(f64),
        Ty::Text => quote!(String),
        Ty::Timestamp => quote!(crate::Timestamp),
        Ty::List(item) => around(|item| quote!(Vec<#item>), item),
        Ty::Map(value) => around(|value| quote!(std::collections::BTreeMap<String, #value>), value),
        Ty::Nullable(inner) => around(|inner| quote!(Option<#inner>), inner),
        Ty::Named(index) => {
            let name = ident(&types.definitions[*index].name);
            quote!(types::#name)
        }
    }
}
