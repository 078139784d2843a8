//! How a method takes a value, so that callers rarely have to convert one.

use proc_macro2::{Ident, TokenStream};
use quote::quote;

use super::rust_type;
use crate::codegen::schema::{Ty, Types};

/// An argument's type, and the expression that turns the argument into the value.
pub struct Input {
    pub accepts: TokenStream,
    pub value: TokenStream,
}

impl Input {
    pub fn new(name: &Ident, ty: &Ty, types: &Types) -> Self {
        let (accepts, value) = match ty {
            Ty::List(item) => {
                let (accepts, convert) = entry(item, types);
                (quote!(impl IntoIterator<Item = #accepts>), quote!(model::list(#name, #convert)))
            }
            Ty::Map(value) => {
                let (accepts, convert) = entry(value, types);
                let accepts = quote!(impl IntoIterator<Item = impl crate::Pair<Value = #accepts>>);
                (accepts, quote!(model::map(#name, #convert)))
            }
            _ if is_plain(ty) => (rust_type(ty, types), quote!(#name)),
            _ => {
                let ty = rust_type(ty, types);
                (quote!(impl Into<#ty>), quote!(Into::<#ty>::into(#name)))
            }
        };
        Self { accepts, value }
    }
}

/// What a list or map accepts as an entry, and the function that converts it.
pub fn entry(ty: &Ty, types: &Types) -> (TokenStream, TokenStream) {
    let target = rust_type(ty, types);
    match ty {
        // Unlike `Into<String>`, this takes the `&&str` that comes of borrowing a collection.
        _ if types.is_textual(ty) => (quote!(impl AsRef<str>), quote!(model::text::<#target>)),
        _ if is_plain(ty) => (target, quote!(std::convert::identity)),
        _ => (quote!(impl Into<#target>), quote!(Into::<#target>::into)),
    }
}

/// Behind `impl Into`, a number literal would be inferred as `i32` and not compile.
fn is_plain(ty: &Ty) -> bool {
    matches!(ty, Ty::Bool | Ty::Integer(_) | Ty::Number)
}
