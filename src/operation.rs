//! What the OpenAPI document says about an operation. The generator writes these; the engine obeys them.

// Which of these a build uses depends on its document.
#![allow(dead_code)]

use http::Method;
use serde::de::DeserializeOwned;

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
        keyed: false,
        public: false,
        repeatable: false,
        limit_group: None,
        rate_limit_is_final: false,
    };
}

/// How an array or object is written into a query or form: OpenAPI's `style` and `explode`.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Style {
    /// `tag=a&tag=b`; an object's members become parameters of their own.
    Exploded,
    /// `tag=a,b`, with this separator.
    Joined(char),
    /// `filter[name][eq]=a`.
    DeepObject,
    /// The value's JSON text.
    Json,
}

/// The member names that lead from the top of a page to a value.
pub(crate) type MemberPath = &'static [&'static str];

/// Where a page keeps its items, and how to ask for the next one.
#[derive(Debug, Clone, Copy)]
pub struct Paging {
    /// The top-level member that holds the items.
    pub(crate) items: &'static str,
    /// Every top-level member that the document gives a page.
    pub(crate) members: &'static [&'static str],
    pub(crate) next: Next,
}

/// How one page leads to the next. A `parameter` is a query name as it is sent, such as `page[after]`.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Next {
    /// The page has a cursor, to send back.
    Cursor { parameter: &'static str, at: MemberPath },
    /// The page has the next page's URL, of which only the query is used.
    Link { at: MemberPath },
    /// The parameter counts the items to skip.
    Offset { parameter: &'static str, total_items: Option<MemberPath> },
    /// The parameter counts pages, from `first`.
    Number { parameter: &'static str, first: u64, total_pages: Option<MemberPath> },
    /// The parameter counts pages from an unknown start, but each page gives its own number.
    Successor { parameter: &'static str, at: MemberPath },
}

/// An operation whose answer is one page of a list, which gives its [`Call`](crate::Call)
/// [`items`](crate::Call::items) and [`pages`](crate::Call::pages).
///
/// Only generated code can implement it.
pub trait List {
    /// One answer.
    type Page: Send + 'static;
    /// One entry of the list.
    type Item: DeserializeOwned + Send + 'static;

    #[doc(hidden)]
    const PAGING: Paging;
}
