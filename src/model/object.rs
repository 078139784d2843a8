//! What every generated struct has: `extra`, decoding, a `Debug` that keeps secrets, and a fit.

use std::collections::BTreeMap;
use std::fmt::{self, Debug};

use serde_json::Value;

/// Takes a row for each field: `"member" => presence visibility field: Type = constant;`.
///
/// `presence` is a method of [`Reader`](super::Reader), and `visibility` a function of this module.
macro_rules! object {
    (
        $path:path as $object:ident {
            $($name:literal => $presence:ident $visibility:ident $field:ident: $ty:ty $(= $constant:literal)?;)*
        }
        $($nulls:ident)?
    ) => {
        impl $object {
            /// Sets a member that the OpenAPI document lacks, or has wrong.
            ///
            /// It wins over a field of that name, so this is also how to send an explicit `null`.
            #[must_use]
            pub fn extra(mut self, name: impl Into<String>, value: impl Into<serde_json::Value>) -> Self {
                self.extra.insert(name.into(), value.into());
                self
            }
        }

        impl From<&$object> for $object {
            fn from(other: &Self) -> Self {
                Clone::clone(other)
            }
        }

        impl<'de> serde::Deserialize<'de> for $object {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Visitor;

                impl<'de> serde::de::Visitor<'de> for Visitor {
                    type Value = $path;

                    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                        formatter.write_str(concat!("an object (", stringify!($object), ")"))
                    }

                    fn visit_map<A: serde::de::MapAccess<'de>>(self, members: A) -> Result<$path, A::Error> {
                        let mut reader = $crate::model::Reader::new(members, stringify!($object));
                        $(let mut $field = None;)*
                        while let Some(name) = reader.next_name()? {
                            match &*name.0 {
                                $($name => $field = reader.$presence($name)?,)*
                                _ => reader.unknown(name)?,
                            }
                        }
                        Ok(Self::Value {
                            $($field: $crate::model::object!(@finish $presence $field $name),)*
                            extra: reader.extra,
                            $($nulls: reader.nulls,)?
                        })
                    }
                }

                deserializer.deserialize_map(Visitor)
            }
        }

        impl std::fmt::Debug for $object {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let fields = [$((stringify!($field), $crate::model::object::$visibility(&self.$field))),*];
                $crate::model::object::debug(formatter, stringify!($object), &fields, &self.extra)
            }
        }

        impl $crate::model::fit::Fit for $object {
            #[inline]
            fn misfit(value: &serde_json::Value, depth: u8) -> Option<$crate::model::fit::Misfit> {
                $crate::model::fit::object(value, depth, &[$($crate::model::fit::Member {
                    name: $name,
                    required: $crate::model::object!(@is_required $presence),
                    constant: $crate::model::object!(@constant $($constant)?),
                    misfit: <$ty as $crate::model::fit::Fit>::misfit,
                }),*])
            }
        }
    };
    (@finish required $field:ident $name:literal) => {
        $field.ok_or_else(|| serde::de::Error::missing_field($name))?
    };
    (@finish $other:ident $field:ident $name:literal) => { $field };
    (@is_required required) => { true };
    (@is_required $other:ident) => { false };
    (@constant) => { None };
    (@constant $constant:literal) => { Some(|value| *value == $constant) };
}
pub(crate) use object;

pub(crate) fn shown(value: &dyn Debug) -> &dyn Debug {
    value
}

pub(crate) fn hidden(_: &dyn Debug) -> &dyn Debug {
    &Hidden
}

struct Hidden;

impl Debug for Hidden {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("<hidden>")
    }
}

/// Shows only the names of extras, since nothing says which of them are secret.
pub(crate) fn debug(
    formatter: &mut fmt::Formatter<'_>,
    object: &str,
    fields: &[(&str, &dyn Debug)],
    extra: &BTreeMap<String, Value>,
) -> fmt::Result {
    let mut output = formatter.debug_struct(object);
    for (name, value) in fields {
        output.field(name, value);
    }
    if !extra.is_empty() {
        output.field("extra", &extra.keys());
    }
    output.finish()
}
