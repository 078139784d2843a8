//! What the fake server is told about the document. `src/testing/contract/` reads it.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::api::{Api, Next, Paging};
use super::document::{Document, walk};
use super::schema::Shape;

/// Whether there is an enum with which the fake's states can be compared.
pub fn has_envelope_status(api: &Api) -> bool {
    let mut definitions = api.types.definitions.iter();
    definitions.any(|ty| ty.name == "EnvelopeStatus" && matches!(ty.shape, Shape::Enum(_)) && !ty.hidden)
}

/// The document as JSON, beside a table of its operations.
pub fn contract(document: &Document, api: &Api) -> String {
    let mut places = HashMap::new();
    walk(&document.root, &mut String::new(), &mut |node, place| {
        if node.has("responses") || node.has("operationId") {
            places.insert(node.address(), place.to_owned());
        }
    });
    let operations = api.resources.iter().flat_map(|resource| {
        resource.operations.iter().map(|operation| {
            json!({
                "name": format!("{}.{}", resource.name, operation.name),
                "method": operation.method,
                "path": operation.path,
                "keyed": operation.keyed,
                "public": operation.public,
                "pages": operation.paging.as_ref().map(pages),
                "place": places.get(&operation.address).map_or("", String::as_str),
            })
        })
    });
    let contract = json!({
        "isBundled": document.is_bundled,
        "baseUrl": api.base_url,
        "operations": operations.collect::<Value>(),
        "document": document.root.to_value(),
    });
    contract.to_string()
}

fn pages(paging: &Paging) -> Value {
    let maybe = |steps: &Option<Vec<String>>| steps.as_deref().map(pointer);
    let mut pages = match &paging.next {
        Next::Cursor { parameter, at } => {
            json!({ "by": "cursor", "parameter": parameter, "next": pointer(at) })
        }
        Next::Link { at } => json!({ "by": "link", "next": pointer(at) }),
        Next::LastId { parameter } => json!({ "by": "lastId", "parameter": parameter }),
        Next::Offset { parameter, total_items } => {
            json!({ "by": "offset", "parameter": parameter, "totalItems": maybe(total_items) })
        }
        Next::Number { parameter, first, total_pages } => {
            json!({ "by": "number", "parameter": parameter, "first": first, "totalPages": maybe(total_pages) })
        }
        Next::Successor { parameter, at } => {
            json!({ "by": "number", "parameter": parameter, "first": 1, "ownNumber": pointer(at) })
        }
    };
    pages["items"] = paging.items.name.clone().into();
    pages["hasMore"] = maybe(&paging.has_more).into();
    pages
}

fn pointer(steps: &[String]) -> String {
    steps.iter().map(|step| format!("/{}", step.replace('~', "~0").replace('/', "~1"))).collect()
}
