//! An operation, with the schemas of its request and its successes.

use super::schemas::Schemas;
use crate::codegen::api::{Api, Operation, counterparts};
use crate::codegen::json::Json;
use crate::codegen::names::ends_in;
use crate::codegen::schema::Parts;

pub struct Route<'a> {
    /// As the client calls it, such as `envelopes.create`.
    pub name: String,
    /// The name of the bundled document's operation that it stands for.
    pub counterpart: Option<String>,
    pub operation: &'a Operation,
    /// Its own, before those of its path.
    pub parameters: Vec<&'a Json>,
    pub body: &'a Json,
    /// The schema of its body, if that can be JSON.
    pub request: Option<Parts<'a>>,
    /// Lowest status first.
    pub successes: Vec<Success<'a>>,
}

pub struct Success<'a> {
    pub status: u16,
    pub media_type: Option<&'a str>,
    pub json: Option<Parts<'a>>,
    /// The field that holds the resource, if the body is not the resource itself.
    pub wrapper: Option<(&'a str, Parts<'a>)>,
}

impl<'a> Route<'a> {
    /// `bundled` is `None` if that is the document at hand.
    pub fn all(schemas: &Schemas<'a>, api: &'a Api, bundled: Option<&Api>) -> Vec<Self> {
        let items = schemas.document.root["paths"].fields().map(|(_, item)| schemas.resolve(item));
        let nodes = items.flat_map(|item| item.fields().map(move |(_, node)| (schemas.resolve(node), item)));
        let nodes: std::collections::HashMap<_, _> = nodes.map(|found| (found.0.address(), found)).collect();
        let route = |(resource, operation): (&str, &'a Operation)| {
            let (name, (node, item)) = (format!("{resource}.{}", operation.name), nodes[&operation.address]);
            let counterpart = bundled.map_or(Some(name.clone()), |bundled| {
                let (resource, ours) = (bundled.operations()).find(|(our_resource, ours)| {
                    counterparts::is_same_operation(resource, operation, our_resource, ours)
                })?;
                Some(format!("{resource}.{}", ours.name))
            });
            let parameters = node["parameters"].items().iter().chain(item["parameters"].items());
            let parameters = parameters.map(|parameter| schemas.resolve(parameter)).collect();
            let (body, successes) = (schemas.resolve(&node["requestBody"]), successes(node, schemas));
            Self {
                name,
                counterpart,
                operation,
                parameters,
                body,
                request: content(body, schemas).1,
                successes,
            }
        };
        api.operations().map(route).collect()
    }

    /// Whether it stands for the bundled operation of this name.
    pub fn is(&self, counterpart: &str) -> bool {
        self.counterpart.as_deref() == Some(counterpart)
    }

    /// The segments of its path, with `None` for one that has a placeholder.
    pub fn outline(&self) -> Vec<Option<&'a str>> {
        let parts = self.operation.path.split('/').filter(|part| !part.is_empty());
        parts.map(|part| (!part.contains('{')).then_some(part)).collect()
    }

    /// The last word of its path.
    pub fn noun(&self) -> &'a str {
        self.outline().into_iter().flatten().next_back().unwrap_or_default()
    }

    /// The schema of the resource in each success.
    pub fn resources(&self) -> impl DoubleEndedIterator<Item = Parts<'a>> {
        self.successes.iter().filter_map(|it| it.wrapper.clone().unzip().1.or(it.json.clone()))
    }
}

fn successes<'a>(node: &'a Json, schemas: &Schemas<'a>) -> Vec<Success<'a>> {
    // Beside any other response, `default` describes errors.
    let is_alone = node["responses"].fields().count() == 1;
    let mut successes: Vec<_> = (node["responses"].fields())
        .filter(|(status, _)| status.starts_with('2') || is_alone && *status == "default")
        .map(|(status, response)| {
            let status = status.parse().ok().filter(|status| (200..300).contains(status)).unwrap_or(200);
            let (media_type, json) = content(if status == 204 { &Json::Null } else { response }, schemas);
            Success { status, media_type, wrapper: json.as_ref().and_then(|it| wrapper(it, schemas)), json }
        })
        .collect();
    successes.sort_by_key(|success| success.status);
    successes
}

/// The media type of a body, JSON for preference, and its schema if it is JSON.
fn content<'a>(holder: &'a Json, schemas: &Schemas<'a>) -> (Option<&'a str>, Option<Parts<'a>>) {
    let offered = schemas.resolve(holder)["content"].fields().map(|(name, media)| {
        let parts = schemas.parts(&media["schema"]);
        let is_json = (name.contains("json") || name == "*/*" && media.has("schema")) && !parts.is_binary();
        (Some(name), is_json.then_some(parts))
    });
    offered.min_by_key(|(_, json)| json.is_none()).unwrap_or_default()
}

/// A media type without its parameters.
pub fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_lowercase()
}

fn wrapper<'a>(body: &Parts<'a>, schemas: &Schemas<'a>) -> Option<(&'a str, Parts<'a>)> {
    let mut fields = schemas.fields(body);
    // Many fields beside it make it a part of the resource, such as its owner.
    let may_wrap = !fields.contains_key("id") && fields.len() <= 3;
    fields.retain(|_, field| field.properties().keys().any(|name| ends_in(name, &["id", "uuid"])));
    fields.pop().filter(|_| may_wrap && fields.is_empty())
}
