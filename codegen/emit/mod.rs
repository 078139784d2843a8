//! Writing an [`Api`] as Rust.

mod arguments;
mod declarations;
mod enums;
mod input;
mod method_docs;
mod methods;
pub mod prose;
mod resources;
mod structs;

use std::error::Error;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ItemStruct;

use crate::codegen::api::Api;
use crate::codegen::schema::{Constant, Definition, Shape, Ty, Types};

/// The source of the `generated` module.
pub fn client(api: &Api) -> Result<String, Box<dyn Error>> {
    let mut declarations = declarations::of(&api.types)?;
    let definitions = api.types.definitions.iter().filter(|definition| !definition.hidden);
    let definitions =
        definitions.map(|definition| define(definition, declarations.remove(&definition.name), &api.types));
    let definitions = definitions.collect::<Result<Vec<_>, _>>()?;
    let resources = resources::all(api);
    let base_url = optional(api.base_url.as_ref());
    let file = syn::parse2(quote! {
        pub(crate) const DEFAULT_BASE_URL: Option<&str> = #base_url;

        /// The bodies of requests and responses.
        ///
        /// A struct is built with `new`, which takes what is required, and then a setter for each field.
        /// Fields and values that the OpenAPI document lacks are kept: in a struct's `extra`, and in an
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

fn define(
    definition: &Definition,
    declared: Option<ItemStruct>,
    types: &Types,
) -> Result<TokenStream, String> {
    let (name, description) = (ident(&definition.name), &definition.about.description);
    let docs = prose::lines(&prose::of_definition(definition));
    let code = match &definition.shape {
        Shape::Struct(fields) => {
            let declared = declared.ok_or(format!("progenitor wrote no struct for `{name}`"))?;
            return Ok(structs::define(declared, description, fields, types));
        }
        Shape::Enum(values) => enums::open_enum(definition, values),
        Shape::Union(union) => enums::union(definition, union, declared, types),
        Shape::Id => quote! {
            #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
            pub struct #name(compact_str::CompactString);
            model::id!(#name #description);
        },
        Shape::Alias(ty) => {
            let ty = rust_type(ty, types);
            quote!(pub type #name = #ty;)
        }
    };
    Ok(quote!(#docs #code))
}

/// The function of `model::debug` for a value that is no secret. A struct or union guards its own.
fn visibility(ty: &Ty, is_url: bool, types: &Types) -> Ident {
    let inner = ty.innermost();
    ident(match (*inner == Ty::Any || types.is_textual(inner), is_url) {
        (true, true) => "url",
        (true, false) => "text",
        (false, _) => "shown",
    })
}

impl ToTokens for Constant {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(match self {
            Self::Text(text) => quote!(model::Constant::Text(#text)),
            Self::Bool(flag) => quote!(model::Constant::Bool(#flag)),
            Self::Number(number) => quote!(model::Constant::Number(#number)),
        });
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
