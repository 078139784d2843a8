//! The fake with no socket does all that the other does, on a paused clock.

use std::time::Duration;

use bonafide_sdk::testing::wiremock::{Mock, ResponseTemplate, matchers::any};
use bonafide_sdk::testing::{FakeServer, Fault, Limit};
use bonafide_sdk::types::{CreateEnvelope, CreateWebhookEndpoint};
use bonafide_sdk::{Method, RetryPolicy, Upload, testing};
use tokio::time::{Instant, sleep};

use crate::fake_http::{HOUR, MINUTE};

fn offer() -> CreateEnvelope {
    CreateEnvelope::new("tpl_1").recipients(["ada@example.com"])
}

#[tokio::test(start_paused = true)]
async fn each_fault_strikes_and_takes_its_time_on_tokios_clock() {
    let seconds = Duration::from_secs;
    for (fault, attempts, is_replayed, waits) in [
        (Fault::status(503), 2, false, 0),
        (Fault::status(500).after_work(), 2, false, 0),
        (Fault::disconnect(), 2, false, 0),
        (Fault::lost_answer(), 2, true, 0),
        (Fault::rate_limited(seconds(90)), 2, false, 90),
        (Fault::stall(seconds(20)), 2, false, 20),
        (Fault::delay(seconds(20)), 1, false, 20),
    ] {
        let (fake, started) = (FakeServer::in_memory(), Instant::now());
        fake.inject(fault.clone());
        let sent = fake.client().envelopes().create(offer()).await.unwrap();

        let seen = (sent.meta().attempts(), sent.meta().replayed(), fake.mails().len());
        assert_eq!(seen, (attempts, is_replayed, 1), "{fault:?}");
        assert!((waits..waits + 20).contains(&started.elapsed().as_secs()), "{fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn dates_keys_and_limits_follow_tokios_clock_and_advance() {
    let fake = FakeServer::in_memory();
    let client = fake.client();
    let send = async || {
        let sent =
            client.envelopes().create(offer()).auto_external_id(false).idempotency_key("k").await.unwrap();
        let date = httpdate::parse_http_date(sent.meta().headers()["date"].to_str().unwrap()).unwrap();
        let created: jiff::Timestamp = sent.created_at.as_ref().unwrap().to_string().parse().unwrap();
        (jiff::Timestamp::try_from(date).unwrap().as_second(), created.as_second())
    };
    let (start, created) = send().await;
    assert_eq!(start, created);
    sleep(23 * HOUR).await;
    assert_eq!(send().await, (start + 23 * 3600, start));
    fake.advance(HOUR);
    assert_eq!(send().await, (start + 24 * 3600, start + 24 * 3600));

    fake.set_rate_limit(Limit::Anchors, 1, MINUTE);
    let started = Instant::now();
    for _ in 0..2 {
        assert_eq!(client.public().anchors().await.unwrap().meta().attempts(), 1);
    }
    assert!(started.elapsed() >= MINUTE);
}

#[tokio::test(start_paused = true)]
async fn envelope_is_signed_downloaded_and_verified() {
    let fake = FakeServer::in_memory();
    let client = fake.organisation("acme");
    client.webhook_endpoints().create(CreateWebhookEndpoint::new("https://app.example/hook")).await.unwrap();
    let sent = client.envelopes().create(offer()).await.unwrap();
    fake.sign(&sent.id, "ada@example.com").unwrap();

    let pdf = client.envelopes().download(&sent.id).await.unwrap().into_inner();
    assert_eq!(client.public().verify(Upload::from_bytes("a.pdf", pdf)).await.unwrap().valid, Some(true));
    assert_eq!(fake.take_deliveries().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn log_keeps_only_the_latest_requests_by_count_and_by_size() {
    let fake = FakeServer::in_memory();
    let client = fake.client();
    for number in 0..4100 {
        client.request(Method::GET, format!("/{number}")).await.unwrap_err();
    }
    let paths = || fake.requests().iter().map(|kept| kept.url.path().to_owned()).collect::<Vec<_>>();
    assert_eq!(paths(), (4..4100).map(|number| format!("/{number}")).collect::<Vec<_>>());

    for path in ["/a", "/b", "/c"] {
        let upload = client.files().upload(Upload::from_bytes("a.pdf", vec![0; 12 << 20]));
        upload.path(path).await.unwrap_err();
    }
    assert_eq!(paths(), ["/b", "/c"]);
    assert_eq!(fake.request_count(), 4103);
}

#[tokio::test(start_paused = true)]
async fn made_up_errors_have_the_action_of_real_ones() {
    let fake = FakeServer::in_memory();
    let envelopes = fake.client_builder().retry(RetryPolicy::never()).build().unwrap().envelopes();
    for fault in [Fault::lost_answer(), Fault::stall(HOUR), Fault::status(400)] {
        fake.inject(fault.times(2));
        let plain = envelopes.create(offer()).await.unwrap_err();
        let once = envelopes.create_once("offer", offer()).await.unwrap_err();
        assert_eq!(testing::error(plain.kind(), plain.outcome()).action(), plain.action(), "{plain}");
        assert_eq!(testing::create_once_error(once.kind(), once.outcome()).action(), once.action(), "{once}");
    }
    let conflict = envelopes.create_once("offer", CreateEnvelope::new("tpl_2")).await.unwrap_err();
    assert_eq!(testing::create_once_error(conflict.kind(), conflict.outcome()).action(), conflict.action());
}

#[test]
#[should_panic(expected = "has no socket, and so no URI")]
fn uri_says_why_there_is_none() {
    FakeServer::in_memory().uri();
}

#[tokio::test]
#[should_panic(expected = "has no wiremock server to run a mock")]
async fn mount_says_why_it_cannot() {
    FakeServer::in_memory().mount(Mock::given(any()).respond_with(ResponseTemplate::new(200))).await;
}
