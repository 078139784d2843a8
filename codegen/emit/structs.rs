//! A struct, with its constructor, its setters and its place in serde.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};

use super::input::Input;
use super::layout::Slot;
use super::{ident, prose};
use crate::codegen::names::Namespace;
use crate::codegen::schema::{Constant, Field, Ty, Types};

/// A field in its slot.
struct Member<'a> {
    field: &'a Field,
    slot: &'a Slot,
    ident: Ident,
    input: Input,
}

/// The code, and the closure that makes its JSON Schema.
pub fn define(name: &Ident, fields: &[Field], slots: &[Slot], types: &Types) -> (TokenStream, TokenStream) {
    let members = fields.iter().zip(slots).map(|(field, slot)| {
        let ident = ident(&field.ident);
        Member { field, slot, input: Input::new(&ident, &field.ty, types), ident }
    });
    let members: Vec<_> = members.collect();
    let nulls: Vec<_> =
        fields.iter().any(|field| field.nullable).then(|| ident("_nulls")).into_iter().collect();

    let declarations = members.iter().map(Member::declaration);
    let constructor = constructor(name, &members, &nulls);
    let mut setter_names = Namespace::reserving(&["clone", "default", "into", "is_closed", "new"], "_field");
    let setters =
        members.iter().map(|member| member.setter(&ident(&setter_names.claim(member.field.ident.clone()))));
    let is_closed = fields.iter().find(|field| !types.closed(&field.ty).is_empty()).map(|field| {
        let (docs, state) = (prose::closed(types.closed(&field.ty)), ident(&field.ident));
        let test = match field.is_always_there() {
            true => quote!(self.#state.is_closed()),
            false => quote!(self.#state.as_ref().is_some_and(|state| state.is_closed())),
        };
        quote!(#docs #[must_use] pub fn is_closed(&self) -> bool { #test })
    });
    let rows = members.iter().map(Member::row);
    let serialize = serialize(name, &members);
    let schemas = members.iter().map(Member::schema);

    let code = quote! {
        #[derive(Clone, PartialEq)]
        #[non_exhaustive]
        pub struct #name {
            #(#declarations,)*
            /// Members that the OpenAPI document lacks. When sent, one wins over a field of its name.
            pub extra: std::collections::BTreeMap<String, serde_json::Value>,
            #(#nulls: model::Nulls,)*
        }
        #constructor
        impl #name { #(#setters)* #is_closed }
        model::object!(types::#name as #name { #(#rows)* } #(#nulls)*);
        #serialize
    };
    (code, quote! { |generator| model::schema::object(generator, &[#(#schemas),*]) })
}

fn constructor(name: &Ident, members: &[Member], nulls: &[Ident]) -> TokenStream {
    let is_argument = |member: &Member| member.field.is_always_sent() && member.field.constant.is_none();
    let arguments = members.iter().filter(|member| is_argument(member));
    let arguments: Vec<_> = arguments
        .map(|Member { ident, input: Input { accepts, .. }, .. }| quote!(#ident: #accepts))
        .collect();
    let values = members.iter().map(|member| {
        let Member { field, ident, input, .. } = member;
        let value = match &field.constant {
            _ if is_argument(member) => member.stored(&input.value),
            Some(constant) if field.required && !field.read_only => member.stored(&quote!(#constant.into())),
            _ => quote!(None),
        };
        quote!(#ident: #value)
    });
    let fields = members.iter().map(|member| member.field);
    let null_names =
        fields.filter(|field| field.required && field.nullable && !field.read_only).map(|field| &field.name);
    let null_names = quote!(&[#(#null_names),*]);
    let default = arguments.is_empty().then(|| {
        quote! {
            impl Default for #name {
                fn default() -> Self { Self::new() }
            }
        }
    });
    quote! {
        impl #name {
            /// Starts with only what is required.
            #[must_use]
            pub fn new(#(#arguments),*) -> Self {
                Self { #(#values,)* extra: Default::default(), #(#nulls: model::Nulls::of(#null_names),)* }
            }
        }
        #default
    }
}

/// Writes the members in the order of their names, which is settled here and not at run time.
fn serialize(name: &Ident, members: &[Member]) -> TokenStream {
    let mut sorted: Vec<_> = members.iter().collect();
    sorted.sort_by_key(|member| &member.field.name);
    let writes = sorted.iter().map(|Member { field, ident, .. }| {
        let name = &field.name;
        let value =
            if field.is_always_there() { quote!(Some(&self.#ident)) } else { quote!(self.#ident.as_ref()) };
        let value = match field.ty.innermost() {
            Ty::Any => quote!(#value.map(model::Sorted)),
            Ty::Number => quote!(#value.map(model::Numbers)),
            _ => value,
        };
        match field.nullable {
            true => quote!(writer.nullable(#name, #value, &self._nulls)?;),
            false => quote!(writer.member(#name, #value)?;),
        }
    });
    let mutable = (!members.is_empty()).then(|| quote!(mut));
    quote! {
        impl serde::Serialize for #name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let #mutable writer = model::Writer::new(serializer, &self.extra)?;
                #(#writes)*
                writer.end()
            }
        }
    }
}

impl Member<'_> {
    fn docs(&self) -> TokenStream {
        prose::about(&self.field.about, &format!("The {} member.", prose::code(&self.field.name)))
    }

    fn declaration(&self) -> TokenStream {
        let (docs, ident, ty) = (self.docs(), &self.ident, &self.slot.rust_type);
        let ty = if self.field.is_always_there() { quote!(#ty) } else { quote!(Option<#ty>) };
        quote!(#docs pub #ident: #ty)
    }

    /// `value` as the field holds it.
    fn stored(&self, value: &TokenStream) -> TokenStream {
        let value = if self.slot.boxed { quote!(Box::new(#value)) } else { quote!(#value) };
        if self.field.is_always_there() { value } else { quote!(Some(#value)) }
    }

    fn setter(&self, name: &Ident) -> TokenStream {
        let (docs, ident, accepts, value) =
            (self.docs(), &self.ident, &self.input.accepts, self.stored(&self.input.value));
        quote! {
            #docs
            #[must_use]
            pub fn #name(mut self, #ident: #accepts) -> Self {
                self.#ident = #value;
                self
            }
        }
    }

    /// Its row in `model::object!`.
    fn row(&self) -> TokenStream {
        let Self { field, ident: name, slot: Slot { rust_type, .. }, .. } = self;
        let presence = ident(match field {
            _ if field.is_always_there() => "required",
            Field { nullable: true, .. } => "nullable",
            _ => "optional",
        });
        let visibility = ident(if field.secret { "hidden" } else { "shown" });
        let (member, constant) = (&field.name, field.constant.iter());
        quote!(#member => #presence #visibility #name: #rust_type #(= #constant)*;)
    }

    fn schema(&self) -> TokenStream {
        let Field { name, about, required, nullable, read_only, .. } = self.field;
        let (ty, description, required) = (&self.slot.rust_type, &about.description, *required && !read_only);
        let ty = if *nullable { quote!(Option<#ty>) } else { quote!(#ty) };
        quote!((#name, #description, #required, model::schema::of::<#ty>))
    }
}

impl ToTokens for Constant {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        match self {
            Self::Text(text) => text.to_tokens(tokens),
            Self::Bool(flag) => flag.to_tokens(tokens),
        }
    }
}
