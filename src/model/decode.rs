//! Reading a value in one pass, so that one of the wrong type comes back as JSON and is not lost.
//!
//! A deserializer cannot go on after an error, so each type is shown what is there, and may decline it.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::value::SeqAccessDeserializer;
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, Error, IntoDeserializer, MapAccess, SeqAccess, Unexpected,
    Visitor,
};
use serde_json::{Number, Value};

use super::encode::{Encode, whole};
use super::fields::Fields;
use super::timestamp::Timestamp;

/// The value, or the JSON that was not of its type.
pub(crate) type Decoded<T, E> = Result<Result<T, Value>, E>;

/// What becomes of a value of the wrong type.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnMismatch {
    /// It is inside an optional field, which can move to `extra`.
    Keep,
    /// Everything around it is required.
    Fail,
}

impl OnMismatch {
    #[cold]
    fn apply<T: Decode, E: Error>(self, value: Value) -> Decoded<T, E> {
        match self {
            Self::Keep => Ok(Err(value)),
            Self::Fail => Err(E::invalid_type(Unexpected::Other("another kind of value"), &T::EXPECTED)),
        }
    }
}

/// A type that a generated field can hold. It overrides the methods for what it takes.
pub(crate) trait Decode: Encode + Sized {
    const EXPECTED: &str;

    fn from_text(_: &str) -> Option<Self> {
        None
    }

    /// From `null`, a boolean or a number.
    fn from_scalar(_: &Value) -> Option<Self> {
        None
    }

    fn from_items<'de, A: SeqAccess<'de>>(items: A, on: OnMismatch) -> Decoded<Self, A::Error> {
        on.apply(Value::deserialize(SeqAccessDeserializer::new(items))?)
    }

    fn from_fields<'de, A: MapAccess<'de>>(fields: Fields<'de, A>) -> Decoded<Self, A::Error> {
        fields.on.apply(fields.rest()?)
    }

    #[inline]
    fn decode<'de, D: Deserializer<'de>>(deserializer: D, into: Slot<'_, Self>) -> Rejected<D::Error> {
        deserializer.deserialize_any(into)
    }
}

/// The `Deserialize` of a generated type.
pub(crate) fn deserialize<'de, T: Decode, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    let mut value = None;
    T::decode(deserializer, Slot { value: &mut value, on: OnMismatch::Fail })?;
    value.ok_or_else(|| D::Error::custom(T::EXPECTED))
}

/// The JSON that a [`Slot`] did not take.
pub(crate) type Rejected<E> = Result<Option<Box<Value>>, E>;

/// Where a value is to go. Handing it back through the deserializer would copy it several times.
pub(crate) struct Slot<'a, T> {
    pub value: &'a mut Option<T>,
    pub on: OnMismatch,
}

impl<T: Decode> Slot<'_, T> {
    #[inline]
    pub fn fill<E>(self, decoded: Decoded<T, E>) -> Rejected<E> {
        Ok(decoded?.map(|value| *self.value = Some(value)).err().map(Box::new))
    }

    fn scalar<E: Error>(self, value: Value) -> Rejected<E> {
        let decoded = T::from_scalar(&value).map_or_else(|| self.on.apply(value), |value| Ok(Ok(value)));
        self.fill(decoded)
    }
}

impl<'de, T: Decode> DeserializeSeed<'de> for Slot<'_, T> {
    type Value = Option<Box<Value>>;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Rejected<D::Error> {
        T::decode(deserializer, self)
    }
}

macro_rules! visit_scalars {
    ($($visit:ident: $ty:ty,)*) => {$(
        fn $visit<E: Error>(self, value: $ty) -> Rejected<E> {
            self.scalar(Value::deserialize(IntoDeserializer::<E>::into_deserializer(value))?)
        }
    )*};
}

impl<'de, T: Decode> Visitor<'de> for Slot<'_, T> {
    type Value = Option<Box<Value>>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(T::EXPECTED)
    }

    visit_scalars! {
        visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128, visit_f64: f64,
    }

    fn visit_unit<E: Error>(self) -> Rejected<E> {
        self.scalar(Value::Null)
    }

    fn visit_none<E: Error>(self) -> Rejected<E> {
        self.scalar(Value::Null)
    }

    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Rejected<D::Error> {
        T::decode(deserializer, self)
    }

    #[inline]
    fn visit_str<E: Error>(self, text: &str) -> Rejected<E> {
        *self.value = T::from_text(text);
        if self.value.is_some() { Ok(None) } else { self.scalar(text.into()) }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Rejected<A::Error> {
        let on = self.on;
        self.fill(T::from_items(items, on))
    }

    #[inline]
    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Rejected<A::Error> {
        let mut fields = Fields::new(map, self.on)?;
        match fields.as_number()? {
            Some(number) => self.scalar(number.into()),
            None => self.fill(T::from_fields(fields)),
        }
    }
}

/// A slot that `null` leaves empty.
pub(crate) struct Optional<'a, T>(pub Slot<'a, T>);

impl<'de, T: Decode> DeserializeSeed<'de> for Optional<'_, T> {
    type Value = Option<Box<Value>>;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Rejected<D::Error> {
        deserializer.deserialize_option(self)
    }
}

impl<'de, T: Decode> Visitor<'de> for Optional<'_, T> {
    type Value = Option<Box<Value>>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.expecting(formatter)
    }

    fn visit_none<E>(self) -> Rejected<E> {
        Ok(None)
    }

    fn visit_unit<E>(self) -> Rejected<E> {
        Ok(None)
    }

    #[inline]
    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Rejected<D::Error> {
        T::decode(deserializer, self.0)
    }
}

macro_rules! decodes {
    ($($ty:ty, $expected:literal: $from:ident($value:ident: $source:ty) => $decoded:expr;)*) => {$(
        impl Decode for $ty {
            const EXPECTED: &str = $expected;

            #[inline]
            fn $from($value: $source) -> Option<Self> {
                $decoded
            }
        }
    )*};
}

decodes! {
    bool, "a boolean": from_scalar(value: &Value) => value.as_bool();
    i32, "a 32-bit integer": from_scalar(value: &Value) => integer(value.as_number()?);
    i64, "a 64-bit integer": from_scalar(value: &Value) => integer(value.as_number()?);
    u32, "an unsigned 32-bit integer": from_scalar(value: &Value) => integer(value.as_number()?);
    u64, "an unsigned 64-bit integer": from_scalar(value: &Value) => integer(value.as_number()?);
    f64, "a number": from_scalar(value: &Value) => value.as_f64();
    String, "a string": from_text(text: &str) => Some(text.to_owned());
    Timestamp, "an RFC 3339 date and time": from_text(text: &str) => text.parse().ok();
}

/// JSON Schema counts `3.0` as an integer.
pub(crate) fn integer<T: TryFrom<i128>>(number: &Number) -> Option<T> {
    number.as_i128().or_else(|| number.as_f64().and_then(whole).map(i128::from))?.try_into().ok()
}

impl Decode for Value {
    const EXPECTED: &str = "any JSON";

    fn decode<'de, D: Deserializer<'de>>(deserializer: D, into: Slot<'_, Self>) -> Rejected<D::Error> {
        into.fill(Self::deserialize(deserializer).map(Ok))
    }
}

impl<T: Decode> Decode for Option<T> {
    const EXPECTED: &str = T::EXPECTED;

    fn decode<'de, D: Deserializer<'de>>(deserializer: D, into: Slot<'_, Self>) -> Rejected<D::Error> {
        let mut inner = None;
        let rejected = Optional(Slot { value: &mut inner, on: into.on }).deserialize(deserializer)?;
        *into.value = rejected.is_none().then_some(inner);
        Ok(rejected)
    }
}

impl<T: Decode> Decode for Vec<T> {
    const EXPECTED: &str = "an array";

    fn from_items<'de, A: SeqAccess<'de>>(mut items: A, on: OnMismatch) -> Decoded<Self, A::Error> {
        let (mut list, mut item) = (Vec::new(), None);
        while let Some(rejected) = items.next_element_seed(Slot { value: &mut item, on })? {
            if let Some(odd) = rejected {
                let rest = Vec::<Value>::deserialize(SeqAccessDeserializer::new(items))?;
                return Ok(Err(list.iter().map(T::to_json).chain([*odd]).chain(rest).collect()));
            }
            if let Some(item) = item.take() {
                list.push(item);
            }
        }
        Ok(Ok(list))
    }
}

impl<T: Decode> Decode for BTreeMap<String, T> {
    const EXPECTED: &str = "an object";

    fn from_fields<'de, A: MapAccess<'de>>(mut fields: Fields<'de, A>) -> Decoded<Self, A::Error> {
        let (mut map, mut value) = (Self::new(), None);
        while let Some(name) = fields.next_name()? {
            fields.required(&name, &mut value)?;
            map.extend(value.take().map(|value| (name.into_owned(), value)));
        }
        if fields.extra.is_empty() {
            return Ok(Ok(map));
        }
        Ok(Err(map.into_iter().map(|(name, value)| (name, value.to_json())).chain(fields.extra).collect()))
    }
}
