//! Lists, filtered and paged as the document says.

use std::borrow::Cow;

use serde_json::{Value, json};
use wiremock::Request;

use super::contract::{Operation, PageLayout, PagedBy, Role};
use super::input::query;
use super::responses::Refusal;
use super::sampler::fill;
use super::schema::as_text;
use super::store::{Collection, RowNumber, Store};

/// A page's size, where the document gives none.
const DEFAULT_SIZE: usize = 20;
const LARGEST_SIZE: usize = 100;

/// The parameter in the links of a list that has none of its own.
const LINK_PARAMETER: &str = "fakeCursor";

/// The rows that a request asks for, before they are cut into pages.
pub(super) struct Listing<'a> {
    store: &'a Store,
    all: Option<&'a Collection>,
    rows: Cow<'a, [RowNumber]>,
    size: usize,
    request: &'a Request,
    layout: Option<&'a PageLayout>,
}

impl<'a> Listing<'a> {
    pub fn of(
        store: &'a Store,
        all: Option<&'a Collection>,
        request: &'a Request,
        operation: &'a Operation,
    ) -> Result<Self, Refusal> {
        let (mut rows, mut size) = (Cow::Borrowed(all.map_or(&[][..], |all| &all.rows)), DEFAULT_SIZE);
        for parameter in &operation.query {
            let (name, mut given) = (&parameter.name, Vec::new());
            for (key, value) in request.url.query_pairs() {
                match key.strip_prefix(name) {
                    Some("" | "[]") => given.push(value),
                    Some(inner) if inner.starts_with('[') => return Err(unknown(&key)),
                    _ => {}
                }
            }
            match (&parameter.role, given.first()) {
                (Role::Size { default, .. }, None) => size = default.unwrap_or(DEFAULT_SIZE),
                (Role::Size { default, most }, Some(asked)) => match asked.parse::<usize>() {
                    Ok(asked @ 1..) => {
                        size = asked.min(most.unwrap_or(default.unwrap_or(0).max(LARGEST_SIZE)))
                    }
                    _ => return Err(Refusal::invalid(format!("`{name}` must be a positive integer"))),
                },
                (Role::Filter { is_list }, Some(_)) => rows.to_mut().retain(|&row| {
                    let field = &store.get(row)[name];
                    let text = as_text(field).unwrap_or(field.to_string());
                    let is_separator = |letter| *is_list && letter == ',';
                    given.iter().flat_map(|it| it.split(is_separator)).any(|it| it == text)
                }),
                // A required one leaves no way to do without it.
                (Role::Unknown, Some(_)) if !parameter.is_required => return Err(unknown(name)),
                _ => {}
            }
        }
        Ok(Self { store, all, rows, size, request, layout: operation.pages.as_ref() })
    }

    /// The response's body. `field` holds the items, unless they are the whole of it.
    pub fn show(&self, field: Option<&str>, uri: &str) -> Result<Value, Refusal> {
        let items = |rows: &[RowNumber]| Value::from_iter(rows.iter().map(|&row| self.store.get(row)));
        let Some(layout) = self.layout else {
            return Ok(field.map_or_else(|| items(&self.rows), |field| json!({ field: items(&self.rows) })));
        };
        let (size, total, start) = (self.size, self.rows.len(), self.start(layout)?);
        let rest = self.rows.get(start..).unwrap_or_default();
        let next = rest.get(size).map(|row| match layout.by {
            PagedBy::Link => link(uri, &self.request.url, *row),
            _ => row.to_string(),
        });
        let first_number = if let PagedBy::Number(first) = layout.by { first } else { 0 };
        let mut page = json!({ &layout.items: items(&rest[..size.min(rest.len())]) });
        for (place, value) in [
            (&layout.next, json!(next)),
            (&layout.has_more, json!(next.is_some())),
            (&layout.own_number, json!(start / size + first_number)),
            (&layout.total_items, json!(total)),
            (&layout.total_pages, json!(total.div_ceil(size))),
        ] {
            let nested =
                place.as_ref().map(|names| names.iter().rfold(value, |inner, name| json!({ name: inner })));
            fill(&mut page, nested.unwrap_or_default());
        }
        // A page may have these although its paging needs none of them.
        let usual = json!({ "total": total, "totalCount": total, "hasMore": next.is_some(), "limit": size });
        fill(&mut page, usual);
        Ok(page)
    }

    /// How many rows come before the page. A cursor is the page's first row.
    fn start(&self, layout: &PageLayout) -> Result<usize, Refusal> {
        let parameter = layout.parameter.as_deref().unwrap_or(LINK_PARAMETER);
        let Some(asked) = query(self.request, parameter) else { return Ok(0) };
        let (number, before) =
            (asked.parse::<usize>().ok(), |first| self.rows.partition_point(|&row| row < first));
        let start = match layout.by {
            PagedBy::Cursor | PagedBy::Link => number.map(before),
            PagedBy::LastId => self.all.and_then(|all| all.by_id.get(&asked)).map(|last| before(last + 1)),
            PagedBy::Offset => number,
            PagedBy::Number(first) => number.and_then(|it| it.checked_sub(first)?.checked_mul(self.size)),
        };
        start.ok_or_else(|| Refusal::invalid(format!("`{parameter}` is not from this list")))
    }
}

/// To ignore a parameter of the document would give the wrong rows unnoticed.
fn unknown(name: &str) -> Refusal {
    Refusal::not_modelled(&format!("the parameter `{name}`"))
}

fn link(uri: &str, asked: &url::Url, first: RowNumber) -> String {
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    query.extend_pairs(asked.query_pairs().filter(|(name, _)| name != LINK_PARAMETER));
    format!("{uri}{}?{}", asked.path(), query.append_pair(LINK_PARAMETER, &first.to_string()).finish())
}
