//! The work that each operation of the bundled document does.

use std::time::Duration;

use http::StatusCode;
use serde_json::{Value, json};
use wiremock::Request;

use super::accounts::Caller;
use super::envelopes::Envelopes;
use super::events::Endpoint;
use super::input::{RequestObject, query};
use super::limits::Limits;
use super::multipart::file_part;
use super::records::{EnvelopeRecord, EnvelopeState};
use super::responses::{FakeResponse, Refusal};
use super::route::{Route, Target};
use super::templates::Templates;

const SESSION_LIFETIME: Duration = Duration::from_secs(60 * 60);

#[derive(Debug)]
pub(super) struct Reconstruction {
    uri: String,
    templates: Templates,
}

impl Reconstruction {
    pub fn new(uri: String) -> Self {
        Self { uri, templates: Templates::new() }
    }

    pub fn work(
        &mut self,
        caller: &Caller,
        target: &Target<'_>,
        request: &Request,
        envelopes: &mut Envelopes,
        limits: &mut Limits,
    ) -> Result<FakeResponse, Refusal> {
        let Self { uri, templates } = self;
        let route = target.operation.route.ok_or_else(|| Refusal::not_modelled(&target.operation.name))?;
        let [id, recipient] = [0, 1].map(|index| target.values.get(index).map_or("", String::as_str));
        let body = || RequestObject::from_body(request);
        let done = |()| FakeResponse::no_content();
        match route {
            Route::CreateEnvelope => {
                let body = body()?;
                envelopes.create(caller, templates.usable(caller, &body)?, &body)
            }
            Route::ListEnvelopes => envelopes.stored.page(caller, request, EnvelopeRecord::to_json),
            Route::GetEnvelope => Ok(FakeResponse::ok(envelopes.stored.get(caller, id)?.to_json())),
            Route::DownloadEnvelope => Ok(FakeResponse::pdf(envelopes.stored.get(caller, id)?.to_pdf())),
            Route::VoidEnvelope => {
                Ok(FakeResponse::ok(envelopes.close(caller, id, EnvelopeState::Voided)?.to_json()))
            }
            Route::Resend => envelopes.resend(caller, id, recipient, limits).map(done),
            Route::CreateSession => {
                envelopes.stored.get_mut(caller, id)?.awaited(recipient)?;
                // The URL holds its own end, so a session takes no memory.
                let expires = caller.now.plus(SESSION_LIFETIME);
                let url = format!("{uri}/fake/sign/{id}/{recipient}?expires={}", expires.milliseconds());
                Ok(FakeResponse::created(json!({ "url": url, "expiresAt": expires.to_string() })))
            }
            Route::SigningPage => {
                check_session(caller, request)?;
                let signer = Caller { organisation: envelopes.stored.owner(id)?, now: caller.now };
                envelopes.sign(&signer, id, recipient).map(done)
            }

            Route::UploadFile => Ok(templates.upload(caller, &file_part(request)?)),
            Route::CreateTemplate => templates.create(caller, &body()?),
            Route::ListTemplates => templates.stored.page(caller, request, Value::clone),
            Route::GetTemplate => Ok(FakeResponse::ok(templates.stored.get(caller, id)?.clone())),
            Route::PublishTemplate => templates.publish(caller, id),
            Route::CreateSigningLink => templates.create_link(caller, &body()?),
            Route::ListSigningLinks => templates.links.page(caller, request, Value::clone),

            Route::CreateWebhookEndpoint => envelopes.events.add_endpoint(caller, &body()?),
            Route::ListWebhookEndpoints => {
                envelopes.events.endpoints.page(caller, request, Endpoint::to_json)
            }
            Route::ListEvents => envelopes.events.log.page(caller, request, Value::clone),
            Route::GetEvent => Ok(FakeResponse::ok(envelopes.events.log.get(caller, id)?.clone())),
            Route::RedeliverEvent => envelopes.events.redeliver(caller, id).map(done),

            Route::Verify => Ok(envelopes.verify(file_part(request)?.content)),
            Route::Anchors => Ok(FakeResponse::ok(json!({ "anchors": [] }))),
            Route::WellKnown => Ok(FakeResponse::ok(json!({ "name": id }))),
            Route::DiscoverSso => discover_sso(request),
        }
    }
}

fn check_session(caller: &Caller, request: &Request) -> Result<(), Refusal> {
    match query(request, "expires").map(|expires| expires.parse::<u128>()) {
        Some(Err(_)) => Err(Refusal::invalid("this is not the whole URL of a signing session")),
        Some(Ok(expires)) if caller.now.milliseconds() >= expires => {
            Err(Refusal::new(StatusCode::GONE, "session-expired", "this signing session has expired"))
        }
        _ => Ok(()),
    }
}

fn discover_sso(request: &Request) -> Result<FakeResponse, Refusal> {
    let email = query(request, "email").ok_or_else(|| Refusal::invalid("`email` is required"))?;
    Ok(FakeResponse::ok(if email.ends_with("@sso.example") {
        json!({ "enabled": true, "url": "https://sso.example/login" })
    } else {
        json!({ "enabled": false })
    }))
}
