//! The bytes that leave, and the input that is refused before any do.

use std::collections::HashMap;
use std::time::Duration;

use bonafide_sdk::types::{CreateEnvelope, DedupeOn, Envelope, RecipientInput};
use bonafide_sdk::{Call, Client, ErrorKind, Method, Outcome, Upload};
use serde_json::{Value, json};

use crate::wire::{API_KEY, Wire, builder, created, offer};

/// A key lives for a day, and may span an upgrade of this crate. Other bytes under it would be a 422.
#[tokio::test]
async fn bytes_of_a_create_are_pinned() {
    let wire = Wire::serving([created()]);
    let body = CreateEnvelope::new("tpl_123")
        .recipients([RecipientInput::new("ada@example.com").role("signer").name("Äda")])
        .metadata(HashMap::from([("team", "people"), ("cost", "7"), ("area", "eu")]))
        .external_id("offer-8841-v2")
        .dedupe_on(DedupeOn::ExternalId)
        .extra("locale", json!({"z": 1.5, "a": null}));
    let envelopes = wire.client().envelopes();
    envelopes.create(body.clone()).idempotency_key("onboarding 8841").await.unwrap();
    envelopes.create_once("offer-8841-v2", body.clone()).idempotency_key("onboarding 8841").await.unwrap();
    envelopes.create(offer()).json(&body).idempotency_key("onboarding 8841").await.unwrap();

    let body = concat!(
        r#"{"dedupeOn":"external_id","externalId":"offer-8841-v2","locale":{"a":null,"z":1.5},"#,
        r#""metadata":{"area":"eu","cost":"7","team":"people"},"#,
        r#""recipients":[{"email":"ada@example.com","name":"Äda","role":"signer"}],"template":"tpl_123"}"#,
    );
    for request in wire.requests() {
        let mut head: Vec<_> = request.head.trim_end().lines().collect();
        head.sort_unstable();
        let expected = [
            "POST /v1/envelopes HTTP/1.1",
            "accept-encoding: gzip",
            "accept: application/json, application/problem+json",
            &format!("authorization: Bearer {API_KEY}"),
            &format!("content-length: {}", body.len()),
            "content-type: application/json",
            &format!("host: {}", wire.uri.trim_start_matches("http://")),
            "idempotency-key: onboarding 8841",
            concat!("user-agent: bonafide-sdk/", env!("CARGO_PKG_VERSION")),
        ];
        assert_eq!((head, request.text()), (expected.to_vec(), body));
    }
}

#[tokio::test]
async fn create_once_wins_over_fields_extras_and_a_replaced_body() {
    let wire = Wire::serving([created()]);
    let body = offer().external_id("field").extra("externalId", "extra").extra("dedupeOn", Value::Null);
    let envelopes = wire.client().envelopes();
    envelopes.create_once(8841, body).await.unwrap();
    envelopes
        .create_once("8841", offer())
        .json(&json!({"template": "tpl_1", "externalId": 1}))
        .await
        .unwrap();

    for request in wire.requests() {
        assert_eq!(request.text(), r#"{"dedupeOn":"external_id","externalId":"8841","template":"tpl_1"}"#);
    }
}

#[tokio::test]
async fn users_text_stays_text_in_paths_and_queries() {
    let wire = Wire::serving([created()]);
    let client = builder(&format!(" {}/eu/api/\n", wire.uri)).build().unwrap();
    client.envelopes().get("../a b?c#d%2e\\ä").await.unwrap();
    client.envelopes().create_session("{recipientId}", "{id}").await.unwrap();
    client.sso().discover("a+b&c=d e@example.com").query("x y", 1).query("x y", 2).await.unwrap();
    client.request(Method::GET, "v1/other?a=b%20c").await.unwrap();

    let expected = [
        "/eu/api/v1/envelopes/..%2Fa%20b%3Fc%23d%252e%5C%C3%A4",
        "/eu/api/v1/envelopes/%7BrecipientId%7D/recipients/%7Bid%7D/sessions",
        "/eu/api/v1/sso/discover?email=a%2Bb%26c%3Dd%20e%40example.com&x%20y=1&x%20y=2",
        "/eu/api/v1/other?a=b%20c",
    ];
    assert_eq!(wire.targets(), expected);
}

#[tokio::test]
async fn call_with_another_path_body_and_type_keeps_its_key() {
    #[derive(serde::Deserialize)]
    struct Mine {
        id: String,
    }
    let wire = Wire::serving([created()]);
    let void = || wire.client().envelopes().void("env_1");
    let mine =
        void().path("/v1/envelopes/env_1/cancel").json(&json!({"why": "x"})).decode::<Mine>().await.unwrap();
    void().header("X-Mode", "test").await.unwrap();
    wire.client().request(Method::POST, "/v1/other").await.unwrap();

    let requests = wire.requests();
    assert_eq!((&*mine.id, requests[0].target()), ("env_1", "/v1/envelopes/env_1/cancel"));
    assert!(requests[0].header("idempotency-key").is_some() && requests[0].text() == r#"{"why":"x"}"#);
    assert_eq!(
        (requests[1].header("content-length"), requests[1].header("x-mode")),
        (Some("0"), Some("test"))
    );
    assert_eq!(requests[2].header("idempotency-key"), None);
}

#[tokio::test]
async fn bad_input_names_its_cause_and_sends_nothing() {
    let wire = Wire::serving([created()]);
    let client = wire.client();
    let create = || client.envelopes().create(offer());
    let get = |id| client.envelopes().get(id);
    let other = |path| client.request(Method::GET, path).decode();
    let pdf = Upload::from_bytes("a.pdf", "%PDF");
    let cases: Vec<(Call<Envelope>, &str)> = vec![
        (create().idempotency_key(""), "key is empty"),
        (create().idempotency_key("k".repeat(256)), "longer than 255"),
        (create().idempotency_key("avain-ä"), "not printable ASCII"),
        (create().idempotency_key("a\r\nb"), "not printable ASCII"),
        (create().idempotency_key("job-1 "), "ends with a space"),
        (get("env_1").idempotency_key("job-1"), "takes no idempotency key"),
        (get("env_1").auto_key(), "takes no idempotency key"),
        (get(""), "`id` is empty"),
        (get("."), "would change the path"),
        (get(".."), "would change the path"),
        (client.envelopes().create_once(" ", offer()), "external id is empty"),
        (client.envelopes().create_once("offer-1", offer()).json(&[1]), "must be a JSON object"),
        (create().json(&HashMap::from([((1, 2), 3)])), "cannot be written as JSON"),
        (create().header("AUTHORIZATION", "Bearer x"), "with_api_key"),
        (create().header("Idempotency-Key", "x"), "`idempotency_key`"),
        (create().header("Host", "elsewhere.test"), "set by the client"),
        (create().header("x-note", "a\r\nb: c"), "line break"),
        (create().header("x note", "a"), "name is not a valid one"),
        (other("https://elsewhere.test/v1"), "whole URL"),
        (other("/v1/%2e%2E/admin"), "`..` segment"),
        (other("/v1/a#b"), "percent-encode"),
        (client.files().upload(pdf.content_type("a\r\nb")).decode(), "content type"),
        (get(&"x".repeat(70_000)), "too long"),
    ];
    for (call, cause) in cases {
        let error = call.await.unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        assert_eq!(
            (error.kind(), error.outcome(), error.is_transient()),
            (ErrorKind::Input, Outcome::NotApplied, false)
        );
    }
    assert_eq!(create().deadline(Duration::ZERO).await.unwrap_err().outcome(), Outcome::NotApplied);
    let resend = client.envelopes().resend("env_1", "rcp_1").deadline(Duration::ZERO);
    assert_eq!(resend.await.unwrap_err().outcome(), Outcome::NotApplied);
    assert_eq!(wire.requests(), []);
}

#[test]
fn bad_settings_name_their_cause() {
    let with_key = |key: &str| Client::builder().api_key(key);
    let with_url = |url: &str| Client::builder().base_url(url);
    let cases = [
        (with_key(" \n"), "API key is missing or empty"),
        (with_key("two words"), "has a space"),
        (with_key("Bearer abc"), "adds itself"),
        (with_key("\"abc"), "quotation mark"),
        (Client::builder().max_in_flight(0), "`max_in_flight` is 0"),
        (with_url(""), "not of the form"),
        (with_url("api.example.test"), "not of the form"),
        (with_url("localhost:8080"), "must start with https://"),
        (with_url("http://api.example.test"), "plain http"),
        (with_url("http://localhost.example.test"), "plain http"),
        (with_url("http://user:pw@localhost"), "password"),
        (with_url("http://localhost?mode=test"), "query"),
    ];
    for (builder, cause) in cases {
        let error = builder.build().unwrap_err();
        assert!(error.kind() == ErrorKind::Config && error.to_string().contains(cause), "{error}");
    }
    with_url("http://api.example.test").allow_http(true).build().unwrap();
    with_url("http://[::1]:1").build().unwrap();
}

#[tokio::test]
async fn api_key_is_trimmed_and_goes_to_private_endpoints_only() {
    let wire = Wire::serving([created()]);
    let keyless = Client::builder().base_url(&wire.uri).build().unwrap();
    let error = keyless.envelopes().get("env_1").await.unwrap_err();
    assert!(error.kind() == ErrorKind::Config && error.to_string().contains("no API key"), "{error}");

    let tenant = keyless.with_api_key("\u{feff} tenant-key\r\n").unwrap();
    tenant.envelopes().get("env_1").await.unwrap();
    keyless.public().anchors().await.unwrap();
    tenant.public().well_known("keys").await.unwrap();
    tenant.request(Method::GET, "/.well-known/bona-fide/keys").await.unwrap();
    tenant.request(Method::GET, "/v1/status").without_api_key().await.unwrap();
    tenant.request(Method::GET, "/v1/public/anchors/latest").await.unwrap();
    tenant.request(Method::GET, "/.well-known/bona-fide/keys/2").await.unwrap();
    tenant.envelopes().get("env_1").path("/v1/public/anchors.json").await.unwrap();
    tenant.request(Method::GET, "/v1/sso/discovery-settings").await.unwrap();

    let requests = wire.requests();
    let key = Some("Bearer tenant-key");
    let sent: Vec<_> = requests.iter().map(|request| request.header("authorization")).collect();
    assert_eq!(sent, [key, None, None, None, None, None, None, None, key]);
}

#[tokio::test]
async fn call_does_nothing_until_awaited_and_outlives_its_client() {
    let wire = Wire::serving([created()]);
    drop(wire.client().envelopes().create(offer()));
    let call = wire.client().envelopes().create(offer());
    assert_eq!(tokio::spawn(call).await.unwrap().unwrap().id, "env_1");
    assert_eq!(wire.requests().len(), 1);
}

#[tokio::test]
async fn pasted_key_and_base_url_give_the_same_request_as_clean_ones() {
    let wire = Wire::serving([created()]);
    let uri = &wire.uri;
    for (key, url) in
        [("\"key\"", format!("{uri}/v1")), ("'key'\r\n", format!("\"{uri}/v1/\"")), ("key", uri.clone())]
    {
        let client = Client::builder().api_key(key).base_url(url).build().unwrap();
        client.envelopes().get("env_1").await.unwrap();
    }
    let requests = wire.requests();
    assert!(requests[..2].iter().all(|request| *request == requests[2]), "{requests:?}");
}
