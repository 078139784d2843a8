//! What to do about a failed call: one `match` on `Error::action`.

use std::time::Duration;

use bonafide_sdk::testing::{FakeServer, Fault};
use bonafide_sdk::types::{CreateEnvelope, Envelope};
use bonafide_sdk::{Action, Call, Error, RetryPolicy};

async fn handle(case: &str, call: impl Fn() -> Call<Envelope>) -> Result<(), Error> {
    // With its retries on, the client would ride out some of these by itself.
    let Err(error) = call().retry(RetryPolicy::never()).await else { return Ok(()) };
    println!("{case}: {}\n  {error}", error.action());
    match (error.action(), error.idempotency_key()) {
        (Action::Done, _) => println!("  Record it as sent."),
        (Action::RetryLater, _) => {
            println!("  Queue it again, after {:?}.", error.retry_after().unwrap_or_default())
        }
        (Action::Resume, Some(key)) => println!("  Resumed as {}.", call().idempotency_key(key).await?.id),
        (Action::Fix, _) => println!("  Move it to the dead letters."),
        (Action::Check | Action::Resume, _) => println!("  Ask someone to look."),
        (Action::Halt, _) => println!("  Stop the worker, and keep the job."),
    }
    Ok(())
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    let fake = FakeServer::start().await;
    let envelopes = fake.client().envelopes();
    let offer = |email: &str| CreateEnvelope::new("tpl_offer").recipients([email]);

    handle("A bad address", || envelopes.create(offer("no address"))).await?;

    fake.inject(Fault::rate_limited(Duration::from_secs(600)));
    handle("A rate limit", || envelopes.create(offer("ada@example.com"))).await?;

    fake.inject(Fault::lost_answer());
    handle("A lost response", || envelopes.create(offer("ada@example.com"))).await?;

    envelopes.create_once("offer-1", offer("bo@example.com")).await?;
    handle("A reused id", || envelopes.create_once("offer-1", offer("cy@example.com"))).await?;

    handle("An unreadable response", || envelopes.create(offer("di@example.com")).max_response_size(1))
        .await?;

    fake.inject(Fault::problem(402, "plan-limit"));
    handle("A spent plan", || envelopes.create(offer("ed@example.com"))).await?;

    println!("Envelopes that exist: {}", fake.envelopes().len());
    Ok(())
}
