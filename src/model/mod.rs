//! What the generated types are made of. The generator writes a table for each; the logic is here.

// Which of these a build uses depends on its document.
#![allow(dead_code, unused_imports, unused_macros)]

mod convert;
pub(crate) mod fit;
pub(crate) mod object;
mod reader;
#[cfg(feature = "schemars")]
pub(crate) mod schema;
mod text;
mod timestamp;
pub(crate) mod union;
mod writer;

pub use convert::Pair;
pub(crate) use convert::{list, map, text};
pub(crate) use object::object;
pub(crate) use reader::{Borrowed, Reader};
pub(crate) use text::{id, open_enum, textual};
pub use timestamp::{InvalidTimestamp, Timestamp};
pub(crate) use union::union;
pub(crate) use writer::{Nulls, Numbers, Sorted, Writer, drop_zero_fractions};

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
                $crate::model::schema::described(generator, $description, $build)
            }
        }
    };
}
pub(crate) use json_schema;
