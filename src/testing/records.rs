//! What the fake holds about an envelope, and how it shows that as JSON and as a PDF.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::{Value, json};

use super::clock::Moment;
use super::input::RequestObject;
use super::pdf;
use super::responses::{Refusal, without_nulls};

/// An envelope that the fake really holds, whatever its callers were told.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct EnvelopeRecord {
    /// Its id.
    pub id: String,
    /// The [organisation](super::FakeServer::organisation) that sent it, if the test named one.
    pub organisation: Option<String>,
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

/// How far an [`EnvelopeRecord`] has come. It can be compared with, and turned into, an `EnvelopeStatus`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum EnvelopeState {
    /// It is waiting for signatures.
    Sent,
    /// Its last recipient has signed.
    Completed,
    /// It was voided before that.
    Voided,
    /// A recipient declined to sign.
    Declined,
    /// Its time ran out.
    Expired,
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
    /// Whether they have declined to sign.
    pub declined: bool,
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
            Self::Declined => "declined",
            Self::Expired => "expired",
        }
    }
}

impl fmt::Display for EnvelopeState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

// Another document may have no such type.
#[cfg(has_envelope_status)]
const _: () = {
    use crate::types::EnvelopeStatus;

    impl From<EnvelopeState> for EnvelopeStatus {
        fn from(state: EnvelopeState) -> Self {
            state.name().into()
        }
    }

    impl PartialEq<EnvelopeStatus> for EnvelopeState {
        fn eq(&self, status: &EnvelopeStatus) -> bool {
            self.name() == status.as_str()
        }
    }

    impl PartialEq<EnvelopeState> for EnvelopeStatus {
        fn eq(&self, state: &EnvelopeState) -> bool {
            state == self
        }
    }
};

impl RecipientRecord {
    pub(super) fn read(input: &RequestObject, id: String) -> Result<Self, Refusal> {
        let email = input.required_text("email")?;
        if !email.split_once('@').is_some_and(|(user, domain)| !user.is_empty() && !domain.is_empty()) {
            return Err(Refusal::invalid(format!("`{email}` is not an email address")));
        }
        Ok(Self {
            id,
            email,
            name: input.text("name")?,
            role: input.text("role")?,
            signed: false,
            declined: false,
        })
    }

    fn status(&self) -> &'static str {
        match self {
            Self { signed: true, .. } => "signed",
            Self { declined: true, .. } => "declined",
            _ => "pending",
        }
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

    /// The id of the recipient who has this id or address. One address may be there twice, in different roles.
    pub(super) fn recipient_id(&self, id_or_email: &str) -> String {
        let by_email = self.recipients.iter().filter(|found| found.email.eq_ignore_ascii_case(id_or_email));
        by_email.min_by_key(|found| found.signed).map_or(id_or_email, |found| &found.id).to_owned()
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
            closed => Err(Refusal::wrong_state(format!("envelope `{}` is {closed}", self.id))),
        }
    }
}
