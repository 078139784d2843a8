//! How well a value fits a type, for a union that has no tag to go by.
//!
//! Trying each variant in turn would not do: with extras and open enums, the first one nearly always decodes.

use std::collections::BTreeMap;
use std::ops::Add;

use serde_json::Value;

use super::decode::Decode;
use super::encode::Encode;
use super::timestamp::Timestamp;

/// How many levels of objects and unions are compared. It bounds the cost in a recursive union.
pub(crate) const DEPTH: u8 = 4;

/// What speaks against a type, the gravest first. Less is better.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Misfit {
    /// Optional fields of the wrong type.
    wrong: usize,
    /// Enum values that the type does not know. One is often a tag in all but name.
    foreign: usize,
    /// Fields that the type does not know.
    unknown: usize,
    /// Places where a narrower type could have said more.
    loose: usize,
}

impl Misfit {
    pub const NONE: Self = Self { wrong: 0, foreign: 0, unknown: 0, loose: 0 };
    pub const LOOSE: Self = Self { loose: 1, ..Self::NONE };
    pub const FOREIGN: Self = Self { foreign: 1, ..Self::NONE };
    pub const WRONG: Self = Self { wrong: 1, ..Self::NONE };
}

impl Add for Misfit {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            wrong: self.wrong + other.wrong,
            foreign: self.foreign + other.foreign,
            unknown: self.unknown + other.unknown,
            loose: self.loose + other.loose,
        }
    }
}

pub(crate) trait Fit {
    /// `None` if the value cannot be of this type at all.
    fn misfit(value: &Value, depth: u8) -> Option<Misfit>;
}

/// [`Fit::misfit`] of some type.
pub(crate) type Measure = fn(&Value, u8) -> Option<Misfit>;

/// A value that a document spells out: a `const`, an entry of an `enum`, or a tag.
pub(crate) enum Constant {
    Text(&'static str),
    Bool(bool),
    Number(f64),
}

impl Constant {
    pub fn is(&self, value: &Value) -> bool {
        match self {
            Self::Text(text) => value == text,
            Self::Bool(flag) => value == flag,
            Self::Number(number) => value == number,
        }
    }

    pub fn to_json(&self) -> Value {
        match self {
            Self::Text(text) => (*text).into(),
            Self::Bool(flag) => flag.to_json(),
            Self::Number(number) => number.to_json(),
        }
    }
}

pub(crate) struct Field {
    pub name: &'static str,
    pub required: bool,
    /// If there are any, no other value is possible.
    pub allowed: &'static [Constant],
    pub misfit: Measure,
}

pub(crate) fn object(value: &Value, depth: u8, fields: &[Field]) -> Option<Misfit> {
    let object = value.as_object()?;
    // Constants go first: they rule out most variants, and cheaply.
    let contradicts = |field: &Field| {
        let given = object.get(field.name).filter(|value| !value.is_null());
        given.is_some_and(|value| !field.allowed.iter().any(|constant| constant.is(value)))
    };
    if fields.iter().filter(|field| !field.allowed.is_empty()).any(contradicts) {
        return None;
    }
    let mut total = Misfit { unknown: object.len(), ..Misfit::NONE };
    for field in fields {
        let misfit = match object.get(field.name) {
            None if field.required => return None,
            None => continue,
            Some(Value::Null) if !field.required => Some(Misfit::NONE),
            Some(value) => {
                depth.checked_sub(1).map_or(Some(Misfit::NONE), |depth| (field.misfit)(value, depth))
            }
        };
        total.unknown -= 1;
        total = total + misfit.or((!field.required).then_some(Misfit::WRONG))?;
    }
    Some(total)
}

fn all<'a, T: Fit>(mut values: impl Iterator<Item = &'a Value>, depth: u8) -> Option<Misfit> {
    values.try_fold(Misfit::NONE, |total, value| Some(total + T::misfit(value, depth)?))
}

macro_rules! fits {
    ($($(<$inner:ident>)? for $ty:ty: |$value:pat_param, $depth:pat_param| $misfit:expr;)*) => {$(
        impl$(<$inner: Fit>)? Fit for $ty {
            fn misfit($value: &Value, $depth: u8) -> Option<Misfit> {
                $misfit
            }
        }
    )*};
}

fits! {
    for bool: |value, _| scalar::<Self>(value);
    for i32: |value, _| scalar::<Self>(value);
    for i64: |value, _| scalar::<Self>(value);
    for u32: |value, _| scalar::<Self>(value);
    for u64: |value, _| scalar::<Self>(value);
    for Timestamp: |value, _| Self::from_text(value.as_str()?).map(|_| Misfit::NONE);
    for f64: |value, _| value.is_number().then_some(Misfit::LOOSE);
    for String: |value, _| value.is_string().then_some(Misfit::LOOSE);
    for Value: |_, _| Some(Misfit::LOOSE + Misfit::LOOSE);
    <T> for Option<T>: |value, depth| if value.is_null() { Some(Misfit::NONE) } else { T::misfit(value, depth) };
    <T> for Vec<T>: |value, depth| all::<T>(value.as_array()?.iter(), depth);
    <T> for BTreeMap<String, T>: |value, depth| Some(all::<T>(value.as_object()?.values(), depth)? + Misfit::LOOSE);
}

/// `3.0` is an integer, but fits an `f64` better.
fn scalar<T: Decode>(value: &Value) -> Option<Misfit> {
    T::from_scalar(value).map(|_| if value.is_f64() { Misfit::LOOSE + Misfit::LOOSE } else { Misfit::NONE })
}
