//! What the fake holds about an envelope, and how it shows that as JSON and as a PDF.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::answer::{Refusal, without_nulls};
use super::clock::Moment;
use super::input::Object;
use super::pdf;

/// An envelope that the fake really holds, whatever its callers were told.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct EnvelopeRecord {
    /// Its id.
    pub id: String,
    /// The template that it was made from.
    pub template: String,
    /// The caller's own id for it.
    pub external_id: Option<String>,
    /// How far it has come.
    pub state: EnvelopeState,
    /// Who is to sign.
    pub recipients: Vec<RecipientRecord>,
    /// The caller's own notes.
    pub metadata: BTreeMap<String, String>,
    pub(super) created_at: Moment,
}

/// How far an [`EnvelopeRecord`] has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EnvelopeState {
    /// It is waiting for signatures.
    Sent,
    /// Its last recipient has signed.
    Completed,
    /// It was voided before that.
    Voided,
}

/// A recipient of an [`EnvelopeRecord`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RecipientRecord {
    /// Their id.
    pub id: String,
    /// Where their link is mailed.
    pub email: String,
    /// Their name.
    pub name: Option<String>,
    /// Their role in the template.
    pub role: Option<String>,
    /// Whether they have signed.
    pub signed: bool,
}

/// An invitation to sign that the server would have mailed, on sending or resending an envelope.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mail {
    /// The recipient's address.
    pub to: String,
    /// The envelope's id.
    pub envelope: String,
}

impl EnvelopeState {
    fn name(self) -> &'static str {
        match self {
            Self::Sent => "sent",
            Self::Completed => "completed",
            Self::Voided => "voided",
        }
    }
}

impl RecipientRecord {
    pub(super) fn read(input: &Object, id: String) -> Result<Self, Refusal> {
        let email = input.required_text("email")?;
        if !email.split_once('@').is_some_and(|(user, domain)| !user.is_empty() && !domain.is_empty()) {
            return Err(Refusal::invalid(format!("`{email}` is not an email address")));
        }
        Ok(Self { id, email, name: input.text("name")?, role: input.text("role")?, signed: false })
    }

    fn status(&self) -> &'static str {
        if self.signed { "signed" } else { "pending" }
    }

    fn to_json(&self) -> Value {
        let Self { id, email, name, role, .. } = self;
        without_nulls(
            json!({ "id": id, "email": email, "name": name, "role": role, "status": self.status() }),
        )
    }
}

impl EnvelopeRecord {
    pub(super) fn to_json(&self) -> Value {
        without_nulls(json!({
            "id": self.id,
            "template": self.template,
            "externalId": self.external_id,
            "status": self.state.name(),
            "createdAt": self.created_at.to_string(),
            "recipients": self.recipients.iter().map(RecipientRecord::to_json).collect::<Value>(),
            "metadata": self.metadata,
        }))
    }

    pub(super) fn to_pdf(&self) -> Vec<u8> {
        let mut lines = vec![
            "A test document from the fake server".to_owned(),
            format!("Envelope {}, created {}: {}", self.id, self.created_at, self.state.name()),
        ];
        lines.extend(self.recipients.iter().map(|person| format!("{}: {}", person.email, person.status())));
        pdf::render(&lines)
    }

    /// The recipient with this id, if they can still sign.
    pub(super) fn awaited(&mut self, id: &str) -> Result<&mut RecipientRecord, Refusal> {
        self.check_open()?;
        match self.recipients.iter_mut().find(|recipient| recipient.id == id) {
            None => Err(Refusal::not_found("recipient", id)),
            Some(recipient) if recipient.signed => {
                Err(Refusal::wrong_state(format!("{} has signed already", recipient.email)))
            }
            Some(recipient) => Ok(recipient),
        }
    }

    pub(super) fn check_open(&self) -> Result<(), Refusal> {
        match self.state {
            EnvelopeState::Sent => Ok(()),
            closed => Err(Refusal::wrong_state(format!("envelope `{}` is {}", self.id, closed.name()))),
        }
    }
}
