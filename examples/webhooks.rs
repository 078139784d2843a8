//! Registers a webhook endpoint, handles its deliveries, and asks for one again.
//!
//! How the vendor signs deliveries is not known, so the handler believes nothing in one but the event's id,
//! and fetches that event itself. The fake calls no URL: it hands over what it would have sent.

use std::collections::HashSet;
use std::error::Error;

use bonafide_sdk::Client;
use bonafide_sdk::serde_json::{self, json};
use bonafide_sdk::testing::FakeServer;
use bonafide_sdk::types::{CreateEnvelope, CreateWebhookEndpoint, Event, EventId, EventType};

struct Handler {
    client: Client,
    /// A real service keeps these in its database.
    handled: HashSet<EventId>,
}

impl Handler {
    /// What your web framework would call with the body of a POST. Respond to an error with a 5xx.
    async fn receive(&mut self, body: &str) -> Result<(), Box<dyn Error>> {
        let claimed: Event = serde_json::from_str(body)?;
        // A 404 may be a forgery, but the path is a guess and may be wrong for every event. So it is an error too:
        // the delivery stays unacknowledged, and someone gets to see it.
        let event = self.client.events().get(&claimed.id).await?.into_inner();

        if !self.handled.insert(event.id.clone()) {
            println!("{}: handled before, ignored", event.id);
        } else if let (Some(EventType::EnvelopeCompleted), Some(envelope)) = (event.type_, event.envelope) {
            println!("{}: {envelope} is signed, so onboarding starts", event.id);
        } else {
            println!("{}: nothing to do", event.id);
        }
        Ok(())
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let fake = FakeServer::start().await;
    let client = fake.client();
    let mut handler = Handler { client: client.clone(), handled: HashSet::new() };

    client.webhook_endpoints().create(CreateWebhookEndpoint::new("https://app.example/hooks")).await?;
    let offer = CreateEnvelope::new("tpl_offer").recipients(["ada@example.com"]);
    let envelope = client.envelopes().create_once("offer-8841", offer).await?;

    // Anyone can post to the endpoint, and claim that the offer is signed.
    let forgery = json!({ "id": "evt_made_up", "type": "envelope.completed", "envelope": envelope.id });
    if let Err(error) = handler.receive(&forgery.to_string()).await {
        println!("evt_made_up: not accepted: {error}");
    }

    fake.sign(&envelope.id, "ada@example.com")?;
    for delivery in fake.take_deliveries() {
        handler.receive(&delivery.body).await?;
    }

    // After an outage, ask for the events again. Those that did arrive do no harm.
    let mut events = client.events().list().items();
    while let Some(event) = events.next().await {
        client.events().redeliver(event?.id).await?;
    }
    for delivery in fake.take_deliveries() {
        handler.receive(&delivery.body).await?;
    }
    Ok(())
}
