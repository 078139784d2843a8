//! From what callers have at hand to what a field holds.

use std::collections::BTreeMap;

/// An entry for a map: `(name, value)`, owned or borrowed.
///
/// It lets a setter take a `HashMap`, a `&BTreeMap`, `[("team", "people")]` and a slice of pairs alike.
pub trait Pair {
    /// The second half.
    type Value;

    /// The name and the value.
    fn split(self) -> (String, Self::Value);
}

impl<K: AsRef<str>, V> Pair for (K, V) {
    type Value = V;

    fn split(self) -> (String, V) {
        (text(self.0), self.1)
    }
}

impl<K: AsRef<str>, V: Clone> Pair for &(K, V) {
    type Value = V;

    fn split(self) -> (String, V) {
        (text(&self.0), self.1.clone())
    }
}

/// A value, or an `Option` of one, owned or borrowed. It lets a list resume from a cursor that may be absent.
///
/// `Form` only keeps the implementations apart, and is always inferred.
pub trait IntoOption<T, Form> {
    /// The value, if there is one.
    fn into_option(self) -> Option<T>;
}

impl<T, V: Into<T>> IntoOption<T, ()> for V {
    fn into_option(self) -> Option<T> {
        Some(self.into())
    }
}

impl<T, V: Into<T>> IntoOption<T, Option<()>> for Option<V> {
    fn into_option(self) -> Option<T> {
        self.map(V::into)
    }
}

impl<T, V: Into<T> + Clone> IntoOption<T, Option<()>> for &Option<V> {
    fn into_option(self) -> Option<T> {
        self.clone().map(V::into)
    }
}

/// For a struct whose `new` takes nothing but one string.
macro_rules! from_text {
    ($name:ident) => {
        model::from_text!($name: &str, &&str, String, &String);
    };
    ($name:ident: $($source:ty),*) => {$(
        impl From<$source> for $name {
            fn from(text: $source) -> Self {
                Self::new(&text[..])
            }
        }
    )*};
}
pub(crate) use from_text;

pub(crate) fn text<T: for<'a> From<&'a str>>(text: impl AsRef<str>) -> T {
    text.as_ref().into()
}

pub(crate) fn list<I, T>(items: impl IntoIterator<Item = I>, convert: impl Fn(I) -> T) -> Vec<T> {
    items.into_iter().map(convert).collect()
}

pub(crate) fn map<P: Pair, T>(
    pairs: impl IntoIterator<Item = P>,
    convert: impl Fn(P::Value) -> T,
) -> BTreeMap<String, T> {
    pairs.into_iter().map(Pair::split).map(|(name, value)| (name, convert(value))).collect()
}
