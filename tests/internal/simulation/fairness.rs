//! One call's, tenant's or batch's trouble stays its own.

use std::future::pending;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use http::header::AUTHORIZATION;
use tokio::time::{Instant, sleep, timeout};

use super::busy_server::{BusyServer, Limiter};
use super::{ENVELOPE, client, millis, offer, paused_runtime, reply, secs, streamed};
use crate::{Method, Stats, Upload};

async fn timed<T>(call: impl Future<Output = T>) -> (T, Duration) {
    let start = Instant::now();
    (call.await, start.elapsed())
}

#[tokio::test(start_paused = true)]
async fn ids_that_always_fail_cost_no_hurried_read() {
    for (bad_ids, status, wait) in [(20, 503, None), (20, 500, None), (5, 429, Some("30"))] {
        let client = client(move |request| async move {
            sleep(millis(50)).await;
            match request.url().path().contains("bad") {
                true => reply(status, &Vec::from_iter(wait.map(|wait| ("retry-after", wait.into()))), ""),
                false => reply(200, &[], ENVELOPE),
            }
        });
        let _bad: Vec<_> =
            (0..bad_ids).map(|id| tokio::spawn(client.envelopes().get(format!("bad_{id}")))).collect();
        for _ in 0..40 {
            sleep(secs(2)).await;
            for read in join_all((0..3).map(|_| client.envelopes().get("env_1").deadline(secs(5)))).await {
                read.unwrap_or_else(|error| panic!("beside {status}s: {error}"));
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn tenant_whose_requests_hang_delays_another_by_a_second_or_two() {
    for is_warm in [false, true] {
        let client = client(|request| async move {
            if request.headers()[AUTHORIZATION] == "Bearer stuck" {
                pending::<()>().await;
            }
            sleep(millis(50)).await;
            reply(201, &[], ENVELOPE)
        });
        if is_warm {
            client.envelopes().create(offer()).await.unwrap();
        }
        let stuck = client.with_api_key("stuck").unwrap();
        let _stuck: Vec<_> = (0..500).map(|_| tokio::spawn(stuck.envelopes().create(offer()))).collect();
        for _ in 0..30 {
            sleep(secs(3)).await;
            let (result, took) = timed(client.envelopes().create(offer())).await;
            assert!(result.is_ok() && took < secs(2), "{took:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn tenants_that_always_fail_delay_another_by_one_probe() {
    let client = client(|request| async move {
        sleep(millis(50)).await;
        let is_healthy = request.headers()[AUTHORIZATION] == "Bearer simulated";
        if is_healthy { reply(200, &[], ENVELOPE) } else { reply(503, &[], "") }
    });
    let read_as = |tenant| client.with_api_key(format!("key_{tenant}")).unwrap().envelopes().get("env_1");
    let _failing: Vec<_> = (0..50).map(read_as).map(tokio::spawn).collect();
    sleep(secs(30)).await;
    client.envelopes().get("env_1").deadline(secs(1)).await.unwrap();
}

#[test]
fn call_dropped_on_a_runtime_that_then_idles_holds_no_permit() {
    let client = super::client_with(1, |_| async {
        sleep(millis(200)).await;
        reply(200, &[], ENVELOPE)
    });
    let read = async |patience| timeout(patience, client.envelopes().get("env_1")).await;
    let (idle, other) = (paused_runtime(), paused_runtime());
    idle.block_on(read(millis(50))).unwrap_err();
    assert_eq!(client.stats(), Stats::default());
    other.block_on(read(secs(1))).unwrap().unwrap();
}

#[tokio::test(start_paused = true)]
async fn create_beside_a_limited_batch_waits_for_one_row() {
    let limiter = (Limiter::Bucket, 10, secs(1));
    let (client, _) = BusyServer { limiter, ..BusyServer::healthy(millis(50)) }.start(100, 0);
    let _batch = tokio::spawn(client.envelopes().create_many((0..1000).map(|row| (row, offer()))).report());
    for _ in 0..10 {
        sleep(secs(5)).await;
        let (result, took) = timed(client.envelopes().create(offer())).await;
        assert!(result.is_ok() && took < secs(3), "{took:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn callers_short_deadlines_are_no_sign_of_overload() {
    let (client, _) = BusyServer::healthy(millis(200)).start(100, 0);
    let burst = || timed(join_all((0..500).map(|_| client.envelopes().create(offer()))));
    burst().await;
    let (_, before) = burst().await;
    for _ in 0..10 {
        let hurried = (0..99).map(|_| client.envelopes().create(offer()).deadline(millis(100)));
        assert!(join_all(hurried).await.iter().all(Result::is_err));
    }
    assert_eq!(burst().await.1, before);
}

#[tokio::test(start_paused = true)]
async fn upload_that_has_had_a_500_waits_behind_long_downloads() {
    let uploads = AtomicU32::new(0);
    let client = super::client_with(2, move |request| {
        let upload = (request.method() == Method::POST).then(|| uploads.fetch_add(1, Relaxed));
        async move {
            sleep(millis(10)).await;
            let drip = |_| async {
                sleep(secs(1)).await;
                Ok(Bytes::from(vec![0; 2048]))
            };
            match upload {
                Some(0) => reply(500, &[], ""),
                Some(_) => reply(201, &[], ENVELOPE),
                None => {
                    let zip = [("content-type", "application/zip".into())];
                    reply(200, &zip, streamed(stream::iter(0..600).then(drip)))
                }
            }
        }
    });
    let upload = timed(client.files().upload(Upload::from_bytes("a.pdf", vec![0; 100])));
    let downloads = join_all((0..2).map(|_| client.envelopes().download("env_1")));
    let ((upload, took), downloads) = tokio::join!(upload, downloads);
    assert!(upload.is_ok() && downloads.iter().all(Result::is_ok), "{upload:?}");
    assert!(took > secs(600), "the downloads never held it up");
}

#[tokio::test(start_paused = true)]
async fn stats_count_what_is_queued_and_what_is_in_flight() {
    let (client, _) = BusyServer::healthy(secs(2)).start(4, 0);
    let calls: Vec<_> = (0..30).map(|_| tokio::spawn(client.envelopes().create(offer()))).collect();
    sleep(secs(1)).await;
    assert_eq!(client.stats(), Stats { queued: 26, in_flight: 4 });
    join_all(calls).await;
    assert_eq!(client.stats(), Stats::default());
}

#[tokio::test(start_paused = true)]
async fn calls_that_gave_up_cost_later_ones_no_turn_beside_a_batch() {
    let (client, _) = BusyServer::healthy(millis(100)).start(1, 0);
    let _batch = tokio::spawn(client.envelopes().create_many((0..5000).map(|row| (row, offer()))).report());
    sleep(secs(20)).await;
    let hurried = join_all((0..500).map(|_| client.envelopes().create(offer()).deadline(secs(1))));
    // It joins the queue while the others are still in it.
    let patient = async {
        sleep(millis(500)).await;
        timed(client.envelopes().create(offer())).await
    };
    let (_, (result, took)) = tokio::join!(hurried, patient);
    assert!(result.is_ok() && took < secs(2), "{took:?}");
}
