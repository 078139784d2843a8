//! Only the API's word is taken as the API's.

use bonafide_sdk::{Action, Method, Outcome, RetryPolicy, testing};
use serde_json::Value;

use crate::wire::{Wire, answer, created, offer, problem};

#[tokio::test]
async fn empty_success_proves_nothing_where_a_body_is_due() {
    for status in [200, 202, 204] {
        let wire = Wire::serving([answer(status, "")]);
        let envelopes = wire.client().envelopes();
        let error = envelopes.create(offer()).decode::<Value>().await.unwrap_err();
        assert!(error.outcome() == Outcome::Unknown && error.to_string().contains("is empty"), "{error}");
        let report = envelopes.create_many([("offer-1", offer())]).report().await;
        assert_eq!((report.created, report.in_doubt.len()), (0, 1));

        envelopes.resend("env_1", "rcp_1").await.unwrap();
        assert_eq!(*wire.client().request(Method::DELETE, "/v1/other").await.unwrap(), Value::Null);
    }
}

#[tokio::test]
async fn json_with_nothing_in_it_is_no_envelope() {
    for body in ["null", "{}", "[]\n"] {
        let wire = Wire::serving([answer(200, body)]);
        let report = wire.client().envelopes().create_many([("offer-1", offer())]).report().await;
        assert_eq!((report.created, report.in_doubt.len()), (0, 1));
        assert!(report.in_doubt[0].1.to_string().contains("is empty"), "{report:?}");

        wire.client().request(Method::POST, "/v1/other").await.unwrap();
    }
}

#[tokio::test]
async fn made_up_error_is_judged_as_the_real_one_is() {
    let with_error = r#"{"id":"req_1","error":{"message":"no"}}"#;
    for (status, body) in
        [(200, ""), (202, "<html>"), (200, "null"), (200, with_error), (201, "{}"), (404, "")]
    {
        let create = Wire::serving([answer(status, body)]);
        let real = create.client().envelopes().create(offer()).retry(RetryPolicy::never()).await.unwrap_err();
        let made_up = testing::error_from_answer(status.try_into().unwrap(), [], body);
        let [real, made_up] = [real, made_up].map(|error| (error.kind(), error.outcome(), error.action()));
        assert_eq!(made_up, real, "{status} {body}");
    }
}

#[tokio::test]
async fn firewalls_empty_page_is_no_resend() {
    let resend = async |status| {
        let wire = Wire::serving([answer(status, "").header("content-type", "text/html")]);
        wire.client().envelopes().resend("env_1", "rcp_1").await
    };
    assert_eq!(resend(202).await.unwrap_err().outcome(), Outcome::Unknown);
    resend(204).await.unwrap();
}

#[tokio::test]
async fn gateways_error_keeps_the_job_and_is_not_retried() {
    let moved = answer(308, "").header("location", "https://localhost/?token=hush");
    for step in [answer(403, "<html>Just a moment</html>"), answer(404, "<html>"), answer(404, ""), moved] {
        let error =
            Wire::serving([step]).client().envelopes().create_once("offer-1", offer()).await.unwrap_err();
        assert_eq!(
            (error.action(), error.outcome(), error.attempts()),
            (Action::RetryLater, Outcome::Unknown, 1)
        );
        assert!(
            error.to_string().contains("may not be the API") && !error.to_string().contains("hush"),
            "{error}"
        );
    }
    let wire = Wire::serving([problem(404, "not-found")]);
    let error = wire.client().envelopes().create_once("offer-1", offer()).await.unwrap_err();
    assert!(error.action() == Action::Fix && !error.to_string().contains("may not be"), "{error}");
}

#[tokio::test]
async fn read_that_is_not_ready_is_waited_out_at_no_cost_in_attempts() {
    for status in [202, 409, 423, 425] {
        let later = || answer(status, r#"{"id":"job_1"}"#).header("retry-after", "0");
        let brief = RetryPolicy::default().attempts(2);
        let wire = Wire::serving([later(), later(), created(), later(), later(), answer(200, "%PDF-1.7")]);
        let envelopes = wire.client().envelopes();
        assert_eq!(envelopes.get("env_1").retry(brief).await.unwrap().id, "env_1");
        assert_eq!(*envelopes.download("env_1").retry(brief).await.unwrap(), "%PDF-1.7");

        let wire = Wire::serving([answer(status, "").header("retry-after", "3600")]);
        let error = wire.client().envelopes().download("env_1").await.unwrap_err();
        assert_eq!((error.action(), error.retry_after().unwrap().as_secs()), (Action::RetryLater, 3600));
    }
}

#[tokio::test]
async fn storage_host_that_refuses_its_link_gets_a_new_one_and_never_halts_or_shows_it() {
    let linking_to = |store: &Wire| {
        let uri = store.uri.clone();
        Wire::scripted(move |number| {
            answer(302, "").header("location", &format!("{uri}/a.pdf?sig=hush{number}"))
        })
    };
    for status in 400..=403 {
        let refusal = || answer(status, r#"{"code":"quota","detail":"sig=hush0 has expired"}"#);
        let store = Wire::serving([refusal(), answer(200, "%PDF-1.7")]);
        assert_eq!(*linking_to(&store).client().envelopes().download("env_1").await.unwrap(), "%PDF-1.7");
        assert_eq!(store.targets(), ["/a.pdf?sig=hush0", "/a.pdf?sig=hush1"]);

        let store = Wire::serving([refusal()]);
        let error = linking_to(&store).client().envelopes().download("env_1").await.unwrap_err();
        assert_eq!(error.action(), Action::RetryLater);
        assert!(error.to_string().contains("127.0.0.1") && !format!("{error:?}").contains("hush"), "{error}");
    }
}
