//! The work that the operations of any other document do, as far as their paths and schemas tell.
//!
//! A `POST` to a collection stores the request's fields under a new id. Every response is what is stored, in the
//! shape of that response's schema.

mod create;
mod lists;
mod payload;

use std::collections::HashMap;

use http::Method;
use serde_json::{Value, json};
use wiremock::Request;

use super::accounts::{Caller, Organisation};
use super::collection::Collection;
use super::contract::{Contract, ContractOperation, Sampler, Schema, Success, as_text, letters, outline};
use super::envelopes::Envelopes;
use super::limits::Limits;
use super::records::EnvelopeState;
use super::responses::{FakeResponse, Refusal};
use super::route::{Route, Target};
use create::is_create;
use payload::overlay;

#[derive(Debug)]
pub(super) struct Generic {
    contract: &'static Contract,
    uri: String,
    /// By their path, with the ids in it.
    collections: HashMap<String, Collection<Value>>,
    ids_by_external_id: HashMap<(Organisation, String, String), String>,
    serial: u64,
}

/// One request, and where its path leads.
struct Visit<'a> {
    contract: &'a Contract,
    operation: &'a ContractOperation,
    caller: &'a Caller,
    request: &'a Request,
    /// The path's segments, with values in place of the placeholders.
    segments: Vec<&'a str>,
    /// The collection and id of the last stored resource on the path.
    stored: Option<(String, String)>,
    /// What the last placeholder names, as far as it is known.
    subject: Value,
}

impl Generic {
    pub fn new(contract: &'static Contract, uri: String) -> Self {
        Self { contract, uri, collections: HashMap::new(), ids_by_external_id: HashMap::new(), serial: 0 }
    }

    pub fn work(
        &mut self,
        caller: &Caller,
        target: &Target<'_>,
        request: &Request,
        envelopes: &mut Envelopes,
        limits: &mut Limits,
    ) -> Result<FakeResponse, Refusal> {
        let (contract, operation) = (self.contract, target.operation);
        let successes = contract.successes(operation);
        let success = successes.first().ok_or_else(|| Refusal::not_modelled("an operation with no 2xx"))?;
        let fields = payload::read(request, contract.request_body(operation))?;
        let visit = self.follow(contract, caller, target, request)?;

        let is_of_one = outline(&operation.path).last() == Some(None);
        let shown = match operation.method {
            Method::POST if is_create(contract, operation) => {
                return self.create(&visit, &fields, envelopes);
            }
            Method::GET if !is_of_one => match self.list(&visit, success)? {
                Some(page) => return Ok(self.respond(&visit, success, &page)),
                None => visit.subject.clone(),
            },
            Method::GET | Method::HEAD | Method::OPTIONS => visit.subject.clone(),
            _ => {
                self.act_on_envelope(&visit, target, envelopes, limits)?;
                self.change(&visit, fields, is_of_one)?
            }
        };
        Ok(self.respond(&visit, success, &wrapped(success, shown)))
    }

    /// Looks up each id in the path. One that nothing in the document could have created is taken on trust.
    fn follow<'a>(
        &self,
        contract: &'a Contract,
        caller: &'a Caller,
        target: &'a Target<'_>,
        request: &'a Request,
    ) -> Result<Visit<'a>, Refusal> {
        let (operation, mut values) = (target.operation, target.values.iter());
        let parts: Vec<_> = operation.path.split('/').filter(|part| !part.is_empty()).collect();
        let (mut segments, mut stored, mut subject) = (Vec::<&str>::new(), None, json!({}));
        for (index, &part) in parts.iter().enumerate() {
            let Some(id) = part.contains('{').then(|| values.next()).flatten() else {
                segments.push(part);
                continue;
            };
            let (noun, collection) = (segments.last().copied().unwrap_or_default(), segments.join("/"));
            let absent = || Refusal::not_found("resource", &format!("/{collection}/{id}"));
            subject = if contract.operation(&Method::POST, &parts[..index].join("/")).is_some() {
                let found = self.collections.get(&collection).and_then(|all| all.get(caller, id).ok());
                let found = found.ok_or_else(absent)?.clone();
                stored = Some((collection, id.clone()));
                found
            } else if let Some(embedded) = subject[noun].as_array() {
                embedded
                    .iter()
                    .find(|item| as_text(&item["id"]).as_ref() == Some(id))
                    .ok_or_else(absent)?
                    .clone()
            } else {
                json!({ "id": id, part.trim_matches(['{', '}']): id })
            };
            segments.push(id);
        }
        Ok(Visit { contract, operation, caller, request, segments, stored, subject })
    }

    /// Keeps the records, mails and limit of an envelope in step with a void or a resend.
    fn act_on_envelope(
        &self,
        visit: &Visit<'_>,
        target: &Target<'_>,
        envelopes: &mut Envelopes,
        limits: &mut Limits,
    ) -> Result<(), Refusal> {
        let (caller, [id, rest @ ..]) = (visit.caller, &target.values[..]) else { return Ok(()) };
        let Ok(envelope) = envelopes.stored.get(caller, id) else { return Ok(()) };
        match (visit.operation.route, rest) {
            (Some(Route::VoidEnvelope), _) => envelopes.close(caller, id, EnvelopeState::Voided).map(drop),
            (Some(Route::Resend), [.., recipient]) => envelopes.resend(caller, id, recipient, limits),
            (Some(Route::Resend), []) => {
                let everyone: Vec<_> = envelope.recipients.iter().map(|it| it.id.clone()).collect();
                everyone.iter().try_for_each(|recipient| envelopes.resend(caller, id, recipient, limits))
            }
            _ => Ok(()),
        }
    }

    /// An update, a deletion, or an action such as `void`, which sets the status that is named after it.
    fn change(&mut self, visit: &Visit<'_>, mut fields: Value, is_of_one: bool) -> Result<Value, Refusal> {
        let action = usize::from(!is_of_one);
        let own_path = visit.segments[..visit.segments.len().saturating_sub(action)].join("/");
        let own = visit.stored.as_ref().filter(|(collection, id)| format!("{collection}/{id}") == own_path);
        let Some((all, id)) = own.and_then(|(name, id)| Some((self.collections.get_mut(name)?, id))) else {
            let mut shown = visit.subject.clone();
            overlay(&mut shown, fields);
            return Ok(shown);
        };
        if is_of_one && visit.operation.method == Method::DELETE {
            return all.remove(visit.caller, id);
        }
        if !is_of_one && let Some(status) = visit.status_after_action() {
            fields["status"] = status;
        }
        let resource = all.get_mut(visit.caller, id)?;
        for (name, value) in fields.as_object().into_iter().flatten().filter(|(name, _)| *name != "id") {
            resource[name] = value.clone();
        }
        Ok(resource.clone())
    }

    fn respond(&mut self, visit: &Visit<'_>, success: &Success<'_>, shown: &Value) -> FakeResponse {
        let mut sampler = Sampler::new(visit.caller.now, &mut self.serial);
        let mut response = match (&success.json, success.media_type) {
            (Some(schema), _) => FakeResponse::ok(sampler.shape(schema, visit.noun(), shown)),
            (None, Some(media_type)) => payload::placeholder(media_type, visit.request.url.path()),
            (None, None) => FakeResponse::no_content(),
        };
        response.status = success.status;
        response
    }
}

impl<'a> Visit<'a> {
    fn noun(&self) -> &'a str {
        outline(&self.operation.path).flatten().last().unwrap_or_default()
    }

    fn status_after_action(&self) -> Option<Value> {
        let verb = if self.operation.route == Some(Route::VoidEnvelope) {
            "void".into()
        } else {
            letters(self.noun())
        };
        let get = self.contract.operation(&Method::GET, self.operation.path.rsplit_once('/')?.0);
        let schemas =
            [Some(self.operation), get].into_iter().filter_map(|it| resource_of(self.contract, it?));
        let statuses =
            schemas.filter_map(|schema| schema.variant_for(&self.subject).fields().remove("status"));
        let mut choices = statuses.flat_map(|status| status.variants()).flat_map(|status| status.choices());
        let named = choices.find(|choice| choice.as_str().is_some_and(|it| letters(it).starts_with(&verb)));
        named.cloned().or((verb == "void").then(|| "voided".into()))
    }
}

fn resource_of<'a>(contract: &'a Contract, operation: &ContractOperation) -> Option<Schema<'a>> {
    resource_schema(contract.successes(operation).first()?)
}

fn resource_schema<'a>(success: &Success<'a>) -> Option<Schema<'a>> {
    let schema = success.json.clone()?;
    Some(schema.wrapper().map_or(schema, |(_, resource)| resource))
}

/// A resource where this response has it.
fn wrapped(success: &Success<'_>, resource: Value) -> Value {
    match success.json.as_ref().and_then(Schema::wrapper) {
        Some((field, _)) => json!({ field: resource }),
        None => resource,
    }
}
