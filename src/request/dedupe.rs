//! The vendor's deduplication, and how a create asks for it.
//!
//! A create has two spellings: as the caller wrote it, and protected by `externalId` and `dedupeOn`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde_json::value::{RawValue, to_raw_value};

use crate::result::idempotency_key::IdempotencyKey;

pub(super) const EXTERNAL_ID: &str = "externalId";
pub(super) const DEDUPE_ON: &str = "dedupeOn";

/// The field names that lead from the top of a body to a value.
pub(crate) type FieldPath = &'static [&'static str];

/// What the document says about an operation's deduplication.
///
/// A list on the way to a field stands for each of its items.
#[derive(Debug)]
pub(crate) struct Dedupe {
    /// The value of `dedupeOn` that means "by `externalId`".
    pub on: &'static str,
    /// Where a field of the request is in the resource. One that has the same name in both need not be listed.
    pub compare: &'static [(FieldPath, FieldPath)],
    /// The fields and values that mark the existing resource as withdrawn.
    pub withdrawn: &'static [(FieldPath, &'static str)],
}

/// Whose external id keeps a request from running twice.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum ExternalId {
    None,
    /// It comes from a key that this crate made.
    Automatic,
    /// It comes from the caller's own key, and the body.
    Derived,
    /// The caller's, with `dedupeOn`, so it names one resource.
    Callers,
    /// The caller's, without `dedupeOn`, so other resources may have it too.
    Shared,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Spelling {
    AsWritten,
    Protected,
}

impl ExternalId {
    /// How a call's first request is spelled.
    pub fn first_spelling(self) -> Spelling {
        match self {
            Self::None | Self::Shared => Spelling::AsWritten,
            Self::Automatic | Self::Derived | Self::Callers => Spelling::Protected,
        }
    }
}

/// How a body is protected.
pub(super) struct Protection {
    pub external_id: ExternalId,
    /// `None` if the body needs no change.
    pub body: Option<Vec<u8>>,
    /// Whether the key may come to hold the body as written, through this call or an earlier release's.
    pub has_two_spellings: bool,
}

/// A JSON object whose values are left as they were written.
type RawFields<'a> = BTreeMap<String, &'a RawValue>;

impl Dedupe {
    /// For `create_once`. Done on the JSON, and last, so that no extra and no replaced body can undo it.
    pub(super) fn once(&self, body: &[u8], external_id: &str) -> Option<Protection> {
        let body = self.overwrite(serde_json::from_slice(body).ok()?, &to_raw_value(external_id).ok()?);
        Some(Protection { external_id: ExternalId::Callers, body: Some(body?), has_two_spellings: false })
    }

    /// For a plain create. `key` is `None` where the client is to add nothing.
    pub(super) fn protect(&self, body: &[u8], key: Option<&IdempotencyKey>) -> Option<Protection> {
        static FINDERS: LazyLock<[Finder; 2]> = LazyLock::new(|| [EXTERNAL_ID, DEDUPE_ON].map(Finder::new));
        let names = [EXTERNAL_ID, DEDUPE_ON];
        // The search spares most bodies from being parsed.
        let is_mentioned = FINDERS.iter().any(|name| name.find(body).is_some());
        let fields: RawFields =
            if is_mentioned { serde_json::from_slice(body).ok()? } else { RawFields::new() };
        let has_a_null = names.iter().any(|name| fields.get(*name).is_some_and(|it| it.get() == "null"));
        let given = names.map(|name| fields.get(name).copied().filter(|value| value.get() != "null"));
        let (external_id, body, has_two_spellings) = match given {
            [Some(id), _] if id.get() == r#""""# => return None,
            [Some(_), Some(on)] if serde_json::from_str::<String>(on.get()).ok()? == self.on => {
                (ExternalId::Callers, None, false)
            }
            [_, Some(_)] => return None,
            [Some(id), None] => (ExternalId::Shared, Some(key.and(self.overwrite(fields, id))?), true),
            [None, None] => {
                let (whose, id) = match key?.external_id() {
                    Some(id) => (ExternalId::Automatic, id),
                    None => (ExternalId::Derived, key?.external_id_with(body)),
                };
                let body = if has_a_null {
                    self.overwrite(fields, &to_raw_value(&id).ok()?)
                } else {
                    self.prepend(body, &id)
                };
                (whose, Some(body?), whose == ExternalId::Derived || has_a_null)
            }
        };
        Some(Protection { external_id, body, has_two_spellings })
    }

    fn overwrite(&self, fields: RawFields<'_>, external_id: &RawValue) -> Option<Vec<u8>> {
        let on = to_raw_value(self.on).ok()?;
        let mut fields: RawFields = fields;
        fields.extend([(EXTERNAL_ID.into(), external_id), (DEDUPE_ON.into(), &*on)]);
        serde_json::to_vec(&fields).ok()
    }

    /// Puts both fields at the start of an object that has neither. The id is ours, and needs no escaping.
    fn prepend(&self, body: &[u8], external_id: &str) -> Option<Vec<u8>> {
        let rest = body.strip_prefix(b"{")?;
        let (on, comma) = (to_raw_value(self.on).ok()?, if rest == b"}" { "" } else { "," });
        let both = [r#"{"dedupeOn":"#, on.get(), r#","externalId":""#, external_id, "\"", comma].concat();
        Some([both.as_bytes(), rest].concat())
    }
}
