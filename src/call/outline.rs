//! Taking a page apart, in one pass, into its items and the rest.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use bytes::Bytes;
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_128;

use crate::model::json::{self, Unreadable};
use crate::request::operation::{MemberPath, Paging};

/// What paging needs to know of a page.
pub(crate) struct Outline {
    pub count: usize,
    /// All but the items.
    pub members: Map<String, Value>,
    pub body: Bytes,
}

impl Outline {
    /// `None` if the page lacks its items.
    pub fn split<I: DeserializeOwned>(
        body: &Bytes,
        paging: &Paging,
    ) -> Result<Option<(Vec<I>, Self)>, Unreadable> {
        match json::decode_with(body, || Splitter { items: paging.items, item: PhantomData }) {
            Ok((Some(items), members)) => {
                let outline = Self { count: items.len(), members, body: body.clone() };
                Ok(Some((items, outline)))
            }
            Err(why) if raw_items(body, paging)?.is_some() => Err(why),
            _ => Ok(None),
        }
    }

    pub fn at(&self, path: MemberPath) -> Option<&Value> {
        let (first, rest) = path.split_first()?;
        rest.iter().try_fold(self.members.get(*first)?, |value, name| value.get(name))
    }

    /// This costs a second pass, so a list with cursors asks for it only now and then.
    pub fn items_digest(&self, paging: &Paging) -> u128 {
        xxh3_128(raw_items(&self.body, paging).ok().flatten().unwrap_or_default().as_bytes())
    }

    /// The page as it would be with no items.
    pub fn emptied(&self, paging: &Paging) -> Bytes {
        let mut members = self.members.clone();
        members.insert(paging.items.into(), Value::Array(Vec::new()));
        Value::Object(members).to_string().into()
    }
}

fn raw_items<'a>(body: &'a [u8], paging: &Paging) -> Result<Option<&'a str>, Unreadable> {
    let members: BTreeMap<String, &RawValue> = json::decode_with(body, || PhantomData)?;
    Ok(members.get(paging.items).map(|items| items.get()).filter(|items| items.starts_with('[')))
}

struct Splitter<I> {
    items: &'static str,
    item: PhantomData<I>,
}

impl<'de, I: DeserializeOwned> DeserializeSeed<'de> for Splitter<I> {
    type Value = (Option<Vec<I>>, Map<String, Value>);

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de, I: DeserializeOwned> Visitor<'de> for Splitter<I> {
    type Value = (Option<Vec<I>>, Map<String, Value>);

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a page")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut page: A) -> Result<Self::Value, A::Error> {
        let (mut items, mut members) = (None, Map::new());
        while let Some(name) = page.next_key::<String>()? {
            if name == self.items {
                items = Some(page.next_value()?);
            } else {
                members.insert(name, page.next_value()?);
            }
        }
        Ok((items, members))
    }
}
