//! The work that any document's operations do: creating, showing, changing and removing resources.

use serde_json::{Value, json};
use wiremock::Request;

use super::contract::{Blueprint, Operation, Work};
use super::lists::Listing;
use super::pdf;
use super::responses::{FakeResponse, Refusal};
use super::sampler::{Sampler, fill};
use super::schema::as_text;
use super::store::{Organisation, RowNumber, Store};

/// A request that has been let in.
pub(super) struct Visit<'a> {
    pub request: &'a Request,
    pub operation: &'a Operation,
    /// What stands in the place of its path's placeholders.
    pub values: Vec<String>,
    pub caller: Organisation,
}

/// What a request's response is to show.
pub(super) struct Done {
    pub shown: Value,
    /// The row and id of the resource, if it is new.
    pub created: Option<(RowNumber, String)>,
    is_duplicate: bool,
}

/// Where a request's path leads.
pub(super) struct Target {
    /// With values in place of the placeholders.
    path: String,
    /// What the last placeholder names, as far as it is known.
    subject: Value,
    /// The subject's collection and row, if it is in the store.
    stored: Option<(String, RowNumber)>,
}

#[derive(Debug, Default)]
pub(super) struct Resources {
    /// The fake's own base URL, for links.
    pub uri: String,
    pub store: Store,
    pub sampler: Sampler,
}

impl Resources {
    pub fn work(&mut self, visit: &Visit<'_>, target: Target, mut fields: Value) -> Result<Done, Refusal> {
        let (Target { path, subject, stored }, owner) = (target, &visit.caller);
        let shown = match (&visit.operation.work, stored) {
            (Work::Create(blueprint), _) => match self.original(visit, &path, &fields)? {
                Some(row) => {
                    return Ok(Done { shown: self.store.get(row), created: None, is_duplicate: true });
                }
                None => return self.create(owner, &path, blueprint, fields),
            },
            (Work::List { field }, _) => {
                // A list such as an envelope's signers may have come with its parent.
                let mut embedded = Store::default();
                for item in subject[last_word(&path)].as_array().into_iter().flatten() {
                    embedded.insert(owner, &path, as_text(&item["id"]).unwrap_or_default(), item);
                }
                let store = self.store.collection(owner, &path).map_or(&embedded, |_| &self.store);
                let list =
                    Listing::of(store, store.collection(owner, &path), visit.request, visit.operation)?;
                list.show(field.as_deref(), &self.uri)?
            }
            (Work::Change(set), Some((_, row))) => self.store.change(row, |resource| {
                let changes = fields.as_object().into_iter().flatten().chain(set);
                changes.filter(|(name, _)| *name != "id").for_each(|(name, it)| resource[name] = it.clone());
            }),
            (Work::Delete, Some((collection, row))) => self.store.remove(&collection, row),
            _ => {
                fill(&mut fields, subject);
                fields
            }
        };
        Ok(Done { shown, created: None, is_duplicate: false })
    }

    /// Looks up each id in the path. One that nothing in the document could have created is taken on trust.
    pub fn follow(&self, visit: &Visit<'_>) -> Result<Target, Refusal> {
        let mut values = visit.values.iter().zip(&visit.operation.stored);
        let mut target = Target { path: String::new(), subject: json!({}), stored: None };
        for part in visit.operation.path.split('/').filter(|part| !part.is_empty()) {
            let Some((id, &is_stored)) = part.contains('{').then(|| values.next()).flatten() else {
                target.path.extend(["/", part]);
                continue;
            };
            let row = self.store.collection(&visit.caller, &target.path).and_then(|all| all.find(id));
            let embedded = target.subject[last_word(&target.path)].as_array();
            let found = match (row, embedded) {
                (Some(row), _) => Some(self.store.get(row)),
                (_, Some(items)) => items.iter().find(|it| as_text(&it["id"]).as_ref() == Some(id)).cloned(),
                _ => (!is_stored).then(|| json!({ "id": id, part.trim_matches(['{', '}']): id })),
            };
            target.stored = row.map(|row| (target.path.clone(), row));
            target.path.extend(["/", id]);
            target.subject = found.ok_or_else(|| Refusal::not_found("resource", &target.path))?;
        }
        Ok(target)
    }

    /// The resource that a create duplicates, if it asks to be deduplicated.
    fn original(&self, visit: &Visit<'_>, path: &str, fields: &Value) -> Result<Option<RowNumber>, Refusal> {
        if visit.operation.dedupe_on.as_ref().is_none_or(|on| fields["dedupeOn"] != *on) {
            return Ok(None);
        }
        let external_id = as_text(&fields["externalId"]).filter(|id| !id.is_empty());
        let external_id = external_id.ok_or_else(|| Refusal::invalid("`externalId` is required"))?;
        Ok(self.store.collection(&visit.caller, path).and_then(|all| all.original(&external_id)))
    }

    /// Stores the fields with an id, and with all that a response would make up, so that it never changes.
    pub fn create(
        &mut self,
        owner: &Organisation,
        path: &str,
        blueprint: &Blueprint,
        mut resource: Value,
    ) -> Result<Done, Refusal> {
        let id = &mut resource[&blueprint.id_field];
        if id.is_null() {
            *id = self.sampler.make_up(&blueprint.id);
        }
        let id = as_text(id).ok_or_else(|| Refusal::not_modelled("an id of this type"))?;
        if self.store.collection(owner, path).is_some_and(|all| all.find(&id).is_some()) {
            return Err(Refusal::wrong_state(format!("`{id}` exists already")));
        }
        for schema in &blueprint.shapes {
            let shaped = self.sampler.shape(schema, &resource);
            fill(&mut resource, shaped);
        }
        let row = self.store.insert(owner, path, id.clone(), &resource);
        Ok(Done { shown: resource, created: Some((row, id)), is_duplicate: false })
    }

    /// The success that the document gives the operation, in the shape of its schema.
    pub fn respond(&mut self, operation: &Operation, done: Done) -> FakeResponse {
        let usual = if done.created.is_some() { 201 } else { 200 };
        let success =
            operation.successes.iter().find(|it| it.status == usual).unwrap_or(&operation.successes[0]);
        let wrapper = success.wrapper.iter().filter(|_| !matches!(operation.work, Work::List { .. }));
        let shown = wrapper.fold(done.shown, |resource, field| json!({ field: resource }));
        let response = match (success.json, &success.media_type) {
            (Some(schema), _) => FakeResponse::json(&self.sampler.shape(&schema, &shown)),
            (None, Some(media_type)) => placeholder(media_type),
            (None, None) => FakeResponse::empty(),
        };
        match done.is_duplicate {
            true => response.header("x-deduplicated", true),
            false => FakeResponse { status: success.status, ..response },
        }
    }
}

/// A body that is not JSON: a line of text, or a PDF with that line.
fn placeholder(media_type: &str) -> FakeResponse {
    match media_type {
        text if text.starts_with("text/") => FakeResponse::new(&text.replace('*', "plain"), pdf::TITLE),
        any if any.contains('*') => FakeResponse::new("application/pdf", pdf::render([])),
        other => FakeResponse::new(other, pdf::render([])),
    }
}

fn last_word(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}
