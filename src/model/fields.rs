//! Reading an object's fields in one pass. A known name costs no allocation.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::de::{Error, MapAccess};
use serde_json::{Number, Value};

use super::decode::{Decode, OnMismatch, Optional, Slot};
use super::encode::Nulls;
use super::json::Borrowed;

/// With `arbitrary_precision`, which any crate in a build can turn on, serde_json presents a number as an
/// object with this one field.
const NUMBER_FIELD: &str = "$serde_json::private::Number";

/// Hands out an object's fields, and keeps those that its struct has no place for.
pub(crate) struct Fields<'de, A> {
    map: A,
    /// The first name, until it is handed out. The inner `None` is an empty object.
    first: Option<Option<Cow<'de, str>>>,
    pub on: OnMismatch,
    pub extra: BTreeMap<String, Value>,
    pub nulls: Nulls,
}

impl<'de, A: MapAccess<'de>> Fields<'de, A> {
    #[inline]
    pub fn new(mut map: A, on: OnMismatch) -> Result<Self, A::Error> {
        let first = Some(map.next_key()?.map(|Borrowed(name)| name));
        Ok(Self { map, first, on, extra: BTreeMap::new(), nulls: Nulls::default() })
    }

    /// The number that this object only stands for.
    #[inline]
    pub fn as_number(&mut self) -> Result<Option<Number>, A::Error> {
        if !matches!(&self.first, Some(Some(name)) if name == NUMBER_FIELD) {
            return Ok(None);
        }
        self.map.next_value::<String>()?.parse().map(Some).map_err(A::Error::custom)
    }

    #[inline]
    pub fn next_name(&mut self) -> Result<Option<Cow<'de, str>>, A::Error> {
        match self.first.take() {
            Some(first) => Ok(first),
            None => Ok(self.map.next_key()?.map(|Borrowed(name)| name)),
        }
    }

    #[inline]
    pub fn required<T: Decode>(&mut self, name: &str, value: &mut Option<T>) -> Result<(), A::Error> {
        if let Some(rejected) = self.map.next_value_seed(Slot { value, on: self.on })? {
            self.extra.insert(name.to_owned(), *rejected);
        }
        Ok(())
    }

    /// The objects inside do the same, so a field moves to `extra` only if the fault is its own.
    #[inline]
    pub fn optional<T: Decode>(
        &mut self,
        object: &str,
        name: &str,
        value: &mut Option<T>,
    ) -> Result<(), A::Error> {
        if let Some(rejected) = self.map.next_value_seed(Optional(Slot { value, on: OnMismatch::Keep }))? {
            warn_of(object, name);
            self.extra.insert(name.to_owned(), *rejected);
        }
        Ok(())
    }

    pub fn nullable<T: Decode>(
        &mut self,
        object: &str,
        name: &'static str,
        value: &mut Option<T>,
    ) -> Result<(), A::Error> {
        self.optional(object, name, value)?;
        self.nulls.0.extend(value.is_none().then_some(name));
        Ok(())
    }

    pub fn unknown(&mut self, name: Cow<'de, str>) -> Result<(), A::Error> {
        self.extra.insert(name.into_owned(), self.map.next_value()?);
        Ok(())
    }

    /// The fields that have not been handed out, as an object.
    pub fn rest(mut self) -> Result<Value, A::Error> {
        while let Some(name) = self.next_name()? {
            self.unknown(name)?;
        }
        Ok(self.extra.into_iter().collect())
    }
}

#[cold]
fn warn_of(object: &str, field: &str) {
    tracing::warn!(
        object,
        field,
        "a field does not have the type that the OpenAPI document gives it, and is kept in `extra`"
    );
}
