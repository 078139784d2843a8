//! What `Error::action` says of each way to call, and each way to fail.

use bonafide_sdk::Action::{self, Check, Done, Fix, Halt, Resume, RetryLater};
use bonafide_sdk::{Call, Client, ErrorKind, IdempotencyKey, Method, Outcome, RetryPolicy};
use serde_json::{Value, json};

use crate::wire::{Step, Wire, answer, dropped, offer, problem};

type Way = fn(&Client) -> Call<Value>;

/// The server repeats the last step, and the client stops at its second fault.
async fn action(steps: &[Step], way: Way) -> Action {
    let wire = Wire::serving(steps.to_vec());
    way(&wire.client()).retry(RetryPolicy::default().attempts(2)).await.unwrap_err().action()
}

#[tokio::test]
async fn action_is_safe_for_each_way_to_call() {
    let ways: [Way; 6] = [
        |client| client.envelopes().create(offer()).decode(),
        |client| client.envelopes().create_once("offer-1", offer()).decode(),
        |client| client.envelopes().void("env_1").decode(),
        |client| client.envelopes().void("env_1").idempotency_key("job-1").decode(),
        |client| client.request(Method::POST, "/v1/other"),
        |client| client.envelopes().get("env_1").decode(),
    ];
    let for_an_hour = |name| problem(429, name).header("retry-after", "3600");
    let table = [
        (vec![dropped()], [Resume, RetryLater, Resume, Resume, Check, RetryLater]),
        (vec![answer(503, "")], [Resume, RetryLater, Check, Check, Check, RetryLater]),
        (vec![dropped(), answer(401, "")], [Resume, Halt, Check, Check, Check, Halt]),
        (vec![answer(500, ""), problem(422, "invalid")], [Check, RetryLater, Check, Check, Check, Fix]),
        (vec![answer(200, r#"{"error":"no"}"#)], [Check, Check, Check, Check, Check, Fix]),
        (vec![problem(422, "invalid")], [Fix, Fix, Fix, Check, Fix, Fix]),
        (vec![problem(404, "not-found")], [Fix; 6]),
        (vec![answer(413, "<html>")], [Fix, Fix, Fix, Check, Fix, Fix]),
        (vec![answer(403, "<html>")], [Resume, RetryLater, Resume, Resume, Check, RetryLater]),
        (vec![answer(404, "")], [Resume, RetryLater, Resume, Resume, Check, RetryLater]),
        (vec![answer(308, "")], [RetryLater; 6]),
        (vec![problem(422, "envelope-not-voidable").replayed()], [Fix, Fix, Fix, Check, Fix, Fix]),
        (vec![problem(403, "forbidden")], [Fix, Fix, Fix, Check, Fix, Fix]),
        (vec![problem(409, "invalid-state")], [Fix, Fix, Fix, Check, Fix, Fix]),
        (vec![problem(422, "idempotency-key-reused")], [Check, Check, Check, Check, Check, Fix]),
        (vec![answer(401, "")], [Halt; 6]),
        (vec![answer(402, "")], [Halt; 6]),
        (vec![problem(403, "PLAN_REQUIRED")], [Halt; 6]),
        (vec![problem(429, "quota-exceeded")], [Halt; 6]),
        (vec![for_an_hour("plan-limit")], [Halt; 6]),
        (vec![for_an_hour("rate-limited")], [RetryLater; 6]),
        (vec![for_an_hour("too-many-requests")], [RetryLater; 6]),
    ];
    for (row, (steps, expected)) in table.into_iter().enumerate() {
        for (column, (way, expected)) in ways.into_iter().zip(expected).enumerate() {
            assert_eq!(action(&steps, way).await, expected, "row {row}, column {column}");
        }
    }
    assert_eq!(action(&[answer(201, "<p>").replayed()], ways[0]).await, Done);
    assert_eq!(Client::builder().api_key("").build().unwrap_err().action(), Halt);
}

#[tokio::test]
async fn advice_on_a_resend_never_mails_twice_and_claims_only_what_is_known() {
    let resend = async |step: Step, key: Option<&str>| {
        let wire = Wire::serving([step]);
        let call = wire.client().envelopes().resend("env_1", "rcp_1");
        let error = key.iter().fold(call, |call, key| call.idempotency_key(key)).await.unwrap_err();
        (error.action(), error.to_string().contains("a moment ago"), error.to_string().contains("resume"))
    };
    assert_eq!(resend(problem(429, "rate-limited"), None).await, (Check, true, false));
    assert_eq!(resend(problem(429, "rate-limited"), Some("job-1")).await, (Check, true, false));
    assert_eq!(resend(answer(429, ""), None).await, (RetryLater, false, false));
    assert_eq!(resend(answer(429, ""), Some("job-1")).await, (Check, false, false));
    assert_eq!(resend(dropped(), None).await, (Check, false, false));
}

/// Users store these with their jobs.
#[test]
fn names_of_every_action_outcome_and_kind_are_pinned() {
    macro_rules! pinned {
        ($ty:ident: $($variant:ident = $name:literal),*) => {$(
            assert_eq!((json!($ty::$variant), $ty::$variant.to_string()), (json!($name), $name.into()));
            assert_eq!(serde_json::from_value::<$ty>(json!($name)).unwrap(), $ty::$variant);
        )*};
    }
    pinned!(Action: Done = "done", RetryLater = "retry_later", Resume = "resume", Fix = "fix", Check = "check",
        Halt = "halt");
    pinned!(Outcome: NotApplied = "not_applied", Applied = "applied", Unknown = "unknown");
    pinned!(ErrorKind: Config = "config", Input = "input", Api = "api", Transport = "transport",
        Timeout = "timeout", Decode = "decode", Paging = "paging", File = "file", Conflict = "conflict",
        Shutdown = "shutdown");
}

#[tokio::test]
async fn resumed_call_that_sends_nothing_still_asks_for_its_key() {
    let client = Wire::serving([dropped()]).client();
    client.shutdown().await;
    let key = IdempotencyKey::random();
    let error = client.envelopes().create(offer()).idempotency_key(&key).await.unwrap_err();
    assert_eq!((error.action(), error.idempotency_key()), (Resume, Some(&key)));
    assert!(error.to_string().contains("nothing was sent"), "{error}");
}

#[tokio::test]
async fn revoked_api_key_warns_that_the_jobs_key_will_not_hold_under_the_next() {
    let wire = Wire::serving([answer(401, "")]);
    let void = wire.client().envelopes().void("env_1");
    let revoked = void.idempotency_key("job-1").await.unwrap_err();
    assert!(
        revoked.action() == Halt && revoked.to_string().ends_with("repeat it under another"),
        "{revoked}"
    );
}
