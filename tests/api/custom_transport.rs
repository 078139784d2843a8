//! A tower service stands where reqwest would, and keys, retries and outcomes sit above it.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use bonafide_sdk::testing::{FakeServer, Fault};
use bonafide_sdk::types::CreateEnvelope;
use bonafide_sdk::{Client, ClientBuilder, ErrorKind, Outcome, RetryPolicy, Upload};
use serde_json::{Value, json};
use tower::{ServiceBuilder, service_fn};

type Request = http::Request<reqwest::Body>;

fn builder() -> ClientBuilder {
    Client::builder().api_key("key").base_url("http://127.0.0.1")
}

fn offer() -> CreateEnvelope {
    CreateEnvelope::new("tpl_1")
}

/// A client whose stack adds a header, and then goes through a reqwest client of its own.
fn through_a_stack(base_url: String) -> Client {
    let http = reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
    let http = http.retry(reqwest::retry::never()).build().unwrap();
    let stack = ServiceBuilder::new()
        .map_request(|mut request: Request| {
            request.headers_mut().insert("x-team", "people".parse().unwrap());
            request
        })
        .service_fn(move |request: Request| {
            let http = http.clone();
            async move { http.execute(request.try_into()?).await.map(http::Response::from) }
        });
    builder().base_url(base_url).transport(stack).build().unwrap()
}

#[tokio::test(start_paused = true)]
async fn router_gets_the_retry_with_the_same_key_and_body() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&seen);
    let create = async move |headers: HeaderMap, Json(body): Json<Value>| {
        let mut log = log.lock().unwrap();
        log.push((headers["authorization"].clone(), headers["idempotency-key"].clone(), body));
        let status = if log.len() == 1 { StatusCode::SERVICE_UNAVAILABLE } else { StatusCode::CREATED };
        (status, Json(json!({ "id": "env_1" })))
    };
    let client = builder().transport(Router::new().route("/v1/envelopes", post(create))).build().unwrap();

    let sent = client.envelopes().create(offer()).await.unwrap();
    assert_eq!((sent.id.as_str(), sent.meta().attempts()), ("env_1", 2));
    let [first, second] = &seen.lock().unwrap()[..] else { panic!("not two requests") };
    assert_eq!(
        (first, first.0.to_str().unwrap(), &first.2["template"]),
        (second, "Bearer key", &json!("tpl_1"))
    );
}

#[tokio::test]
async fn stack_around_reqwest_sees_each_attempt_and_carries_files() {
    let fake = FakeServer::start().await;
    let client = through_a_stack(fake.uri());
    fake.inject(Fault::lost_answer());

    let sent = client.envelopes().create(offer()).await.unwrap();
    assert!(sent.meta().replayed() && fake.envelopes().len() == 1);
    assert!(client.envelopes().download(&sent.id).await.unwrap().starts_with(b"%PDF-"));
    let file = client.files().upload(Upload::from_bytes("a.pdf", vec![7; 300_000])).await.unwrap();
    assert_eq!(file.size, Some(300_000));
    assert_eq!(Vec::from_iter(fake.requests().iter().map(|it| it.headers["x-team"].clone())), ["people"; 4]);
}

#[tokio::test]
async fn only_reqwests_own_error_proves_that_nothing_was_sent() {
    // A port that is bound and not listening refuses, and no other test can take it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let refused = through_a_stack(format!("http://{}", socket.local_addr().unwrap()));
    let broken = service_fn(async |_: Request| {
        Err::<http::Response<String>, _>(io::Error::new(io::ErrorKind::ConnectionRefused, "no tunnel"))
    });
    let broken = builder().transport(broken).build().unwrap();

    let fail = async |client: Client| client.envelopes().create(offer()).retry(RetryPolicy::never()).await;
    let (refused, broken) = (fail(refused).await.unwrap_err(), fail(broken).await.unwrap_err());
    assert_eq!((refused.outcome(), broken.outcome()), (Outcome::NotApplied, Outcome::Unknown));
    assert!(broken.kind() == ErrorKind::Transport && broken.to_string().contains("no tunnel"), "{broken}");
}

#[tokio::test(start_paused = true)]
async fn service_that_never_responds_meets_the_deadline() {
    let silent = service_fn(|_: Request| std::future::pending::<io::Result<http::Response<String>>>());
    let client = builder().transport(silent).build().unwrap();
    let error = client.envelopes().create(offer()).deadline(Duration::from_secs(5)).await.unwrap_err();
    assert_eq!((error.kind(), error.outcome()), (ErrorKind::Timeout, Outcome::Unknown));
}
