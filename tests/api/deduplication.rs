//! Every create makes one envelope.

use std::time::Duration;

use bonafide_sdk::testing::{FakeServer, Fault};
use bonafide_sdk::types::{DedupeOn, Envelope};
use bonafide_sdk::{Action, Call, Client, ErrorKind, IdempotencyKey, Outcome, RetryPolicy};
use serde_json::json;

use crate::wire::{Wire, answer, created, dropped, offer, problem};

const HOUR: Duration = Duration::from_secs(3600);

fn under_own_key(client: &Client) -> Call<Envelope> {
    client.envelopes().create(offer()).idempotency_key("onboarding-8841")
}

fn under_own_id(client: &Client) -> Call<Envelope> {
    client.envelopes().create(offer().external_id("user_8841"))
}

fn with_null_id(client: &Client) -> Call<Envelope> {
    client.envelopes().create(offer()).json(&json!({"template": "tpl_1", "externalId": null}))
}

/// Which of the requests asked for deduplication.
fn protected(wire: &Wire) -> Vec<bool> {
    wire.requests().iter().map(|request| request.text().contains("dedupeOn")).collect()
}

#[tokio::test]
async fn every_create_makes_one_envelope_despite_a_5xx_or_a_lost_response_after_the_work() {
    let plain = |client: &Client| client.envelopes().create(offer());
    for way in [plain, under_own_key, under_own_id, with_null_id] {
        for fault in [Fault::status(500).after_work(), Fault::lost_answer()] {
            let fake = FakeServer::start().await;
            fake.inject(fault);
            let sent = way(&fake.client()).await.unwrap();
            assert!(!sent.meta().may_have_repeated() && fake.envelopes().len() == 1);
        }
    }
}

#[tokio::test]
async fn two_calls_under_one_external_id_make_two_envelopes_and_neither_takes_the_others() {
    let fake = FakeServer::start().await;
    let client = fake.client();
    assert_ne!(under_own_id(&client).await.unwrap().id, under_own_id(&client).await.unwrap().id);

    fake.advance(HOUR);
    fake.inject(Fault::status(503));
    under_own_id(&client).await.unwrap();
    fake.inject(Fault::status(500));
    let error = under_own_id(&client).await.unwrap_err();
    assert!(
        error.kind() == ErrorKind::Conflict && error.to_string().contains("older than this call"),
        "{error}"
    );
    assert_eq!(fake.envelopes().len(), 3);
}

#[tokio::test]
async fn own_external_id_is_protected_from_the_first_doubt_and_cannot_be_resumed() {
    let (reused, running) = (problem(422, "idempotency-key-reused"), problem(409, "idempotency-in-progress"));
    let wire =
        Wire::serving([answer(503, ""), dropped(), reused.clone(), running, reused, created().replayed()]);
    under_own_id(&wire.client()).await.unwrap();
    assert_eq!(protected(&wire), [false, false, true, false, true, false]);
    assert_eq!(
        wire.requests()[2].text(),
        r#"{"dedupeOn":"external_id","externalId":"user_8841","template":"tpl_1"}"#
    );

    let error =
        under_own_id(&Wire::serving([dropped()]).client()).retry(RetryPolicy::never()).await.unwrap_err();
    assert_eq!((error.outcome(), error.action()), (Outcome::Unknown, Action::Check));
}

#[tokio::test]
async fn own_external_id_warns_of_a_lost_request_that_its_retry_may_have_overtaken() {
    let fault = || problem(500, "internal");
    for (faults, warns) in
        [(vec![dropped(), fault()], true), (vec![dropped()], false), (vec![fault(), fault()], false)]
    {
        let wire = Wire::serving(faults.into_iter().chain([created()]));
        assert_eq!(under_own_id(&wire.client()).await.unwrap().meta().may_have_repeated(), warns);
    }
}

#[tokio::test]
async fn key_that_an_earlier_release_used_still_gets_its_replay() {
    let with_generated_key =
        |client: &Client| with_null_id(client).idempotency_key("8841a1b2-c3d4-4e5f-8a9b-0c0709b78cfa");
    for (way, released_bytes) in [
        (under_own_key as fn(&Client) -> Call<Envelope>, r#"{"template":"tpl_1"}"#),
        (with_generated_key, r#"{"externalId":null,"template":"tpl_1"}"#),
    ] {
        let fake = FakeServer::start().await;
        let first = way(&fake.client()).auto_external_id(false).await.unwrap();
        assert_eq!(fake.requests()[0].body, released_bytes.as_bytes());

        fake.advance(23 * HOUR);
        let again = way(&fake.client()).retry(RetryPolicy::never()).await.unwrap();
        assert!(again.meta().replayed() && again.id == first.id && fake.envelopes().len() == 1);
    }
}

#[tokio::test]
async fn request_for_an_earlier_releases_replay_is_not_repeated_once_it_may_have_run() {
    let reused = || problem(422, "idempotency-key-reused");
    for last in [answer(500, ""), answer(503, ""), dropped(), reused()] {
        let wire = Wire::serving([reused(), last]);
        assert_eq!(under_own_key(&wire.client()).await.unwrap_err().action(), Action::Check);
        assert_eq!(protected(&wire), [true, false]);
    }
    let wire = Wire::serving([reused(), problem(409, "idempotency-in-progress"), created()]);
    assert!(under_own_key(&wire.client()).await.unwrap().meta().may_have_repeated());
    assert_eq!(protected(&wire), [true, false, true]);
}

#[tokio::test]
async fn own_key_after_its_day_sends_another_body_and_not_the_same() {
    let fake = FakeServer::start().await;
    let client = fake.client();
    fake.inject(Fault::status(500).after_work());
    under_own_key(&client).retry(RetryPolicy::never()).await.unwrap_err();
    fake.advance(23 * HOUR);
    assert!(under_own_key(&client).await.unwrap().meta().deduplicated());

    fake.advance(25 * HOUR);
    // Neither a doubtful attempt nor a replay makes an old envelope this job's.
    fake.inject(Fault::status(500));
    for _ in 0..2 {
        let error = under_own_key(&client).await.unwrap_err();
        assert!(
            error.kind() == ErrorKind::Conflict
                && error.to_string().contains("over 24 hours ago; if this is another job"),
            "{error}"
        );
    }
    assert_eq!(fake.envelopes().len(), 1);

    fake.advance(25 * HOUR);
    under_own_key(&client).json(&offer().recipients(["bo@example.com"])).await.unwrap();
    assert_eq!(fake.envelopes().len(), 2);
}

#[tokio::test]
async fn envelope_of_unknown_age_is_a_conflict_unless_the_key_accounts_for_it() {
    let found = || answer(200, r#"{"id":"env_1"}"#).header("x-deduplicated", "true");
    let kind = async |steps: Vec<_>, way: fn(&Client) -> Call<Envelope>| {
        way(&Wire::serving(steps).client()).await.err().map(|error| error.kind())
    };
    assert_eq!(kind(vec![found()], under_own_key).await, Some(ErrorKind::Conflict));
    assert_eq!(kind(vec![found().replayed()], under_own_key).await, None);
    assert_eq!(kind(vec![dropped(), found()], under_own_key).await, None);
    assert_eq!(kind(vec![dropped(), found()], under_own_id).await, Some(ErrorKind::Conflict));
}

#[tokio::test]
async fn stored_402_gets_a_new_key_where_an_external_id_protects_the_call_and_never_halts() {
    let stored = || problem(402, "payment-required").replayed();
    let once = |client: &Client| {
        client.envelopes().create_once("offer-1", offer()).idempotency_key("onboarding-8841")
    };
    for way in [under_own_key, once] {
        let wire = Wire::serving([stored(), created()]);
        let sent = way(&wire.client()).await.unwrap();
        let [first, second] = &wire.requests()[..] else { panic!() };
        assert!(
            first.body == second.body && first.header("idempotency-key") != second.header("idempotency-key")
        );
        assert_eq!(sent.meta().idempotency_key().unwrap().as_str(), "onboarding-8841");

        let still_spent = Wire::serving([stored(), problem(402, "payment-required")]);
        assert_eq!(way(&still_spent.client()).await.unwrap_err().action(), Action::Halt);
    }
    let wire = Wire::serving([stored()]);
    let void = wire.client().envelopes().void("env_1").idempotency_key("job-1");
    let error = void.await.unwrap_err();
    assert!(error.action() == Action::Check && error.to_string().contains("a stored replay"), "{error}");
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

#[tokio::test]
async fn own_id_or_dedupe_field_or_an_opt_out_leaves_the_bytes_alone() {
    let wire = Wire::serving([
        created(),
        created(),
        created(),
        answer(500, ""),
        created(),
        answer(500, ""),
        created(),
    ]);
    let opted_out = crate::wire::builder(&wire.uri).auto_external_id(false).build().unwrap();
    under_own_key(&opted_out).await.unwrap();
    wire.client().envelopes().create(offer()).auto_external_id(false).await.unwrap();
    under_own_id(&wire.client()).idempotency_key("job-1").await.unwrap();
    under_own_id(&opted_out).await.unwrap();
    wire.client().envelopes().create(offer().dedupe_on(DedupeOn::ExternalId)).await.unwrap();

    let (plain, own_id) = (r#"{"template":"tpl_1"}"#, r#"{"externalId":"user_8841","template":"tpl_1"}"#);
    let by_hand = r#"{"dedupeOn":"external_id","template":"tpl_1"}"#;
    let requests = wire.requests();
    let texts: Vec<_> = requests.iter().map(|request| request.text()).collect();
    assert_eq!(texts, [plain, plain, own_id, own_id, own_id, by_hand, by_hand]);
}

/// The server keeps the id for good, and other bytes under the key would be a 422.
#[tokio::test]
async fn bytes_under_the_callers_own_key_are_pinned() {
    let wire = Wire::serving([created()]);
    under_own_key(&wire.client()).await.unwrap();
    with_null_id(&wire.client()).idempotency_key("onboarding-8841").await.unwrap();
    for (request, id) in
        wire.requests().iter().zip(["aadb4a7aeb2c56dbf03d300262a282c7", "b813a718a2bd913baa39b32fecf40d8d"])
    {
        assert_eq!(
            request.text(),
            format!(r#"{{"dedupeOn":"external_id","externalId":"auto-{id}","template":"tpl_1"}}"#)
        );
    }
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
