//! What the fake server is told about the document: JSON for the types of `src/testing/contract.rs`.
//!
//! Whatever can be decided from the document alone is decided here, so that the fake only follows it.

mod filler;
mod lists;
mod routes;
mod schemas;
mod words;
mod work;

use serde_json::json;

use super::Generated;
use super::api::Api;
use super::schema::Shape;
use filler::Side;
use routes::Route;
use schemas::Schemas;

/// Whether there is an enum with which the fake's states can be compared.
pub fn has_envelope_status(api: &Api) -> bool {
    let mut definitions = api.types.definitions.iter();
    definitions.any(|ty| ty.name == "EnvelopeStatus" && matches!(ty.shape, Shape::Enum(_)) && !ty.hidden)
}

/// A table of schemas, and the contract that refers to them by position.
pub fn contract(Generated { document, api, bundled, .. }: &Generated) -> String {
    let mut schemas = Schemas::new(document);
    let routes = Route::all(&schemas, api, bundled.as_ref());
    let operations: Vec<_> = routes.iter().map(|route| operation(route, &routes, &mut schemas)).collect();

    let events = routes.iter().find(|route| route.is("events.list"));
    let event = events.and_then(|route| lists::items(route, &schemas)).map(|(_, event)| event);
    let after_scheme = api.base_url.as_deref().and_then(|url| url.split_once("://")).unzip().1;
    let base_path = after_scheme.and_then(|rest| rest.find('/').map(|start| &rest[start..]));
    let contract = json!({
        "base_path": base_path.unwrap_or_default().trim_end_matches('/'),
        "operations": operations,
        "signing_page": {
            "name": "fake.sign", "counterpart": "fake.sign", "public": true,
            "method": "POST", "path": "/fake/sign/{id}/{recipientId}", "successes": [{ "status": 204 }],
        },
        "words": words::of(&routes, event.as_ref(), &schemas),
        "event": work::blueprint(event.as_slice(), "id", "events", &mut schemas),
    });
    json!([schemas.finish(), contract]).to_string()
}

fn operation<'a>(route: &Route<'a>, routes: &[Route<'a>], schemas: &mut Schemas<'a>) -> serde_json::Value {
    let (operation, noun) = (route.operation, route.noun());
    let successes = route.successes.iter().map(|success| {
        json!({
            "status": success.status,
            "media_type": success.media_type,
            "json": success.json.as_ref().map(|json| schemas.link(json, noun, Side::Response)),
            "wrapper": success.wrapper.as_ref().map(|(field, _)| field),
        })
    });
    let successes: Vec<_> = successes.collect();
    let files = operation.body.iter().flat_map(|body| body.files()).filter(|file| file.required);
    let body = json!({
        "is_required": route.body["required"].is_true(),
        "media_types": Vec::from_iter(route.body["content"].fields().map(|(name, _)| routes::essence(name))),
        "json": route.request.as_ref().map(|json| schemas.link(json, "body", Side::Request)),
        "files": Vec::from_iter(files.map(|file| &file.name)),
    });
    json!({
        "name": route.name,
        "counterpart": route.counterpart,
        "method": operation.method,
        "path": operation.path,
        "keyed": operation.keyed,
        "public": operation.public,
        "dedupe_on": operation.dedupe.as_ref().map(|dedupe| &dedupe.on),
        "stored": work::stored(route, routes),
        "query": lists::query(route, schemas),
        "body": body,
        "successes": successes,
        "pages": operation.paging.as_ref().map(lists::pages),
        "work": work::of(route, routes, schemas),
    })
}
