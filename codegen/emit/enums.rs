//! Enums of strings and unions of types. Both end in an `Other`, for what the API adds later.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ItemStruct;

use super::{ident, optional, prose, rust_type, visibility};
use crate::codegen::names::{Namespace, pascal};
use crate::codegen::schema::{Definition, Ty, Types, Union};

pub fn open_enum(definition: &Definition, values: &[String]) -> TokenStream {
    let Definition { about, closed, .. } = definition;
    let (name, description) = (ident(&definition.name), &about.description);
    let mut labels = Namespace::reserving(&["Other"], "Value");
    let variants: Vec<_> = values.iter().map(|value| ident(&labels.claim(pascal(value)))).collect();
    let docs = values
        .iter()
        .map(|value| prose::paragraphs([prose::code(value)].into_iter().chain(prose::remarks(about))));
    let is_closed = (!closed.is_empty()).then(|| {
        let docs = prose::closed(closed);
        quote! {
            impl #name {
                #docs
                #[must_use]
                pub fn is_closed(&self) -> bool { matches!(self.as_str(), #(#closed)|*) }
            }
        }
    });
    quote! {
        #[derive(Debug, Clone, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum #name {
            #(#docs #variants,)*
            /// A value that the OpenAPI document lacks.
            Other(String),
        }
        model::open_enum!(#name #description { #(#values => #variants,)* });
        #is_closed
    }
}

/// `declared` has a field for each variant, of the type that it holds.
pub fn union(
    definition: &Definition,
    union: &Union,
    declared: Option<ItemStruct>,
    types: &Types,
) -> TokenStream {
    let (name, description) = (ident(&definition.name), &definition.about.description);
    let (mut declarations, mut rows, mut conversions) = (Vec::new(), Vec::new(), Vec::new());
    for (variant, syn::Field { ty: held, .. }) in
        union.variants.iter().zip(declared.iter().flat_map(|item| &item.fields))
    {
        let (label, ty, tags) = (ident(&variant.label), rust_type(&variant.ty, types), &variant.tags);
        let listed = tags.iter().map(|tag| prose::code(tag)).collect::<Vec<_>>().join(" or ");
        let docs = prose::lines(&match &union.tag {
            _ if tags.is_empty() => "Chosen when the value has this shape.".to_owned(),
            Some(tag) => format!("Chosen when {} is {listed}.", prose::code(tag)),
            None => format!("Chosen when the status is {listed}."),
        });
        declarations.push(quote!(#docs #label(#held)));
        let (tags, visibility) =
            (tags.iter().map(|tag| union.constant(tag, types)), visibility(&variant.ty, false, types));
        rows.push(quote!([#(#tags),*] => #visibility #label(#ty),));

        let text = (variant.ty == Ty::Text).then(|| quote!(&str));
        conversions.extend([ty].into_iter().chain(text).map(|source| {
            quote! {
                impl From<#source> for #name {
                    fn from(value: #source) -> Self { Self::#label(value.into()) }
                }
            }
        }));
    }
    let tag = optional(union.tag.as_ref());
    quote! {
        #[derive(Clone, PartialEq)]
        #[non_exhaustive]
        pub enum #name {
            #(#declarations,)*
            /// A value that is none of the above.
            Other(serde_json::Value),
        }
        model::union!(#name #description by #tag => { #(#rows)* });
        #(#conversions)*
    }
}
