//! The client against a plain wiremock server, with responses mounted by hand and no fake.

use std::time::Instant;

use bonafide_sdk::serde_json::json;
use bonafide_sdk::types::CreateEnvelope;
use bonafide_sdk::{Client, Error};
use wiremock::matchers::{header, method, path};
use wiremock::{Mock, MockBuilder, MockServer, ResponseTemplate};

fn create_under(key: &str) -> MockBuilder {
    Mock::given(method("POST")).and(path("/v1/envelopes")).and(header("idempotency-key", key))
}

fn problem(status: u16, name: &str) -> ResponseTemplate {
    let body = json!({ "type": format!("/problems/{name}"), "status": status });
    ResponseTemplate::new(status).set_body_raw(body.to_string(), "application/problem+json")
}

fn with_limit(response: ResponseTemplate, remaining: &str, reset: &str) -> ResponseTemplate {
    let headers =
        [("ratelimit-limit", "240"), ("ratelimit-remaining", remaining), ("ratelimit-reset", reset)];
    response.append_headers(headers)
}

#[tokio::main]
async fn main() -> Result<(), Error> {
    // Each mock's `expect` is checked when the server is dropped.
    let server = MockServer::start().await;
    let client = Client::builder().api_key("key").base_url(server.uri()).build()?;
    let send = |key| client.envelopes().create(CreateEnvelope::new("tpl_offer")).idempotency_key(key);

    // A gateway's 503 hides a success. The retry has the same key, and so gets the stored response.
    let replay = ResponseTemplate::new(201)
        .insert_header("idempotent-replayed", "true")
        .set_body_json(json!({ "id": "env_1", "template": "tpl_offer", "status": "sent" }));
    let unavailable = ResponseTemplate::new(503);
    create_under("offer-1").respond_with(unavailable).up_to_n_times(1).expect(1).mount(&server).await;
    create_under("offer-1").respond_with(replay).expect(1).mount(&server).await;
    let sent = send("offer-1").await?;
    println!("503: {}, attempts: {}, replayed: {}", sent.id, sent.meta().attempts(), sent.meta().replayed());

    // A retry cannot help a request that is wrong.
    create_under("offer-2").respond_with(problem(422, "invalid-request")).expect(1).mount(&server).await;
    let error = send("offer-2").await.expect_err("the mock rejects it");
    println!("422: {}, attempts: {}", error.action(), error.attempts());

    // The client waits until the limit resets.
    let anchors = || Mock::given(path("/v1/public/anchors"));
    let limited = with_limit(problem(429, "rate-limited"), "0", "1");
    anchors().respond_with(limited).up_to_n_times(1).expect(1).mount(&server).await;
    let allowed = with_limit(ResponseTemplate::new(200).set_body_json(json!({})), "239", "60");
    anchors().respond_with(allowed).expect(1).mount(&server).await;
    let started = Instant::now();
    let response = client.public().anchors().await?;
    println!("429: waited {} s, attempts: {}", started.elapsed().as_secs(), response.meta().attempts());
    println!("Now: {:?}", response.meta().rate_limit());
    Ok(())
}
