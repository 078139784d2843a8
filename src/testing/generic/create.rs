//! Adding a resource to a collection, or finding the one that it duplicates.

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::payload::{self, overlay};
use super::{Generic, Visit, resource_of, resource_schema, wrapped};
use crate::testing::collection::Collection;
use crate::testing::contract::{
    Contract, ContractOperation, Sampler, Schema, Success, as_text, letters, outline,
};
use crate::testing::envelopes::Envelopes;
use crate::testing::responses::{FakeResponse, Refusal};
use crate::testing::route::Route;

impl Generic {
    pub(super) fn create(
        &mut self,
        visit: &Visit<'_>,
        fields: &Value,
        envelopes: &mut Envelopes,
    ) -> Result<FakeResponse, Refusal> {
        let (caller, collection) = (visit.caller, visit.segments.join("/"));
        let successes = visit.contract.successes(visit.operation);
        let with_status = |status| successes.iter().find(|it| it.status == status).unwrap_or(&successes[0]);
        let (created, found) = (with_status(StatusCode::CREATED), with_status(StatusCode::OK));

        let external_key =
            as_text(&fields["externalId"]).map(|id| (caller.organisation.clone(), collection.clone(), id));
        let oldest_id = external_key.as_ref().and_then(|key| self.ids_by_external_id.get(key));
        let oldest =
            oldest_id.and_then(|id| self.collections.get(&collection)?.get(caller, id).ok()).cloned();
        if fields["dedupeOn"].as_str().is_some_and(|on| letters(on) == "externalid") {
            external_key.as_ref().ok_or_else(|| Refusal::invalid("`externalId` is required"))?;
            if let Some(oldest) = oldest {
                let mut response = self.respond(visit, found, &wrapped(found, oldest));
                response.status = StatusCode::OK;
                return Ok(response.header("x-deduplicated", true));
            }
        }

        let mut sampler = Sampler::new(caller.now, &mut self.serial);
        let (id, resource) = new_resource(visit, created, fields, &mut sampler)?;
        let all = self.collections.entry(collection).or_insert_with(|| Collection::new("resource", ""));
        if all.get(caller, &id).is_ok() {
            return Err(Refusal::wrong_state(format!("`{id}` exists already")));
        }
        if visit.operation.route == Some(Route::CreateEnvelope) {
            envelopes.send(caller, payload::envelope(caller, &id, fields, &resource, &mut sampler));
        }
        all.insert(caller, id.clone(), resource.clone());
        self.ids_by_external_id.extend(external_key.filter(|_| oldest.is_none()).map(|key| (key, id)));
        Ok(self.respond(visit, created, &wrapped(created, resource)))
    }
}

/// The request's fields with an id, and with all that a create or a get makes up, so that it never changes.
fn new_resource(
    visit: &Visit<'_>,
    created: &Success<'_>,
    fields: &Value,
    sampler: &mut Sampler<'_>,
) -> Result<(String, Value), Refusal> {
    let Visit { contract, operation, .. } = *visit;
    let is_envelope = operation.route == Some(Route::CreateEnvelope);
    let mut resource = if is_envelope { json!({ "status": "sent" }) } else { json!({}) };
    overlay(&mut resource, fields.clone());

    let item_path = format!("{}/{{id}}", operation.path);
    let fetched = contract.operation(&Method::GET, &item_path).and_then(|get| resource_of(contract, get));
    let schemas: Vec<_> = resource_schema(created).into_iter().chain(fetched).collect();
    let id_field = id_field(contract, &item_path, &schemas);
    if as_text(&resource[id_field]).is_none() {
        let schema = schemas.iter().find_map(|it| it.variant_for(&resource).fields().remove(id_field));
        resource[id_field] = sampler.id(schema.as_ref(), visit.noun());
    }
    for schema in &schemas {
        let shaped = sampler.shape(schema, visit.noun(), &resource);
        overlay(&mut resource, shaped);
    }
    let id = as_text(&resource[id_field]).ok_or_else(|| Refusal::not_modelled("an id of this type"))?;
    Ok((id, resource))
}

/// Whether a `POST` adds to a collection, as opposed to acting on a resource or asking a question.
pub(super) fn is_create(contract: &Contract, operation: &ContractOperation) -> bool {
    let item_path = format!("{}/{{id}}", operation.path);
    let is_read = |other: &ContractOperation| {
        other.method == Method::GET && outline(&other.path).eq(outline(&operation.path))
            || is_under(&other.path, &item_path)
    };
    outline(&operation.path).last() != Some(None)
        && (operation.route == Some(Route::CreateEnvelope)
            || contract.successes(operation).iter().any(|success| success.status == StatusCode::CREATED)
            || contract.operations.iter().any(is_read))
}

/// `id`, or else the field after which the placeholder for a resource is named: `key` for `{variable_key}`.
fn id_field<'a>(contract: &Contract, item_path: &str, schemas: &[Schema<'a>]) -> &'a str {
    let depth = outline(item_path).count();
    let below = contract.operations.iter().find(|it| is_under(&it.path, item_path));
    let placeholder = below.and_then(|it| it.path.split('/').nth(depth)).map_or(String::new(), letters);
    let names = schemas.iter().flat_map(|schema| schema.fields().into_keys());
    let candidates = names.filter(|&name| name == "id" || placeholder.ends_with(&letters(name)));
    candidates.max_by_key(|&name| (name == "id", name.len())).unwrap_or("id")
}

fn is_under(path: &str, start: &str) -> bool {
    outline(path).take(outline(start).count()).eq(outline(start))
}
