//! Taking a page apart, in one pass, into its items and the rest.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use bytes::Bytes;
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::model::json::{self, Unreadable};
use crate::request::dedupe::FieldPath;
use crate::request::operation::Paging;

/// What paging needs to know of a page.
pub(crate) struct Outline {
    pub count: usize,
    /// All but the items.
    pub fields: Map<String, Value>,
    pub body: Bytes,
}

impl Outline {
    /// `None` if the page lacks its items.
    pub fn split<I: DeserializeOwned>(
        body: &Bytes,
        paging: &Paging,
    ) -> Result<Option<(Vec<I>, Self)>, Unreadable> {
        match json::decode_with(body, || Splitter { name: paging.items, items: Some(PhantomData::<Vec<I>>) })
        {
            Ok((Some(items), fields)) => {
                let outline = Self { count: items.len(), fields, body: body.clone() };
                Ok(Some((items, outline)))
            }
            Err(why) if json::decode::<Map<_, _>>(body)?.get(paging.items).is_some_and(Value::is_array) => {
                Err(why)
            }
            _ => Ok(None),
        }
    }

    pub fn at(&self, path: FieldPath) -> Option<&Value> {
        let (first, rest) = path.split_first()?;
        rest.iter().try_fold(self.fields.get(*first)?, |value, name| value.get(name))
    }

    /// The first `limit` items as they were written. This second pass reads no further than that.
    pub fn raw_items(&self, paging: &Paging, limit: usize) -> Vec<&RawValue> {
        let mut found = Vec::new();
        let body = json::without_bom(&self.body);
        let splitter = Splitter { name: paging.items, items: Some(Leading { limit, found: &mut found }) };
        // The body has been read once, so the only error is that of stopping early.
        _ = splitter.deserialize(&mut serde_json::Deserializer::from_slice(body));
        found
    }

    /// The page as it would be with no items.
    pub fn emptied(&self, paging: &Paging) -> Bytes {
        let mut fields = self.fields.clone();
        fields.insert(paging.items.into(), Value::Array(Vec::new()));
        Value::Object(fields).to_string().into()
    }
}

/// An item's `id`, as it was written.
pub(super) fn id_of(item: &RawValue) -> Option<&str> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(item.get()).ok()?;
    Some(fields.get("id")?.get()).filter(|id| *id != "null")
}

/// Gives the field `name` to the seed `items`, and keeps the other fields as JSON.
struct Splitter<S> {
    name: &'static str,
    items: Option<S>,
}

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Splitter<S> {
    type Value = (Option<S::Value>, Map<String, Value>);

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de, S: DeserializeSeed<'de>> Visitor<'de> for Splitter<S> {
    type Value = (Option<S::Value>, Map<String, Value>);

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a page")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut page: A) -> Result<Self::Value, A::Error> {
        let (mut items, mut fields) = (None, Map::new());
        while let Some(name) = page.next_key::<String>()? {
            match self.items.take_if(|_| name == self.name) {
                Some(seed) => items = Some(page.next_value_seed(seed)?),
                None => _ = fields.insert(name, page.next_value()?),
            }
        }
        Ok((items, fields))
    }
}

struct Leading<'a, 'de> {
    limit: usize,
    found: &'a mut Vec<&'de RawValue>,
}

impl<'de> DeserializeSeed<'de> for Leading<'_, 'de> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Leading<'_, 'de> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.found.extend(std::iter::from_fn(|| items.next_element::<&RawValue>().ok()?).take(self.limit));
        Ok(())
    }
}
