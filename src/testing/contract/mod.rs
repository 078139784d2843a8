//! The OpenAPI document that the crate was built from, as data.
//!
//! This is public only for the `check_service` example and the crate's own tests, and may change in any release.

mod sample;
mod schema;

use std::sync::LazyLock;

use http::{Method, StatusCode};
use serde_json::Value;

pub(super) use sample::Sampler;
pub use schema::Schema;

use super::route::Route;

/// What documents call the number of items on a page, as [`letters`] gives it.
const PAGE_SIZES: [&str; 7] = ["limit", "pagesize", "perpage", "pagelimit", "size", "maxresults", "take"];

/// A document and its operations.
#[derive(Debug)]
pub struct Contract {
    document: Value,
    /// Whether it is the crate's own reconstruction.
    pub is_bundled: bool,
    /// The path of its server's URL, with no slash at the end.
    pub base_path: String,
    /// In the document's order, resource by resource.
    pub operations: Vec<ContractOperation>,
}

/// One operation of a [`Contract`].
#[derive(Debug)]
pub struct ContractOperation {
    /// As the client calls it, such as `envelopes.create`.
    pub name: String,
    /// Its HTTP method.
    pub method: Method,
    /// With its placeholders in braces.
    pub path: String,
    /// How its pages follow each other, if it is a list.
    pub pages: Option<PageLayout>,
    pub(super) keyed: bool,
    /// Whether it needs no API key.
    pub public: bool,
    /// Its counterpart in the bundled document.
    pub(super) route: Option<Route>,
    /// Its JSON pointer in the document.
    place: String,
}

/// Where a page keeps what. Each place is a JSON pointer into the page.
#[derive(Debug)]
pub struct PageLayout {
    /// The field that holds the items.
    pub items: String,
    /// The query parameter that asks for another page, unless a link does.
    pub parameter: Option<String>,
    /// What that parameter is set to.
    pub by: PagedBy,
    /// The place of the next page's cursor or link.
    pub next: Option<String>,
    /// The place of the flag that says whether more follow.
    pub has_more: Option<String>,
    pub(super) own_number: Option<String>,
    pub(super) total_items: Option<String>,
    pub(super) total_pages: Option<String>,
}

/// How the next page is asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PagedBy {
    /// By a cursor that the page gives.
    Cursor,
    /// By the id of the page's last item.
    LastId,
    /// By a URL that the page gives.
    Link,
    /// By the number of items to skip.
    Offset,
    /// By a page's number, counted from this one.
    Number(u64),
}

/// A query parameter of an operation.
#[derive(Debug)]
pub struct QueryParameter<'a> {
    /// As it is sent.
    pub name: &'a str,
    /// Whether the document demands it.
    pub required: bool,
    /// What it may be.
    pub schema: Schema<'a>,
}

/// A response that an operation gives when it succeeds.
#[derive(Debug)]
pub struct Success<'a> {
    /// Its status.
    pub status: StatusCode,
    /// Its media type, JSON for preference, if it has a body.
    pub media_type: Option<&'a str>,
    /// The schema of its body, if that is JSON.
    pub json: Option<Schema<'a>>,
}

impl Contract {
    /// That of the document which the crate was built from.
    pub fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Contract> = LazyLock::new(|| {
            let text = include_str!(concat!(env!("OUT_DIR"), "/contract.json"));
            Contract::parse(text).expect("the generator writes a contract that can be read")
        });
        &BUILT_IN
    }

    /// Reads what the generator's `fake::contract` writes.
    pub fn parse(text: &str) -> Option<Self> {
        let mut written: Value = serde_json::from_str(text).ok()?;
        let base_url = written["baseUrl"].as_str().and_then(|url| url::Url::parse(url).ok());
        let operations = written["operations"].as_array()?.iter().map(ContractOperation::read);
        Some(Self {
            is_bundled: written["isBundled"] == true,
            base_path: base_url.as_ref().map_or("", |url| url.path().trim_end_matches('/')).to_owned(),
            operations: operations.collect::<Option<_>>()?,
            document: written["document"].take(),
        })
    }

    /// The operation of this method at this path, whatever its placeholders are called.
    pub fn operation(&self, method: &Method, path: &str) -> Option<&ContractOperation> {
        self.operations.iter().find(|it| it.method == method && outline(&it.path).eq(outline(path)))
    }

    /// The query parameters of an operation and of its path.
    pub fn query(&self, operation: &ContractOperation) -> Vec<QueryParameter<'_>> {
        let path_item = operation.place.rsplit_once('/').map_or("", |(parent, _)| parent);
        let lists = [&*operation.place, path_item].map(|place| &self.at(place)["parameters"]);
        let nodes = lists.into_iter().filter_map(Value::as_array).flatten().map(|node| self.resolve(node));
        let read = |node| {
            let node: &Value = node;
            let (name, required) = (node["name"].as_str()?, node["required"] == true);
            Some(QueryParameter { name, required, schema: self.schema(&node["schema"]) })
        };
        nodes.filter(|node| node["in"] == "query").filter_map(read).collect()
    }

    /// An operation's successes, lowest status first.
    pub fn successes(&self, operation: &ContractOperation) -> Vec<Success<'_>> {
        let responses = self.at(&operation.place)["responses"].as_object();
        // Beside any other response, `default` describes errors.
        let is_alone = responses.is_some_and(|responses| responses.len() == 1);
        let mut successes: Vec<_> = (responses.into_iter().flatten())
            .filter(|(status, _)| status.starts_with('2') || is_alone && *status == "default")
            .map(|(status, response)| {
                let status = status.parse().unwrap_or(StatusCode::OK);
                let (media_type, json) = match status {
                    StatusCode::NO_CONTENT => (None, None),
                    _ => self.content(response),
                };
                Success { status, media_type, json }
            })
            .collect();
        successes.sort_by_key(|success| success.status);
        successes
    }

    /// The schema of an operation's request body, if that can be JSON.
    pub fn request_body(&self, operation: &ContractOperation) -> Option<Schema<'_>> {
        self.content(&self.at(&operation.place)["requestBody"]).1
    }

    fn content<'a>(&'a self, holder: &'a Value) -> (Option<&'a str>, Option<Schema<'a>>) {
        let offered = self.resolve(holder)["content"].as_object().into_iter().flatten();
        let offered = offered.map(|(name, media)| {
            let schema = self.schema(&media["schema"]);
            let may_be_json = name.contains("json") || name == "*/*" && media.get("schema").is_some();
            let is_json = may_be_json && schema.keyword("format") != "binary";
            (Some(name.as_str()), is_json.then_some(schema))
        });
        offered.min_by_key(|(_, json)| json.is_none()).unwrap_or_default()
    }

    fn schema<'a>(&'a self, node: &'a Value) -> Schema<'a> {
        Schema::new(&self.document, [node])
    }

    fn at(&self, place: &str) -> &Value {
        self.document.pointer(place).unwrap_or(&Value::Null)
    }

    /// The generator has ruled out loops of references.
    fn resolve<'a>(&'a self, node: &'a Value) -> &'a Value {
        schema::referent(&self.document, node).map_or(node, |target| self.resolve(target))
    }
}

impl ContractOperation {
    pub(super) fn read(row: &Value) -> Option<Self> {
        let (name, path) = (as_text(&row["name"])?, as_text(&row["path"])?);
        let method = row["method"].as_str()?.parse().ok()?;
        Some(Self {
            route: Route::counterpart(&name, &method, &path),
            name,
            method,
            path,
            pages: PageLayout::read(&row["pages"]),
            keyed: row["keyed"] == true,
            public: row["public"] == true,
            place: as_text(&row["place"])?,
        })
    }
}

impl PageLayout {
    fn read(row: &Value) -> Option<Self> {
        let by = match row["by"].as_str()? {
            "cursor" => PagedBy::Cursor,
            "lastId" => PagedBy::LastId,
            "link" => PagedBy::Link,
            "offset" => PagedBy::Offset,
            _ => PagedBy::Number(row["first"].as_u64()?),
        };
        Some(Self {
            items: as_text(&row["items"])?,
            parameter: as_text(&row["parameter"]),
            by,
            next: as_text(&row["next"]),
            has_more: as_text(&row["hasMore"]),
            own_number: as_text(&row["ownNumber"]),
            total_items: as_text(&row["totalItems"]),
            total_pages: as_text(&row["totalPages"]),
        })
    }
}

/// Whether a query parameter of this name sets the number of items on a page.
pub fn is_page_size(name: &str) -> bool {
    PAGE_SIZES.contains(&letters(name).as_str())
}

/// A name without its case and separators, so that `external_id` is `externalId`.
pub(super) fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase()).collect()
}

/// The segments of a path, with `None` for one that has a placeholder.
pub(super) fn outline(path: &str) -> impl Iterator<Item = Option<&str>> {
    path.split('/').filter(|part| !part.is_empty()).map(|part| (!part.contains('{')).then_some(part))
}

/// A string or a number, as it would stand in a URL.
pub fn as_text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or(value.as_number().map(ToString::to_string))
}
