//! Thousands of calls at once, on defaults, against a server under strain.

use std::future::{pending, ready};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use http::header::AUTHORIZATION;
use tokio::time::{Instant, sleep};

use super::busy_server::{BusyServer, Limiter, Outage, Record};
use super::{ENVELOPE, broken, client, millis, offer, problem, rate_limit_headers, reply, secs};
use crate::engine::failure_mode::FailureMode;
use crate::{Action, Client, Method, Outcome, RetryPolicy, Upload};

async fn create(client: &Client, calls: u32) {
    for task in join_all((0..calls).map(|_| tokio::spawn(client.envelopes().create(offer())))).await {
        task.unwrap().unwrap();
    }
}

/// Every call must be served once, within `time` and at no more than `cost` requests a call.
async fn assert_serves(server: BusyServer, calls: u32, time: Duration, cost: f64) {
    for seed in 0..3 {
        fastrand::seed(seed);
        let (client, record) = server.clone().start(100, seed);
        create(&client, calls).await;
        let record @ Record { took, requests, served, most_in_flight } = record();
        assert!(served == calls && most_in_flight <= 100, "{record:?}");
        assert!(took <= time && f64::from(requests) <= cost * f64::from(calls), "{server:?}: {record:?}");
    }
}

fn down_for(outage: Duration) -> BusyServer {
    BusyServer { outage: (Outage::Unavailable, Duration::ZERO..outage), ..BusyServer::healthy(millis(20)) }
}

#[tokio::test(start_paused = true)]
async fn backlog_is_served_at_full_speed_after_an_outage() {
    assert_serves(down_for(secs(3)), 5000, millis(4500), 1.04).await;
}

#[tokio::test(start_paused = true)]
async fn long_outage_is_probed_gently_and_its_end_seen_soon() {
    assert_serves(down_for(secs(45)), 20, millis(46_200), 15.0).await;
}

#[tokio::test(start_paused = true)]
async fn overloaded_server_is_kept_busy_and_not_buried() {
    assert_serves(BusyServer { capacity: 30, ..BusyServer::healthy(millis(100)) }, 3000, millis(10_500), 1.6)
        .await;
}

#[tokio::test(start_paused = true)]
async fn random_faults_leave_the_window_open() {
    assert_serves(BusyServer { fault_rate: 0.3, ..BusyServer::healthy(millis(100)) }, 4000, secs(7), 1.5)
        .await;
}

#[tokio::test(start_paused = true)]
async fn limit_told_only_by_retry_after_is_learned() {
    for limiter in [Limiter::Fixed, Limiter::Sliding, Limiter::Bucket] {
        let server = BusyServer { limiter: (limiter, 100, secs(1)), ..BusyServer::healthy(millis(20)) };
        assert_serves(server, 1000, secs(12), 1.6).await;
    }
}

#[tokio::test(start_paused = true)]
async fn batch_that_a_limit_stretches_past_the_deadline_is_all_served() {
    for limiter in [Limiter::Announced, Limiter::Fixed, Limiter::Sliding, Limiter::Bucket] {
        let server = BusyServer { limiter: (limiter, 30, secs(60)), ..BusyServer::healthy(millis(20)) };
        assert_serves(server, 300, secs(660), 2.0).await;
    }
}

#[tokio::test(start_paused = true)]
async fn batch_is_soon_at_full_speed_after_minutes_of_nothing_but_429s() {
    let start = Instant::now();
    let client = client(move |_| async move {
        sleep(millis(50)).await;
        match start.elapsed() < secs(200) {
            true => reply(429, &[("retry-after", "20".into())], ""),
            false => reply(201, &[], ENVELOPE),
        }
    });
    let report = client.envelopes().create_many((0..3000).map(|row| (row, offer()))).report().await;
    assert!(report.succeeded() == 3000 && start.elapsed() < secs(240), "{:?}: {report}", start.elapsed());
}

#[tokio::test(start_paused = true)]
async fn time_in_the_queue_is_not_an_attempts_time() {
    let (client, record) = BusyServer::healthy(millis(500)).start(100, 0);
    let calls = (0..2000).map(|_| client.envelopes().create(offer()).attempt_timeout(secs(3)));
    assert!(join_all(calls).await.iter().all(Result::is_ok));
    assert_eq!((record().requests, record().took), (2000, secs(11)));
}

#[tokio::test(start_paused = true)]
async fn long_backlog_waits_its_turn_past_the_deadline() {
    assert_serves(BusyServer::healthy(secs(2)), 10_000, secs(210), 1.0).await;
}

#[tokio::test(start_paused = true)]
async fn dead_server_is_only_probed_and_fails_its_calls_at_the_deadline() {
    let (client, record) = down_for(Duration::MAX).start(100, 0);
    for result in join_all((0..800).map(|_| client.envelopes().create(offer()))).await {
        let error = result.unwrap_err();
        let expected = if error.attempts() == 0 { Action::RetryLater } else { Action::Resume };
        assert!(error.is_transient() && error.action() == expected, "{error}");
    }
    assert!(record().requests < 450 && record().took.as_secs() == 120, "{:?}", record());
}

#[tokio::test(start_paused = true)]
async fn outage_costs_attempts_only_where_a_retry_is_a_risk_or_unwanted() {
    let unavailable = client(|_| ready(reply(503, &[], "")));
    let attempts = async |call: crate::Call<serde_json::Value>| call.await.unwrap_err().attempts();
    let create = |client: &Client| client.envelopes().create(offer());
    assert_eq!(attempts(unavailable.envelopes().void("env_1").decode()).await, 10);
    assert_eq!(attempts(create(&unavailable).auto_external_id(false).decode()).await, 10);
    assert_eq!(attempts(create(&unavailable).retry(RetryPolicy::default().attempts(4)).decode()).await, 4);
    assert_eq!(attempts(create(&client(|_| ready(broken(FailureMode::NoConnection)))).decode()).await, 10);
    assert!(attempts(create(&unavailable).decode()).await > 20);
}

#[tokio::test(start_paused = true)]
async fn one_tenants_used_up_limit_delays_no_other() {
    let client = client(|request| {
        ready(match request.headers()[AUTHORIZATION] == "Bearer busy" {
            true => reply(429, &rate_limit_headers(5, 0, 50), problem("rate-limited")),
            false => reply(201, &[], ENVELOPE),
        })
    });
    let _busy = tokio::spawn(client.with_api_key("busy").unwrap().envelopes().create(offer()));
    sleep(secs(1)).await;
    let start = Instant::now();
    create(&client, 10).await;
    assert_eq!(start.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn slow_backlog_delays_another_operation_by_one_request() {
    let client = client(|request| async move {
        sleep(if request.method() == Method::POST { secs(2) } else { millis(10) }).await;
        reply(200, &[], ENVELOPE)
    });
    let reads = async {
        sleep(millis(1)).await;
        let start = Instant::now();
        join_all((0..1000).map(|_| client.envelopes().get("env_1"))).await;
        start.elapsed()
    };
    let ((), took) = tokio::join!(create(&client, 3000), reads);
    assert!(took < millis(2300), "{took:?}");
}

#[tokio::test(start_paused = true)]
async fn calls_that_are_not_polled_hold_no_permit() {
    let (client, record) = BusyServer::healthy(millis(100)).start(100, 0);
    let mut sent = stream::iter(0..600).map(|_| client.envelopes().create(offer())).buffered(300);
    while let Some(envelope) = sent.next().await {
        client.envelopes().get(&envelope.unwrap().id).await.unwrap();
    }
    assert!(record().took < millis(60_500), "{:?}", record());
}

#[tokio::test(start_paused = true)]
async fn bad_call_starves_nobody_and_still_ends() {
    for kind in ["shed", "hangs", "absurd wait"] {
        let requests = Arc::new(AtomicU32::new(0));
        let counted = requests.clone();
        let client = super::client_with(4, move |request| {
            let is_bad = request.headers().contains_key("x-bad");
            counted.fetch_add(is_bad.into(), Relaxed);
            async move {
                sleep(millis(10)).await;
                match kind {
                    _ if !is_bad => reply(201, &[], ENVELOPE),
                    "shed" => reply(503, &[], ""),
                    "hangs" => pending().await,
                    _ => reply(503, &[("retry-after", "86400".into())], ""),
                }
            }
        });
        let bad = tokio::spawn(client.envelopes().create(offer()).header("x-bad", 1));
        for _ in 0..300 {
            let start = Instant::now();
            create(&client, 1).await;
            assert!(start.elapsed() < secs(6), "{kind}: {:?}", start.elapsed());
            sleep(millis(500)).await;
        }
        assert!(bad.is_finished() && requests.load(Relaxed) < 200, "{kind}: {requests:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn resend_is_not_retried_once_the_vendors_limit_may_have_lifted() {
    let (start, last_sent) = (Instant::now(), Arc::new(AtomicU32::new(0)));
    let recorded = last_sent.clone();
    let client = client(move |_| {
        recorded.store(start.elapsed().as_secs() as u32, Relaxed);
        ready(reply(503, &[("retry-after", "20".into())], ""))
    });
    let error = client.envelopes().resend("env_1", "rcp_1").await.unwrap_err();
    assert_eq!(
        (last_sent.load(Relaxed), error.outcome(), error.action()),
        (40, Outcome::Unknown, Action::Check)
    );
}

#[tokio::test(start_paused = true)]
async fn cached_rate_limit_headers_neither_close_the_queue_nor_keep_it_probing() {
    let client = client(|_| async {
        sleep(secs(1)).await;
        reply(200, &[rate_limit_headers(20, 0, 50), vec![("age", "3".into())]].concat(), "{}")
    });
    let start = Instant::now();
    for found in join_all((0..6).map(|_| client.public().anchors())).await {
        assert_eq!(found.unwrap().meta().rate_limit(), None);
    }
    assert_eq!(start.elapsed(), secs(2));
}

#[tokio::test(start_paused = true)]
async fn queued_transfers_wait_for_as_long_as_the_others_move() {
    let requests = AtomicU32::new(0);
    let client = super::client_with(1, move |mut request| {
        let is_first = requests.fetch_add(1, Relaxed) == 0;
        async move {
            if is_first {
                return reply(500, &[], "");
            }
            super::read_at_one_kib_a_second(request.body_mut().take().unwrap()).await;
            reply(201, &[], ENVELOPE)
        }
    });
    let uploads = (0..3).map(|_| client.files().upload(Upload::from_bytes("a.pdf", vec![0; 200 << 10])));
    for upload in join_all(uploads).await {
        upload.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn short_retry_after_excuses_only_its_own_length_of_an_outage() {
    for wait in ["0", "1"] {
        let client = client(move |_| async move {
            sleep(millis(50)).await;
            reply(503, &[("retry-after", wait.into())], "")
        });
        let start = Instant::now();
        let results = join_all((0..100).map(|_| client.envelopes().get("env_1"))).await;
        assert!(results.iter().all(Result::is_err));
        assert!((secs(120)..secs(150)).contains(&start.elapsed()), "{:?}", start.elapsed());
    }
}
