//! Where a list has its items, how it is paged, and what each query parameter does to it.

use serde_json::{Value, json};

use super::filler::{Side, number};
use super::routes::Route;
use super::schemas::Schemas;
use crate::codegen::api::{Next, Paging};
use crate::codegen::json::Json;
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
    let parameters: Vec<_> = parameters.flat_map(|node| as_sent(node, schemas)).collect();
    let parameters = parameters.into_iter().map(|Sent { name, own_name, parts, is_required }| {
        let size = |keyword| number(&parts, keyword).filter(|size| *size >= 1.0).map(|size| size as u32);
        let role = if layout["parameter"] == name {
            json!("Position")
        } else if PAGE_SIZES.contains(&&*letters(&name)) {
            json!({ "Size": { "default": size("default"), "most": size("maximum") } })
        } else if fields.iter().any(|(field, _)| *field == name) {
            json!({ "Filter": { "is_list": schemas.items(&parts).is_some() } })
        } else {
            json!("Unknown")
        };
        let schema = schemas.link(&parts, own_name, Side::Request);
        json!({ "name": name, "is_required": is_required, "schema": schema, "role": role })
    });
    parameters.collect()
}

/// A name in a query.
struct Sent<'a> {
    name: String,
    /// Without the object around it.
    own_name: &'a str,
    parts: Parts<'a>,
    is_required: bool,
}

/// A parameter that is an object is sent field by field, as `page[size]` or as `size`.
fn as_sent<'a>(node: &'a Json, schemas: &Schemas<'a>) -> Vec<Sent<'a>> {
    let (name, parts) = (node["name"].text().unwrap_or_default(), schemas.parts(&node["schema"]));
    let (fields, is_required) = (schemas.fields(&parts), node["required"].is_true());
    let is_deep = node["style"].text() == Some("deepObject");
    if fields.is_empty() || !is_deep && node["explode"].flag() == Some(false) {
        return vec![Sent { name: name.into(), own_name: name, parts, is_required }];
    }
    let field = |(own_name, field): (&'a str, _)| Sent {
        name: if is_deep { format!("{name}[{own_name}]") } else { own_name.into() },
        own_name,
        parts: field,
        is_required: is_required && parts.required().contains(own_name),
    };
    fields.into_iter().map(field).collect()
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
