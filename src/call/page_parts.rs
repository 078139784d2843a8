//! Taking a page apart into its items and the rest.

use std::collections::BTreeMap;
use std::iter;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Deserializer, Map, Value};

use crate::model::json::{self, Unreadable};
use crate::request::dedupe::FieldPath;
use crate::request::operation::Paging;

/// What paging needs to know of a page.
pub(crate) struct PageParts {
    pub count: usize,
    /// All but the items.
    pub fields: Map<String, Value>,
    pub body: Bytes,
    items: Box<RawValue>,
}

impl PageParts {
    /// `None` if the page lacks its items.
    pub fn split<I: DeserializeOwned>(
        body: &Bytes,
        paging: &Paging,
    ) -> Result<Option<(Vec<I>, Self)>, Unreadable> {
        let mut raw: BTreeMap<String, Box<RawValue>> = json::decode(body)?;
        let Some(items) = raw.remove(paging.items).filter(|items| items.get().starts_with('[')) else {
            return Ok(None);
        };
        let decoded: Vec<I> = json::decode(items.get().as_bytes())
            .map_err(|Unreadable(why)| Unreadable(format!("{why} of `{}`", paging.items)))?;
        let fields = raw.into_iter().map(|(name, value)| Ok((name, json::decode(value.get().as_bytes())?)));
        let fields = fields.collect::<Result<_, _>>()?;
        let parts = Self { count: decoded.len(), fields, body: body.clone(), items };
        Ok(Some((decoded, parts)))
    }

    pub fn at(&self, path: FieldPath) -> Option<&Value> {
        let (first, rest) = path.split_first()?;
        rest.iter().try_fold(self.fields.get(*first)?, |value, name| value.get(name))
    }

    /// The items as they were written, read only as far as they are asked for.
    pub fn raw_items(&self) -> impl Iterator<Item = &RawValue> {
        let mut rest = self.items.get();
        iter::from_fn(move || {
            rest = rest.trim_start().strip_prefix(['[', ','])?;
            let mut values = Deserializer::from_str(rest).into_iter();
            let item = values.next()?.ok()?;
            rest = &rest[values.byte_offset()..];
            Some(item)
        })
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
