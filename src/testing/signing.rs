//! The rules of signing, which no OpenAPI document can state: drafts, mails, sessions, signatures and events.
//!
//! They read and write the store's JSON under the document's own words. A response shows what its schema has of that.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde_json::{Value, json};

use super::clock::Moment;
use super::contract::Contract;
use super::input::{self, Input, query};
use super::limits::{Limit, Limits};
use super::records::{Delivery, EnvelopeRecord, EnvelopeState, Mail};
use super::resources::{Resources, Visit};
use super::responses::{FakeResponse, Refusal};
use super::route::Route;
use super::sampler::fill;
use super::schema::as_text;
use super::store::{Organisation, RowNumber};

const SESSION_LIFETIME: Duration = Duration::from_secs(60 * 60);

#[derive(Debug)]
pub(super) struct Signing {
    contract: &'static Contract,
    pub resources: Resources,
    pub limits: Limits,
    pub mails: Vec<Mail>,
    pub outbox: Vec<Delivery>,
    /// The rows of every organisation's envelopes, by id.
    envelopes: HashMap<String, RowNumber>,
    ids_by_signed_document: HashMap<Vec<u8>, String>,
}

impl Signing {
    pub fn new(contract: &'static Contract, uri: String) -> Self {
        let resources = Resources { uri, ..Resources::default() };
        let (limits, mails, outbox, envelopes, ids_by_signed_document) = Default::default();
        Self { contract, resources, limits, mails, outbox, envelopes, ids_by_signed_document }
    }

    /// Does an operation's work, with the rules that go before it and after it.
    pub fn work(&mut self, visit: &Visit<'_>) -> Result<FakeResponse, Refusal> {
        let Visit { request, operation, caller, .. } = visit;
        let success =
            operation.successes.first().ok_or_else(|| Refusal::not_modelled("a call with no 2xx"))?;
        let mut input = input::read(request, &operation.body)?;
        let target = self.resources.follow(visit)?;
        // Without envelopes, it is some other API.
        let route = operation.route().filter(|_| self.contract.has(Route::CreateEnvelope));
        if let Some(route) = route {
            let decided = self.decide(route, visit, &mut input)?;
            fill(&mut input.fields, decided);
        }

        let mut done = self.resources.work(visit, target, input.fields)?;
        match (route, &done.created) {
            (Some(Route::CreateEnvelope), Some((row, id))) => {
                self.send(&EnvelopeRecord::read(*row, id, caller, &done.shown, self.contract));
            }
            (Some(Route::CreateWebhookEndpoint), Some((_, id))) => {
                fill(&mut done.shown, json!({ "secret": format!("secret_of_{id}") }));
            }
            (Some(Route::RedeliverEvent), _) => self.deliver(caller, &done.shown),
            (Some(Route::DownloadEnvelope), _) if success.json.is_none() => {
                if let Some((envelope, _)) = self.envelope_in_path(visit) {
                    return Ok(FakeResponse::new("application/pdf", envelope.to_pdf()));
                }
            }
            _ => {}
        }
        Ok(self.resources.respond(operation, done))
    }

    /// Refuses a request that breaks a rule, or else gives the fields that the server adds to it.
    fn decide(&mut self, route: Route, visit: &Visit<'_>, input: &mut Input<'_>) -> Result<Value, Refusal> {
        let (contract, now, fields) = (self.contract, self.now(), &mut input.fields);
        let word = |ours| contract.word(ours);
        match (route, self.envelope_in_path(visit)) {
            (Route::CreateEnvelope, _) => {
                self.check_template(&visit.caller, fields)?;
                let recipients = fields.get_mut(word("recipients")).and_then(Value::as_array_mut);
                for recipient in recipients.into_iter().flatten() {
                    recipient[word("email")].as_str().map_or(Ok(()), check_address)?;
                    fill(recipient, json!({ word("status"): word("pending") }));
                }
                return Ok(json!({ word("status"): word("sent"), word("recipients"): [], "metadata": {} }));
            }
            (Route::VoidEnvelope, Some((envelope, _))) => self.close(&envelope, EnvelopeState::Voided)?,
            (Route::Resend, Some((envelope, recipient))) => self.resend(&envelope, recipient)?,
            (Route::CreateSession, Some((envelope, Some(recipient)))) => {
                // The URL holds its own end, so that the signing page needs no look-up.
                let (recipient, ends) = (&envelope.awaited(recipient)?.id, now.plus(SESSION_LIFETIME));
                let page = format!("{}/fake/sign/{}/{recipient}", self.resources.uri, envelope.id);
                let url = format!("{page}?expires={}", ends.milliseconds());
                return Ok(json!({ "url": url, "expiresAt": ends.to_string() }));
            }
            (Route::SigningPage, _) => match query(visit.request, "expires").map(|it| it.parse()) {
                Some(Err(_)) => return Err(Refusal::invalid("this is not the whole URL of a session")),
                Some(Ok(ends)) if now.milliseconds() >= ends => {
                    return Err(Refusal::new(410, "session-expired", "this signing session has expired"));
                }
                _ => self.sign(&visit.values[0], &visit.values[1])?,
            },
            (Route::CreateTemplate, _) if contract.has(Route::UploadFile) => {
                if let Some(id) = fields["file"].as_str() {
                    self.find(&visit.caller, Route::UploadFile, id).ok_or(Refusal::not_found("file", id))?;
                }
            }
            (Route::CreateSigningLink, _) => {
                self.check_template(&visit.caller, fields)?;
                return Ok(json!({ "perEmailPerDay": 3, "perIpPerHour": 20 }));
            }
            (Route::CreateWebhookEndpoint, _) => fields["url"].as_str().map_or(Ok(()), check_web_url)?,
            (Route::Verify, _) => {
                let envelope = input.file.and_then(|file| self.ids_by_signed_document.get(file));
                return Ok(json!({ "valid": envelope.is_some(), "envelope": envelope }));
            }
            (Route::DiscoverSso, _) if visit.operation.query.iter().any(|it| it.name == "email") => {
                let email = query(visit.request, "email").ok_or(Refusal::invalid("`email` is required"))?;
                let url = email.ends_with("@sso.example").then_some("https://sso.example/login");
                return Ok(json!({ "enabled": url.is_some(), "url": url }));
            }
            _ => {}
        }
        Ok(Value::Null)
    }

    /// An unknown template passes for published, so that a test needs no set-up.
    fn check_template(&self, owner: &Organisation, fields: &Value) -> Result<(), Refusal> {
        let name = self.contract.word("template");
        let Some(id) = as_text(&fields[name]) else { return Ok(()) };
        let template = self.find(owner, Route::CreateTemplate, &id).unwrap_or_default();
        let status = template[self.contract.word("status")].as_str().unwrap_or_default();
        if id.is_empty() {
            return Err(Refusal::invalid(format!("`{name}` is required")));
        } else if status.eq_ignore_ascii_case("draft") && self.contract.has(Route::PublishTemplate) {
            return Err(Refusal::wrong_state(format!("template `{id}` is a draft: publish it first")));
        }
        Ok(())
    }

    fn send(&mut self, envelope: &EnvelopeRecord) {
        self.envelopes.insert(envelope.id.clone(), envelope.row);
        for recipient in &envelope.recipients {
            self.mails.push(Mail { to: recipient.email.clone(), envelope: envelope.id.clone() });
        }
        self.emit(envelope, "envelope.sent");
    }

    /// Mails one recipient, or else everyone who has yet to sign.
    fn resend(&mut self, envelope: &EnvelopeRecord, to: Option<&str>) -> Result<(), Refusal> {
        envelope.check_open()?;
        let recipients = match to {
            Some(id) => vec![envelope.awaited(id)?],
            None => envelope.recipients.iter().filter(|it| !it.signed).collect(),
        };
        for recipient in recipients {
            let subject = format!("{}/{}", envelope.id, recipient.id);
            self.limits.count(Limit::Resend, &subject, self.now()).check(self.now())?;
            self.mails.push(Mail { to: recipient.email.clone(), envelope: envelope.id.clone() });
        }
        Ok(())
    }

    pub fn sign(&mut self, id: &str, recipient: &str) -> Result<(), Refusal> {
        let envelope = self.mark(id, recipient, "signed")?;
        self.emit(&envelope, "recipient.signed");
        if envelope.recipients.iter().all(|recipient| recipient.signed) {
            self.close(&envelope, EnvelopeState::Completed)?;
            self.ids_by_signed_document.insert(self.envelope(id)?.to_pdf(), id.to_owned());
        }
        Ok(())
    }

    pub fn decline(&mut self, id: &str, recipient: &str) -> Result<(), Refusal> {
        let envelope = self.mark(id, recipient, "declined")?;
        self.close(&envelope, EnvelopeState::Declined)
    }

    fn mark(&mut self, id: &str, recipient: &str, status: &str) -> Result<EnvelopeRecord, Refusal> {
        let (envelope, contract, now) = (self.envelope(id)?, self.contract, self.now());
        let position = envelope.awaited(recipient)?.position;
        self.resources.store.change(envelope.row, |stored| {
            set_status(&mut stored[contract.word("recipients")][position], status, now, contract);
        });
        self.envelope(id)
    }

    pub fn close(&mut self, envelope: &EnvelopeRecord, state: EnvelopeState) -> Result<(), Refusal> {
        envelope.check_open()?;
        let (contract, now) = (self.contract, self.now());
        self.resources.store.change(envelope.row, |stored| set_status(stored, state.name(), now, contract));
        self.emit(envelope, &format!("envelope.{state}"));
        Ok(())
    }

    fn emit(&mut self, EnvelopeRecord { id, organisation, .. }: &EnvelopeRecord, kind: &str) {
        let (contract, path) = (self.contract, self.contract.path_of(Route::ListEvents).unwrap_or_default());
        let fields = json!({ "type": contract.word(kind), "envelope": id, "envelopeId": id });
        if let Ok(event) = self.resources.create(organisation, path, &contract.event, fields) {
            self.deliver(organisation, &event.shown);
        }
    }

    fn deliver(&mut self, owner: &Organisation, event: &Value) {
        let (Resources { store, sampler, .. }, shape) =
            (&mut self.resources, self.contract.event.shapes.first());
        let path = self.contract.path_of(Route::CreateWebhookEndpoint);
        let endpoints = path.and_then(|path| store.collection(owner, path)).map_or(&[][..], |all| &all.rows);
        for url in endpoints.iter().filter_map(|&row| as_text(&store.get(row)["url"])) {
            let body = shape.map_or(event.clone(), |shape| sampler.shape(shape, event)).to_string();
            self.outbox.push(Delivery { url, body });
        }
    }

    /// Those of every organisation, oldest first.
    pub fn envelopes(&self) -> Vec<EnvelopeRecord> {
        let ids = BTreeMap::from_iter(self.envelopes.iter().map(|(id, row)| (row, id)));
        ids.values().flat_map(|id| self.envelope(id)).collect()
    }

    pub fn envelope(&self, id: &str) -> Result<EnvelopeRecord, Refusal> {
        let &row = self.envelopes.get(id).ok_or_else(|| Refusal::not_found("envelope", id))?;
        let store = &self.resources.store;
        Ok(EnvelopeRecord::read(row, id, store.owner(row), &store.get(row), self.contract))
    }

    /// The caller's envelope that a path names, and the id that follows it.
    fn envelope_in_path<'a>(&self, visit: &'a Visit<'_>) -> Option<(EnvelopeRecord, Option<&'a str>)> {
        let mut values = visit.values.iter().map(String::as_str);
        let envelope = values.find_map(|id| self.envelope(id).ok())?;
        (envelope.organisation == visit.caller).then(|| (envelope, values.next()))
    }

    /// The resource of this id, among those that a route creates.
    fn find(&self, owner: &Organisation, route: Route, id: &str) -> Option<Value> {
        let store = &self.resources.store;
        Some(store.get(store.collection(owner, self.contract.path_of(route)?)?.find(id)?))
    }

    fn now(&self) -> Moment {
        self.resources.sampler.now
    }
}

/// Also sets its time, such as `signedAt`.
fn set_status(of: &mut Value, status: &str, now: Moment, contract: &Contract) {
    of[contract.word("status")] = contract.word(status).into();
    of[contract.word(&format!("{status}At"))] = now.to_string().into();
}

fn check_address(email: &str) -> Result<(), Refusal> {
    match email.split_once('@') {
        Some((user, domain)) if !user.is_empty() && !domain.is_empty() && !domain.contains('@') => Ok(()),
        _ => Err(Refusal::invalid(format!("`{email}` is not an email address"))),
    }
}

fn check_web_url(url: &str) -> Result<(), Refusal> {
    match url::Url::parse(url) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(()),
        _ => Err(Refusal::invalid("`url` must be an http or https URL")),
    }
}
