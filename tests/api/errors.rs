//! What an error tells its reader.

use std::time::Duration;

use bonafide_sdk::types::Envelope;
use bonafide_sdk::{Call, Client, Error, ErrorKind, Method, ProblemKind, RetryPolicy, StatusCode, testing};
use serde_json::json;

use crate::wire::{Step, Wire, answer, offer, problem};

async fn failure(step: Step, call: impl Fn(&Client) -> Call<Envelope>) -> Error {
    call(&Wire::serving([step]).client()).retry(RetryPolicy::never()).await.unwrap_err()
}

fn create(client: &Client) -> Call<Envelope> {
    client.envelopes().create(offer()).idempotency_key("job-1")
}

#[tokio::test]
async fn message_alone_tells_the_operation_the_cause_and_the_next_step() {
    let once = |client: &Client| client.envelopes().create_once("offer-1", offer());
    let unkeyed = |client: &Client| client.request(Method::POST, "/v1/other?token=t").decode();
    let get = |client: &Client| client.envelopes().get("env_1");
    let cases = [
        (
            failure(problem(408, "slow"), create).await,
            "envelopes.create: the server answered 408 Request Timeout (slow): Words on slow (1 attempt). \
             It may have taken effect; to resume it, repeat the call with the idempotency key \"job-1\", which \
             holds for 24 hours and for the same API key",
        ),
        (
            failure(problem(503, "down"), |client| create(client).auto_external_id(false)).await,
            "so check before you repeat it",
        ),
        (
            failure(problem(422, "invalid").replayed(), create).await,
            "(1 attempt). This response is a stored replay for the key \"job-1\"; to try again, use a new key",
        ),
        (
            failure(problem(422, "idempotency-key-reused"), create).await,
            "The key \"job-1\" belongs to an earlier request, which may have taken effect",
        ),
        (failure(problem(422, "invalid"), create).await, "(invalid): Words on invalid (1 attempt)"),
        (failure(answer(500, ""), once).await, "running create_once again with the same id is safe"),
        (
            failure(answer(500, ""), unkeyed).await,
            "POST /v1/other: the server answered 500 Internal Server Error (1 attempt). It may have taken \
             effect, so check before you repeat it",
        ),
        (failure(answer(429, "").header("retry-after", "7"), get).await, "asks for a wait of 7s)"),
        (failure(answer(500, ""), get).await, "Internal Server Error (1 attempt)"),
        (failure(answer(201, "{}"), create).await, "The call took effect, so do not send it anew"),
    ];
    for (error, ending) in cases {
        assert!(error.to_string().ends_with(ending), "{error}");
    }
}

#[tokio::test]
async fn key_that_would_only_replay_an_error_is_not_offered_for_resuming() {
    let wire = Wire::serving([answer(500, ""), problem(409, "already-voided")]);
    let message = wire.client().envelopes().void("env_1").await.unwrap_err().to_string();
    assert!(message.ends_with("so check before you repeat it"), "{message}");
}

#[tokio::test]
async fn error_keeps_the_whole_response() {
    let step = problem(429, "rate-limited")
        .header("retry-after", "7")
        .header("ratelimit-limit", "30, 30;w=60")
        .header("ratelimit-remaining", "0")
        .header("ratelimit-reset", "9");
    let error = failure(step, create).await;

    assert_eq!((error.kind(), error.status()), (ErrorKind::Api, Some(StatusCode::TOO_MANY_REQUESTS)));
    assert_eq!(error.retry_after(), Some(Duration::from_secs(7)));
    let window = error.rate_limit().unwrap();
    assert_eq!((window.limit, window.remaining, window.reset.as_secs()), (30, 0, 9));
    assert_eq!(error.headers().unwrap()["content-type"], "application/problem+json");
    assert!(error.body().unwrap().starts_with(b"{\"type\""));
    assert_eq!(error.idempotency_key().unwrap().as_str(), "job-1");
    assert_eq!(size_of::<Error>(), size_of::<usize>());
}

#[tokio::test]
async fn body_that_is_no_problem_keeps_its_status_and_a_short_excerpt() {
    let page = format!("<html>\r\n  <h1>Bad gateway</h1>{}", "<p>".repeat(1 << 20));
    let error = failure(answer(502, page), |client| client.envelopes().get("env_1")).await;

    let message = error.to_string();
    assert!(
        message.contains("502 Bad Gateway: <html> <h1>Bad gateway</h1>") && message.len() < 500,
        "{message}"
    );
    assert!(error.problem().is_none() && error.body().unwrap().len() == 1 << 20);
}

#[test]
fn problems_follow_rfc_9457() {
    let parse =
        |body: serde_json::Value| testing::error_from_answer(StatusCode::CONFLICT, [], body.to_string());
    let kinds = [
        (json!({"type": "urn:bona-fide:idempotency-in-progress"}), ProblemKind::IdempotencyInProgress),
        (json!({"type": "about:blank", "code": "rate-limited"}), ProblemKind::RateLimited),
        (json!({"type": 7, "code": "IDEMPOTENCY_KEY_REUSED"}), ProblemKind::IdempotencyKeyReused),
        (
            json!({"type": "/problems/plan-limit", "code": "rate-limited"}),
            ProblemKind::Other("plan-limit".into()),
        ),
        (json!({"title": "Conflict"}), ProblemKind::Other(String::new())),
    ];
    for (body, kind) in kinds {
        assert_eq!(parse(body).problem().unwrap().kind(), kind);
    }

    let error = parse(json!({"type": "x", "status": "409", "detail": [], "title": "T", "fields": ["a"]}));
    let problem = error.problem().unwrap();
    assert_eq!((problem.status(), problem.detail(), problem.title()), (None, None, Some("T")));
    assert_eq!(problem.extensions().collect::<Vec<_>>(), [("fields", &json!(["a"]))]);
}

#[tokio::test]
async fn transient_means_that_a_later_run_can_succeed() {
    let cases = [
        (answer(503, ""), true),
        (answer(408, ""), true),
        (problem(429, "rate-limited"), true),
        (problem(409, "idempotency-in-progress"), true),
        (crate::wire::dropped(), true),
        (answer(403, "<html>"), true),
        (problem(403, "forbidden"), false),
        (problem(409, "already-voided"), false),
        (answer(401, ""), false),
        (answer(201, "{}"), false),
    ];
    for (step, transient) in cases {
        assert_eq!(failure(step.clone(), create).await.is_transient(), transient, "{step:?}");
    }
}

#[tokio::test]
async fn stored_429_is_transient_where_the_key_can_change_and_that_of_a_resend_never_is() {
    let stored = problem(429, "rate-limited").replayed();
    assert!(!failure(stored.clone(), |client| create(client).auto_external_id(false)).await.is_transient());
    assert!(
        failure(stored, |client| client.envelopes().create_once("offer-1", offer())).await.is_transient()
    );

    let error =
        failure(problem(429, "rate-limited"), |client| client.envelopes().resend("e", "r").decode()).await;
    assert!(!error.is_transient() && error.to_string().ends_with("would do it twice"), "{error}");
}

#[tokio::test]
async fn call_changed_after_it_started_is_in_doubt() {
    let wire = Wire::serving([crate::wire::stalled()]);
    let mut call = create(&wire.client());
    tokio::select! {
        result = &mut call => panic!("{result:?}"),
        () = wire.has_received(1) => {}
    }
    assert_eq!(call.bytes().await.unwrap_err().outcome(), bonafide_sdk::Outcome::Unknown);
}

#[tokio::test]
async fn message_has_what_support_would_ask_for() {
    let invalid = json!({"type": "invalid", "title": "Invalid.", "trace": "x".repeat(9000),
        "invalid-params": [{"name": "recipients[0].email", "reason": "is no address"}]});
    let error = failure(answer(422, invalid.to_string()).header("X-Request-Id", "req_77"), create).await;
    let message = error.to_string();
    for part in ["recipients[0].email", "is no address", "request id req_77"] {
        assert!(message.contains(part) && message.len() < 600, "{message}");
    }
    assert_eq!((error.request_id(), error.operation()), (Some("req_77"), "envelopes.create"));

    let missing =
        failure(answer(404, ""), |client| client.envelopes().get("env_1").query("token", "t")).await;
    assert!(missing.to_string().contains("for GET /v1/envelopes/env_1 ("), "{missing}");
}

#[tokio::test]
async fn byte_order_mark_or_latin_1_costs_no_problem_and_no_success() {
    let marked = |text: &str| [b"\xef\xbb\xbf", text.as_bytes()].concat();
    let latin_1 =
        |text: &str| text.bytes().map(|byte| if byte == b'?' { 0xe4 } else { byte }).collect::<Vec<_>>();
    for write in [&marked as &dyn Fn(&str) -> Vec<u8>, &latin_1] {
        let running = answer(409, write(r#"{"type":"idempotency-in-progress","detail":"L?uft"}"#));
        let wire = Wire::serving([running, answer(201, write(r#"{"id":"env_1","externalId":"?"}"#))]);
        assert_eq!(create(&wire.client()).await.unwrap().meta().attempts(), 2);
    }
}

#[tokio::test]
async fn two_hundred_that_is_not_the_apis_success_is_no_success_of_any_call() {
    let page = || answer(200, "<!DOCTYPE html><title>Sign in</title>");
    let errors = [
        r#"{"error":"over quota"}"#,
        r#"{"error":"over quota","requestId":"r1"}"#,
        r#"{"success":false,"message":"over quota"}"#,
        r#"{"error":{"id":7,"message":"over quota"}}"#,
        r#"{"id":"req_1","error":"over quota"}"#,
        r#"{"id":"req_1","object":"error","error":{"message":"over quota"}}"#,
        r#"{"status":402,"title":"over quota"}"#,
    ];
    for (step, words) in
        errors.map(|body| (answer(200, body), "over quota")).into_iter().chain([(page(), "not JSON")])
    {
        let envelopes = Wire::serving([step]);
        let client = envelopes.client();
        let results = [
            client.envelopes().create(offer()).await.map(drop),
            client.envelopes().resend("env_1", "rcp_1").await.map(drop),
            client.envelopes().create_session("env_1", "rcp_1").await.map(drop),
        ];
        for error in results.map(Result::unwrap_err) {
            assert!(
                error.outcome() == bonafide_sdk::Outcome::Unknown && error.to_string().contains(words),
                "{error}"
            );
        }
    }
    let failed_check = Wire::serving([answer(200, r#"{"valid":false,"error":"altered"}"#)]);
    failed_check.client().public().verify(bonafide_sdk::Upload::from_bytes("a.pdf", "%PDF-")).await.unwrap();
    let stored = Wire::serving([answer(200, errors[4]).replayed()]);
    stored.client().envelopes().create(offer()).await.unwrap_err();
    for body in [r#"{"id":"e","type":"nda","title":"NDA","error":"bounced"}"#, r#"{"error":null}"#, "", "OK"]
    {
        Wire::serving([answer(200, body)]).client().envelopes().resend("env_1", "rcp_1").await.unwrap();
    }
}

#[tokio::test]
async fn debug_of_raw_json_or_an_own_type_hides_what_a_typed_response_would() {
    #[derive(Debug, serde::Deserialize)]
    #[allow(dead_code)]
    struct Own {
        private_key: Option<String>,
        name: String,
    }
    let body = json!({"secretKey": "hush", "privateKey": "hush", "private_key": "hush", "a": {"api-key": ["hush"]},
        "link": "see https://ada:hush@example.com/hush?hush now", "nextToken": "page-2", "name": "Ada"});
    let wire = Wire::serving([answer(200, body.to_string())]);
    let call = || wire.client().request(Method::GET, "/v1/other");
    let (raw, own) = (call().await.unwrap(), call().decode::<Own>().await.unwrap());
    for shown in [format!("{raw:?}"), format!("{raw:#?}"), format!("{own:?}"), format!("{own:#?}")] {
        assert!(!shown.contains("hush") && shown.contains("Ada"), "{shown}");
    }
    assert!(["page-2", "see https://example.com/… now"].iter().all(|part| format!("{raw:?}").contains(part)));
}

#[tokio::test]
async fn short_api_key_is_taken_out_only_where_it_is_echoed_as_a_header() {
    let wire =
        Wire::serving([answer(422, r#"{"type":"invalid","detail":"ada@acme.test, with Bearer acme"}"#)]);
    let error = wire.client().with_api_key("acme").unwrap().envelopes().create(offer()).await.unwrap_err();
    assert_eq!(error.problem().unwrap().detail(), Some("ada@acme.test, with [redacted]"));
}
