//! Ids and open enums: strings with a type of their own.

use serde_json::Value;

use super::decode::Decode;
use super::encode::{Encode, View};
use super::fit::{Fit, Misfit};

/// How a `String` field that is named as an id is read: from text, or from an integer as its digits.
pub(crate) struct IdText(pub String);

impl From<IdText> for String {
    fn from(id: IdText) -> Self {
        id.0
    }
}

impl Encode for IdText {
    fn view(&self) -> View<'_> {
        self.0.view()
    }
}

impl Decode for IdText {
    const EXPECTED: &str = "an id";

    #[inline]
    fn from_text(text: &str) -> Option<Self> {
        Some(Self(text.to_owned()))
    }

    fn from_scalar(value: &Value) -> Option<Self> {
        Some(Self(value.as_number()?.as_i128()?.to_string()))
    }
}

impl Fit for IdText {
    fn misfit(value: &Value, depth: u8) -> Option<Misfit> {
        String::misfit(value, depth).or_else(|| Self::from_scalar(value).map(|_| Misfit::WRONG))
    }
}

/// For a newtype around a `CompactString`, which keeps a short id off the heap.
macro_rules! id {
    ($id:ident $about:literal) => {
        impl $id {
            /// The text as it is sent.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $id {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl std::ops::Deref for $id {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::borrow::Borrow<str> for $id {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Debug for $id {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Debug::fmt(self.as_str(), formatter)
            }
        }

        model::textual!($id, model::IdText, <model::IdText as model::fit::Fit>::misfit);
        model::json_schema!($id, $about, model::schema::of::<model::IdText>);
    };
}
pub(crate) use id;

/// For an enum that ends in `Other(String)`. Takes a row for each known value: `"value" => Variant,`.
macro_rules! open_enum {
    ($name:ident $about:literal { $($value:literal => $variant:ident,)* }) => {
        impl $name {
            /// The value as it is sent.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $value,)*
                    Self::Other(text) => text,
                }
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                match text {
                    $($value => Self::$variant,)*
                    _ => Self::Other(text.to_owned()),
                }
            }
        }

        model::textual!($name, String, |value: &serde_json::Value, _| match value.as_str()? {
            $($value)|* => Some(model::fit::Misfit::NONE),
            _ => Some(model::fit::Misfit::FOREIGN),
        });
        model::json_schema!($name, $about, |_| model::schema::open_enum(&[$($value),*]));
    };
}
pub(crate) use open_enum;

/// All that follows from `as_str` and `From<&str>`. The type takes the JSON that `$like` does.
macro_rules! textual {
    ($name:ident, $like:ty, $misfit:expr) => {
        model::textual!(@from $name: String, &String, &$name);
        model::textual!(@equals $name: str, &str, String);

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.as_str().into()
            }
        }

        impl From<&$name> for String {
            fn from(value: &$name) -> Self {
                value.as_str().into()
            }
        }

        impl std::str::FromStr for $name {
            type Err = std::convert::Infallible;

            fn from_str(text: &str) -> Result<Self, std::convert::Infallible> {
                Ok(text.into())
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                self.as_str()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        // On its own it asks for text: a format such as CSV would otherwise guess that `007` is the number 7.
        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D_: serde::Deserializer<'de>>(deserializer: D_) -> Result<Self, D_::Error> {
                let text: model::Borrowed<'de> = serde::Deserialize::deserialize(deserializer)?;
                Ok(Self::from(&*text.0))
            }
        }

        impl model::Encode for $name {
            fn view(&self) -> model::View<'_> {
                model::View::Text(self.as_str())
            }
        }

        impl model::Decode for $name {
            const EXPECTED: &str = <$like as model::Decode>::EXPECTED;

            #[inline]
            fn from_text(text: &str) -> Option<Self> {
                Some(text.into())
            }

            fn from_scalar(value: &serde_json::Value) -> Option<Self> {
                <$like as model::Decode>::from_scalar(value).map(|text| String::from(text).into())
            }
        }

        impl model::fit::Fit for $name {
            #[inline]
            fn misfit(value: &serde_json::Value, depth: u8) -> Option<model::fit::Misfit> {
                $misfit(value, depth)
            }
        }
    };
    (@from $name:ident: $($source:ty),*) => {$(
        impl From<$source> for $name {
            fn from(text: $source) -> Self {
                text.as_str().into()
            }
        }
    )*};
    (@equals $name:ident: $($other:ty),*) => {$(
        impl PartialEq<$other> for $name {
            fn eq(&self, other: &$other) -> bool {
                self.as_str() == &other[..]
            }
        }

        impl PartialEq<$name> for $other {
            fn eq(&self, other: &$name) -> bool {
                other == self
            }
        }
    )*};
}
pub(crate) use textual;
