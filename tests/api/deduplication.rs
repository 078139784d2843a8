//! One envelope, and the right one.

use bonafide_sdk::testing::{FakeServer, Fault};
use bonafide_sdk::types::{CreateEnvelope, DedupeOn, Envelope};
use bonafide_sdk::{Action, ErrorKind, IdempotencyKey, Outcome, RetryPolicy};
use serde_json::{Value, json};

use crate::wire::{Wire, answer, created, dropped, offer, problem};

fn to(template: &str, emails: &[&str]) -> CreateEnvelope {
    CreateEnvelope::new(template).recipients(emails.iter().copied())
}

#[tokio::test]
async fn plain_create_makes_one_envelope_despite_a_5xx_after_the_work() {
    let fake = FakeServer::start().await;
    fake.inject(Fault::status(500).after_work());
    let sent = fake.client().envelopes().create(offer()).await.unwrap();
    assert!(!sent.meta().may_have_repeated() && fake.envelopes().len() == 1);
}

#[tokio::test]
async fn resumed_create_makes_one_envelope_in_another_client_under_another_api_key() {
    let fake = FakeServer::start().await;
    fake.inject(Fault::status(500).after_work());
    let error = fake.client().envelopes().create(offer()).retry(RetryPolicy::never()).await.unwrap_err();
    assert_eq!(error.action(), Action::Resume);

    let stored = serde_json::to_string(&error.idempotency_key()).unwrap();
    let key: IdempotencyKey = serde_json::from_str(&stored).unwrap();
    fake.client()
        .with_api_key("rotated")
        .unwrap()
        .envelopes()
        .create(offer())
        .idempotency_key(key)
        .await
        .unwrap();
    assert_eq!(fake.envelopes().len(), 1);
}

#[tokio::test]
async fn key_renewed_after_a_stored_429_keeps_the_body_when_it_is_resumed() {
    let wire =
        Wire::serving([answer(500, ""), problem(429, "rate-limited").replayed(), answer(401, ""), created()]);
    let error = wire.client().envelopes().create(offer()).await.unwrap_err();
    wire.client()
        .envelopes()
        .create(offer())
        .idempotency_key(error.idempotency_key().unwrap())
        .await
        .unwrap();

    let requests = wire.requests();
    assert_ne!(requests[0].header("idempotency-key"), requests[3].header("idempotency-key"));
    assert!(requests.iter().all(|request| request.body == requests[0].body));
    assert!(requests[0].text().starts_with(r#"{"dedupeOn":"external_id","externalId":"auto-"#));
}

/// A key lives for a day, and may span an upgrade of this crate. Other bytes under it would be a 422.
#[tokio::test]
async fn callers_own_key_or_id_or_an_opt_out_leaves_the_bytes_alone() {
    let wire = Wire::serving([created()]);
    let envelopes = wire.client().envelopes();
    envelopes.create(offer()).idempotency_key("job-1").await.unwrap();
    // As 0.1.0 made them, with no checksum.
    envelopes.create(offer()).idempotency_key("1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed").await.unwrap();
    envelopes.create(offer()).auto_external_id(false).await.unwrap();
    crate::wire::builder(&wire.uri)
        .auto_external_id(false)
        .build()
        .unwrap()
        .envelopes()
        .create(offer())
        .await
        .unwrap();
    envelopes.create(offer().external_id("mine")).await.unwrap();

    let requests = wire.requests();
    assert!(requests[..4].iter().all(|request| request.text() == r#"{"template":"tpl_1"}"#));
    assert_eq!(requests[4].text(), r#"{"externalId":"mine","template":"tpl_1"}"#);
}

/// A generated key is kept too, to resume its call.
#[tokio::test]
async fn bytes_under_a_generated_key_are_pinned() {
    let wire = Wire::serving([created()]);
    let create =
        || wire.client().envelopes().create(offer()).idempotency_key("8841a1b2-c3d4-4e5f-8a9b-0c0709b78cfa");
    let both = r#""dedupeOn":"external_id","externalId":"auto-8841a1b2c3d44e5f8a9b0c""#;
    let cases = [
        (create(), format!(r#"{{{both},"template":"tpl_1"}}"#)),
        (create().json(&json!({})), format!("{{{both}}}")),
        (create().json(&json!({"a": {"externalId": 1}})), format!(r#"{{{both},"a":{{"externalId":1}}}}"#)),
        (create().json(&[1]), "[1]".to_owned()),
    ];
    for (call, expected) in cases {
        call.await.unwrap();
        assert_eq!(wire.requests().last().unwrap().text(), expected);
    }
}

#[tokio::test]
async fn id_that_belongs_to_another_contract_is_a_conflict() {
    let fake = FakeServer::start().await;
    let envelopes = fake.client().envelopes();
    let first = envelopes
        .create_once("user_8841", to("tpl_offer", &["ada@example.com", "bo@example.com"]))
        .await
        .unwrap();
    for same in [&["BO@example.com", "Ada@Example.com"][..], &["ada@example.com"], &[]] {
        assert_eq!(envelopes.create_once("user_8841", to("tpl_offer", same)).await.unwrap().id, first.id);
    }

    let by_hand = to("tpl_nda", &[]).external_id("user_8841").dedupe_on(DedupeOn::ExternalId);
    let mut conflicts = vec![
        (envelopes.create_once("user_8841", to("tpl_nda", &["ada@example.com"])).await, "`template`"),
        (
            envelopes.create_once("user_8841", to("tpl_offer", &["cy@example.com"])).await,
            "`recipients.email`",
        ),
        (envelopes.create(by_hand).await, "`template`"),
    ];
    envelopes.void(&first.id).await.unwrap();
    conflicts.push((envelopes.create_once("user_8841", to("tpl_offer", &[])).await, "is voided"));
    for (result, field) in conflicts {
        let error = result.unwrap_err();
        assert_eq!(
            (error.kind(), error.outcome(), error.action()),
            (ErrorKind::Conflict, Outcome::NotApplied, Action::Check)
        );
        assert!(
            error.to_string().contains(field) && error.to_string().contains(first.id.as_str()),
            "{error}"
        );
        assert_eq!(error.existing::<Envelope>().unwrap().id, first.id);
    }
}

#[tokio::test]
async fn field_that_is_absent_or_of_another_shape_raises_no_alarm() {
    let found = |body: Value| answer(200, body.to_string()).header("x-deduplicated", "true");
    let body = || to("tpl_1", &["ada@example.com"]);
    for existing in [
        json!({"id": "e"}),
        json!({"id": "e", "template": {"id": "tpl_2"}, "recipients": []}),
        json!({"id": "e", "template": null, "recipients": [{"id": "r"}, {"id": "s", "email": "bo@example.com"}]}),
        json!({"id": "e", "recipients": "bo@example.com", "status": 4}),
    ] {
        Wire::serving([found(existing)]).client().envelopes().create_once("offer-1", body()).await.unwrap();
    }

    let other = || found(json!({"id": "e", "template": "tpl_2"}));
    Wire::serving([other()]).client().envelopes().create(body()).await.unwrap();
    let after_doubt =
        Wire::serving([dropped(), other()]).client().envelopes().create_once("offer-1", body()).await;
    assert_eq!(after_doubt.unwrap_err().outcome(), Outcome::Unknown);
}

#[tokio::test]
async fn rerun_of_a_job_that_ran_is_never_not_applied() {
    let fake = FakeServer::start().await;
    let envelopes = fake.client().with_api_key("old").unwrap().envelopes();
    let sent = envelopes.create_once("offer-1", offer()).await.unwrap();
    fake.inject(Fault::status(500).after_work());
    for _ in 0..2 {
        let error = envelopes.void(&sent.id).idempotency_key("withdraw-1").await.unwrap_err();
        assert_eq!((error.outcome(), error.action()), (Outcome::Unknown, Action::Check), "{error}");
    }
    fake.revoke_key("old");
    assert_eq!(envelopes.create_once("offer-1", offer()).await.unwrap_err().outcome(), Outcome::Unknown);
}
