//! What a test can read back: the envelopes, mails and deliveries that the fake holds.

use std::collections::BTreeMap;
use std::fmt;

use serde_json::Value;

use super::contract::Contract;
use super::pdf;
use super::responses::Refusal;
use super::schema::as_text;
use super::store::{Organisation, RowNumber};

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
    pub(super) row: RowNumber,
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
    /// Their place in the stored list.
    pub(super) position: usize,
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

/// A webhook request that the server would have made. The fake opens no connection: a test
/// [takes](super::FakeServer::take_deliveries) these and hands them to its own handler.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Delivery {
    /// The endpoint's URL.
    pub url: String,
    /// The event, as JSON. That a real delivery has this body is a guess.
    pub body: String,
}

impl EnvelopeState {
    pub(super) fn name(self) -> &'static str {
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

impl EnvelopeRecord {
    pub(super) fn read(
        row: RowNumber,
        id: &str,
        owner: &Organisation,
        stored: &Value,
        contract: &Contract,
    ) -> Self {
        use EnvelopeState::{Completed, Declined, Expired, Sent, Voided};

        let is = |it: &Value, status| it[contract.word("status")] == contract.word(status);
        let recipient = |(position, person): (usize, &Value)| {
            Some(RecipientRecord {
                id: as_text(&person["id"]).unwrap_or_else(|| format!("{id}_{position}")),
                email: as_text(&person[contract.word("email")])?,
                name: as_text(&person["name"]),
                role: as_text(&person["role"]),
                signed: is(person, "signed"),
                declined: is(person, "declined"),
                position,
            })
        };
        let people = stored[contract.word("recipients")].as_array().into_iter().flatten();
        let notes = stored["metadata"].as_object().into_iter().flatten();
        Self {
            id: id.to_owned(),
            organisation: owner.clone(),
            template: as_text(&stored[contract.word("template")]).unwrap_or_default(),
            external_id: as_text(&stored["externalId"]),
            state: [Completed, Voided, Declined, Expired]
                .into_iter()
                .find(|it| is(stored, it.name()))
                .unwrap_or(Sent),
            recipients: people.enumerate().filter_map(recipient).collect(),
            metadata: notes.map(|(key, it)| (key.clone(), as_text(it).unwrap_or(it.to_string()))).collect(),
            row,
        }
    }

    pub(super) fn to_pdf(&self) -> Vec<u8> {
        let people = self.recipients.iter().map(|person| match person {
            RecipientRecord { email, signed: true, .. } => format!("{email}: signed"),
            RecipientRecord { email, declined: true, .. } => format!("{email}: declined"),
            RecipientRecord { email, .. } => format!("{email}: pending"),
        });
        pdf::render([format!("Envelope {}: {}", self.id, self.state)].into_iter().chain(people))
    }

    /// The recipient with this id or address, if they can still sign. One address may be there in two roles.
    pub(super) fn awaited(&self, who: &str) -> Result<&RecipientRecord, Refusal> {
        self.check_open()?;
        let named = self.recipients.iter().filter(|it| it.id == who || it.email.eq_ignore_ascii_case(who));
        match named.min_by_key(|it| it.signed) {
            None => Err(Refusal::not_found("recipient", who)),
            Some(it) if it.signed => Err(Refusal::wrong_state(format!("{} has signed already", it.email))),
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
