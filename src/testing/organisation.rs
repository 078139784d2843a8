//! The one organisation that every API key belongs to, and the work that each operation does on it.

use std::time::Duration;

use serde_json::{Value, json};
use wiremock::Request;

use super::answer::{Answer, Refusal};
use super::clock::Moment;
use super::envelopes::Envelopes;
use super::events::{Endpoint, Events};
use super::input::{Object, query};
use super::limits::Limits;
use super::multipart::file_part;
use super::records::EnvelopeRecord;
use super::route::{Route, Target};
use super::templates::Templates;

const SESSION_LIFETIME: Duration = Duration::from_secs(60 * 60);

#[derive(Debug)]
pub(super) struct Organisation {
    uri: String,
    pub envelopes: Envelopes,
    templates: Templates,
    pub events: Events,
    pub limits: Limits,
}

impl Organisation {
    pub fn new(uri: String) -> Self {
        Self {
            uri,
            envelopes: Envelopes::new(),
            templates: Templates::new(),
            events: Events::new(),
            limits: Limits::default(),
        }
    }

    pub fn work(&mut self, target: &Target, request: &Request, now: Moment) -> Result<Answer, Refusal> {
        let Self { uri, envelopes, templates, events, limits } = self;
        let Target { route, id, recipient } = target;
        let body = || Object::from_body(request);
        match route {
            Route::CreateEnvelope => {
                let body = body()?;
                envelopes.create(templates.usable(&body)?, &body, events, now)
            }
            Route::ListEnvelopes => envelopes.stored.page(request, EnvelopeRecord::to_json),
            Route::GetEnvelope => Ok(Answer::ok(envelopes.stored.get(id)?.to_json())),
            Route::DownloadEnvelope => Ok(Answer::pdf(envelopes.stored.get(id)?.to_pdf())),
            Route::VoidEnvelope => envelopes.void(id, events, now),
            Route::Resend => envelopes.resend(id, recipient, limits, now),
            Route::CreateSession => {
                envelopes.stored.get_mut(id)?.awaited(recipient)?;
                Ok(Answer::created(json!({
                    "url": format!("{uri}/fake/sign/{id}/{recipient}"),
                    "expiresAt": now.plus(SESSION_LIFETIME).to_string(),
                })))
            }
            Route::SigningPage => envelopes.sign(id, recipient, events, now).map(|()| Answer::no_content()),

            Route::UploadFile => Ok(templates.upload(&file_part(request)?)),
            Route::CreateTemplate => templates.create(&body()?, now),
            Route::ListTemplates => templates.stored.page(request, Value::clone),
            Route::GetTemplate => Ok(Answer::ok(templates.stored.get(id)?.clone())),
            Route::PublishTemplate => templates.publish(id),
            Route::CreateSigningLink => templates.create_link(&body()?),
            Route::ListSigningLinks => templates.links.page(request, Value::clone),

            Route::CreateWebhookEndpoint => events.add_endpoint(&body()?),
            Route::ListWebhookEndpoints => events.endpoints.page(request, Endpoint::to_json),
            Route::ListEvents => events.log.page(request, Value::clone),
            Route::GetEvent => Ok(Answer::ok(events.log.get(id)?.clone())),
            Route::RedeliverEvent => events.redeliver(id),

            Route::Verify => Ok(envelopes.verify(file_part(request)?.content)),
            Route::Anchors => Ok(Answer::ok(json!({ "anchors": [] }))),
            Route::WellKnown => Ok(Answer::ok(json!({ "name": id }))),
            Route::DiscoverSso => discover_sso(request),
        }
    }
}

fn discover_sso(request: &Request) -> Result<Answer, Refusal> {
    let email = query(request, "email").ok_or_else(|| Refusal::invalid("`email` is required"))?;
    Ok(Answer::ok(if email.ends_with("@sso.example") {
        json!({ "enabled": true, "url": "https://sso.example/login" })
    } else {
        json!({ "enabled": false })
    }))
}
