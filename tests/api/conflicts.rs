//! A changed contract is never a success, and a sent one is never "not sent".

use std::time::Duration;

use bonafide_sdk::testing::FakeServer;
use bonafide_sdk::types::{CreateEnvelope, DedupeOn, Envelope, RecipientInput};
use bonafide_sdk::{Action, Error, ErrorKind, IdempotencyKey, Outcome};
use serde_json::{Value, json};

use crate::wire::{Step, Wire, answer, builder, created, offer};

fn found(existing: &Value) -> Step {
    answer(200, existing.to_string()).header("x-deduplicated", "true")
}

fn lease(rent: &str) -> CreateEnvelope {
    let tenant = RecipientInput::new("ada@example.com").name("Ada").role("tenant");
    CreateEnvelope::new("tpl_lease").recipients([tenant]).metadata([("rent", rent)])
}

#[track_caller]
fn assert_is_conflict(error: &Error) {
    let judged = (error.kind(), error.outcome(), error.action());
    assert_eq!(judged, (ErrorKind::Conflict, Outcome::Unknown, Action::Check), "{error}");
    assert!(error.to_string().contains("was sent under"), "{error}");
}

#[tokio::test]
async fn existing_envelope_is_compared_in_every_field_that_both_have_in_the_same_shape() {
    let to = |email: &str| json!({"recipients": [{"email": email}]});
    let roles = |a: &str, b: &str| json!({"recipients": [{"email": "a@x.test", "role": a}, {"email": "b@x.test", "role": b}]});
    let reversed = |mut body: Value| {
        body["recipients"].as_array_mut().unwrap().reverse();
        body
    };
    let named = |name: &str| json!({"recipients": [{"email": "a@x.test", "name": name}]});
    let notes = |notes: Value| json!({"metadata": notes});
    // The request, the existing envelope, and their differences.
    let table: Vec<(Value, Value, &[&str])> = vec![
        (json!({"template": "tpl_1"}), json!({"template": "tpl_2"}), &["template"]),
        (notes(json!({"pay": "6", "a": "1"})), notes(json!({"pay": "5", "a": "1"})), &["metadata.pay"]),
        (notes(json!({"bonus": "1"})), notes(json!({"car": "1"})), &["metadata.bonus", "metadata.car"]),
        (notes(json!({"pay": "**6**"})), notes(json!({"pay": "**5**"})), &["metadata.pay"]),
        (
            json!({"terms": {"pay": 6, "car": true}}),
            json!({"terms": {"pay": "5", "car": false}}),
            &["terms.car", "terms.pay"],
        ),
        (notes(json!({"shares": "100@1.5"})), notes(json!({"shares": "100@1.05"})), &["metadata.shares"]),
        (json!({"account": 9007199254740993u64}), json!({"account": 9007199254740992u64}), &["account"]),
        (json!({"rates": [1, 2]}), json!({"rates": [1, 2, 3]}), &["rates"]),
        (named("Ada King"), named("Ada Byron"), &["recipients.name"]),
        (roles("buyer", "seller"), roles("seller", "buyer"), &["recipients.role"]),
        (roles("buyer", "seller"), reversed(roles("seller", "buyer")), &["recipients.role"]),
        (to("ada@example.com"), to("bo@example.com"), &["recipients.email"]),
        (to("ada@example.com"), to("b***@example.com"), &["recipients.email"]),
        (to("ada@münchen.test"), to("ada@munchen.test"), &["recipients.email"]),
        (to("Ada <a@x.test>"), to("Bo <a@x.test>"), &["recipients.email"]),
        (to("ada@example.com"), json!({"recipients": []}), &["recipients"]),
        // What a server may do to the same contract.
        (to("Ada@Example.com "), to("ada@example.com"), &[]),
        (to("ada@münchen.test"), to("ada@xn--mnchen-3ya.test"), &[]),
        (to("zoe\u{308}@example.com"), to("zoë@example.com"), &[]),
        (to("ada@example.com"), to("a***@e•••.com"), &[]),
        (to("ada@example.com"), to("***"), &[]),
        (to("\"King, Ada\" <ada@example.com>"), to("ada@example.com"), &[]),
        (named("Zoe\u{308}"), named("Zoë"), &[]),
        (roles("buyer", "seller"), reversed(roles("buyer", "seller")), &[]),
        (to("b@x.test"), roles("buyer", "seller"), &[]),
        (json!({"pay": 5, "rate": 2.0}), json!({"pay": "5", "rate": 2}), &[]),
        (json!({"due": "2027-01-31T12:00:00+02:00"}), json!({"due": "2027-01-31T10:00:00.000Z"}), &[]),
        (notes(json!({"note": ""})), notes(json!({})), &[]),
        // What is absent, or of another shape.
        (json!(lease("900")), json!({}), &[]),
        (
            json!(lease("900")),
            json!({"template": {"id": "tpl_2"}, "metadata": null, "recipients": "bo"}),
            &[],
        ),
        (named("Ada"), json!({"recipients": [{"id": "rcp_1"}]}), &[]),
    ];
    for (request, mut existing, differences) in table {
        existing["id"] = "env_1".into();
        let wire = Wire::serving([found(&existing)]);
        let error = wire.client().envelopes().create_once("lease-7", offer()).json(&request).await.err();
        assert_eq!(error.as_ref().map_or(&[][..], Error::differences), differences, "{request} {existing}");
        assert_eq!(error.inspect(assert_is_conflict).is_some(), !differences.is_empty());
    }
}

#[tokio::test]
async fn corrected_or_voided_contract_is_a_conflict_however_its_id_was_given() {
    let fake = FakeServer::start().await;
    let (envelopes, key) = (fake.client().envelopes(), IdempotencyKey::random());
    let first = envelopes.create_once("lease-7", lease("900")).await.unwrap();
    envelopes.create(lease("900")).idempotency_key(&key).await.unwrap();
    fake.advance(Duration::from_secs(25 * 3600));
    for call in [
        envelopes.create_once("lease-7", lease("950")),
        envelopes.create(lease("950").external_id("lease-7").dedupe_on(DedupeOn::ExternalId)),
        envelopes.create(lease("950")).idempotency_key(&key),
    ] {
        let error = call.await.unwrap_err();
        assert_is_conflict(&error);
        assert!(error.differences() == ["metadata.rent"] && error.to_string().contains("`metadata.rent`"));
    }

    envelopes.void(&first.id).await.unwrap();
    let error = envelopes.create_once("lease-7", lease("900")).await.unwrap_err();
    assert_is_conflict(&error);
    assert!(["is voided", first.id.as_str()].iter().all(|part| error.to_string().contains(part)), "{error}");
    assert_eq!(error.existing::<Envelope>().unwrap().id, first.id);
    assert_eq!(fake.envelopes().len(), 2);
}

#[tokio::test]
async fn two_rows_of_a_batch_with_one_id_and_two_contracts_leave_one_in_doubt() {
    let fake = FakeServer::start().await;
    let rows = [("lease-7", lease("900")), ("lease-7", lease("950"))];
    let report = fake.client().envelopes().create_many(rows).report().await;
    assert_eq!((report.created, report.failed.len(), report.in_doubt.len()), (1, 0, 1));
    assert_eq!(report.in_doubt[0].1.differences(), ["metadata.rent"]);
}

#[tokio::test]
async fn existing_envelope_that_never_arrives_whole_is_not_taken_for_this_one() {
    let wire = Wire::serving([found(&json!({"id": "env_1", "template": "tpl_2"})).cut()]);
    let once = wire.client().envelopes().create_once("lease-7", offer());
    let error = once.retry(bonafide_sdk::RetryPolicy::never()).await.unwrap_err();
    assert_eq!((error.outcome(), error.action()), (Outcome::Unknown, Action::RetryLater));
}

#[tokio::test]
async fn api_key_that_is_an_everyday_word_leaves_the_existing_envelope_whole() {
    let existing = json!({"id": "env_1", "template": "tpl_2", "recipients": [{"id": "r", "email": "ada@acme-industries.test"}]});
    for api_key in ["acme", "acme-industries"] {
        let wire = Wire::serving([found(&existing)]);
        let client = builder(&wire.uri).api_key(api_key).build().unwrap();
        let error = client.envelopes().create_once("lease-7", offer()).await.unwrap_err();
        assert_eq!(error.existing::<Value>().unwrap(), existing);
    }
}

#[tokio::test]
async fn id_that_looks_like_another_is_refused_unsent_and_can_be_sent_unchanged() {
    let wire = Wire::serving([created()]);
    let envelopes = wire.client().envelopes();
    for (id, named) in [
        ("lease-7 ", "a space (U+0020) as character 8 of 8"),
        (" lease-7", "a space (U+0020) as character 1"),
        ("lease-7\r", "a carriage return"),
        ("lease\t7", "a tab"),
        ("lease-7\u{a0}", "a no-break space"),
        ("lease\u{a0}7", "a no-break space"),
        ("lease-\u{200b}7", "a zero-width space"),
        ("\u{feff}lease-7", "a byte order mark"),
        ("lease\u{200d}-7", "U+200D"),
        ("lease\u{ad}-7", "U+00AD"),
        ("\u{200e}lease-7", "U+200E"),
        ("cafe\u{301}-7", "a decomposed accent or letter (U+0301)"),
        ("\u{1100}\u{1161}", "U+1161"),
    ] {
        let error = envelopes.create_once(id, offer()).await.unwrap_err();
        assert_eq!((error.kind(), error.outcome()), (ErrorKind::Input, Outcome::NotApplied));
        assert!([named, ".dedupe_on("].iter().all(|part| error.to_string().contains(part)), "{error}");
        assert_eq!(wire.requests(), []);
    }

    let sent_id = || {
        serde_json::from_slice::<Value>(&wire.requests().pop().unwrap().body).unwrap()["externalId"].take()
    };
    for id in [
        "lease 7",
        "café-7",
        "山田\u{3000}太郎",
        "نامه\u{200c}ها-7",
        "क्\u{200d}ष",
        "\u{9df}",
        "❤\u{fe0f}\u{200d}🔥",
    ] {
        envelopes.create_once(id, offer()).await.unwrap();
        assert_eq!(sent_id(), id);
    }
    envelopes.create(offer().external_id("lease-7 ").dedupe_on(DedupeOn::ExternalId)).await.unwrap();
    assert_eq!(sent_id(), "lease-7 ");
}
