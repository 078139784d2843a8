//! What to do about each problem and each outcome.
//!
//! An error answers two questions: did the call take effect (`outcome`), and why did it fail (`problem`,
//! `kind`)? Ask them in that order.

use std::time::Duration;

use bonafide_sdk::testing::{FakeServer, Fault};
use bonafide_sdk::types::{CreateEnvelope, RecipientInput};
use bonafide_sdk::{Error, ErrorKind, Outcome, ProblemKind, RetryPolicy};

fn advice(error: &Error) -> String {
    let problem = error.problem().map(|problem| problem.kind());
    match (error.outcome(), problem) {
        (Outcome::Applied, _) => "It was done, but the answer is unusable. Do not send it again.".into(),
        (Outcome::Unknown, Some(ProblemKind::IdempotencyKeyReused)) => {
            "The key belongs to another request. Find out which before you choose a new one.".into()
        }
        (Outcome::Unknown, Some(ProblemKind::IdempotencyInProgress)) => {
            "It is still running. Ask again shortly, with the same key.".into()
        }
        (Outcome::Unknown, _) => match error.idempotency_key() {
            Some(key) => format!("It may have been done. Resume with the key {key}."),
            None => "It may have been done. Look before you send it again.".into(),
        },
        (Outcome::NotApplied, Some(ProblemKind::RateLimited)) => {
            format!(
                "Nothing was done. Come back in {:?}.",
                error.retry_after().unwrap_or(Duration::from_secs(60))
            )
        }
        _ if error.is_transient() => "Nothing was done. Run the job again later.".into(),
        _ if error.kind() == ErrorKind::Input => "Nothing was sent. Mend the call.".into(),
        _ => "Nothing was done. Mend what the server refused.".into(),
    }
}

fn explain<T>(case: &str, result: Result<T, Error>) -> Option<Error> {
    let error = result.err()?;
    println!("{case} ({:?}, {:?})\n  {error}\n  => {}\n", error.kind(), error.outcome(), advice(&error));
    Some(error)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let fake = FakeServer::start().await;
    let client = fake.client();
    // With its retries on, the client would ride out most of these by itself.
    let send = |email: &str| {
        let body = CreateEnvelope::new("tpl_offer").recipients([RecipientInput::new(email)]);
        client.envelopes().create(body).retry(RetryPolicy::never())
    };

    explain("Bad input", send("ada@example.com").idempotency_key("").await);
    explain("A refusal", send("no address").await);

    fake.inject(Fault::rate_limited(Duration::from_secs(600)));
    explain("A rate limit", send("ada@example.com").await);

    fake.inject(Fault::lost_answer());
    let lost = explain("A lost answer", send("ada@example.com").await).ok_or("the answer arrived")?;
    let key = lost.idempotency_key().ok_or("the call had no key")?;
    let resumed = send("ada@example.com").idempotency_key(key).await?;
    println!("Resumed: {}, replayed: {}\n", resumed.id, resumed.meta().replayed());

    explain("A reused key", send("bo@example.com").idempotency_key(key).await);

    fake.inject(Fault::delay(Duration::from_secs(600)));
    let slow = || send("cy@example.com").idempotency_key("offer-cy");
    explain("A slow server", slow().attempt_timeout(Duration::from_millis(500)).await);
    explain("A request in progress", slow().await);

    explain("An unreadable answer", send("di@example.com").decode::<Vec<String>>().await);

    println!("Envelopes that exist: {}", fake.envelopes().len());
    Ok(())
}
