//! The client and the fake both keep to the OpenAPI document.

mod document;
mod recorder;

use anyhow::{Context, Result};
use bonafide_sdk::testing::FakeServer;
use bonafide_sdk::types::{
    CreateEnvelope, CreateSigningLink, CreateTemplate, CreateWebhookEndpoint, RecipientInput,
};
use bonafide_sdk::{Client, StatusCode, Upload};
use bytes::Bytes;
use serde_json::{Value, json};

use document::Document;
use recorder::{Exchange, Recorder};

/// Calls every operation, with every field and parameter that it takes.
async fn tour(client: &Client, fake: &FakeServer) -> Result<()> {
    client.webhook_endpoints().create(CreateWebhookEndpoint::new("https://app.example/hook")).await?;
    client.webhook_endpoints().list().limit(1).await?;

    let file = client.files().upload(Upload::from_bytes("offer.pdf", &b"%PDF-1.4"[..])).await?;
    let template = client.templates().create(CreateTemplate::new(&file.id).name("Offer")).await?;
    client.templates().publish(&template.id).await?;
    client.templates().get(&template.id).await?;
    client.templates().list().limit(1).await?;

    let link = CreateSigningLink::new(&template.id).per_email_per_day(1).per_ip_per_hour(2).daily_cap(3);
    client.signing_links().create(link).await?;
    client.signing_links().list().limit(1).await?;

    let envelopes = client.envelopes();
    let offer = CreateEnvelope::new(&template.id)
        .recipients([RecipientInput::new("ada@example.com").name("Ada").role("signer")])
        .metadata([("team", "people")]);
    let sent = envelopes.create_once("offer", offer.clone()).await?;
    envelopes.create_once("offer", offer).await?;
    let ada = &sent.recipients.iter().flatten().next().context("no recipient")?.id;
    envelopes.resend(&sent.id, ada).await?;
    let too_soon = envelopes.resend(&sent.id, ada).await.unwrap_err();
    assert_eq!(too_soon.status(), Some(StatusCode::TOO_MANY_REQUESTS));
    envelopes.create_session(&sent.id, ada).await?;
    fake.sign(&sent.id, ada)?;
    envelopes.get(&sent.id).await?;
    let pdf = envelopes.download(&sent.id).await?.into_inner();

    let bare = envelopes.create(CreateEnvelope::new("tpl_other")).await?;
    envelopes.void(&bare.id).await?;
    let cursor = envelopes.list().limit(1).await?.into_inner().next_cursor.context("no second page")?;
    envelopes.list().cursor(cursor).await?;

    let events = client.events().list().limit(100).await?;
    client.events().get(&events.data[0].id).await?;
    client.events().redeliver(&events.data[0].id).await?;

    assert_eq!(client.public().verify(Upload::from_bytes("signed.pdf", pdf)).await?.valid, Some(true));
    client.public().anchors().await?;
    client.public().well_known("keys").await?;
    client.sso().discover("ada@sso.example").await?;
    Ok(())
}

async fn recorded_tour() -> Vec<Exchange> {
    let fake = FakeServer::start().await;
    let recorder = Recorder::start(fake.uri()).await;
    let client = Client::builder().api_key("key").base_url(&recorder.uri).build().unwrap();
    tour(&client, &fake).await.unwrap();
    recorder.exchanges()
}

#[tokio::test]
async fn both_sides_of_every_operation_keep_to_the_document() {
    let (document, exchanges) = (Document::bundled(), recorded_tour().await);
    for exchange in &exchanges {
        document.check(exchange).unwrap_or_else(|error| panic!("{error:#} in {exchange:#?}"));
    }
    assert_eq!(document.unexercised(&exchanges), [""; 0]);
}

#[test]
fn every_operation_parameter_and_property_has_evidence() {
    assert_eq!(Document::bundled().lacking_evidence(), [""; 0]);
}

#[tokio::test]
async fn each_kind_of_breach_is_caught() {
    fn set(body: &mut Bytes, name: &str, value: Value) {
        let mut object: Value = serde_json::from_slice(body).unwrap();
        object[name] = value;
        *body = object.to_string().into();
    }
    fn add_header(exchange: &mut Exchange, name: &'static str, value: &str) {
        exchange.request.headers_mut().insert(name, value.parse().unwrap());
    }
    fn set_uri(exchange: &mut Exchange, uri: &str) {
        *exchange.request.uri_mut() = uri.parse().unwrap();
    }
    type Breach = fn(&mut Exchange);
    let (create, list, sso) = ("POST /v1/envelopes", "GET /v1/envelopes", "GET /v1/sso/discover");
    let breaches: [(&str, Breach, &str); _] = [
        (create, |it| set(it.request.body_mut(), "external_id", json!("x")), "'external_id' was unexpected"),
        (create, |it| set(it.response.body_mut(), "surprise", json!(1)), "'surprise' was unexpected"),
        (create, |it| set(it.response.body_mut(), "status", json!("lost")), "\"lost\" is not one of"),
        (create, |it| set(it.response.body_mut(), "createdAt", json!("today")), "date-time"),
        (create, |it| *it.response.status_mut() = StatusCode::ACCEPTED, "unlisted status"),
        (create, |it| add_header(it, "content-type", "text/plain"), "unlisted media type"),
        (create, |it| add_header(it, "idempotency-key", &"k".repeat(256)), "longer than 255"),
        (create, |it| drop(it.request.headers_mut().remove("idempotency-key")), "is missing"),
        (create, |it| drop(it.request.headers_mut().remove("authorization")), "no API key"),
        (list, |it| add_header(it, "idempotency-key", "k"), "unlisted parameters"),
        (list, |it| set_uri(it, "/v1/envelopes?status=sent"), "unlisted parameters"),
        (list, |it| set_uri(it, "/v1/envelopes?limit=0"), "less than the minimum"),
        (list, |it| set_uri(it, "/v1/letters"), "no such operation"),
        (sso, |it| set_uri(it, "/v1/sso/discover"), "`email` is missing"),
        (sso, |it| add_header(it, "authorization", "Bearer key"), "has credentials"),
        ("POST /v1/files", |it| *it.request.body_mut() = "form-data; name=\"pdf\"".into(), "request: "),
    ];

    let (document, exchanges) = (Document::bundled(), recorded_tour().await);
    for (operation, breach, complaint) in breaches {
        let is_wanted =
            |it: &&Exchange| format!("{} {}", it.request.method(), it.request.uri().path()) == operation;
        let mut exchange = exchanges.iter().find(is_wanted).unwrap().clone();
        breach(&mut exchange);
        let error = format!("{:#}", document.check(&exchange).expect_err(complaint));
        assert!(error.contains(complaint), "`{error}` lacks `{complaint}`");
    }
}

#[tokio::test]
async fn operation_that_the_tour_misses_is_caught() {
    let mut document = Document::bundled();
    document.0["paths"]["/v1/files"]["get"] =
        json!({ "operationId": "listFiles", "responses": { "200": {} } });
    assert_eq!(document.unexercised(&recorded_tour().await), ["listFiles 200"]);
}

#[test]
fn missing_evidence_is_caught() {
    for (pointer, place) in [
        ("/paths/~1v1~1files/post", "post /v1/files"),
        ("/paths/~1v1~1sso~1discover/get/parameters/0", "get /v1/sso/discover \"email\""),
        ("/components/schemas/File/properties/size", "#/components/schemas/File/size"),
    ] {
        let mut document = Document::bundled();
        document.0.pointer_mut(pointer).unwrap()["x-evidence"].take();
        assert_eq!(document.lacking_evidence(), [place]);
    }
}
