//! Reads the RateLimit headers, lets the client pace a burst, and meets a 429.

use std::error::Error;
use std::time::{Duration, Instant};

use bonafide_sdk::testing::{FakeServer, Limit};
use bonafide_sdk::types::CreateEnvelope;
use bonafide_sdk::{RateLimit, RetryPolicy};
use futures_util::future::try_join_all;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let fake = FakeServer::start().await;
    let client = fake.client();

    let response = client.sso().discover("ada@example.com").await?;
    if let Some(RateLimit { limit, remaining, reset, .. }) = response.meta().rate_limit() {
        println!("Headers: {remaining} of {limit} left, for {reset:?}");
    }

    // The client queues calls by those headers, so a burst meets no 429.
    fake.set_rate_limit(Limit::Anchors, 10, Duration::from_secs(1));
    let (start, before) = (Instant::now(), fake.request_count());
    let responses = try_join_all((0..20).map(|_| client.public().anchors())).await?;
    let requests = fake.request_count() - before;
    println!("Burst: {} calls took {requests} requests and {:.1?}", responses.len(), start.elapsed());

    // Another process at the same IP can use up a limit. The client would wait that out, unless told not to.
    fake.set_rate_limit(Limit::DiscoverSso, 1, Duration::from_secs(60));
    fake.client().sso().discover("bo@example.com").await?;
    if let Err(error) = client.sso().discover("cy@example.com").retry(RetryPolicy::never()).await {
        println!("Used up: {error}");
    }

    // A resend's 429 is never waited out, since the person was mailed a moment ago.
    let offer = CreateEnvelope::new("tpl_offer").recipients(["ada@example.com"]);
    let envelope = client.envelopes().create(offer).await?;
    let ada = envelope.recipients_or_empty().first().ok_or("the envelope has no recipient")?;
    client.envelopes().resend(&envelope.id, &ada.id).await?;
    if let Some(wait) =
        client.envelopes().resend(&envelope.id, &ada.id).await.err().and_then(|e| e.retry_after())
    {
        println!("Resend: allowed again in {wait:?}");
    }
    Ok(())
}
