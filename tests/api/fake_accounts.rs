//! The fake keeps organisations apart, and honours a revoked key.

use bonafide_sdk::StatusCode;
use bonafide_sdk::testing::{FakeServer, Fault};
use bonafide_sdk::types::{CreateEnvelope, CreateWebhookEndpoint, RecipientInput};
use serde_json::json;

use crate::fake_http::{RequestExt, Wire};

#[tokio::test]
async fn revoked_key_gets_401_even_for_a_replay_and_other_keys_carry_on() {
    let wire = Wire::start().await;
    assert_eq!(wire.create().key("k").received().await.status, 201);
    wire.fake.revoke_key("key");

    assert_eq!(wire.create().key("k").received().await.problem(), "401 unauthorized");
    assert_eq!(wire.get("/v1/public/anchors").received().await.status, 200);
    assert_eq!(wire.fake.client().envelopes().list().await.unwrap().data.len(), 1);

    wire.fake.revoke_key(FakeServer::API_KEY);
    let error = wire.fake.client().envelopes().list().await.unwrap_err();
    assert_eq!(error.status(), Some(StatusCode::UNAUTHORIZED));
}

#[tokio::test]
async fn organisation_sees_only_its_own_envelopes_events_and_deliveries() {
    let fake = FakeServer::start().await;
    let (acme, other) = (fake.organisation("acme"), fake.organisation("Über GmbH"));
    acme.webhook_endpoints().create(CreateWebhookEndpoint::new("https://acme.example/hook")).await.unwrap();
    let offer = CreateEnvelope::new("tpl_1").recipients([RecipientInput::new("ada@example.com")]);
    let ours = acme.envelopes().create_once("offer", offer.clone()).await.unwrap();
    let theirs = other.envelopes().create_once("offer", offer).await.unwrap();

    assert!(ours.id != theirs.id && !theirs.meta().deduplicated());
    for stranger in [&other, &fake.client()] {
        let errors = [stranger.envelopes().get(&ours.id).await, stranger.envelopes().void(&ours.id).await];
        assert_eq!(errors.map(|error| error.unwrap_err().status()), [Some(StatusCode::NOT_FOUND); 2]);
    }
    assert_eq!(other.events().list().await.unwrap().data.len(), 1);
    assert_eq!(fake.client().envelopes().list().await.unwrap().data, []);
    assert_eq!(fake.take_deliveries().len(), 1);
    let owners: Vec<_> = fake.envelopes().into_iter().filter_map(|record| record.organisation).collect();
    assert_eq!(owners, ["acme", "Über GmbH"]);

    fake.sign(&ours.id, "ada@example.com").unwrap();
    assert!(fake.organisation("acme").envelopes().get(&ours.id).await.unwrap().is_closed());
    fake.revoke_key("acme");
    assert!(acme.events().list().await.is_err() && other.events().list().await.is_ok());
}

#[tokio::test]
async fn pages_step_over_another_organisations_items() {
    let wire = Wire::start().await;
    wire.fake.organisation("key");
    let mut own = Vec::new();
    for _ in 0..3 {
        own.push(wire.create().received().await.text("/id"));
        wire.fake.client().envelopes().create(CreateEnvelope::new("tpl_1")).await.unwrap();
    }

    let first = wire.get("/v1/envelopes?limit=2").received().await;
    let last = wire.get(&format!("/v1/envelopes?cursor={}", first.text("/nextCursor"))).received().await;
    assert_eq!([first.text("/data/0/id"), first.text("/data/1/id"), last.text("/data/0/id")], own[..]);
    assert_eq!((&last.json()["data"][1], &last.json()["nextCursor"]), (&json!(null), &json!(null)));
    let foreign = format!("/v1/envelopes?cursor={}", wire.fake.envelopes()[1].id);
    assert_eq!(wire.get(&foreign).received().await.problem(), "400 invalid-request");
}

#[tokio::test]
async fn added_key_sees_its_organisation_and_a_fault_can_be_aimed_at_it() {
    let fake = FakeServer::start().await;
    let old = fake.organisation("acme");
    fake.add_key("acme", "acme-2");
    let new = old.with_api_key("acme-2").unwrap();
    fake.inject(Fault::status(402).for_key("acme-2"));

    let sent = old.envelopes().create(CreateEnvelope::new("tpl_1")).await.unwrap();
    assert_eq!(new.envelopes().get(&sent.id).await.unwrap_err().status(), Some(StatusCode::PAYMENT_REQUIRED));
    assert_eq!(new.envelopes().get(&sent.id).await.unwrap().id, sent.id);
}
