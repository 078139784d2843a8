//! The names that a person would have chosen: `createEnvelope` under Envelopes is `envelopes().create`.

use super::{Operation, Source};
use crate::codegen::names::{Namespace, is_plural, singular, snake, words};
use crate::codegen::schema::{Ty, Types};

const CLIENT_METHODS: &[&str] = &[
    "batch",
    "builder",
    "clone",
    "from_env",
    "into",
    "request",
    "shutdown",
    "stats",
    "try_into",
    "with_api_key",
];
const HANDLE_METHODS: &[&str] = &["clone", "into", "try_into"];
const PREPOSITIONS: &[&str] = &["as", "by", "for", "from", "in", "into", "of", "on", "to", "with"];

pub fn resource_namespace() -> Namespace {
    Namespace::reserving(CLIENT_METHODS, "_api")
}

/// A tag's words, without a remark such as `(deprecated)`.
pub fn tag_name(tag: &str) -> String {
    let tag = tag.split(" (").next().unwrap_or(tag);
    let mut words = words(tag);
    // `XCom` and `eSign` are one word each.
    if words.len() > 1 && words[0].len() == 1 && tag.as_bytes()[1].is_ascii_uppercase() {
        let initial = words.remove(0);
        words[0].insert_str(0, &initial);
    }
    words.join("_")
}

/// The first tag, or else the first noun of the path.
pub fn resource(source: &Source) -> String {
    let tag = source.node["tags"].items().first().and_then(|tag| tag.text()).map(tag_name);
    let from_path = || nouns(&source.path).first().map_or("api".to_owned(), |noun| noun.join("_"));
    tag.filter(|tag| !tag.is_empty()).unwrap_or_else(from_path)
}

/// What the names of an operation's inline types start with: its name, with the noun left in.
pub fn type_stem(source: &Source, resource: &str) -> String {
    let id = source.node["operationId"].spelling();
    let name = full_name(id.as_deref(), source.method, &source.path);
    if name.len() > 1 { name.join("_") } else { format!("{}_{resource}", name.concat()) }
}

/// Gives every operation its shortest name that is free.
pub fn name_methods(resource: &str, operations: &mut [Operation], types: &Types) {
    let mut wishes = Vec::new();
    for operation in operations {
        let (id, method) = (operation.id.as_deref(), operation.method.to_lowercase());
        let full = full_name(id, &method, &operation.path);
        let (mut short, was_plural) = without_noun(&full, resource);
        let ended_in_noun = short.len() < full.len() && full.starts_with(&short);
        // `Envelopes_VoidEnvelope` has the noun twice, whereas `teamSubTeams` means it.
        if id.is_some_and(|id| id.contains(['_', '.', '/']) && id.contains(char::is_uppercase)) {
            short = without_noun(&short, resource).0;
        }
        // In `create offers signers`, the offer only says where the signers are.
        let parents =
            nouns(&operation.path).split_last().map(|(_, parents)| parents.concat()).unwrap_or_default();
        if ended_in_noun && full == path_name(&method, &operation.path) && short[1..] == parents {
            short.truncate(1);
        }
        match short[0].as_str() {
            "get" if was_plural && ended_in_noun && returns_many(operation, types) => {
                short[0] = "list".to_owned()
            }
            "post" if short.len() == 1 => short[0] = "create".to_owned(),
            "post" if ended_in_noun => _ = short.remove(0),
            _ => {}
        }
        let from_path = without_noun(&path_name(&method, &operation.path), resource).0;
        let with_method = [&full[..], &[method]].concat();
        let names = [short, full, from_path, with_method];
        wishes.push((was_plural, names.map(|name| snake(&name.join("_"))), operation));
    }
    // Of `patchDags` and `patchDag`, the one about a single thing is `patch`.
    wishes.sort_by_key(|(was_plural, ..)| *was_plural);
    let mut taken = Namespace::reserving(HANDLE_METHODS, "_one");
    for (_, names, operation) in wishes {
        operation.name =
            taken.claim(names.iter().find(|name| taken.is_free(name)).unwrap_or(&names[0]).clone());
    }
}

fn returns_many(operation: &Operation, types: &Types) -> bool {
    let is_list = |ty: &Ty| matches!(ty, Ty::List(_));
    let is_page = |ty: &Ty| types.fields(ty).iter().filter(|field| is_list(&field.ty)).count() == 1;
    let holds_many = operation.response.payload.ty().is_some_and(|ty| is_list(ty) || is_page(ty));
    operation.paging.is_some() || holds_many && !operation.path.ends_with('}')
}

/// The words of the id, less what a framework added; never empty.
/// An id that only restates the route counts as none.
fn full_name(id: Option<&str>, method: &str, path: &str) -> Vec<String> {
    let mut name = words(id.unwrap_or_default());
    let route = words(path);
    let with_method = [&route[..], &[method.to_owned()]].concat();
    // FastAPI: `read_item_items__id__get`.
    if name.ends_with(&with_method)
        && id.is_some_and(|id| id.contains("__") || name.len() > with_method.len())
    {
        name.truncate(name.len() - with_method.len());
    }
    // Springfox: `createUsingPOST_1`.
    if let Some(at) = name.windows(2).position(|pair| pair[0] == "using" && pair[1] == method) {
        name.truncate(at);
    }
    // NestJS: `EnvelopesController_create`, and `EnvelopesControllerV2_create`.
    if let Some(at) = name.iter().position(|word| word == "controller")
        && id.and_then(|id| id.split_once("Controller")).is_some_and(|(_, rest)| rest.contains('_'))
    {
        let version = name[at + 1..].iter().take_while(|word| is_version(word)).count();
        name.drain(at..=at + version);
    }
    // Hono: `getV1EnvelopesById`. Stoplight: `get-envelopes-envelopeId-signers`.
    let restates_route = name.split_first().is_none_or(|(verb, rest)| {
        verb == method
            && (rest == route
                || rest.iter().filter(|word| *word != "by").eq(&route)
                || spells_route(rest, path))
    });
    // A version that the path has too tells no two operations apart.
    name.retain(|word| !(word.starts_with('v') && is_version(word) && route.contains(word)));
    if name.is_empty() || restates_route && (method != "get" || path.contains('}')) {
        return path_name(method, path);
    }
    name
}

/// Whether `name` is the route's nouns, with `id` or `offer id` for each placeholder.
fn spells_route(mut name: &[String], path: &str) -> bool {
    let route = route(path);
    for segment in &route {
        let length = match segment {
            Some(noun) => name.starts_with(noun).then_some(noun.len()),
            None => name.iter().take(2).position(|word| word == "id").map(|at| at + 1),
        };
        let Some(length) = length else { return false };
        name = &name[length..];
    }
    name.is_empty() && route.contains(&None)
}

/// `GET /envelopes` is `list envelopes`, and `POST /envelopes/{id}/void` is `void envelopes`.
fn path_name(method: &str, path: &str) -> Vec<String> {
    let mut nouns = nouns(path);
    let is_of_one = path.trim_end_matches('/').ends_with('}');
    let is_collection =
        !is_of_one && nouns.last().and_then(|noun| noun.last()).is_some_and(|word| is_plural(word));
    let verb = match method {
        "post" if !is_of_one && !is_collection && nouns.len() > 1 => nouns.pop().unwrap_or_default(),
        "post" if !is_of_one => words("create"),
        "get" if is_collection => words("list"),
        "post" | "put" | "patch" => words("update"),
        other => words(other),
    };
    let mut name = [verb, nouns.concat()].concat();
    if let Some(last) = name.last_mut().filter(|_| is_of_one) {
        *last = singular(last);
    }
    name
}

/// The segments of a path after a prefix such as `/api/v1`, with `None` for a placeholder.
pub fn route(path: &str) -> Vec<Option<Vec<String>>> {
    let is_prefix = |segment: &&str| matches!(*segment, "" | "api" | "rest") || is_version(segment);
    let segments = path.split(['/', ':']).skip_while(is_prefix).filter(|segment| !segment.is_empty());
    segments.map(|segment| (!segment.contains('{')).then(|| words(segment))).collect()
}

fn is_version(word: &str) -> bool {
    word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
}

/// The words of each fixed segment of a route.
fn nouns(path: &str) -> Vec<Vec<String>> {
    route(path).into_iter().flatten().filter(|noun| !noun.is_empty()).collect()
}

/// `name` less the resource's noun, and whether that stood in the plural.
fn without_noun(name: &[String], resource: &str) -> (Vec<String>, bool) {
    let mut tag = words(resource);
    if tag.len() > 1 {
        tag.pop_if(|word| matches!(word.as_str(), "api" | "controller" | "service"));
    }
    // The noun is the whole tag, or else its end: `OpenMeter Customers` is about customers.
    for noun in (0..tag.len()).map(|skipped| singular(&tag[skipped..].concat())) {
        // `addUserToTeam` would be left hanging.
        let starts = (0..name.len()).filter(|&at| at == 0 || !PREPOSITIONS.contains(&name[at - 1].as_str()));
        let mut spans =
            starts.flat_map(|at| (at + 1..=name.len()).take(tag.len() + 2).map(move |end| at..end));
        let found =
            spans.find(|span| span.len() < name.len() && singular(&name[span.clone()].concat()) == noun);
        if let Some(span) = found {
            return ([&name[..span.start], &name[span.end..]].concat(), is_plural(&name[span.end - 1]));
        }
    }
    (name.to_vec(), false)
}
