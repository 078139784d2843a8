//! How well a value fits a type, for a union that has no tag to go by.
//!
//! Trying each variant in turn would not do: with extras and open enums, the first one nearly always decodes.

use std::collections::BTreeMap;
use std::ops::Add;

use serde::Deserialize;
use serde_json::Value;

use super::Timestamp;

/// How many levels of objects and unions are compared. It bounds the cost in a recursive union.
pub(crate) const DEPTH: u8 = 4;

/// What speaks against a type, the gravest first. Less is better.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Misfit {
    /// Optional members of the wrong type.
    wrong: usize,
    /// Enum values that the type does not know. One is often a tag in all but name.
    foreign: usize,
    /// Members that the type does not know.
    unknown: usize,
    /// Places where a narrower type could have said more.
    loose: usize,
}

impl Misfit {
    pub const NONE: Self = Self { wrong: 0, foreign: 0, unknown: 0, loose: 0 };
    pub const LOOSE: Self = Self { loose: 1, ..Self::NONE };
    pub const FOREIGN: Self = Self { foreign: 1, ..Self::NONE };
    const WRONG: Self = Self { wrong: 1, ..Self::NONE };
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

pub(crate) struct Member {
    pub name: &'static str,
    pub required: bool,
    /// Whether a value is the only one allowed.
    pub constant: Option<fn(&Value) -> bool>,
    pub misfit: Measure,
}

pub(crate) fn object(value: &Value, depth: u8, members: &[Member]) -> Option<Misfit> {
    let object = value.as_object()?;
    // Constants go first: they rule out most variants, and cheaply.
    let contradicts = |member: &Member| {
        let given = member.constant.and_then(|allows| Some((allows, object.get(member.name)?)));
        given.is_some_and(|(allows, value)| !value.is_null() && !allows(value))
    };
    if members.iter().any(contradicts) {
        return None;
    }
    let mut total = Misfit { unknown: object.len(), ..Misfit::NONE };
    for member in members {
        let misfit = match object.get(member.name) {
            None if member.required => return None,
            None => continue,
            Some(Value::Null) if !member.required => Some(Misfit::NONE),
            Some(value) => {
                depth.checked_sub(1).map_or(Some(Misfit::NONE), |depth| (member.misfit)(value, depth))
            }
        };
        total.unknown -= 1;
        total = total + misfit.or((!member.required).then_some(Misfit::WRONG))?;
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
    for bool: |value, _| exact::<Self>(value);
    for i32: |value, _| exact::<Self>(value);
    for i64: |value, _| exact::<Self>(value);
    for u32: |value, _| exact::<Self>(value);
    for u64: |value, _| exact::<Self>(value);
    for Timestamp: |value, _| exact::<Self>(value);
    for f64: |value, _| value.is_number().then_some(Misfit::LOOSE);
    for String: |value, _| value.is_string().then_some(Misfit::LOOSE);
    for Value: |_, _| Some(Misfit::LOOSE + Misfit::LOOSE);
    <T> for Box<T>: |value, depth| T::misfit(value, depth);
    <T> for Option<T>: |value, depth| if value.is_null() { Some(Misfit::NONE) } else { T::misfit(value, depth) };
    <T> for Vec<T>: |value, depth| all::<T>(value.as_array()?.iter(), depth);
    <T> for BTreeMap<String, T>: |value, depth| Some(all::<T>(value.as_object()?.values(), depth)? + Misfit::LOOSE);
}

fn exact<'a, T: Deserialize<'a>>(value: &'a Value) -> Option<Misfit> {
    T::deserialize(value).ok().map(|_| Misfit::NONE)
}
