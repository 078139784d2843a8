//! Enums of strings and unions of types. Both end in an `Other`, for what the API adds later.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::layout::Slot;
use super::{ident, optional, prose, rust_type};
use crate::codegen::names::{Namespace, pascal};
use crate::codegen::schema::{Definition, Ty, Types, Union};

/// The code, and the closure that makes its JSON Schema.
pub fn open_enum(name: &Ident, values: &[String], definition: &Definition) -> (TokenStream, TokenStream) {
    let mut labels = Namespace::reserving(&["Other"], "Value");
    let variants: Vec<_> = values.iter().map(|value| ident(&labels.claim(pascal(value)))).collect();
    let Definition { about, closed, .. } = definition;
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
    let code = quote! {
        #[derive(Debug, Clone, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum #name {
            #(#docs #variants,)*
            /// A value that the OpenAPI document lacks.
            Other(String),
        }
        model::open_enum!(#name { #(#values => #variants,)* });
        #is_closed
    };
    (code, quote! { |_| model::schema::text(&[#(#values),*]) })
}

/// The code, and the closure that makes its JSON Schema.
pub fn union(name: &Ident, union: &Union, slots: &[Slot], types: &Types) -> (TokenStream, TokenStream) {
    let (mut declarations, mut rows, mut conversions) = (Vec::new(), Vec::new(), Vec::new());
    for (variant, Slot { rust_type: held, .. }) in union.variants.iter().zip(slots) {
        let (label, ty, tags) = (ident(&variant.label), rust_type(&variant.ty, types), &variant.tags);
        let listed = tags.iter().map(|tag| prose::code(tag)).collect::<Vec<_>>().join(" or ");
        let docs = prose::lines(&match &union.tag {
            _ if tags.is_empty() => "Chosen when the value has this shape.".to_owned(),
            Some(tag) => format!("Chosen when {} is {listed}.", prose::code(tag)),
            None => format!("Chosen when the status is {listed}."),
        });
        declarations.push(quote!(#docs #label(#held)));
        rows.push(quote!([#(#tags),*] => #label(#held),));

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
    let code = quote! {
        #[derive(Clone, PartialEq)]
        #[non_exhaustive]
        pub enum #name {
            #(#declarations,)*
            /// A value that is none of the above.
            Other(serde_json::Value),
        }
        model::union!(#name by #tag => { #(#rows)* });
        #(#conversions)*
    };
    let held = slots.iter().map(|slot| &slot.rust_type);
    (code, quote! { |generator| model::schema::any_of(generator, &[#(model::schema::of::<#held>),*]) })
}
