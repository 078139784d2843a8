//! The OpenAPI document that the crate was built from, as `codegen/fake/` wrote it down.
//!
//! This is public only for the `check_service` example and the crate's own tests, and may change in any release.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::route::Route;
pub use super::sampler::Sampler;
pub use super::schema::{Link, Schema, as_text};
use crate::request::route::best_match;

#[derive(Debug, Deserialize)]
pub struct Contract {
    /// The path of its server's URL, with no slash at the end.
    pub base_path: String,
    pub operations: Vec<Operation>,
    /// The one operation that is the fake's own, and in no document.
    signing_page: Operation,
    words: HashMap<String, String>,
    pub(super) event: Blueprint,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Operation {
    /// As the client calls it, such as `envelopes.create`.
    pub name: String,
    /// The name of the bundled document's operation that it stands for.
    counterpart: Option<String>,
    pub method: String,
    pub path: String,
    pub(super) keyed: bool,
    pub public: bool,
    /// The value of `dedupeOn` that stands for `externalId`.
    pub(super) dedupe_on: Option<String>,
    /// For each placeholder, whether what it names must be in the store.
    pub(super) stored: Vec<bool>,
    pub query: Vec<Parameter>,
    pub body: Body,
    /// Lowest status first.
    pub successes: Vec<Success>,
    pub pages: Option<PageLayout>,
    pub(super) work: Work,
}

/// What an operation does to the store.
#[derive(Debug, Default, Deserialize)]
pub(super) enum Work {
    /// Nothing. It shows the request's fields, and what its path names.
    #[default]
    Echo,
    Create(Blueprint),
    /// The items are in this field, or are the whole response.
    List {
        field: Option<String>,
    },
    /// Sets the request's fields, and these.
    Change(serde_json::Map<String, Value>),
    Delete,
}

/// What a new resource is made from.
#[derive(Debug, Deserialize)]
pub(super) struct Blueprint {
    pub id_field: String,
    pub id: Link,
    /// The schemas in which responses show it.
    pub shapes: Vec<Link>,
}

#[derive(Debug, Deserialize)]
pub struct Parameter {
    pub name: String,
    pub is_required: bool,
    pub schema: Link,
    pub role: Role,
}

/// What a query parameter does to a list.
#[derive(Debug, Deserialize)]
pub enum Role {
    Position,
    Size {
        default: Option<usize>,
        most: Option<usize>,
    },
    /// It is named after a field of the items.
    Filter {
        is_list: bool,
    },
    Unknown,
}

#[derive(Debug, Default, Deserialize)]
pub struct Body {
    pub(super) is_required: bool,
    pub media_types: Vec<String>,
    pub json: Option<Link>,
    /// The file parts that a form must have.
    pub files: Vec<String>,
}

#[derive(Debug, Deserialize)]
pub struct Success {
    pub(super) status: u16,
    pub media_type: Option<String>,
    pub json: Option<Link>,
    /// The field that holds the resource, if the body is not the resource itself.
    pub(super) wrapper: Option<String>,
}

/// Where a page keeps what. Each place is the field names that lead to it.
#[derive(Debug, Deserialize)]
pub struct PageLayout {
    pub items: String,
    /// The query parameter that asks for another page, unless a link does.
    pub parameter: Option<String>,
    pub by: PagedBy,
    /// The place of the next page's cursor or link.
    pub next: Option<Vec<String>>,
    pub has_more: Option<Vec<String>>,
    pub(super) own_number: Option<Vec<String>>,
    pub(super) total_items: Option<Vec<String>>,
    pub(super) total_pages: Option<Vec<String>>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
pub enum PagedBy {
    Cursor,
    LastId,
    Link,
    Offset,
    /// A page's number, counted from this one.
    Number(usize),
}

impl Contract {
    pub fn built_in() -> &'static Self {
        const WRITTEN: &str = include_str!(concat!(env!("OUT_DIR"), "/contract.json"));
        static BUILT_IN: LazyLock<Contract> =
            LazyLock::new(|| Contract::parse(WRITTEN).expect("the generator writes what this reads"));
        &BUILT_IN
    }

    /// Its schemas are never freed.
    pub fn parse(text: &str) -> serde_json::Result<Self> {
        let (schemas, contract): (Vec<&RawValue>, &RawValue) = serde_json::from_str(text)?;
        Link::load_table(&schemas)?;
        serde_json::from_str(contract.get())
    }

    /// The operation that a request asks for, and the values of its path's placeholders.
    pub fn find(&self, method: &str, path: &str) -> Option<(&Operation, Vec<String>)> {
        let candidates = || self.served().filter(|it| it.method == method).map(|it| (it, &*it.path));
        // A client that was given only `uri()` leaves out the path of the document's server.
        let mut paths = path.strip_prefix(&self.base_path).into_iter().chain([path]);
        let (operation, values) = paths.find_map(|path| best_match(candidates(), path))?;
        Some((operation, values.into_iter().map(String::from).collect()))
    }

    pub(super) fn served(&self) -> impl Iterator<Item = &Operation> {
        self.operations.iter().chain([&self.signing_page])
    }

    pub(super) fn has(&self, route: Route) -> bool {
        self.path_of(route).is_some()
    }

    /// The path of the operation that stands for a route, if the document has one.
    pub(super) fn path_of(&self, route: Route) -> Option<&str> {
        self.served().find(|it| it.route() == Some(route)).map(|it| it.path.trim_end_matches('/'))
    }

    /// What the document calls a field, a state or an event of the bundled one.
    pub(super) fn word<'a>(&'a self, ours: &'a str) -> &'a str {
        self.words.get(ours).map_or(ours, String::as_str)
    }
}

impl Operation {
    pub(super) fn route(&self) -> Option<Route> {
        Route::named(self.counterpart.as_ref()?)
    }
}
