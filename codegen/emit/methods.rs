//! A resource's methods. Each writes its arguments into a draft, and hands that to the engine.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::arguments::{Argument, Arguments};
use super::{ident, method_docs, prose, rust_type};
use crate::codegen::api::{Encoding, Operation, Payload};
use crate::codegen::names::Namespace;
use crate::codegen::schema::{Shape, Ty, Types};

/// One of the methods that an operation gets.
#[derive(Clone, Copy, PartialEq)]
pub enum Variation {
    Plain,
    /// Deduplicated by the caller's own id.
    Once,
    /// With the multipart body in place of the JSON one.
    WithFiles,
}

impl Variation {
    pub fn all_of(operation: &Operation, types: &Types) -> impl Iterator<Item = Self> {
        let body = operation.body.as_ref().map(|body| &body.encoding);
        let dedupes = matches!(body, Some(Encoding::Json(ty)) if can_dedupe(ty, types));
        let with_files = operation.body_with_files.is_some();
        [Some(Self::Plain), dedupes.then_some(Self::Once), with_files.then_some(Self::WithFiles)]
            .into_iter()
            .flatten()
    }

    pub fn name(self, operation: &Operation, taken: &mut Namespace) -> String {
        let stem = operation.name.trim_end_matches('_');
        match self {
            Self::Plain => operation.name.clone(),
            Self::Once => taken.claim(format!("{stem}_once")),
            Self::WithFiles => taken.claim(format!("{stem}_with_files")),
        }
    }
}

/// Whether a body has `externalId` and `dedupeOn`, in each of its variants if it is a union.
fn can_dedupe(ty: &Ty, types: &Types) -> bool {
    let has_both = |ty| {
        ["externalId", "dedupeOn"].iter().all(|name| types.fields(ty).iter().any(|field| field.name == *name))
    };
    match types.shape(ty) {
        Some(Shape::Union(union)) => {
            !union.variants.is_empty() && union.variants.iter().all(|variant| has_both(&variant.ty))
        }
        _ => has_both(ty),
    }
}

pub struct Method<'a> {
    operation: &'a Operation,
    variation: Variation,
    arguments: Arguments,
    types: &'a Types,
}

impl<'a> Method<'a> {
    pub fn new(operation: &'a Operation, variation: Variation, types: &'a Types) -> Self {
        Self { operation, variation, arguments: Arguments::of(operation, variation, types), types }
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
        let (output, call) = self.answer();
        let marker = marker.iter();
        quote! {
            #docs
            pub fn #name(&self, #(#arguments),*) -> Call<#output #(, resources::#marker)*> {
                let #mutable draft = Draft::new(&#facts);
                #(#writes)*
                #call
            }
        }
    }

    /// The type of the answer, and the expression that makes the call.
    fn answer(&self) -> (TokenStream, TokenStream) {
        let (output, read) = match &self.operation.answer.payload {
            Payload::Download => return (quote!(bytes::Bytes), quote!(Call::download(&self.client, draft))),
            Payload::Nothing => (quote!(()), quote!(read::nothing)),
            Payload::Undescribed => (quote!(serde_json::Value), quote!(read::anything)),
            Payload::Text => (quote!(String), quote!(read::text)),
            Payload::Json(ty) => (rust_type(ty, self.types), quote!(read::json)),
            Payload::ByStatus { union, optional } => by_status(union, *optional, self.types),
        };
        (output, quote!(Call::new(&self.client, draft, #read)))
    }

    pub fn setters(&self, marker: &Ident) -> TokenStream {
        let setters = self.arguments.optional.iter().map(|Argument { name, accepts, write, about, role }| {
            let docs = prose::about(about, role);
            quote! {
                #docs
                pub fn #name(mut self, value: #accepts) -> Self {
                    let draft = &mut self.draft;
                    #write
                    self
                }
            }
        });
        quote!(impl<T> Call<T, resources::#marker> { #(#setters)* })
    }
}

/// The type and the reader of an answer whose status picks its variant.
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
