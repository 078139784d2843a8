//! Envelopes: sending, deduplicating, signing and closing them.

use std::collections::HashMap;

use serde_json::json;

use super::accounts::{Caller, Organisation};
use super::collection::Collection;
use super::events::Events;
use super::input::RequestObject;
use super::limits::{Limit, Limits};
use super::records::{EnvelopeRecord, EnvelopeState, Mail, RecipientRecord};
use super::responses::{FakeResponse, Refusal, without_nulls};

#[derive(Debug)]
pub(super) struct Envelopes {
    pub stored: Collection<EnvelopeRecord>,
    pub mails: Vec<Mail>,
    pub events: Events,
    ids_by_external_id: HashMap<(Organisation, String), String>,
    ids_by_signed_document: HashMap<Vec<u8>, String>,
    recipients_so_far: usize,
}

impl Envelopes {
    pub fn new() -> Self {
        Self {
            stored: Collection::new("envelope", "env"),
            mails: Vec::new(),
            events: Events::new(),
            ids_by_external_id: HashMap::new(),
            ids_by_signed_document: HashMap::new(),
            recipients_so_far: 0,
        }
    }

    pub fn create(
        &mut self,
        caller: &Caller,
        template: String,
        body: &RequestObject,
    ) -> Result<FakeResponse, Refusal> {
        let external_id = body.text("externalId")?;
        let metadata = body.texts_by_name("metadata")?;
        let recipients = (body.objects("recipients")?.iter().zip(self.recipients_so_far + 1..))
            .map(|(input, number)| RecipientRecord::read(input, format!("rcp_{number:08}")))
            .collect::<Result<Vec<_>, _>>()?;
        if let Some(id) = self.duplicate_of(caller, body)? {
            return Ok(
                FakeResponse::ok(self.stored.get(caller, id)?.to_json()).header("x-deduplicated", true)
            );
        }

        self.recipients_so_far += recipients.len();
        let id = self.stored.next_id();
        if let Some(external_id) = &external_id {
            let key = (caller.organisation.clone(), external_id.clone());
            self.ids_by_external_id.entry(key).or_insert_with(|| id.clone());
        }
        self.events.emit(caller, "envelope.sent", &id);
        let envelope = EnvelopeRecord {
            id,
            organisation: caller.organisation.clone(),
            template,
            external_id,
            state: EnvelopeState::Sent,
            recipients,
            metadata,
            created_at: caller.now,
        };
        Ok(FakeResponse::created(self.send(caller, envelope).to_json()))
    }

    /// Keeps an envelope, and mails its recipients.
    pub fn send(&mut self, caller: &Caller, envelope: EnvelopeRecord) -> &EnvelopeRecord {
        for recipient in &envelope.recipients {
            self.mails.push(Mail { to: recipient.email.clone(), envelope: envelope.id.clone() });
        }
        self.stored.insert(caller, envelope.id.clone(), envelope)
    }

    fn duplicate_of(&self, caller: &Caller, body: &RequestObject) -> Result<Option<&String>, Refusal> {
        match body.text("dedupeOn")?.as_deref() {
            None => Ok(None),
            Some("external_id") => Ok(self
                .ids_by_external_id
                .get(&(caller.organisation.clone(), body.required_text("externalId")?))),
            Some(_) => Err(Refusal::invalid("`dedupeOn` must be `external_id`")),
        }
    }

    pub fn resend(
        &mut self,
        caller: &Caller,
        id: &str,
        to: &str,
        limits: &mut Limits,
    ) -> Result<(), Refusal> {
        let recipient = self.stored.get_mut(caller, id)?.awaited(to)?;
        limits.count(Limit::Resend, &recipient.id, caller.now).check()?;
        self.mails.push(Mail { to: recipient.email.clone(), envelope: id.to_owned() });
        Ok(())
    }

    pub fn sign(&mut self, caller: &Caller, id: &str, by: &str) -> Result<(), Refusal> {
        let envelope = self.stored.get_mut(caller, id)?;
        envelope.awaited(by)?.signed = true;
        self.events.emit(caller, "recipient.signed", id);
        if envelope.recipients.iter().all(|recipient| recipient.signed) {
            let document = self.close(caller, id, EnvelopeState::Completed)?.to_pdf();
            self.ids_by_signed_document.insert(document, id.to_owned());
        }
        Ok(())
    }

    pub fn decline(&mut self, caller: &Caller, id: &str, by: &str) -> Result<(), Refusal> {
        self.stored.get_mut(caller, id)?.awaited(by)?.declined = true;
        self.close(caller, id, EnvelopeState::Declined).map(drop)
    }

    pub fn close(
        &mut self,
        caller: &Caller,
        id: &str,
        state: EnvelopeState,
    ) -> Result<&EnvelopeRecord, Refusal> {
        let envelope = self.stored.get_mut(caller, id)?;
        envelope.check_open()?;
        envelope.state = state;
        self.events.emit(caller, &format!("envelope.{state}"), id);
        Ok(envelope)
    }

    pub fn verify(&self, document: &[u8]) -> FakeResponse {
        let envelope = self.ids_by_signed_document.get(document);
        FakeResponse::ok(without_nulls(json!({ "valid": envelope.is_some(), "envelope": envelope })))
    }
}
