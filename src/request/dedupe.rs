//! The vendor's deduplication: asking for it, and checking that what comes back is what was asked for.

use std::collections::{BTreeMap, HashSet};

use memchr::memmem;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::operation::FieldPath;
use crate::model::json;
use crate::report::error_response::excerpt;

const EXTERNAL_ID: &str = "externalId";
const DEDUPE_ON: &str = "dedupeOn";

/// What the document says about an operation's deduplication.
///
/// A list on the way to a field stands for each of its items.
#[derive(Debug)]
pub(crate) struct Dedupe {
    /// The value of `dedupeOn` that means "by `externalId`".
    pub on: &'static str,
    /// The fields in which the existing resource must agree with the request: in the request, and in it.
    pub compare: &'static [(FieldPath, FieldPath)],
    /// The fields and values that mark the existing resource as withdrawn.
    pub withdrawn: &'static [(FieldPath, &'static str)],
}

/// Whose external id keeps a request from running twice.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum ExternalId {
    None,
    /// It is derived from the idempotency key.
    Automatic,
    Callers,
}

/// A JSON object whose values are left as they were written.
fn fields(body: &[u8]) -> Option<BTreeMap<String, &RawValue>> {
    serde_json::from_slice(body).ok()
}

impl Dedupe {
    /// Whether the body asks for deduplication by itself. `None` if it has neither field, and so leaves that open.
    pub(super) fn is_asked_for(&self, body: &[u8]) -> Option<bool> {
        let names = [EXTERNAL_ID, DEDUPE_ON];
        // The search spares most bodies from being parsed.
        names.iter().find_map(|name| memmem::find(body, name.as_bytes()))?;
        let fields = fields(body).filter(|fields| names.iter().any(|name| fields.contains_key(*name)))?;
        let [id, on] = names.map(|name| serde_json::from_str::<String>(fields.get(name)?.get()).ok());
        Some(id.is_some_and(|id| !id.is_empty()) && on.is_some_and(|on| on == self.on))
    }

    /// Done on the JSON, and last, so that no extra and no replaced body can undo it.
    pub(super) fn overwrite(&self, body: &[u8], external_id: &str) -> Option<Vec<u8>> {
        let (external_id, on) = (to_raw_value(external_id).ok()?, to_raw_value(self.on).ok()?);
        let mut fields = fields(body)?;
        fields.extend([(EXTERNAL_ID.into(), &*external_id), (DEDUPE_ON.into(), &*on)]);
        serde_json::to_vec(&fields).ok()
    }

    /// Puts both fields at the start of an object that has neither.
    pub(super) fn prepend(&self, body: &[u8], external_id: &str) -> Option<Vec<u8>> {
        let rest = body.strip_prefix(b"{")?;
        let mut both =
            serde_json::to_vec(&BTreeMap::from([(DEDUPE_ON, self.on), (EXTERNAL_ID, external_id)])).ok()?;
        if rest != b"}" {
            both.pop();
            both = [&both, &b","[..], rest].concat();
        }
        Some(both)
    }

    /// Why the `existing` resource cannot stand for `request`.
    ///
    /// A false alarm would invite a second contract, so whatever is absent or of another shape passes.
    pub fn conflict(&self, request: &[u8], existing: &[u8]) -> Option<String> {
        let (request, existing): (Value, Value) = (json::decode(request).ok()?, json::decode(existing).ok()?);
        let differs = |(sent, stored): &&(FieldPath, FieldPath)| {
            let both = texts(&request, sent).zip(texts(&existing, stored).filter(|found| !found.is_empty()));
            both.is_some_and(|(wanted, found)| !wanted.is_subset(&found))
        };
        let is_withdrawn = |(path, value): &&(FieldPath, &str)| {
            texts(&existing, path).is_some_and(|found| found.iter().any(|it| it.eq_ignore_ascii_case(value)))
        };
        let why = match (self.compare.iter().find(differs), self.withdrawn.iter().find(is_withdrawn)) {
            (Some((path, _)), _) => format!("which differs from this request in `{}`", path.join(".")),
            (None, Some((path, value))) => format!("whose `{}` is {value}", path.join(".")),
            (None, None) => return None,
        };
        let id = existing["id"].as_str().map_or_else(|| existing["id"].to_string(), str::to_owned);
        Some(format!("the external id belongs to {}, {why}", excerpt(&id)))
    }
}

/// The strings at `path`, or `None` if anything else is there. A list holds addresses, so case is ignored in it.
fn texts(value: &Value, path: &[&str]) -> Option<HashSet<String>> {
    match (value, path) {
        (Value::Array(items), _) => {
            let each = items.iter().map(|item| texts(item, path)).collect::<Option<Vec<_>>>()?;
            Some(each.iter().flatten().map(|text| text.trim().to_lowercase()).collect())
        }
        (Value::String(text), []) => Some([text.clone()].into()),
        (_, [name, rest @ ..]) => texts(value.get(name)?, rest),
        (_, []) => None,
    }
}
