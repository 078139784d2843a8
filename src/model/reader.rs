//! Reading an object's members in one pass. A known name costs no allocation.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserialize, DeserializeOwned, Deserializer, MapAccess, Visitor};
use serde_json::Value;

use super::Nulls;

/// Hands out an object's members, and keeps those that no field takes.
pub(crate) struct Reader<A> {
    members: A,
    object: &'static str,
    is_lenient: bool,
    pub extra: BTreeMap<String, Value>,
    pub nulls: Nulls,
}

impl<'de, A: MapAccess<'de>> Reader<A> {
    pub fn new(members: A, object: &'static str) -> Self {
        Self {
            members,
            object,
            is_lenient: crate::json::is_lenient(),
            extra: BTreeMap::new(),
            nulls: Nulls::default(),
        }
    }

    pub fn next_name(&mut self) -> Result<Option<Borrowed<'de>>, A::Error> {
        self.members.next_key()
    }

    pub fn required<T: DeserializeOwned>(&mut self, _name: &'static str) -> Result<Option<T>, A::Error> {
        self.members.next_value().map(Some)
    }

    pub fn optional<T: DeserializeOwned>(&mut self, name: &'static str) -> Result<Option<T>, A::Error> {
        if self.is_lenient { self.salvage(name) } else { self.members.next_value() }
    }

    pub fn nullable<T: DeserializeOwned>(&mut self, name: &'static str) -> Result<Option<T>, A::Error> {
        let value = self.optional(name)?;
        if value.is_none() {
            self.nulls.add(name);
        }
        Ok(value)
    }

    pub fn unknown(&mut self, name: Borrowed<'de>) -> Result<(), A::Error> {
        self.extra.insert(name.0.into_owned(), self.members.next_value()?);
        Ok(())
    }

    /// The objects inside are lenient too, so a member moves to `extra` only if the fault is its own.
    #[cold]
    fn salvage<T: DeserializeOwned>(&mut self, name: &'static str) -> Result<Option<T>, A::Error> {
        let value: Value = self.members.next_value()?;
        Ok(Option::deserialize(&value).unwrap_or_else(|_| {
            warn_of(self.object, name);
            self.extra.insert(name.to_owned(), value);
            None
        }))
    }
}

fn warn_of(object: &str, member: &str) {
    tracing::warn!(
        object,
        member,
        "a member does not have the type that the OpenAPI document gives it, and is kept in `extra`"
    );
}

/// A string that points into the input wherever it can, which a plain `Cow` never does.
pub(crate) struct Borrowed<'de>(pub Cow<'de, str>);

impl<'de> Deserialize<'de> for Borrowed<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(BorrowedVisitor)
    }
}

struct BorrowedVisitor;

impl<'de> Visitor<'de> for BorrowedVisitor {
    type Value = Borrowed<'de>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a string")
    }

    #[inline]
    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Borrowed(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Borrowed(text.to_owned().into()))
    }
}
