//! What the OpenAPI document says about an operation. The generator writes these; the engine obeys them.

// Which of these a build uses depends on its document.
#![allow(dead_code)]

use http::Method;
use serde::de::DeserializeOwned;

use super::conventions::Next;
use super::dedupe::{Dedupe, FieldPath};
use super::route::best_match;

/// The facts about one operation that decide how it is sent and retried.
#[derive(Debug, Clone)]
pub(crate) struct Operation {
    /// `resource.method`, as a user writes the call.
    pub name: &'static str,
    pub method: Method,
    /// The path template, such as `/v1/envelopes/{id}`.
    pub path: &'static str,
    /// The `Accept` header.
    pub accept: &'static str,
    pub returns: Returns,
    /// How the server deduplicates it, if its body has `externalId` and `dedupeOn`.
    pub dedupe: Option<&'static Dedupe>,
    /// It has an `Idempotency-Key` parameter.
    pub keyed: bool,
    /// Its `security` is empty, so it goes without the API key.
    pub public: bool,
    /// `x-repeatable`: running it twice is harmless, whatever its method.
    pub repeatable: bool,
    /// `x-rate-limit-group`: it is known to be limited, together with the rest of this group.
    pub limit_group: Option<&'static str>,
    /// `x-rate-limit-is-final`: a 429 means "already done a moment ago", so waiting would do it twice.
    pub rate_limit_is_final: bool,
}

impl Operation {
    /// The facts that hold where a document says nothing.
    pub const PLAIN: Self = Self {
        name: "",
        method: Method::GET,
        path: "",
        accept: "application/json, application/problem+json",
        returns: Returns::Json,
        dedupe: None,
        keyed: false,
        public: false,
        repeatable: false,
        limit_group: None,
        rate_limit_is_final: false,
    };

    /// What the document knows of a path that the user wrote.
    pub fn find(operations: &[&Self], method: &Method, path: &str) -> Self {
        let candidates = operations.iter().filter(|known| known.method == method);
        if let Some((known, _)) = best_match(candidates.map(|known| (known, known.path)), path) {
            return Self::clone(known);
        }
        // The vendor gives its public, limited paths as prefixes.
        let mut public = operations.iter().filter(|known| known.public && known.limit_group.is_some());
        let limit_group = public.find(|known| known.is_prefix_of(path)).and_then(|known| known.limit_group);
        Self { method: method.clone(), public: limit_group.is_some(), limit_group, ..Self::PLAIN }
    }

    /// Whether it matters if this runs twice, or not at all.
    pub fn is_write(&self) -> bool {
        !self.method.is_safe() && !self.repeatable
    }

    fn is_prefix_of(&self, path: &str) -> bool {
        let fixed = self.path.split('{').next().unwrap_or_default().trim_end_matches('/');
        path.strip_prefix(fixed).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    }
}

/// What the body of a success is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Returns {
    Json,
    /// JSON, or no body.
    OptionalJson,
    /// Text, nothing, or something of which the document does not tell.
    Other,
    /// A download of a type that `accept` names.
    File,
}

impl Returns {
    /// The same response, read as JSON. That makes no body due where the document promises none.
    pub fn as_json(self) -> Self {
        if self == Self::Json { self } else { Self::OptionalJson }
    }
}

/// Where a page keeps its items, and how to ask for the next one.
#[derive(Debug, Clone, Copy)]
pub struct Paging {
    /// The top-level field that holds the items.
    pub(crate) items: &'static str,
    /// Every top-level field that the document gives a page.
    pub(crate) fields: &'static [&'static str],
    pub(crate) next: Next<&'static str, FieldPath>,
    /// The flag that says whether more pages follow.
    pub(crate) has_more: Option<FieldPath>,
}

/// An operation whose response is one page of a list, which gives its [`Call`](crate::Call)
/// [`items`](crate::Call::items) and [`pages`](crate::Call::pages).
///
/// Only generated code can implement it.
pub trait List {
    /// One response.
    type Page: Send + 'static;
    /// One entry of the list.
    type Item: DeserializeOwned + Send + 'static;

    #[doc(hidden)]
    const PAGING: Paging;
}
