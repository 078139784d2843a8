//! What an operation does to the fake's store, as far as its path and its schemas tell.

use serde_json::{Value, json};

use super::filler::{Place, Side};
use super::lists;
use super::routes::Route;
use super::schemas::Schemas;
use crate::codegen::api::counterparts::meaning;
use crate::codegen::names::letters;
use crate::codegen::schema::Parts;

/// The fake's `Work`.
pub fn of<'a>(route: &Route<'a>, routes: &[Route<'a>], schemas: &mut Schemas<'a>) -> Value {
    let outline = route.outline();
    match (&*route.operation.method, &outline[..]) {
        _ if is_create(route, routes) => {
            let one = [&outline[..], &[None]].concat();
            let fetched = find(routes, "GET", &one).into_iter().flat_map(Route::resources);
            let shapes: Vec<_> = route.resources().rev().chain(fetched).collect();
            let id_field = id_field(&one, &shapes, routes, schemas);
            json!({ "Create": blueprint(&shapes, id_field, route.noun(), schemas) })
        }
        ("GET", [.., Some(_)]) => lists::items(route, schemas)
            .map_or(json!("Echo"), |(field, _)| json!({ "List": { "field": field } })),
        ("GET" | "HEAD" | "OPTIONS", _) => json!("Echo"),
        ("DELETE", [.., None]) => json!("Delete"),
        (_, [.., None]) => json!({ "Change": {} }),
        (_, [.., None, Some(_)]) => json!({ "Change": status_after(route, routes, schemas) }),
        _ => json!("Echo"),
    }
}

/// For each placeholder in the path, whether what it names is in the store, or cannot have been put there.
pub fn stored(route: &Route<'_>, routes: &[Route<'_>]) -> Vec<bool> {
    let outline = route.outline();
    let has_events = routes.iter().any(|it| it.is("envelopes.create"));
    let adds = |it: &Route<'_>| it.operation.method == "POST" || has_events && it.is("events.list");
    let collections = (0..outline.len()).filter(|&at| outline[at].is_none()).map(|at| &outline[..at]);
    collections.map(|path| routes.iter().any(|it| adds(it) && it.outline() == path)).collect()
}

/// The fake's `Blueprint` of a resource that responses show in these shapes.
pub fn blueprint<'a>(
    shapes: &[Parts<'a>],
    id_field: &str,
    noun: &'a str,
    schemas: &mut Schemas<'a>,
) -> Value {
    let id = shapes.iter().flat_map(|shape| schemas.any_fields(shape)).find(|(name, _)| *name == id_field);
    let place = Place { name: "id", id_of: Some(noun), side: Side::Response };
    let id = schemas.link_at(&id.unwrap_or_default().1, place);
    let mut shapes: Vec<_> = shapes.iter().map(|it| schemas.link(it, noun, Side::Response)).collect();
    shapes.dedup();
    json!({ "id_field": id_field, "id": id, "shapes": shapes })
}

fn find<'r, 'a>(routes: &'r [Route<'a>], method: &str, outline: &[Option<&str>]) -> Option<&'r Route<'a>> {
    routes.iter().find(|it| it.operation.method == method && it.outline() == outline)
}

/// Whether it adds to a collection, as opposed to acting on a resource or asking a question.
fn is_create(route: &Route<'_>, routes: &[Route<'_>]) -> bool {
    let outline = route.outline();
    let one = [&outline[..], &[None]].concat();
    route.operation.method == "POST"
        && outline.last() != Some(&None)
        && (route.is("envelopes.create")
            || route.successes.iter().any(|success| success.status == 201)
            || find(routes, "GET", &outline).is_some()
            || routes.iter().any(|other| other.outline().starts_with(&one)))
}

/// `id`, or else the field after which the placeholder for a resource is named: `key` for `{variable_key}`.
fn id_field<'a>(
    one: &[Option<&str>],
    shapes: &[Parts<'a>],
    routes: &[Route<'a>],
    schemas: &Schemas<'a>,
) -> &'a str {
    let below = routes.iter().find(|it| it.outline().starts_with(one));
    let placeholder = below.and_then(|it| it.operation.path.split('/').nth(one.len())).map(letters);
    let is_named = |name| placeholder.as_ref().is_some_and(|it| it.ends_with(&letters(name)));
    let names = shapes.iter().flat_map(|shape| schemas.any_fields(shape)).map(|(name, _)| name);
    let candidates = names.filter(|&name| name == "id" || is_named(name));
    candidates.max_by_key(|&name| (name == "id", name.len())).unwrap_or("id")
}

/// What an action sets: the status that is named after it, as `archived` is after `archive`.
fn status_after<'a>(route: &Route<'a>, routes: &[Route<'a>], schemas: &Schemas<'a>) -> Value {
    let outline = route.outline();
    let fetched = find(routes, "GET", &outline[..outline.len() - 1]).into_iter().flat_map(Route::resources);
    let fields = route.resources().chain(fetched).flat_map(|resource| schemas.any_fields(&resource));
    let statuses: Vec<_> = (fields.filter(|(name, _)| meaning(name) == "status"))
        .flat_map(|(name, field)| schemas.choices(&field).into_iter().map(move |choice| (name, choice)))
        .collect();
    let named = statuses.iter().find(|(_, choice)| letters(choice).starts_with(&letters(route.noun())));
    // Whatever a published template is called, it must not stay a draft.
    let published = statuses.iter().find(|(_, it)| route.is("templates.publish") && letters(it) != "draft");
    Value::Object(
        named.or(published).iter().map(|(name, choice)| (name.to_string(), json!(choice))).collect(),
    )
}
