//! The retry budget through an outage, and against a server that never comes back.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep, timeout};

use super::{ENVELOPE, client, millis, offer, reply, secs};
use crate::{Client, Outcome};

fn down_for(outage: Duration) -> (Client, Arc<AtomicU32>) {
    fastrand::seed(1);
    let (start, requests) = (Instant::now(), Arc::new(AtomicU32::new(0)));
    let counted = requests.clone();
    let client = client(move |_| {
        counted.fetch_add(1, Relaxed);
        async move {
            sleep(millis(20)).await;
            if start.elapsed() < outage { reply(503, &[], "") } else { reply(201, &[], ENVELOPE) }
        }
    });
    (client, requests)
}

#[tokio::test(start_paused = true)]
async fn five_second_outage_loses_nothing() {
    let (client, _) = down_for(secs(5));
    let calls = stream::iter(0..200).map(|_| client.envelopes().create(offer()));
    let results: Vec<_> = calls.buffer_unordered(64).collect().await;
    assert_eq!(results.iter().flatten().count(), 200);
}

#[tokio::test(start_paused = true)]
async fn dead_server_gets_a_hundred_retries_and_then_ten_a_second() {
    let (client, requests) = down_for(Duration::MAX);
    let start = Instant::now();
    let results = join_all((0..800).map(|_| client.envelopes().create(offer()).deadline(secs(5)))).await;

    assert!((940..=950).contains(&requests.load(Relaxed)), "{requests:?}");
    assert!(start.elapsed() <= secs(5));
    for error in results.into_iter().map(Result::unwrap_err) {
        assert!(error.is_transient() && error.outcome() == Outcome::Unknown, "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn successes_refill_the_budget_for_retries_that_already_wait() {
    let (client, _) = down_for(millis(30));
    let start = Instant::now();
    let failing_once = join_all((0..600).map(|_| client.envelopes().create(offer())));
    let healthy = async {
        sleep(secs(1)).await;
        join_all((0..1000).map(|_| client.envelopes().create(offer()))).await
    };
    let (retried, _) = tokio::join!(failing_once, healthy);

    assert_eq!(retried.iter().flatten().count(), 600);
    assert!(start.elapsed() < secs(15), "time alone would take 50 s, and this took {:?}", start.elapsed());
}

#[tokio::test(start_paused = true)]
async fn retries_left_unpolled_hold_nobody_back() {
    let (client, _) = down_for(secs(20));
    let mut parked = pin!(join_all((0..150).map(|_| client.envelopes().create(offer()))));
    timeout(secs(1), &mut parked).await.unwrap_err();
    sleep(millis(18_900)).await;
    assert!(client.envelopes().create(offer()).deadline(secs(2)).await.unwrap().meta().attempts() > 1);
}
