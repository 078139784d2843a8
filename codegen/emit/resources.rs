//! A handle for each resource, and for each operation its facts, its marker and its paging.

use heck::ToShoutySnakeCase;
use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::arguments::Variation;
use super::methods::Method;
use super::{ident, optional, prose, rust_type};
use crate::codegen::api::{Api, Dedupe, Next, Operation, Paging, Payload, Resource};
use crate::codegen::names::{Namespace, pascal};
use crate::codegen::schema::{Ty, Types};

#[derive(Default)]
struct Output {
    /// What stands in `mod resources`. The rest stays outside, where a tag cannot shadow `Client` or `Call`.
    declarations: Vec<TokenStream>,
    implementations: Vec<TokenStream>,
    facts: Vec<Ident>,
    type_names: Namespace,
    static_names: Namespace,
}

pub fn all(api: &Api) -> TokenStream {
    let static_names = Namespace::reserving(&["DEFAULT_BASE_URL", "OPERATIONS"], "_FACTS");
    let mut output = Output { static_names, ..Output::default() };
    let handles: Vec<_> = api
        .resources
        .iter()
        .map(|resource| ident(&output.type_names.claim(pascal(&resource.name))))
        .collect();
    for (resource, handle) in api.resources.iter().zip(&handles) {
        output.add_resource(resource, handle, &api.types);
    }
    let Output { declarations, implementations, facts, .. } = output;
    quote! {
        pub(crate) static OPERATIONS: &[&Operation] = &[#(&#facts),*];

        /// The handles that [`Client`] gives out, one for each resource.
        ///
        /// Beside them stand the markers that give a [`Call`] the setters of its own operation.
        pub mod resources {
            #(#declarations)*
        }

        #(#implementations)*
    }
}

impl Output {
    fn add_resource(&mut self, resource: &Resource, handle: &Ident, types: &Types) {
        let accessor = ident(&resource.name);
        let docs = match prose::markdown(&resource.description) {
            blank if blank.trim().is_empty() => format!("The `{accessor}` operations."),
            description => description,
        };
        let origin = format!("[`Client::{accessor}`](crate::Client::{accessor}) gives one.");
        let (docs, handle_docs) = (prose::lines(&docs), prose::paragraphs([docs.clone(), origin]));
        self.declarations.push(quote! {
            #handle_docs
            #[derive(Debug, Clone)]
            pub struct #handle { pub(super) client: crate::Client }
        });

        let mut method_names = Namespace::default();
        for operation in &resource.operations {
            method_names.claim(operation.name.clone());
        }
        let mut methods = Vec::new();
        for operation in &resource.operations {
            let name = format!("{}.{}", resource.name, operation.name);
            let facts = ident(&self.static_names.claim(name.to_shouty_snake_case()));
            self.implementations.push(self::facts(&facts, &name, operation));
            for variation in Variation::all_of(operation) {
                let name = variation.name(operation, &mut method_names);
                let method = Method::new(operation, variation, &format!("{}.{name}", resource.name), types);
                let marker = method.needs_marker().then(|| self.add_marker(handle, &name));
                methods.push(method.define(&ident(&name), &facts, marker.as_ref()));
                if let Some(marker) = marker {
                    self.implementations.push(method.setters(&marker));
                    self.implementations.extend(list(&marker, operation, types));
                }
            }
            self.facts.push(facts);
        }
        self.implementations.push(quote! {
            impl Client {
                #docs
                #[must_use]
                pub fn #accessor(&self) -> resources::#handle {
                    resources::#handle { client: self.clone() }
                }
            }
            impl resources::#handle { #(#methods)* }
        });
    }

    fn add_marker(&mut self, handle: &Ident, method: &str) -> Ident {
        let marker = ident(&self.type_names.claim(format!("{handle}{}", pascal(method))));
        let docs = prose::lines(&format!("Marks a [`Call`](crate::Call) made by [`{handle}::{method}`]."));
        self.declarations.push(quote! {
            #docs
            #[derive(Debug, Clone, Copy)]
            #[non_exhaustive]
            pub struct #marker;
        });
        marker
    }
}

fn facts(facts: &Ident, name: &str, operation: &Operation) -> TokenStream {
    let Operation { method, path, response, extensions, .. } = operation;
    let method = ident(method);
    let flags = [
        ("keyed", operation.keyed),
        ("public", operation.public),
        ("repeatable", extensions.repeatable == Some(true)),
        ("rate_limit_is_final", extensions.rate_limit_is_final == Some(true)),
    ];
    let flags = flags.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| ident(flag));
    let is_usual = response.accept.iter().all(|media| media == "application/json");
    let accept =
        (!is_usual).then(|| format!("{}, application/problem+json", response.accept.join(", "))).into_iter();
    let returns = ident(match response.payload {
        Payload::Json(Ty::Nullable(_) | Ty::Any) | Payload::ByStatus { optional: true, .. } => "OptionalJson",
        Payload::Json(_) | Payload::ByStatus { .. } => "Json",
        Payload::Nothing | Payload::Undescribed | Payload::Text => "Other",
        Payload::Download => "File",
    });
    let dedupe = operation.dedupe.iter().map(|Dedupe { on, compare, withdrawn, .. }| {
        let withdrawn = withdrawn.iter().map(|(path, value)| quote!((&[#(#path),*], #value)));
        let compare = compare.iter().map(|(sent, stored)| quote!((&[#(#sent),*], &[#(#stored),*])));
        quote!(&Dedupe { on: #on, compare: &[#(#compare),*], withdrawn: &[#(#withdrawn),*] })
    });
    let group = extensions.limit_group.iter();
    quote! {
        static #facts: Operation = Operation {
            name: #name,
            method: http::Method::#method,
            path: #path,
            #(accept: #accept,)*
            returns: Returns::#returns,
            #(dedupe: Some(#dedupe),)*
            #(#flags: true,)*
            #(limit_group: Some(#group),)*
            ..Operation::PLAIN
        };
    }
}

fn list(marker: &Ident, operation: &Operation, types: &Types) -> Option<TokenStream> {
    let (Paging { items, next, has_more }, page) =
        operation.paging.as_ref().zip(operation.response.payload.ty())?;
    let Ty::List(item) = &items.ty else { return None };
    let path = |steps: &Vec<String>| quote!(&[#(#steps),*]);
    let next = match next {
        Next::Cursor { parameter, at } => quote!(Cursor { parameter: #parameter, at: &[#(#at),*] }),
        Next::Successor { parameter, at } => quote!(Successor { parameter: #parameter, at: &[#(#at),*] }),
        Next::Link { at } => quote!(Link { at: &[#(#at),*] }),
        Next::LastId { parameter } => quote!(LastId { parameter: #parameter }),
        Next::Offset { parameter, total_items } => {
            let total = optional(total_items.as_ref().map(path));
            quote!(Offset { parameter: #parameter, total_items: #total })
        }
        Next::Number { parameter, first, total_pages } => {
            let total = optional(total_pages.as_ref().map(path));
            quote!(Number { parameter: #parameter, first: #first, total_pages: #total })
        }
    };
    let fields = types.fields(page).iter().map(|field| &field.name);
    let has_more = optional(has_more.as_ref().map(path));
    let (page, item, name) = (rust_type(page, types), rust_type(item, types), &items.name);
    Some(quote! {
        impl List for resources::#marker {
            type Page = #page;
            type Item = #item;
            const PAGING: Paging = Paging { items: #name, fields: &[#(#fields),*], next: Next::#next, has_more: #has_more };
        }
    })
}
