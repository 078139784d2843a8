//! The fake on wiremock logs its requests, and serves a burst with few file descriptors.

use std::time::Duration;

use bonafide_sdk::testing::{FakeServer, Fault};
use bonafide_sdk::types::CreateEnvelope;
use futures_util::future::join_all;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

use crate::fake_http::{MINUTE, RequestExt, Wire};

#[tokio::test]
async fn log_shows_each_request_as_it_was_sent() {
    let wire = Wire::start().await;
    wire.fake.inject(Fault::status(503));
    wire.create().key("k").received().await;
    wire.get("/nowhere?a=1").received().await;

    let [create, lost] = &wire.fake.requests()[..] else { panic!("{:?}", wire.fake.requests()) };
    assert_eq!(create.headers["idempotency-key"], "k");
    assert_eq!(create.body_json::<serde_json::Value>().unwrap()["template"], "tpl_1");
    assert_eq!((lost.method.as_str(), lost.url.path(), lost.url.query()), ("GET", "/nowhere", Some("a=1")));
}

#[tokio::test]
async fn dropped_fake_closes_its_connections() {
    let wire = Wire::start().await;
    let mut connection = TcpStream::connect(wire.fake.uri().trim_start_matches("http://")).await.unwrap();
    wire.get("/v1/events").received().await;
    drop(wire);
    assert_eq!(tokio::time::timeout(MINUTE, connection.read(&mut [0])).await.unwrap().unwrap_or(0), 0);
}

/// Runs the ignored test below in a process that may open 256 files.
#[cfg(unix)]
fn passes_with_256_descriptors(test: &str) {
    let mut child = std::process::Command::new("sh");
    child.args(["-c", r#"ulimit -n 256 && exec "$0" "$@""#]).arg(std::env::current_exe().unwrap());
    let output = child.args([test, "--exact", "--ignored"]).env("IS_CHILD", "1").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains(" 1 passed"), "{printed}");
}

#[cfg(unix)]
#[test]
fn default_clients_burst_is_served_with_256_descriptors() {
    passes_with_256_descriptors("fake_load::child_sends_a_burst");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "the child of another test here"]
async fn child_sends_a_burst() {
    if std::env::var_os("IS_CHILD").is_none() {
        return;
    }
    let fake = FakeServer::start().await;
    // Slow responses keep every connection open at once.
    fake.inject(Fault::delay(Duration::from_millis(20)).at_rate(1.0));
    let client = fake.client();
    let create = |_| client.envelopes().create(CreateEnvelope::new("tpl_1")).into_future();

    let sent = tokio::time::timeout(MINUTE / 3, join_all((0..2000).map(create))).await.unwrap();
    sent.into_iter().for_each(|result| drop(result.unwrap()));
    assert_eq!(fake.envelopes().len(), 2000);
}
