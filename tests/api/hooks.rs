//! `on_request` and `on_attempt`.

use std::sync::mpsc;

use bonafide_sdk::{Action, NextStep, Outcome};

use crate::wire::{API_KEY, Wire, answer, builder, created, dropped, offer};

#[tokio::test]
async fn request_hook_adds_headers_but_cannot_touch_the_keys() {
    let wire = Wire::serving([answer(503, ""), created()]);
    let meddling = builder(&wire.uri).on_request(|headers| {
        for name in ["authorization", "idempotency-key", "traceparent"] {
            assert_eq!(headers.insert(name, "hooked".parse().unwrap()), None);
        }
    });
    let client = meddling.build().unwrap();
    client.envelopes().create(offer()).idempotency_key("job-1").await.unwrap();
    client.public().anchors().await.unwrap();

    let (requests, bearer) = (wire.requests(), format!("Bearer {API_KEY}"));
    let seen = requests
        .iter()
        .map(|request| ["authorization", "idempotency-key", "traceparent"].map(|name| request.header(name)));
    let create = [Some(&*bearer), Some("job-1"), Some("hooked")];
    assert_eq!(seen.collect::<Vec<_>>(), [create, create, [None, None, Some("hooked")]]);
}

#[tokio::test]
async fn attempt_hook_sees_each_request_and_what_follows_it() {
    let wire =
        Wire::serving([answer(503, ""), dropped(), created().header("request-id", "req_1"), answer(404, "")]);
    let (report, attempts) = mpsc::channel();
    let client =
        builder(&wire.uri).on_attempt(move |attempt| report.send(*attempt).unwrap()).build().unwrap();
    let sent = client.envelopes().create_once("offer-1", offer()).await.unwrap();
    client.request(bonafide_sdk::Method::GET, "/v1/things/7").await.unwrap_err();

    assert_eq!((sent.meta().operation(), sent.meta().request_id()), ("envelopes.create_once", Some("req_1")));
    let seen = attempts.try_iter().map(|it| (it.operation, it.number, it.status.map(u16::from), it.next));
    let expected = [
        ("envelopes.create_once", 1, Some(503), NextStep::Retry),
        ("envelopes.create_once", 2, None, NextStep::Retry),
        ("envelopes.create_once", 3, Some(201), NextStep::Done),
        ("request", 1, Some(404), NextStep::Fail),
    ];
    assert_eq!(seen.collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn attempt_hook_that_panics_changes_no_result() {
    let (wire, (report, attempts)) =
        (Wire::serving([answer(503, ""), created(), answer(401, "")]), mpsc::channel());
    let hooked = builder(&wire.uri).on_attempt(|_| panic!("a broken metric"));
    let client = hooked.on_attempt(move |attempt| report.send(attempt.number).unwrap()).build().unwrap();
    assert_eq!(client.envelopes().create(offer()).await.unwrap().id, "env_1");
    assert_eq!(client.envelopes().create(offer()).await.unwrap_err().action(), Action::Halt);
    assert_eq!(attempts.try_iter().collect::<Vec<_>>(), [1, 2, 1]);
}

#[tokio::test]
async fn request_hook_that_panics_leaves_its_call_in_doubt_and_the_client_working() {
    let wire = Wire::serving([created()]);
    let builder = builder(&wire.uri).max_in_flight(1);
    let client = builder.on_request(|headers| assert!(!headers.contains_key("x-panic"))).build().unwrap();
    let error = client.envelopes().create(offer()).header("x-panic", 1).await.unwrap_err();
    assert_eq!((error.outcome(), error.action()), (Outcome::Unknown, Action::Resume));
    let error = client.envelopes().void("env_1").header("x-panic", 1).await.unwrap_err();
    assert_eq!(error.action(), Action::Check);
    client.envelopes().get("env_1").await.unwrap();
}
