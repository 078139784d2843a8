//! Ids and open enums: strings with a type of their own.

/// For a newtype around a `CompactString`, which keeps a short id off the heap.
macro_rules! id {
    ($id:ident) => {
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

        $crate::model::textual!($id, |_| $crate::model::fit::Misfit::LOOSE);
    };
}
pub(crate) use id;

/// For an enum that ends in `Other(String)`. Takes a row for each known value: `"value" => Variant,`.
macro_rules! open_enum {
    ($name:ident { $($value:literal => $variant:ident,)* }) => {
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

        $crate::model::textual!($name, |text| match text {
            $($value)|* => $crate::model::fit::Misfit::NONE,
            _ => $crate::model::fit::Misfit::FOREIGN,
        });
    };
}
pub(crate) use open_enum;

/// All that follows from `as_str` and `From<&str>`.
macro_rules! textual {
    ($name:ident, $misfit:expr) => {
        $crate::model::textual!(@from $name: String, &String, &$name);
        $crate::model::textual!(@equals $name: str, &str, String);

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

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text: $crate::model::Borrowed<'de> = serde::Deserialize::deserialize(deserializer)?;
                Ok(Self::from(&*text.0))
            }
        }

        impl $crate::model::fit::Fit for $name {
            #[inline]
            fn misfit(value: &serde_json::Value, _: u8) -> Option<$crate::model::fit::Misfit> {
                value.as_str().map($misfit)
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
