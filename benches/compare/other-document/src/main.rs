//! Starts the fake, creates as many envelopes as the argument says, fetches each, and prints what that took.
//!
//! It names no generated type, so it compiles with any document. The fields are those of `vendor_like.json`.

#[path = "../../src/usage.rs"]
mod usage;

use std::env;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bonafide_sdk::Client;
use bonafide_sdk::reqwest::Method;
use bonafide_sdk::testing::FakeServer;
use futures_util::{StreamExt, TryStreamExt, stream};
use nix::sys::resource::UsageWho;
use serde_json::json;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let envelopes: u64 = env::args().nth(1).context("give a number of envelopes")?.parse()?;
    let stopwatch = usage::Stopwatch::start(UsageWho::RUSAGE_SELF)?;
    let fake = FakeServer::start().await;
    let client = fake.client();
    let work = stream::iter(0..envelopes)
        .map(Ok)
        .try_for_each_concurrent(32, |number| create_and_fetch(&client, number));
    tokio::time::timeout(Duration::from_secs(180), work).await.context("the trial was cut off")??;
    println!("{}", serde_json::to_string(&stopwatch.stop()?)?);
    Ok(())
}

async fn create_and_fetch(client: &Client, number: u64) -> Result<()> {
    let external_id = format!("offer-{number}");
    let body = json!({
        "source": "template",
        "templateId": "tpl_123",
        "signers": [{ "email": "ada@example.com", "name": "Ada Example" }],
        "externalId": external_id,
        "dedupeOn": "external_id",
    });
    let created = client.request(Method::POST, "/v1/envelopes").json(&body).auto_key().await?;
    let id = created["id"].as_str().context("the envelope has no id")?;
    let fetched = client.request(Method::GET, format!("/v1/envelopes/{id}")).await?;
    ensure!(fetched["externalId"] == external_id, "{id} came back as another envelope");
    Ok(())
}
