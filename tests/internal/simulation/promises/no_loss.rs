//! No call on defaults fails while the server has been able to serve it.

use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use super::super::busy_server::{BusyServer, Limiter, Outage};
use super::super::{millis, offer, secs};
use super::{seeds, simulate};

/// Each of these has dozens of calls, so there is one for every ten seeds.
#[test]
fn no_call_is_lost_to_a_server_that_could_have_served_it() {
    let took: Vec<_> =
        seeds().step_by(10).map(|seed| simulate(seed, async |rng| schedule(seed, rng).await)).collect();
    let long = took.iter().filter(|took| **took > secs(120)).count();
    println!("{} schedules under load, {long} of them longer than the default deadline", took.len());
    assert!(took.len() < 100 || long > 0, "no schedule outlasted the deadline");
}

/// Dozens of calls contend for a server that takes one at a time.
#[test]
fn call_that_overload_strikes_again_and_again_is_not_lost() {
    for seed in [9_031_770, 9_037_580, 9_070_860] {
        simulate(seed, async |rng| schedule(seed, rng).await);
    }
}

async fn schedule(seed: u64, mut rng: Rng) -> Duration {
    let (requests, period) = (rng.u32(1..20), secs(rng.u64(1..=50)));
    let limiters = [Limiter::None, Limiter::Fixed, Limiter::Sliding, Limiter::Bucket, Limiter::Announced];
    let down_from = millis(rng.u64(..20_000)) + secs(5);
    let server = BusyServer {
        latency: millis([1, 100, 4000][rng.usize(..3)]),
        capacity: [1, 3, usize::MAX][rng.usize(..3)],
        fault_rate: [0.0, 0.1][rng.usize(..2)] * f64::from(period < secs(10)),
        limiter: (limiters[rng.usize(..5)], requests, period),
        outage: (
            [Outage::Unavailable, Outage::Refusing, Outage::Resetting][rng.usize(..3)],
            down_from..down_from + millis(rng.u64(..50_000)),
        ),
    };
    let max_in_flight = [1, 4, 100][rng.usize(..3)];
    let (client, record) = server.clone().start(max_in_flight, rng.u64(..));
    // A host that has never responded gets only ten attempts.
    client.envelopes().get("env_1").await.unwrap();

    let calls = (0..rng.u32(1..60)).map(|_| {
        let start = millis(if rng.bool() { 0 } else { rng.u64(..60_000) });
        let cancel_after = if rng.u8(..10) == 0 { millis(rng.u64(..5000)) } else { Duration::MAX };
        let call = client.envelopes().create(offer());
        async move {
            sleep(start).await;
            timeout(cancel_after, call).await
        }
    });
    let results = timeout(secs(24 * 3600), join_all(calls)).await;
    let results = results.unwrap_or_else(|_| panic!("\nseed {seed}: a call never ended\n{server:?}"));
    for result in results.into_iter().flatten() {
        result.unwrap_or_else(|error| panic!("\nseed {seed}: a call was lost: {error}\n{server:?}"));
    }
    let record = record();
    assert!(record.most_in_flight <= max_in_flight, "\nseed {seed}: too many requests in flight");
    record.took
}
