//! What reaches a trace, an error or a `Debug`, and what never does.
//!
//! A binary of its own, since only a global subscriber sees every thread and every library.

#[allow(dead_code, reason = "shared with the other binary")]
#[path = "api/wire.rs"]
mod wire;

use std::error::Error as _;
use std::{fs, iter};

use bonafide_sdk::{Method, RetryPolicy};
use serde_json::json;
use tracing_subscriber::fmt::format::FmtSpan;
use wire::{API_KEY, Wire, answer, builder, closed_port, created, dropped, offer, problem};

const SECRET: &str = "hush-5e1f";

#[tokio::test]
async fn traces_tell_every_retry_and_wait_and_nothing_tells_a_secret() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber =
        tracing_subscriber::fmt().with_max_level(tracing::Level::TRACE).with_span_events(FmtSpan::CLOSE);
    subscriber.with_writer(log.reopen().unwrap()).init();

    retry_and_wait().await;
    let shown = handle_secrets().await;

    let log = fs::read_to_string(log.path()).unwrap();
    for expected in [
        r#"otel.name="envelopes.create" otel.kind="internal"}:attempt{otel.name="POST /v1/envelopes" otel.kind="client" http.request.method="POST" url.template="/v1/envelopes""#,
        r#"server.address="127.0.0.1""#,
        r#"retrying reason="server fault" wait_ms="#,
        r#"http.request.resend_count=1 http.response.status_code=503 error.type="503""#,
        r#"retrying reason="no response""#,
        r#"retrying reason="rate limited""#,
        r#"http.request.resend_count=3 http.response.status_code=201"#,
        r#"waited reason="queue" wait_ms="#,
        r#"otel.status_code="ERROR" error.type="Decode""#,
        "WARN",
        "may have run twice",
    ] {
        assert!(log.contains(expected), "{expected} is not in:\n{log}");
    }
    assert!(shown.contains("[redacted]"));
    for text in [log, shown] {
        assert!(!text.contains(API_KEY) && !text.contains(SECRET), "{text}");
    }
}

async fn retry_and_wait() {
    let used_up = [("ratelimit-limit", "1"), ("ratelimit-remaining", "0"), ("ratelimit-reset", "1")];
    let last = used_up.iter().fold(created(), |step, (name, value)| step.header(name, value));
    let wire = Wire::serving([answer(503, ""), dropped(), problem(429, "rate-limited"), last]);
    let client = wire.client();
    client.envelopes().create(offer()).auto_external_id(false).await.unwrap();
    client.envelopes().create(offer()).await.unwrap();
}

/// Everything that a user might print, of calls with a secret in every place.
async fn handle_secrets() -> String {
    let mut shown = Vec::new();
    let mut show_error = |error: bonafide_sdk::Error| {
        shown.push(format!("{error} {error:#?} {:?} {:?}", error.problem(), error.headers()));
        shown.extend(
            iter::successors(error.source(), |cause| (*cause).source())
                .map(|cause| format!("{cause} {cause:?}")),
        );
    };
    let echo = json!({"type": API_KEY, "detail": format!("Bad key {API_KEY}"), "token": SECRET, API_KEY: 1});
    let failures = [
        answer(401, echo.to_string()).header("x-echo", API_KEY),
        answer(502, format!("<pre>Bearer {API_KEY}</pre>")),
        answer(302, format!("Moved to /file?sig={SECRET}")),
        answer(200, json!(SECRET).to_string()),
        answer(200, json!({"id": [SECRET], "url": SECRET}).to_string()),
        answer(200, SECRET),
        answer(200, SECRET).cut(),
        dropped(),
    ];
    let (_port, nowhere) = closed_port();
    let wires = failures.map(|step| Wire::serving([step]));
    for uri in wires.iter().map(|wire| &wire.uri).chain([&nowhere]) {
        let client = builder(uri).retry(RetryPolicy::default().attempts(2)).build().unwrap();
        let call = client.envelopes().create(offer().extra("pin", SECRET)).query("token", SECRET);
        show_error(call.header("x-token", SECRET).await.unwrap_err());
    }
    show_error(builder(&format!("http://user:{SECRET}@localhost")).build().unwrap_err());
    show_error(builder(&nowhere).api_key(format!("{SECRET} {SECRET}")).build().unwrap_err());

    let body = json!({"id": "x", "url": SECRET, "expiresAt": [SECRET], "unknown": SECRET, "name": API_KEY});
    let wire = Wire::serving([answer(200, body.to_string()).header("set-cookie", SECRET)]);
    let client = wire.client();
    shown.push(format!("{client:?} {:?} {:?}", builder(&wire.uri), offer().extra("pin", SECRET)));
    shown.push(format!("{:?}", client.request(Method::GET, format!("/v1/other?token={SECRET}"))));
    shown.push(format!("{:#?}", client.envelopes().create_session("env_1", "rcp_1").await.unwrap()));
    shown.push(format!("{:?}", client.templates().get("tpl_1").await.unwrap()));
    let raw = json!({"url": format!("https://sign.test/s/{SECRET}?t={SECRET}"), "all": [{"signingSecret": SECRET}]});
    let wire = Wire::serving([answer(200, raw.to_string())]);
    let raw = wire.client().request(Method::GET, "/v1/other").await.unwrap();
    shown.push(format!("{raw:?} {raw:#?}"));
    let wire = Wire::serving([answer(200, json!({"data": [{"id": "x", "secret": SECRET}]}).to_string())]);
    shown.push(format!("{:?}", wire.client().webhook_endpoints().list().await.unwrap()));
    shown.join("\n")
}
