//! A resource's methods. Each writes its arguments into a draft, and hands that to the engine.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::arguments::{Argument, Arguments, Variation};
use super::{ident, method_docs, prose, rust_type};
use crate::codegen::api::{Operation, Payload};
use crate::codegen::schema::{Shape, Ty, Types};

pub struct Method<'a> {
    operation: &'a Operation,
    variation: Variation,
    arguments: Arguments,
    types: &'a Types,
}

impl<'a> Method<'a> {
    /// `label` is `resource.method`.
    pub fn new(operation: &'a Operation, variation: Variation, label: &str, types: &'a Types) -> Self {
        Self { operation, variation, arguments: Arguments::of(operation, variation, label, types), types }
    }

    pub fn needs_marker(&self) -> bool {
        !self.arguments.optional.is_empty() || self.operation.paging.is_some()
    }

    pub fn define(&self, name: &Ident, facts: &Ident, marker: Option<&Ident>) -> TokenStream {
        let docs = method_docs::of(self.operation, self.variation, &self.arguments);
        let arguments =
            self.arguments.required.iter().map(|Argument { name, accepts, .. }| quote!(#name: #accepts));
        let writes: Vec<_> = self
            .arguments
            .constants
            .iter()
            .chain(self.arguments.required.iter().map(|argument| &argument.write))
            .collect();
        let mutable = (!writes.is_empty()).then(|| quote!(mut));
        let (output, decode) = self.output();
        if let Some(Argument { name: body, accepts, write, .. }) = &self.arguments.row {
            return quote! {
                #docs
                pub fn #name<'a, Source>(&self, #(#arguments,)* rows: impl Rows<'a, #accepts, Source>) -> Batch<'a, #output> {
                    let #mutable draft = Draft::new(&#facts);
                    #(#writes)*
                    Batch::from_template(invocation(&self.client, draft), rows.into_rows(), #decode, |draft, external_id, #body| { #write })
                }
            };
        }
        let marker = marker.iter();
        quote! {
            #docs
            pub fn #name(&self, #(#arguments),*) -> Call<#output #(, resources::#marker)*> {
                let #mutable draft = Draft::new(&#facts);
                #(#writes)*
                call::new(invocation(&self.client, draft), #decode)
            }
        }
    }

    /// The type of the result, and the function that decodes it.
    fn output(&self) -> (TokenStream, TokenStream) {
        match &self.operation.response.payload {
            Payload::Download => (quote!(bytes::Bytes), quote!(read::bytes)),
            Payload::Nothing => (quote!(()), quote!(read::nothing)),
            Payload::Undescribed => (quote!(serde_json::Value), quote!(read::anything)),
            Payload::Text => (quote!(String), quote!(read::text)),
            Payload::Json(ty) => (rust_type(ty, self.types), quote!(read::json)),
            Payload::ByStatus { union, optional } => by_status(union, *optional, self.types),
        }
    }

    pub fn setters(&self, marker: &Ident) -> TokenStream {
        let setters =
            self.arguments.optional.iter().map(|Argument { name, accepts, generics, write, about, role }| {
                let docs = prose::about(about, role);
                quote! {
                    #docs
                    pub fn #name #generics(mut self, value: #accepts) -> Self {
                        self.state.edit(|call| {
                            let draft = &mut call.draft;
                            #write
                        });
                        self
                    }
                }
            });
        quote!(impl<T> Call<T, resources::#marker> { #(#setters)* })
    }
}

/// The type and the reader of a response whose status picks its variant.
fn by_status(union: &Ty, optional: bool, types: &Types) -> (TokenStream, TokenStream) {
    let name = rust_type(union, types);
    let variants = if let Some(Shape::Union(union)) = types.shape(union) { &union.variants[..] } else { &[] };
    let arms = variants.iter().flat_map(|variant| {
        let (label, statuses) =
            (ident(&variant.label), variant.tags.iter().filter_map(|tag| tag.parse::<u16>().ok()));
        let wrap = if optional {
            quote!(|value: Option<_>| value.map(#name::#label))
        } else {
            quote!(#name::#label)
        };
        statuses.map(move |status| quote!(#status => read::json(status, body).map(#wrap),))
    });
    let read = quote!(|status, body| match status.as_u16() { #(#arms)* _ => read::json(status, body) });
    (if optional { quote!(Option<#name>) } else { name.clone() }, read)
}
