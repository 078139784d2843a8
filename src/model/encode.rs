//! Writing JSON in one fixed form, since a retried or restarted request must have the same bytes.

use std::collections::BTreeMap;

use serde::{Serialize, Serializer, ser};
use serde_json::{Value, json};

use super::timestamp::Timestamp;

/// A type that a generated field can hold, as JSON.
pub(crate) trait Encode {
    fn view(&self) -> View<'_>;

    fn to_json(&self) -> Value {
        json!(self.view())
    }
}

/// JSON that borrows its text, with the fields sorted by name at every depth.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum View<'a> {
    Text(&'a str),
    List(Vec<Self>),
    #[serde(serialize_with = "as_map")]
    Object(Vec<(&'a str, Self)>),
    Owned(Value),
}

fn as_map<S: Serializer>(fields: &[(&str, View<'_>)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(fields.iter().map(|(name, value)| (name, value)))
}

impl View<'_> {
    /// Sorts `value`, whichever features serde_json was built with.
    pub fn of(value: impl Into<Value>) -> Self {
        let mut value = value.into();
        value.sort_all_objects();
        Self::Owned(value)
    }
}

/// Writes any value with its fields sorted.
pub(crate) struct Sorted<T>(pub T);

impl<T: Serialize> Serialize for Sorted<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        View::of(serde_json::to_value(&self.0).map_err(ser::Error::custom)?).serialize(serializer)
    }
}

/// An object of these fields. A field's value wins over its `null`, and an extra over both.
pub(crate) fn object<'a>(
    nulls: &Nulls,
    fields: &[(&'a str, Option<&'a dyn Encode>)],
    extra: &'a BTreeMap<String, Value>,
) -> View<'a> {
    let mut object = Vec::with_capacity(extra.len() + fields.len());
    object.extend(extra.iter().map(|(name, value)| (name.as_str(), value.view())));
    object.extend(fields.iter().filter_map(|&(name, value)| Some((name, value?.view()))));
    object.extend(nulls.0.iter().map(|name| (*name, View::of(()))));
    // The sort is stable, so the first of each name stays.
    object.sort_by_key(|(name, _)| *name);
    object.dedup_by_key(|(name, _)| *name);
    View::Object(object)
}

macro_rules! encodes {
    ($($(<$inner:ident>)? for $ty:ty: |$value:ident| $view:expr;)*) => {$(
        impl$(<$inner: Encode>)? Encode for $ty {
            fn view(&self) -> View<'_> {
                let $value = self;
                $view
            }
        }
    )*};
}

encodes! {
    for bool: |flag| View::of(*flag);
    for i32: |number| View::of(*number);
    for i64: |number| View::of(*number);
    for u32: |number| View::of(*number);
    for u64: |number| View::of(*number);
    // `3`, and not `3.0`: a document's `number` is often an integer to its server.
    for f64: |number| whole(*number).map_or(View::of(*number), View::of);
    for String: |text| View::Text(text);
    for Timestamp: |timestamp| View::Text(timestamp.as_str());
    for Value: |value| View::of(value.clone());
    <T> for Box<T>: |inner| T::view(inner);
    <T> for Option<T>: |inner| inner.as_ref().map_or(View::of(()), T::view);
    <T> for Vec<T>: |items| View::List(items.iter().map(T::view).collect());
    <T> for BTreeMap<String, T>: |map| View::Object(map.iter().map(|(name, it)| (&**name, it.view())).collect());
}

/// `number` as an integer, if it is one for certain. Above 2^53 it may have been rounded.
pub(crate) fn whole(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && number.abs() <= 2f64.powi(53)).then_some(number as i64)
}

pub(crate) fn drop_zero_fractions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
        Value::Object(fields) => fields.values_mut().for_each(drop_zero_fractions),
        Value::Number(number) if number.is_f64() => {
            if let Some(integer) = number.as_f64().and_then(whole) {
                *number = integer.into();
            }
        }
        _ => {}
    }
}

/// The nullable fields that are written as `null` while they are `None`.
///
/// In an update, `null` clears what absence leaves alone, so one that was read must not be lost.
#[derive(Clone, Default)]
pub(crate) struct Nulls(pub Vec<&'static str>);

/// To whoever compares two values, `null` counts as absent.
impl PartialEq for Nulls {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
