//! Sends an envelope exactly once, whatever goes wrong on the way.
//!
//! `cargo run --example send_envelope` runs on the fake server.
//!
//! `cargo run --example send_envelope -- --live TEMPLATE EMAIL` sends one real envelope instead, with the key
//! in `BONA_FIDE_API_KEY`.

use std::error::Error;

use bonafide_sdk::Client;
use bonafide_sdk::testing::{FakeServer, Fault};
use bonafide_sdk::types::CreateEnvelope;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [] => on_the_fake().await,
        [flag, template, email] if flag == "--live" => live(template, email).await,
        _ => Err("usage: send_envelope [--live TEMPLATE EMAIL]".into()),
    }
}

fn offer(template: &str, email: &str) -> CreateEnvelope {
    CreateEnvelope::new(template).recipients([email])
}

async fn on_the_fake() -> Result<(), Box<dyn Error>> {
    let fake = FakeServer::start().await;
    let envelopes = fake.client().envelopes();
    let to_ada = offer("tpl_offer", "ada@example.com").external_id("offer-8841");

    // The client retries by itself, under the same idempotency key.
    fake.inject(Fault::status(503));
    let sent = envelopes.create(to_ada.clone()).idempotency_key("onboarding-8841").await?;
    println!("After a 503:      {}, attempts: {}", sent.id, sent.meta().attempts());

    // For 24 hours, that key gets the stored response.
    let again = envelopes.create(to_ada.clone()).idempotency_key("onboarding-8841").await?;
    println!("The same key:     {}, replayed: {}", again.id, again.meta().replayed());

    // `create_once` goes by your own id for the document, so it holds under any key and on any day.
    let once = envelopes.create_once("offer-8841", to_ada).await?;
    println!("The same offer:   {}, deduplicated: {}", once.id, once.meta().deduplicated());

    // A key names one request, and is refused for any other.
    let to_bo = offer("tpl_offer", "bo@example.com");
    if let Err(error) = envelopes.create(to_bo).idempotency_key("onboarding-8841").await {
        println!("The key, misused: {error}");
    }

    println!("Envelopes that exist: {}", fake.envelopes().len());
    Ok(())
}

async fn live(template: &str, email: &str) -> Result<(), Box<dyn Error>> {
    let external_id = format!("example-{template}-{email}");
    let sent = Client::from_env()?.envelopes().create_once(external_id, offer(template, email)).await?;
    println!("{}, deduplicated: {}", sent.id, sent.meta().deduplicated());
    Ok(())
}
