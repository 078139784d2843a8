//! Bodies whose shape only the document knows.

use serde_json::{Value, json};
use wiremock::Request;

use crate::testing::accounts::Caller;
use crate::testing::contract::{Sampler, Schema, as_text};
use crate::testing::input::expect_media_type;
use crate::testing::records::{EnvelopeRecord, EnvelopeState, RecipientRecord};
use crate::testing::responses::{FakeResponse, Refusal};
use crate::testing::{multipart, pdf};

/// The fields of a request, as an object. Those of a JSON body are checked against `schema`.
pub(super) fn read(request: &Request, schema: Option<Schema<'_>>) -> Result<Value, Refusal> {
    let mut fields = json!({});
    if expect_media_type(request, "multipart/form-data").is_ok() {
        for part in multipart::parts(request)? {
            match part.filename {
                None => fields[part.name] = String::from_utf8_lossy(part.content).into(),
                Some(name) => {
                    let mut file = json!({ "name": name, "filename": name, "size": part.content.len() });
                    overlay(&mut file, fields);
                    fields = file;
                }
            }
        }
    } else if expect_media_type(request, "application/x-www-form-urlencoded").is_ok() {
        overlay(&mut fields, url::form_urlencoded::parse(&request.body).collect());
    } else if let Some(schema) = schema.filter(|_| !request.body.is_empty()) {
        let body = request
            .body_json()
            .map_err(|error| Refusal::invalid(format!("the body is not JSON: {error}")))?;
        schema.check_request("the body", &body).map_err(Refusal::invalid)?;
        if body.is_object() {
            fields = body;
        }
    }
    Ok(fields)
}

/// Lays `top` over `base`, object by object and item by item, and keeps what only `base` has.
pub(super) fn overlay(base: &mut Value, top: Value) {
    match (base, top) {
        (Value::Object(base), Value::Object(top)) => {
            top.into_iter().for_each(|(name, value)| overlay(base.entry(name).or_insert(Value::Null), value));
        }
        (Value::Array(base), Value::Array(top)) if base.len() == top.len() => {
            base.iter_mut().zip(top).for_each(|(base, top)| overlay(base, top));
        }
        // A resource stays an object, whatever a response makes of it.
        (Value::Object(_), _) => {}
        (base, top) => *base = top,
    }
}

/// The record of an envelope that was sent with these `fields`. Whatever has an `email` in a list is a recipient.
pub(super) fn envelope(
    caller: &Caller,
    id: &str,
    fields: &Value,
    stored: &Value,
    sampler: &mut Sampler<'_>,
) -> EnvelopeRecord {
    let lists = fields.as_object().into_iter().flatten().filter_map(|(name, _)| stored[name].as_array());
    let recipient = |person: &Value| {
        Some(RecipientRecord {
            email: as_text(&person["email"])?,
            id: as_text(&person["id"]).or_else(|| as_text(&sampler.id(None, "recipient")))?,
            name: as_text(&person["name"]),
            role: as_text(&person["role"]),
            signed: false,
            declined: false,
        })
    };
    let notes = fields["metadata"].as_object().into_iter().flatten();
    EnvelopeRecord {
        id: id.to_owned(),
        organisation: caller.organisation.clone(),
        template: as_text(&fields["template"]).or(as_text(&fields["templateId"])).unwrap_or_default(),
        external_id: as_text(&fields["externalId"]),
        state: EnvelopeState::Sent,
        recipients: lists.flatten().filter_map(recipient).collect(),
        metadata: notes.map(|(key, note)| (key.clone(), as_text(note).unwrap_or(note.to_string()))).collect(),
        created_at: caller.now,
    }
}

/// A body that is not JSON: a line of text, or a PDF with that line.
pub(super) fn placeholder(media_type: &str, path: &str) -> FakeResponse {
    let line = format!("A test document from the fake server, for {path}");
    match media_type {
        text if text.starts_with("text/") => FakeResponse::file(&text.replace('*', "plain"), line.into()),
        any if any.contains('*') => FakeResponse::pdf(pdf::render(&[line])),
        other => FakeResponse::file(other, pdf::render(&[line])),
    }
}
