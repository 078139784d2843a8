//! Events, the endpoints that want them, and their deliveries.

use serde_json::{Value, json};
use url::Url;

use super::accounts::Caller;
use super::collection::Collection;
use super::input::RequestObject;
use super::responses::{FakeResponse, Refusal};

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

#[derive(Debug)]
pub(super) struct Events {
    pub log: Collection<Value>,
    pub endpoints: Collection<Endpoint>,
    pub outbox: Vec<Delivery>,
}

#[derive(Debug)]
pub(super) struct Endpoint {
    id: String,
    url: String,
}

impl Endpoint {
    pub fn to_json(&self) -> Value {
        json!({ "id": self.id, "url": self.url })
    }
}

impl Events {
    pub fn new() -> Self {
        Self {
            log: Collection::new("event", "evt"),
            endpoints: Collection::new("webhook endpoint", "whe"),
            outbox: Vec::new(),
        }
    }

    pub fn add_endpoint(&mut self, caller: &Caller, body: &RequestObject) -> Result<FakeResponse, Refusal> {
        let url = body.required_text("url")?;
        if !Url::parse(&url).is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
            return Err(Refusal::invalid("`url` must be an http or https URL"));
        }
        let endpoint = self.endpoints.add(caller, |id| Endpoint { id, url });
        let mut shown = endpoint.to_json();
        shown["secret"] = format!("secret_of_{}", endpoint.id).into();
        Ok(FakeResponse::created(shown))
    }

    pub fn emit(&mut self, caller: &Caller, kind: &str, envelope: &str) {
        let now = caller.now.to_string();
        let event = |id| json!({ "id": id, "type": kind, "envelope": envelope, "createdAt": now });
        self.outbox.extend(deliveries(self.log.add(caller, event), self.endpoints.of(caller)));
    }

    pub fn redeliver(&mut self, caller: &Caller, id: &str) -> Result<(), Refusal> {
        self.outbox.extend(deliveries(self.log.get(caller, id)?, self.endpoints.of(caller)));
        Ok(())
    }
}

fn deliveries<'a>(event: &Value, to: impl Iterator<Item = &'a Endpoint>) -> impl Iterator<Item = Delivery> {
    to.map(|endpoint| Delivery { url: endpoint.url.clone(), body: event.to_string() })
}
