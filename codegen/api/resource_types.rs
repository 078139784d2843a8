//! Finding the inline schemas that are a resource itself and the body that creates one.

use super::media::{self, Kind};
use super::paging::ITEMS;
use super::{Source, naming};
use crate::codegen::Result;
use crate::codegen::document::Document;
use crate::codegen::json::Json;
use crate::codegen::names::{letters, pascal, singular};
use crate::codegen::schema::Normaliser;

/// Names them `Envelope` and `CreateEnvelope`, as a document with components would have.
pub fn name<'a>(document: &'a Document, schemas: &mut Normaliser<'a>, sources: &[Source<'a>]) -> Result<()> {
    // Where fetching one, creating one and listing them give different schemas, the first has the name.
    let mut named = std::collections::HashSet::new();
    for (method, is_of_one) in [("get", true), ("post", false), ("get", false)] {
        for source in sources.iter().filter(|source| source.method == method) {
            let resource = naming::resource(source);
            let noun = singular(&letters(&resource));
            let mut route = naming::route(&source.path);
            let ends_in_id = route.pop_if(|last| last.is_none()).is_some();
            if ends_in_id != is_of_one
                || route.pop().flatten().is_none_or(|last| singular(&last.concat()) != noun)
            {
                continue;
            }
            let name = pascal(&singular(&resource));
            if let Some(body) = json_schema(document, schemas, &source.node["requestBody"])? {
                schemas.name_copies(body, &resource, format!("Create{name}"));
            }
            let success = source.node["responses"].fields().find(|(status, _)| status.starts_with('2'));
            let response =
                json_schema(document, schemas, success.map_or(&Json::Null, |(_, response)| response))?;
            let own = response.map(|schema| unwrapped(schema, &noun));
            if let Some(own) = own.filter(|own| is_of_one || own["properties"].has("id"))
                && named.insert(noun)
            {
                schemas.name_copies(own, &resource, name);
            }
        }
    }
    Ok(())
}

fn json_schema<'a>(
    document: &'a Document,
    schemas: &Normaliser<'a>,
    holder: &'a Json,
) -> Result<Option<&'a Json>> {
    let offered = media::offered(schemas, document.resolve(holder)?)?;
    Ok(offered.first().filter(|media| media.kind == Kind::Json).map(|media| media.schema))
}

/// What a page holds, or a wrapper such as `{ "data": .. }`.
fn unwrapped<'a>(schema: &'a Json, noun: &str) -> &'a Json {
    let fields = &schema["properties"];
    let holds_it =
        |name: &str| !fields.has("id") && (ITEMS.contains(&name) || singular(&letters(name)) == noun);
    let inner = fields.fields().find(|(name, _)| holds_it(name)).map_or(schema, |(_, inner)| inner);
    inner.get("items").unwrap_or(inner)
}
