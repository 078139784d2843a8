//! Writing an object in one fixed form, since a retried or restarted request must have the same bytes.
//!
//! Members are sorted by name at every depth, whichever features serde_json was built with.

use std::collections::{BTreeMap, btree_map};
use std::iter::Peekable;

use serde::ser::{Error, Serialize, SerializeMap, Serializer};
use serde_json::Value;

/// Merges the extras into fields that arrive sorted by name.
pub(crate) struct Writer<'a, M> {
    members: M,
    extra: Peekable<btree_map::Iter<'a, String, Value>>,
}

impl<'a, M: SerializeMap> Writer<'a, M> {
    pub fn new<S>(serializer: S, extra: &'a BTreeMap<String, Value>) -> Result<Self, M::Error>
    where
        S: Serializer<SerializeMap = M, Error = M::Error>,
    {
        Ok(Self { members: serializer.serialize_map(None)?, extra: extra.iter().peekable() })
    }

    pub fn member(&mut self, name: &str, value: Option<impl Serialize>) -> Result<(), M::Error> {
        let mut is_overridden = false;
        while let Some((extra, value)) = self.extra.next_if(|(extra, _)| extra.as_str() <= name) {
            self.members.serialize_entry(extra, &Sorted(value))?;
            is_overridden = extra == name;
        }
        match value {
            Some(value) if !is_overridden => self.members.serialize_entry(name, &value),
            _ => Ok(()),
        }
    }

    pub fn nullable(
        &mut self,
        name: &str,
        value: Option<impl Serialize>,
        nulls: &Nulls,
    ) -> Result<(), M::Error> {
        let is_written = value.is_some() || nulls.0.contains(&name);
        self.member(name, is_written.then_some(value))
    }

    pub fn end(mut self) -> Result<M::Ok, M::Error> {
        self.extra.try_for_each(|(name, value)| self.members.serialize_entry(name, &Sorted(value)))?;
        self.members.end()
    }
}

/// Writes anything with its members sorted.
pub(crate) struct Sorted<T>(pub T);

impl<T: Serialize> Serialize for Sorted<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut value = serde_json::to_value(&self.0).map_err(S::Error::custom)?;
        value.sort_all_objects();
        value.serialize(serializer)
    }
}

/// Writes a whole `f64` as `3`, and not `3.0`: a document's `number` is often an integer to its server.
pub(crate) struct Numbers<T>(pub T);

impl<T: Serialize> Serialize for Numbers<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut value = serde_json::to_value(&self.0).map_err(S::Error::custom)?;
        drop_zero_fractions(&mut value);
        value.serialize(serializer)
    }
}

pub(crate) fn drop_zero_fractions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
        Value::Object(members) => members.values_mut().for_each(drop_zero_fractions),
        // Up to here, every whole number is exact.
        _ => match value.as_f64() {
            Some(number) if value.is_f64() && number.fract() == 0.0 && number.abs() <= 2f64.powi(53) => {
                *value = (number as i64).into();
            }
            _ => {}
        },
    }
}

/// The nullable members that are written as `null` while their field is `None`.
///
/// In an update, `null` clears what absence leaves alone, so one that was read must not be lost.
#[derive(Clone, Default)]
pub(crate) struct Nulls(Vec<&'static str>);

impl Nulls {
    pub fn of(names: &[&'static str]) -> Self {
        Self(names.to_vec())
    }

    pub fn add(&mut self, name: &'static str) {
        self.0.push(name);
    }
}

/// To whoever compares two values, `null` counts as absent.
impl PartialEq for Nulls {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
