//! The fake fails when, where and how a test tells it to.

use std::time::Duration;

use bonafide_sdk::testing::{Fault, Limit, Route};

use crate::fake_http::{HOUR, RequestExt, Wire};

async fn statuses(wire: &Wire, requests: usize) -> Vec<u16> {
    let mut statuses = Vec::new();
    for _ in 0..requests {
        statuses.push(wire.get("/v1/events").received().await.status);
    }
    statuses
}

#[tokio::test]
async fn faults_strike_in_order_and_as_often_as_asked() {
    let wire = Wire::start().await;
    wire.fake.inject(Fault::status(503).times(2));
    wire.fake.inject(Fault::status(418).times(0));
    wire.fake.inject(Fault::status(408));

    assert_eq!(statuses(&wire, 4).await, [503, 503, 408, 200]);
    assert_eq!(wire.fake.request_count(), 4);
}

#[tokio::test]
async fn fault_before_the_work_leaves_nothing_behind() {
    let wire = Wire::start().await;
    wire.fake.inject(Fault::problem(402, "plan-limit"));
    wire.fake.inject(Fault::rate_limited(Duration::from_millis(1500)));
    wire.fake.inject(Fault::stall(Duration::from_millis(1)));
    wire.fake.inject(Fault::disconnect());
    let create = || wire.create().key("k");

    assert_eq!(create().received().await.problem(), "402 plan-limit");
    let limited = create().received().await;
    assert_eq!((&*limited.problem(), limited.header("retry-after")), ("429 rate-limited", Some("2")));
    assert_eq!(create().received().await.status, 504);
    assert!(!create().send().await.unwrap_err().is_timeout());

    assert_eq!(wire.fake.envelopes(), []);
    let sent = create().received().await;
    assert_eq!((sent.status, sent.replayed()), (201, false));
}

#[tokio::test]
async fn lost_response_is_stored_for_the_retry() {
    let wire = Wire::start().await;
    wire.fake.inject(Fault::lost_answer());
    assert!(!wire.create().key("k").send().await.unwrap_err().is_timeout());
    assert_eq!(wire.fake.envelopes().len(), 1);

    assert!(wire.create().key("k").received().await.replayed());
    assert_eq!(wire.fake.envelopes().len(), 1);
}

#[tokio::test]
async fn stall_after_the_work_holds_the_key_and_then_forgets_it() {
    let wire = Wire::start().await;
    wire.fake.inject(Fault::stall(HOUR).after_work());
    let _stalled = tokio::spawn(wire.create().key("k").send());
    wire.arrival_of(1).await;

    assert_eq!(wire.create().key("k").received().await.problem(), "409 idempotency-in-progress");
    wire.fake.advance(HOUR);
    assert!(!wire.create().key("k").received().await.replayed());
    assert_eq!(wire.fake.envelopes().len(), 2);
}

#[tokio::test]
async fn fault_on_a_route_lets_other_requests_pass() {
    let wire = Wire::start().await;
    wire.fake.inject(Fault::status(503).on(Route::CreateEnvelope));

    assert_eq!(wire.get("/v1/envelopes").received().await.status, 200);
    assert_eq!(wire.create().received().await.status, 503);
    assert_eq!(wire.create().received().await.status, 201);
}

#[tokio::test]
async fn fault_at_a_rate_follows_its_seed_until_cleared() {
    let wire = Wire::start().await;
    wire.fake.inject(Fault::status(503).at_rate(0.25));
    let mut runs = Vec::new();
    for seed in [7, 7, 8] {
        wire.fake.seed_faults(seed);
        runs.push(statuses(&wire, 200).await);
    }

    assert_eq!(runs[0], runs[1]);
    assert_ne!(runs[0], runs[2]);
    assert!((30..70).contains(&runs[0].iter().filter(|&&status| status == 503).count()));
    wire.fake.clear_faults();
    assert_eq!(statuses(&wire, 50).await, [200; 50]);
}

#[tokio::test]
async fn absurd_settings_leave_the_fake_serving() {
    let wire = Wire::start().await;
    wire.fake.inject(Fault::status(0));
    wire.fake.inject(Fault::status(100));
    wire.fake.inject(Fault::problem(400, "line\nbreak"));
    wire.fake.inject(Fault::rate_limited(Duration::MAX));
    wire.fake.inject(Fault::status(503).at_rate(f64::NAN));
    assert_eq!(statuses(&wire, 5).await, [500, 500, 400, 429, 200]);

    wire.fake.set_rate_limit(Limit::Anchors, 0, Duration::MAX);
    assert_eq!(wire.get("/v1/public/anchors").received().await.status, 429);
    wire.fake.inject(Fault::delay(Duration::MAX));
    let _endless = tokio::spawn(wire.create().key("slow").send());
    wire.arrival_of(7).await;
    wire.fake.advance(Duration::MAX);
    wire.fake.advance(Duration::MAX);
    assert!(wire.create().key("k").received().await.text("/createdAt").starts_with("9999-"));
}
