//! Where a list has its items, how it is paged, and what each query parameter does to it.

use serde_json::{Value, json};

use super::filler::{Side, number};
use super::routes::Route;
use super::schemas::Schemas;
use crate::codegen::api::{Next, Paging};
use crate::codegen::names::letters;
use crate::codegen::schema::Parts;

/// What documents call the number of items on a page, as `letters` gives it.
const PAGE_SIZES: [&str; 7] = ["limit", "pagesize", "perpage", "pagelimit", "size", "maxresults", "take"];

/// The field that holds a list's items, unless the response is a bare array, and their schema.
pub fn items<'a>(route: &Route<'a>, schemas: &Schemas<'a>) -> Option<(Option<&'a str>, Parts<'a>)> {
    let page = route.successes.first()?.json.as_ref()?;
    if let Some(item) = schemas.items(page) {
        return Some((None, item));
    }
    let (fields, paging) = (schemas.fields(page), route.operation.paging.as_ref());
    let is_items = |name: &str| paging.map_or(!fields.contains_key("id"), |it| it.items.name == name);
    let candidates = fields.iter().filter(|(name, _)| is_items(name));
    let mut arrays = candidates.filter_map(|(name, field)| Some((Some(*name), schemas.items(field)?)));
    arrays.next().filter(|_| arrays.next().is_none())
}

/// The fake's `Parameter`s.
pub fn query<'a>(route: &Route<'a>, schemas: &mut Schemas<'a>) -> Value {
    let fields = items(route, schemas).map(|(_, item)| schemas.any_fields(&item)).unwrap_or_default();
    let layout = route.operation.paging.as_ref().map(pages).unwrap_or_default();
    let parameters = route.parameters.iter().filter(|node| node["in"].text() == Some("query"));
    let parameters = parameters.filter_map(|node| {
        let (name, parts) = (node["name"].text()?, schemas.parts(&node["schema"]));
        let size = |keyword| number(&parts, keyword).filter(|size| *size >= 1.0).map(|size| size as u32);
        let role = if layout["parameter"] == name {
            json!("Position")
        } else if PAGE_SIZES.contains(&&*letters(name)) {
            json!({ "Size": { "default": size("default"), "most": size("maximum") } })
        } else if fields.iter().any(|(field, _)| *field == name) {
            json!({ "Filter": { "is_list": schemas.items(&parts).is_some() } })
        } else {
            json!("Unknown")
        };
        let schema = schemas.link(&parts, name, Side::Request);
        Some(json!({ "name": name, "is_required": node["required"].is_true(), "schema": schema, "role": role }))
    });
    parameters.collect()
}

/// The fake's `PageLayout`.
pub fn pages(paging: &Paging) -> Value {
    let mut pages = match &paging.next {
        Next::Cursor { parameter, at } => json!({ "by": "Cursor", "parameter": parameter, "next": at }),
        Next::Link { at } => json!({ "by": "Link", "next": at }),
        Next::LastId { parameter } => json!({ "by": "LastId", "parameter": parameter }),
        Next::Offset { parameter, total_items } => {
            json!({ "by": "Offset", "parameter": parameter, "total_items": total_items })
        }
        Next::Number { parameter, first, total_pages } => {
            json!({ "by": { "Number": first }, "parameter": parameter, "total_pages": total_pages })
        }
        Next::Successor { parameter, at } => {
            json!({ "by": { "Number": 1 }, "parameter": parameter, "own_number": at })
        }
    };
    pages["items"] = json!(paging.items.name);
    pages["has_more"] = json!(paging.has_more);
    pages
}
