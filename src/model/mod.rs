//! What the generated types are made of. The generator writes a table for each; the logic is here.
//!
//! The macros expect this module to be in scope as `model`.

// Which of these a build uses depends on its document.
#![allow(dead_code, unused_imports, unused_macros)]

mod convert;
pub(crate) mod debug;
mod decode;
pub(crate) mod encode;
mod fields;
pub(crate) mod fit;
pub(crate) mod json;
pub(crate) mod names;
pub(crate) mod object;
pub(crate) mod redact;
#[cfg(feature = "schemars")]
pub(crate) mod schema;
mod text;
mod timestamp;
pub(crate) mod union;

pub use convert::{IntoOption, Pair};
pub(crate) use convert::{from_text, list, map, text};
pub(crate) use decode::{Decode, Decoded, OnMismatch, Rejected, Slot, deserialize};
pub(crate) use encode::{Encode, Nulls, Sorted, View, drop_zero_fractions};
pub(crate) use fields::Fields;
pub(crate) use fit::Constant;
pub(crate) use json::Borrowed;
pub(crate) use object::object;
pub(crate) use text::{IdText, id, open_enum, textual};
pub use timestamp::{InvalidTimestamp, Timestamp};
pub(crate) use union::union;

/// Implements `Serialize` and `Deserialize` from [`Encode`] and [`Decode`].
macro_rules! serde_traits {
    ($name:ident) => {
        impl serde::Serialize for $name {
            fn serialize<S_: serde::Serializer>(&self, serializer: S_) -> Result<S_::Ok, S_::Error> {
                serde::Serialize::serialize(&model::Encode::view(self), serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D_: serde::Deserializer<'de>>(deserializer: D_) -> Result<Self, D_::Error> {
                model::deserialize(deserializer)
            }
        }
    };
}
pub(crate) use serde_traits;

/// Implements `JsonSchema`, if that feature is on, from a description and a function of the generator.
macro_rules! json_schema {
    ($name:ident, $description:literal, $build:expr) => {
        #[cfg(feature = "schemars")]
        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn schema_id() -> std::borrow::Cow<'static, str> {
                concat!(module_path!(), "::", stringify!($name)).into()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                let build: model::schema::Build = $build;
                model::schema::described(build(generator), $description)
            }
        }
    };
}
pub(crate) use json_schema;
