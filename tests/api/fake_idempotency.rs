//! The fake keeps the documented rules on keys and deduplication.

use bonafide_sdk::testing::Fault;
use futures_util::future::join_all;
use http::{HeaderValue, Method};
use serde_json::{Value, json};

use crate::fake_http::{HOUR, MINUTE, RequestExt, Wire};

fn once(external_id: &str) -> Value {
    json!({ "template": "tpl_1", "externalId": external_id, "dedupeOn": "external_id" })
}

#[tokio::test]
async fn same_request_under_one_key_is_replayed() {
    let wire = Wire::start().await;
    let first = wire.create().key("k").received().await;
    let second = wire.create().key("k").received().await;

    assert_eq!((first.status, first.replayed()), (201, false));
    assert_eq!((second.status, second.replayed()), (201, true));
    assert_eq!(first.body, second.body);
    assert_eq!((wire.fake.envelopes().len(), wire.fake.mails().len()), (1, 1));
}

#[tokio::test]
async fn requests_without_a_key_each_run() {
    let wire = Wire::start().await;
    wire.create().received().await;
    wire.create().received().await;
    assert_eq!(wire.fake.envelopes().len(), 2);
}

#[tokio::test]
async fn key_is_rejected_for_another_path_query_or_body() {
    let wire = Wire::start().await;
    let body = || json!({ "template": "tpl_1" });
    wire.post("/v1/envelopes").value(body()).key("k").received().await;

    for different in [
        wire.post("/v1/signing-links").value(body()),
        wire.post("/v1/envelopes?locale=fi").value(body()),
        wire.post("/v1/envelopes").value(json!({ "template": "tpl_2" })),
    ] {
        assert_eq!(different.key("k").received().await.problem(), "422 idempotency-key-reused");
    }
    assert!(wire.post("/v1/envelopes").value(body()).key("k").received().await.replayed());
    assert_eq!(wire.fake.envelopes().len(), 1);
}

#[tokio::test]
async fn key_is_1_to_255_printable_ascii_characters() {
    let wire = Wire::start().await;
    for bad in ["", &"k".repeat(256), "a\tb", "ä"] {
        let request =
            wire.create().header("idempotency-key", HeaderValue::from_bytes(bad.as_bytes()).unwrap());
        assert_eq!(request.received().await.problem(), "400 invalid-request", "{bad:?}");
    }
    assert_eq!(wire.create().key("a").key("b").received().await.problem(), "400 invalid-request");
    assert_eq!(wire.fake.envelopes(), []);

    for good in ["k", &"k".repeat(255), "! ~"] {
        assert_eq!(wire.create().key(good).received().await.status, 201, "{good:?}");
    }
}

#[tokio::test]
async fn key_is_in_progress_until_its_first_request_ends() {
    let wire = Wire::start().await;
    wire.fake.inject(Fault::delay(HOUR));
    let slow = tokio::spawn(wire.create().key("k").send());
    wire.arrival_of(1).await;

    assert_eq!(wire.create().key("k").received().await.problem(), "409 idempotency-in-progress");
    assert!(!slow.is_finished());
    wire.fake.advance(HOUR);
    assert!(wire.create().key("k").received().await.replayed());
    assert_eq!(wire.fake.envelopes().len(), 1);
}

#[tokio::test]
async fn server_error_is_not_stored_so_the_work_runs_again() {
    let wire = Wire::start().await;
    wire.fake.inject(Fault::status(500).after_work());
    assert_eq!(wire.create().key("k").received().await.status, 500);

    let retry = wire.create().key("k").received().await;
    assert_eq!((retry.status, retry.replayed()), (201, false));
    assert_eq!(wire.fake.envelopes().len(), 2);
}

#[tokio::test]
async fn error_response_is_stored_like_any_other() {
    let wire = Wire::start().await;
    let void = || wire.post("/v1/envelopes/env_00000001/void").key("k").received();
    assert_eq!(void().await.problem(), "404 not-found");
    assert_eq!(wire.envelope().await.id, "env_00000001");

    let again = void().await;
    assert_eq!((again.status, again.replayed()), (404, true));
}

#[tokio::test]
async fn key_expires_after_24_hours() {
    let wire = Wire::start().await;
    wire.create().key("k").received().await;

    wire.fake.advance(24 * HOUR - 5 * MINUTE);
    assert!(wire.create().key("k").received().await.replayed());
    wire.fake.advance(5 * MINUTE);
    assert!(!wire.create().key("k").received().await.replayed());
    assert_eq!(wire.fake.envelopes().len(), 2);
}

#[tokio::test]
async fn key_belongs_to_the_api_key_that_sent_it() {
    let wire = Wire::start().await;
    for (api_key, replayed) in [("one", false), ("two", false), ("one", true)] {
        let request = wire.anonymous(Method::POST, "/v1/envelopes").bearer_auth(api_key).key("k");
        assert_eq!(request.value(json!({ "template": "tpl_1" })).received().await.replayed(), replayed);
    }
    assert_eq!(wire.fake.envelopes().len(), 2);
}

#[tokio::test]
async fn deduplication_holds_across_keys_and_days() {
    let wire = Wire::start().await;
    let first = wire.post("/v1/envelopes").value(once("offer")).key("a").received().await;
    wire.fake.advance(30 * 24 * HOUR);
    let request = wire.anonymous(Method::POST, "/v1/envelopes").bearer_auth("rotated");
    let second = request.value(once("offer")).key("b").received().await;

    assert_eq!((first.status, first.header("x-deduplicated")), (201, None));
    assert_eq!((second.status, second.header("x-deduplicated")), (200, Some("true")));
    assert_eq!(first.text("/id"), second.text("/id"));
    assert_eq!(wire.post("/v1/envelopes").value(once("other")).received().await.status, 201);
}

#[tokio::test]
async fn deduplication_holds_between_concurrent_requests() {
    let wire = Wire::start().await;
    let racers =
        (0..32).map(|n| wire.post("/v1/envelopes").value(once("offer")).key(&n.to_string()).received());
    let statuses: Vec<_> = join_all(racers).await.iter().map(|response| response.status).collect();

    let count = |status| statuses.iter().filter(|&&seen| seen == status).count();
    assert_eq!((count(201), count(200), wire.fake.envelopes().len()), (1, 31, 1));
}

#[tokio::test]
async fn external_id_deduplicates_only_when_asked_to() {
    let wire = Wire::start().await;
    let plain = || wire.post("/v1/envelopes").value(json!({ "template": "tpl_1", "externalId": "offer" }));
    let oldest = plain().received().await;
    assert_eq!(plain().received().await.status, 201);

    let found = wire.post("/v1/envelopes").value(once("offer")).received().await;
    assert_eq!(found.text("/id"), oldest.text("/id"));
}
