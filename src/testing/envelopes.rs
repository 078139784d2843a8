//! Envelopes: sending, deduplicating, signing and voiding them.

use std::collections::HashMap;

use serde_json::json;

use super::answer::{Answer, Refusal, without_nulls};
use super::clock::Moment;
use super::collection::Collection;
use super::events::Events;
use super::input::Object;
use super::limits::{Limit, Limits};
use super::records::{EnvelopeRecord, EnvelopeState, Mail, RecipientRecord};

#[derive(Debug)]
pub(super) struct Envelopes {
    pub stored: Collection<EnvelopeRecord>,
    pub mails: Vec<Mail>,
    ids_by_external_id: HashMap<String, String>,
    ids_by_signed_document: HashMap<Vec<u8>, String>,
    recipients_so_far: usize,
}

impl Envelopes {
    pub fn new() -> Self {
        Self {
            stored: Collection::new("envelope", "env"),
            mails: Vec::new(),
            ids_by_external_id: HashMap::new(),
            ids_by_signed_document: HashMap::new(),
            recipients_so_far: 0,
        }
    }

    pub fn create(
        &mut self,
        template: String,
        body: &Object,
        events: &mut Events,
        now: Moment,
    ) -> Result<Answer, Refusal> {
        let external_id = body.text("externalId")?;
        let metadata = body.texts_by_name("metadata")?;
        let recipients = (body.objects("recipients")?.iter().zip(self.recipients_so_far + 1..))
            .map(|(input, number)| RecipientRecord::read(input, format!("rcp_{number:08}")))
            .collect::<Result<Vec<_>, _>>()?;
        if let Some(id) = self.duplicate_of(body)? {
            return Ok(Answer::ok(self.stored.get(id)?.to_json()).header("x-deduplicated", true));
        }

        self.recipients_so_far += recipients.len();
        let envelope = self.stored.add(|id| EnvelopeRecord {
            id,
            template,
            external_id,
            state: EnvelopeState::Sent,
            recipients,
            metadata,
            created_at: now,
        });
        if let Some(external_id) = &envelope.external_id {
            self.ids_by_external_id.entry(external_id.clone()).or_insert_with(|| envelope.id.clone());
        }
        for recipient in &envelope.recipients {
            self.mails.push(Mail { to: recipient.email.clone(), envelope: envelope.id.clone() });
        }
        events.emit("envelope.sent", &envelope.id, now);
        Ok(Answer::created(envelope.to_json()))
    }

    fn duplicate_of(&self, body: &Object) -> Result<Option<&String>, Refusal> {
        match body.text("dedupeOn")?.as_deref() {
            None => Ok(None),
            Some("external_id") => Ok(self.ids_by_external_id.get(&body.required_text("externalId")?)),
            Some(_) => Err(Refusal::invalid("`dedupeOn` must be `external_id`")),
        }
    }

    pub fn resend(
        &mut self,
        id: &str,
        to: &str,
        limits: &mut Limits,
        now: Moment,
    ) -> Result<Answer, Refusal> {
        let recipient = self.stored.get_mut(id)?.awaited(to)?;
        limits.count(Limit::Resend, &recipient.id, now).check()?;
        self.mails.push(Mail { to: recipient.email.clone(), envelope: id.to_owned() });
        Ok(Answer::no_content())
    }

    pub fn sign(&mut self, id: &str, by: &str, events: &mut Events, now: Moment) -> Result<(), Refusal> {
        let envelope = self.stored.get_mut(id)?;
        envelope.awaited(by)?.signed = true;
        events.emit("recipient.signed", id, now);
        if envelope.recipients.iter().all(|recipient| recipient.signed) {
            envelope.state = EnvelopeState::Completed;
            self.ids_by_signed_document.insert(envelope.to_pdf(), id.to_owned());
            events.emit("envelope.completed", id, now);
        }
        Ok(())
    }

    pub fn void(&mut self, id: &str, events: &mut Events, now: Moment) -> Result<Answer, Refusal> {
        let envelope = self.stored.get_mut(id)?;
        envelope.check_open()?;
        envelope.state = EnvelopeState::Voided;
        events.emit("envelope.voided", id, now);
        Ok(Answer::ok(envelope.to_json()))
    }

    pub fn verify(&self, document: &[u8]) -> Answer {
        let envelope = self.ids_by_signed_document.get(document);
        Answer::ok(without_nulls(json!({ "valid": envelope.is_some(), "envelope": envelope })))
    }
}
