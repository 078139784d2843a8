//! Every row of the retry table, on the wire.

use std::time::Duration;

use bonafide_sdk::Outcome::{Applied, NotApplied, Unknown};
use bonafide_sdk::{Call, Client, Error, ErrorKind, Method, Outcome, RetryPolicy, Upload};
use futures_util::future::join;
use serde_json::Value;

use crate::wire::{Step, Wire, answer, builder, closed_port, created, dropped, offer, problem, stalled};

/// How a call ends when its first response is the row's and its second a success.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Then {
    Retries,
    Stops(Outcome),
}
use Then::{Retries, Stops};

fn automatic_key(client: &Client) -> Call<Value> {
    client.envelopes().create(offer()).decode()
}

/// A write that only its key protects.
fn own_key(client: &Client) -> Call<Value> {
    client.envelopes().void("env_1").idempotency_key("job-1").decode()
}

fn no_key(client: &Client) -> Call<Value> {
    client.request(Method::POST, "/v1/other").json(&offer())
}

async fn then(first: Step, call: impl Fn(&Client) -> Call<Value>) -> Then {
    let wire = Wire::serving([first, created()]);
    let result = call(&wire.client()).await;
    let requests = wire.requests();
    assert!(requests.iter().all(|request| request.body == requests[0].body));
    match (result, requests.len()) {
        (Ok(_), 2) => Retries,
        (Err(error), 1) => Stops(error.outcome()),
        (result, count) => panic!("{count} requests and {result:?}"),
    }
}

#[tokio::test]
async fn each_response_is_retried_or_not_as_the_table_says() {
    let now = |step: Step| step.header("retry-after", "0");
    let moved = |status| answer(status, "").header("location", "/elsewhere");
    let rejected = [Stops(NotApplied); 3];
    let earlier_run_possible = [Stops(NotApplied), Stops(Unknown), Stops(NotApplied)];
    let unproved = [Stops(Unknown); 3];
    let retried_if_repeatable = [Retries, Retries, Stops(NotApplied)];
    let in_doubt = [Retries, Retries, Stops(Unknown)];
    // The columns: an automatic key, the caller's key, no key.
    let table = [
        (dropped(), in_doubt),
        (created().cut(), [Retries, Retries, Stops(Applied)]),
        (problem(503, "down").cut(), in_doubt),
        (problem(409, "idempotency-in-progress").cut(), in_doubt),
        (problem(500, "internal"), in_doubt),
        (answer(502, "<html>Bad gateway</html>"), in_doubt),
        (problem(503, "idempotency-key-reused"), in_doubt),
        (answer(408, ""), in_doubt),
        (problem(409, "idempotency-in-progress"), in_doubt),
        (problem(409, "already-voided"), earlier_run_possible),
        (problem(429, "rate-limited"), [Retries; 3]),
        (answer(429, "slow down"), [Retries, Retries, Stops(NotApplied)]),
        (problem(429, "rate-limited").replayed(), [Retries, Stops(Unknown), Stops(NotApplied)]),
        (problem(422, "invalid-transition"), earlier_run_possible),
        (now(problem(422, "invalid")), earlier_run_possible),
        (problem(422, "invalid").replayed(), earlier_run_possible),
        (answer(422, r#"{"errors":["no template"]}"#), earlier_run_possible),
        (problem(422, "idempotency-key-reused"), earlier_run_possible),
        (now(answer(400, "")), unproved),
        (problem(404, "not-found"), rejected),
        (answer(404, "<html>No route</html>"), unproved),
        (answer(409, ""), unproved),
        (now(answer(423, "")), unproved),
        (answer(499, ""), unproved),
        (answer(413, ""), earlier_run_possible),
        (answer(421, ""), retried_if_repeatable),
        (answer(425, ""), retried_if_repeatable),
        (problem(429, "too-many-requests"), retried_if_repeatable),
        (problem(402, "payment-required").replayed(), [Retries, Stops(Unknown), Stops(NotApplied)]),
        (answer(401, ""), earlier_run_possible),
        (answer(403, ""), unproved),
        (answer(403, r#"{"message":"Missing Authentication Token"}"#), unproved),
        (moved(302), unproved),
        (moved(307), earlier_run_possible),
        (moved(303), [Stops(Unknown); 3]),
        (answer(501, ""), [Stops(Unknown); 3]),
        (answer(505, ""), [Stops(Unknown); 3]),
        (problem(429, "plan-limit"), earlier_run_possible),
        (now(problem(429, "plan-limit")), [Retries, Retries, Stops(NotApplied)]),
        (answer(200, r#"{"id":"env_1"}"#).cut(), in_doubt),
        (answer(202, "").header("content-type", "text/html"), in_doubt),
        (answer(200, "<html>Sign in</html>"), in_doubt),
        (answer(200, "<html>Sign in</html>").header("content-type", "text/html").cut(), in_doubt),
        (answer(200, "Back soon"), in_doubt),
        (answer(200, r#"{"id":"env_1""#), in_doubt),
        (answer(200, "{not: json}"), in_doubt),
        (answer(200, r#"{"error":"no"}"#), [Stops(Unknown); 3]),
        (problem(200, "plan-limit"), [Stops(Unknown); 3]),
        (answer(201, "<html>").replayed(), [Stops(Applied); 3]),
        (answer(200, "<html>").header("x-deduplicated", "true"), [Stops(Applied); 3]),
    ];
    for (first, expected) in table {
        let row = || first.clone();
        let found = [then(row(), automatic_key).await, then(row(), own_key).await, then(row(), no_key).await];
        assert_eq!(found, expected, "{first:?}");
    }
}

#[tokio::test]
async fn stalled_response_is_retried_only_when_repeatable() {
    // Only a stall may reach this limit, however busy the machine is.
    let limit = Duration::from_secs(3);
    let both = |first: Step| {
        join(
            then(first.clone(), move |client| automatic_key(client).attempt_timeout(limit)),
            then(first, move |client| no_key(client).attempt_timeout(limit)),
        )
    };
    let (before_head, in_body) = join(both(stalled()), both(created().stalled_midway())).await;
    assert_eq!(before_head, (Retries, Stops(Unknown)));
    assert_eq!(in_body, (Retries, Stops(Applied)));
}

#[tokio::test]
async fn idempotent_method_or_the_documents_mark_makes_a_call_repeatable() {
    for method in [Method::GET, Method::PUT, Method::DELETE] {
        assert_eq!(then(dropped(), |client| client.request(method.clone(), "/v1/other")).await, Retries);
    }
    assert_eq!(then(dropped(), |client| client.request(Method::PATCH, "/v1/other")).await, Stops(Unknown));
    assert_eq!(then(dropped(), |client| no_key(client).auto_key()).await, Retries);
    let verify = |client: &Client| client.public().verify(Upload::from_bytes("a.pdf", "%PDF")).decode();
    assert_eq!(then(dropped(), verify).await, Retries);
}

#[tokio::test]
async fn rate_limited_resend_is_not_waited_out() {
    let limited = || problem(429, "rate-limited").header("retry-after", "0");
    let resend = |client: &Client| client.envelopes().resend("env_1", "rcp_1").decode();
    let by_hand =
        |client: &Client| client.request(Method::POST, "/v1/envelopes/e/recipients/r/resend").auto_key();
    for first in [limited(), limited().replayed(), limited().cut()] {
        assert_eq!(then(first.clone(), resend).await, Stops(NotApplied));
        assert_eq!(then(first, by_hand).await, Stops(NotApplied));
    }
}

#[tokio::test]
async fn request_that_never_left_is_retried_even_without_a_key() {
    let (socket, uri) = closed_port();
    let client = builder(&uri).build().unwrap();
    let error = no_key(&client).await.unwrap_err();
    assert_eq!((error.kind(), error.outcome(), error.attempts()), (ErrorKind::Transport, NotApplied, 10));
    assert!(error.is_transient() && std::error::Error::source(&error).is_some());
    assert_eq!(own_key(&client).await.unwrap_err().outcome(), Unknown);

    let wire = Wire::listening_on(socket, |_| created());
    no_key(&client).await.unwrap();
    assert_eq!(wire.requests().len(), 1);
}

#[tokio::test]
async fn oversized_success_is_applied_and_not_retried() {
    let large = answer(201, format!(r#"{{"id":"{}"}}"#, "x".repeat(100_000)));
    for first in [large.clone(), large.clone().unmeasured()] {
        assert_eq!(
            then(first, |client| automatic_key(client).max_response_size(99_999)).await,
            Stops(Applied)
        );
    }
    let wire = Wire::serving([answer(200, format!("\"{}\"", "x".repeat(32 << 20)))]);
    assert_eq!(no_key(&wire.client()).await.unwrap_err().kind(), ErrorKind::Decode);
    no_key(&wire.client()).max_response_size(33 << 20).await.unwrap();
}

#[tokio::test]
async fn key_is_kept_over_attempts_and_new_for_each_call() {
    let wire = Wire::serving([answer(503, ""), dropped(), problem(429, "rate-limited"), created()]);
    let client = wire.client();
    let (first, second) = (automatic_key(&client).await.unwrap(), automatic_key(&client).await.unwrap());

    let requests = wire.requests();
    assert!(requests[..4].iter().all(|request| *request == requests[0]));
    assert_eq!(requests[0].header("idempotency-key"), first.meta().idempotency_key().map(|key| key.as_str()));
    assert_ne!(first.meta().idempotency_key(), second.meta().idempotency_key());
    assert_eq!(first.meta().attempts(), 4);
}

#[tokio::test]
async fn stored_429_gives_an_automatic_key_a_successor() {
    let wire =
        Wire::serving([problem(429, "rate-limited"), problem(429, "rate-limited").replayed(), created()]);
    let sent = automatic_key(&wire.client()).await.unwrap();

    let requests = wire.requests();
    let keys: Vec<_> = requests.iter().map(|request| request.header("idempotency-key").unwrap()).collect();
    assert!(keys[0] == keys[1] && keys[1] != keys[2]);
    assert_eq!(sent.meta().idempotency_key().unwrap().as_str(), keys[2]);
}

async fn failure(steps: impl IntoIterator<Item = Step>, call: impl Fn(&Client) -> Call<Value>) -> Error {
    call(&Wire::serving(steps).client()).await.unwrap_err()
}

#[tokio::test]
async fn later_rejection_does_not_clear_an_earlier_doubt() {
    for doubt in [dropped(), answer(500, ""), problem(409, "idempotency-in-progress")] {
        assert_eq!(failure([doubt, problem(422, "invalid")], automatic_key).await.outcome(), Unknown);
    }
    assert_eq!(failure([created().cut(), answer(401, "")], automatic_key).await.outcome(), Applied);
}

#[tokio::test]
async fn may_have_repeated_unless_the_response_replays_the_only_doubt() {
    let running = || problem(409, "idempotency-in-progress");
    let cases = [
        (vec![created()], false),
        (vec![problem(429, "rate-limited"), created()], false),
        (vec![dropped(), created().replayed()], false),
        (vec![dropped(), running(), running(), created().replayed()], false),
        (vec![answer(500, ""), created()], true),
        (vec![dropped(), created()], true),
        (vec![running(), created()], true),
        (vec![answer(500, ""), dropped(), created().replayed()], true),
    ];
    for (steps, expected) in cases {
        let repeated = async |call: fn(&Client) -> Call<Value>| {
            call(&Wire::serving(steps.clone()).client()).await.unwrap().meta().may_have_repeated()
        };
        assert_eq!(repeated(own_key).await, expected, "{steps:?}");
        assert_eq!(repeated(|client| automatic_key(client).auto_external_id(false)).await, expected);
        assert!(!repeated(automatic_key).await);
        assert!(!repeated(|client| client.envelopes().create_once("offer-1", offer()).decode()).await);
        assert!(!repeated(|client| client.envelopes().get("env_1").decode()).await);
    }
    assert!(
        failure([answer(500, ""), dropped(), answer(201, "<html>").replayed()], own_key)
            .await
            .may_have_repeated()
    );
}

#[tokio::test]
async fn retries_can_be_limited_or_turned_off() {
    let limited = |client: &Client| automatic_key(client).retry(RetryPolicy::default().attempts(2));
    assert_eq!(failure([answer(503, "")], limited).await.attempts(), 2);

    let never = |client: &Client| automatic_key(client).retry(RetryPolicy::never());
    assert_eq!(then(answer(503, ""), never).await, Stops(Unknown));
    assert_eq!(then(problem(429, "rate-limited"), never).await, Stops(NotApplied));
}
