//! What a struct gets beside its declaration: a constructor, setters, and its table for `model::object!`.

use proc_macro2::{Ident, TokenStream};
use quote::quote;
use syn::{Fields, ItemStruct, parse_quote};

use super::input::{Input, entry};
use super::{ident, prose, rust_type, visibility};
use crate::codegen::names::{Namespace, ends_in, singular};
use crate::codegen::schema::{Constant, Field, Ty, Types};

pub fn define(mut declared: ItemStruct, description: &str, fields: &[Field], types: &Types) -> TokenStream {
    let name = declared.ident.clone();
    let nulls = Vec::from_iter(fields.iter().any(|field| field.nullable).then(|| ident("_nulls")));
    if let Fields::Named(named) = &mut declared.fields {
        named.named.extend(nulls.iter().map(|nulls| -> syn::Field { parse_quote!(#nulls: model::Nulls) }));
    }
    let constructor = constructor(&name, fields, &nulls, types);

    // The setters choose their names first.
    let mut names = Namespace::reserving(&["clone", "default", "into", "new"], "_field");
    let mut methods: Vec<_> = fields.iter().map(|field| setter(field, &mut names, types)).collect();
    methods.extend(fields.iter().filter_map(|field| list_methods(field, &mut names, types)));
    methods.extend(fields.iter().find_map(|field| is_closed(field, &mut names, types)));
    let rows = fields.iter().map(|field| row(field, types));
    quote! {
        #declared
        #constructor
        impl #name { #(#methods)* }
        model::object!(#name #description { #(#rows)* } #(#nulls)*);
    }
}

fn constructor(name: &Ident, fields: &[Field], nulls: &[Ident], types: &Types) -> TokenStream {
    let (mut arguments, mut values, mut argument_types) = (Vec::new(), Vec::new(), Vec::new());
    for field in fields {
        let (ident, ty) = (ident(&field.ident), rust_type(&field.ty, types));
        let value = match field.constant().filter(|_| field.required && !field.read_only) {
            Some(Constant::Text(text)) => stored(field, quote!(#ty::from(#text))),
            Some(Constant::Bool(flag)) => stored(field, quote!(#flag)),
            Some(Constant::Number(number)) => stored(field, quote!(#number as #ty)),
            None if field.is_always_sent() => {
                let Input { accepts, value } = Input::new(&ident, &field.ty, types);
                arguments.push(quote!(#ident: #accepts));
                argument_types.push(&field.ty);
                stored(field, value)
            }
            None => quote!(None),
        };
        values.push(quote!(#ident: #value));
    }
    let null_names = fields.iter().filter(|field| field.required && field.nullable && !field.read_only);
    let null_names = null_names.map(|field| &field.name);
    let null_names = quote!(vec![#(#null_names),*]);
    let shortcut = match argument_types[..] {
        [] => quote!(impl Default for #name { fn default() -> Self { Self::new() } }),
        [only] if types.is_textual(only) => quote!(model::from_text!(#name);),
        _ => quote!(),
    };
    quote! {
        impl #name {
            /// Starts with only what is required.
            #[must_use]
            pub fn new(#(#arguments),*) -> Self {
                Self { #(#values,)* extra: Default::default(), #(#nulls: model::Nulls(#null_names),)* }
            }
        }
        #shortcut
    }
}

/// `value` as the field holds it, which may be in a `Box`.
fn stored(field: &Field, value: TokenStream) -> TokenStream {
    if field.is_always_there() { quote!(Into::into(#value)) } else { quote!(Some(Into::into(#value))) }
}

fn setter(field: &Field, names: &mut Namespace, types: &Types) -> TokenStream {
    let (name, ident) = (ident(&names.claim(field.ident.clone())), ident(&field.ident));
    let Input { accepts, value } = Input::new(&ident, &field.ty, types);
    let (docs, value) = (prose::lines(&prose::of_field(field)), stored(field, value));
    quote! {
        #docs
        #[must_use]
        pub fn #name(mut self, #ident: #accepts) -> Self {
            self.#ident = #value;
            self
        }
    }
}

/// A way to add one item, and for an optional list a way to read it as a slice.
fn list_methods(field: &Field, names: &mut Namespace, types: &Types) -> Option<TokenStream> {
    let Ty::List(item) = &field.ty else { return None };
    let (list, stem) = (ident(&field.ident), field.ident.trim_end_matches('_'));
    let (add, (accepts, convert)) =
        (ident(&names.claim(format!("add_{}", singular(stem)))), entry(item, types));
    let (mut items, mut as_slice) = (quote!(self.#list), quote!());
    if !field.is_always_there() {
        let (name, item) = (ident(&names.claim(format!("{stem}_or_empty"))), rust_type(item, types));
        let docs = prose::lines(&format!("The items of `{list}`, or none if it is absent."));
        items = quote!(self.#list.get_or_insert_default());
        as_slice = quote! {
            #docs
            #[must_use]
            pub fn #name(&self) -> &[#item] { self.#list.as_deref().unwrap_or_default() }
        };
    }
    let docs = prose::lines(&format!("Adds one item to `{list}`, whereas its setter replaces them all."));
    Some(quote! {
        #docs
        #[must_use]
        pub fn #add(mut self, item: #accepts) -> Self {
            #items.push(#convert(item));
            self
        }
        #as_slice
    })
}

fn is_closed(field: &Field, names: &mut Namespace, types: &Types) -> Option<TokenStream> {
    let closed = Some(types.closed(&field.ty)).filter(|closed| !closed.is_empty())?;
    let (docs, name, state) =
        (prose::closed(closed), ident(&names.claim("is_closed".into())), ident(&field.ident));
    let test = match field.is_always_there() {
        true => quote!(self.#state.is_closed()),
        false => quote!(self.#state.as_ref().is_some_and(|state| state.is_closed())),
    };
    Some(quote!(#docs #[must_use] pub fn #name(&self) -> bool { #test }))
}

/// A field's row in `model::object!`.
fn row(field: &Field, types: &Types) -> TokenStream {
    let Field { name, about, ty, allowed, .. } = field;
    let presence = ident(match field {
        _ if field.is_always_there() => "required",
        Field { nullable: true, .. } => "nullable",
        _ => "optional",
    });
    let visibility = if field.secret { ident("hidden") } else { visibility(ty, field.url, types) };
    let read_as =
        if *ty == Ty::Text && ends_in(name, &["id"]) { quote!(model::IdText) } else { rust_type(ty, types) };
    let (description, field) = (&about.description, ident(&field.ident));
    quote!(#name #description => #presence #visibility #field: #read_as = [#(#allowed),*];)
}
