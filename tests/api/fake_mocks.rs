//! A test's own wiremock mocks go before the fake.

use std::io;

use bonafide_sdk::testing::Fault;
use bonafide_sdk::testing::wiremock::matchers::{body_partial_json, header, method, path, query_param};
use bonafide_sdk::testing::wiremock::{Mock, Request, ResponseTemplate};
use futures_util::future::join_all;
use serde_json::json;

use crate::fake_http::{HOUR, RequestExt, Wire};

#[tokio::test]
async fn mock_goes_before_faults_and_work_until_it_is_used_up() {
    let wire = Wire::start().await;
    let page = ResponseTemplate::new(200).insert_header("x-own", "1").set_body_raw("<html>", "text/html");
    let mock =
        Mock::given(body_partial_json(json!({ "template": "tpl_1" }))).and(header("idempotency-key", "k"));
    wire.fake.mount(mock.respond_with(page).up_to_n_times(1).expect(1)).await;
    wire.fake.inject(Fault::status(503));

    let mocked = wire.create().key("k").received().await;
    assert_eq!((mocked.status, mocked.header("x-own"), &mocked.body[..]), (200, Some("1"), &b"<html>"[..]));
    assert_eq!(wire.create().key("k").received().await.status, 503);
    assert_eq!(wire.create().key("k").received().await.status, 201);
    assert_eq!((wire.fake.envelopes().len(), wire.fake.requests().len()), (1, 3));
}

#[tokio::test]
async fn bare_404_of_a_mock_is_told_from_no_match_in_a_burst() {
    let wire = Wire::start().await;
    wire.fake.mount(Mock::given(query_param("limit", "1")).respond_with(ResponseTemplate::new(404))).await;
    let requests = (0..60).map(|n| wire.get(&format!("/v1/events?limit={}", n % 2 + 1)).received());
    let statuses: Vec<_> = join_all(requests).await.iter().map(|response| response.status).collect();
    assert_eq!(statuses, [404, 200].repeat(30));
}

#[tokio::test]
async fn mock_that_stalls_or_fails_affects_only_its_own_request() {
    let wire = Wire::start().await;
    let reset = |_: &Request| io::Error::from(io::ErrorKind::ConnectionReset);
    wire.fake.mount(Mock::given(method("POST")).respond_with_err(reset)).await;
    wire.fake
        .mount(Mock::given(path("/slow")).respond_with(ResponseTemplate::new(200).set_delay(HOUR)))
        .await;
    let stalled = tokio::spawn(wire.get("/slow").send());
    wire.arrival_of(1).await;

    assert!(!wire.create().send().await.unwrap_err().is_timeout());
    assert_eq!(wire.get("/v1/events").received().await.status, 200);
    assert!(!stalled.is_finished() && wire.fake.envelopes().is_empty());
}

#[tokio::test]
#[should_panic(expected = "the forgotten call")]
async fn unmet_expectation_fails_the_test() {
    let wire = Wire::start().await;
    let mock = Mock::given(path("/v1/files")).respond_with(ResponseTemplate::new(200));
    wire.fake.mount(mock.expect(1).named("the forgotten call")).await;
    wire.get("/v1/events").received().await;
}
