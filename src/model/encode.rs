//! Writing JSON in one fixed form, since a retried or restarted request must have the same bytes.

use std::collections::BTreeMap;

use serde::ser::{Error, Serialize, Serializer};
use serde_json::{Map, Value};

use super::Timestamp;

/// A type that a generated field can hold, as JSON.
pub(crate) trait Encode {
    fn to_json(&self) -> Value;
}

/// Writes the fields sorted by name at every depth, whichever features serde_json was built with.
pub(crate) fn write_sorted<S: Serializer>(mut value: Value, serializer: S) -> Result<S::Ok, S::Error> {
    value.sort_all_objects();
    value.serialize(serializer)
}

/// Writes any value through [`write_sorted`].
pub(crate) struct Sorted<T>(pub T);

impl<T: Serialize> Serialize for Sorted<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        write_sorted(serde_json::to_value(&self.0).map_err(S::Error::custom)?, serializer)
    }
}

/// An object of these fields. A field's value wins over its `null`, and an extra over both.
pub(crate) fn object(
    nulls: &Nulls,
    fields: &mut [(&str, Option<Value>)],
    extra: &BTreeMap<String, Value>,
) -> Value {
    let mut object = Map::new();
    object.extend(nulls.0.iter().map(|name| ((*name).to_owned(), Value::Null)));
    object.extend(fields.iter_mut().filter_map(|(name, value)| value.take().map(|it| ((*name).into(), it))));
    object.extend(extra.iter().map(|(name, value)| (name.clone(), value.clone())));
    Value::Object(object)
}

macro_rules! encodes {
    ($($(<$inner:ident>)? for $ty:ty: |$value:ident| $json:expr;)*) => {$(
        impl$(<$inner: Encode>)? Encode for $ty {
            fn to_json(&self) -> Value {
                let $value = self;
                $json.into()
            }
        }
    )*};
}

encodes! {
    for bool: |flag| *flag;
    for i32: |number| *number;
    for i64: |number| *number;
    for u32: |number| *number;
    for u64: |number| *number;
    // `3`, and not `3.0`: a document's `number` is often an integer to its server.
    for f64: |number| whole(*number).map_or(Value::from(*number), Value::from);
    for String: |text| text.as_str();
    for Timestamp: |timestamp| timestamp.as_str();
    for Value: |value| value.clone();
    <T> for Box<T>: |inner| T::to_json(inner);
    <T> for Option<T>: |inner| inner.as_ref().map(T::to_json);
    <T> for Vec<T>: |items| Value::from_iter(items.iter().map(T::to_json));
    <T> for BTreeMap<String, T>: |map| Value::from_iter(map.iter().map(|(name, it)| (name, it.to_json())));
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
