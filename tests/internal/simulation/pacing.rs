//! Pacing against a server that allows 20 calls in 2 s.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt, stream};
use tokio::time::{Instant, sleep, timeout};

use super::{ENVELOPE, Reply, broken, client, millis, offer, problem, rate_limit_headers, reply, secs};
use crate::engine::failure_mode::FailureMode;
use crate::{Client, ErrorKind, Method};

const LIMIT: u64 = 20;
const WINDOW: Duration = Duration::from_secs(2);

struct Limiter {
    rng: Rng,
    /// The most that either leg of a trip takes, in milliseconds.
    latency: u64,
    window_ends: Instant,
    used: u64,
    refused: u32,
    served: Vec<String>,
    failures_to_come: Vec<Reply>,
}

type Shared = Arc<Mutex<Limiter>>;

impl Limiter {
    fn count(&mut self) -> bool {
        if Instant::now() >= self.window_ends {
            (self.window_ends, self.used) = (Instant::now() + WINDOW, 0);
        }
        self.used += 1;
        self.used <= LIMIT
    }

    fn respond(&mut self, request: &reqwest::Request) -> Reply {
        if request.url().path() != "/v1/sso/discover" {
            return reply(200, &[], ENVELOPE);
        }
        if let Some(failure) = self.failures_to_come.pop() {
            return failure;
        }
        let allowed = self.count();
        let reset = (self.window_ends - Instant::now()).as_secs_f64().ceil();
        let headers = rate_limit_headers(LIMIT, LIMIT.saturating_sub(self.used), reset);
        if !allowed {
            self.refused += 1;
            return reply(429, &headers, problem("rate-limited"));
        }
        self.served.push(request.url().query().unwrap().into());
        reply(200, &headers, "{}")
    }
}

fn limited(seed: u64, latency: u64) -> (Client, Shared) {
    fastrand::seed(seed);
    let limiter = Arc::new(Mutex::new(Limiter {
        rng: Rng::with_seed(seed),
        latency,
        window_ends: Instant::now(),
        used: 0,
        refused: 0,
        served: Vec::new(),
        failures_to_come: Vec::new(),
    }));
    let shared = limiter.clone();
    let leg = |limiter: &Shared| {
        let Limiter { rng, latency, .. } = &mut *limiter.lock().unwrap();
        sleep(millis(rng.u64(0..=*latency)))
    };
    let client = client(move |request| {
        let limiter = shared.clone();
        async move {
            leg(&limiter).await;
            let response = limiter.lock().unwrap().respond(&request);
            leg(&limiter).await;
            response
        }
    });
    (client, limiter)
}

/// Makes `count` calls at once, all of which must succeed, and gives the time taken.
async fn burst(client: &Client, count: usize) -> Duration {
    let start = Instant::now();
    let calls = (0..count).map(|number| client.sso().discover(format!("{number:05}")).deadline(secs(9999)));
    let tasks: Vec<_> = calls.map(tokio::spawn).collect();
    for task in tasks {
        task.await.unwrap().unwrap();
    }
    start.elapsed()
}

fn refused(limiter: &Shared) -> u32 {
    limiter.lock().unwrap().refused
}

#[tokio::test(start_paused = true)]
async fn burst_meets_no_429_and_ends_within_five_percent_of_the_least_time() {
    for seed in 0..50 {
        let (client, limiter) = limited(seed, 30);
        let took = burst(&client, 120).await;
        assert!(took <= millis(10_500) && refused(&limiter) == 0, "seed {seed}: {took:?}");
    }
}

/// Where a trip can take longer than a period, a response may fit either of two.
#[tokio::test(start_paused = true)]
async fn responses_far_out_of_order_cause_hardly_a_429() {
    let mut refusals = [0; 3];
    for (seed, (kind, latency)) in (0..120).zip([400, 1500, 4000].into_iter().enumerate().cycle()) {
        let (client, limiter) = limited(seed, latency);
        burst(&client, 120).await;
        refusals[kind] += refused(&limiter);
    }
    assert!(refusals[0] == 0 && refusals[1] + refusals[2] < 5, "{refusals:?} in 14,400 calls");
}

#[tokio::test(start_paused = true)]
async fn long_queue_is_served_in_order_at_the_full_rate() {
    let (client, limiter) = limited(0, 0);
    assert!(burst(&client, 10_000).await <= WINDOW * 500);
    assert!(limiter.lock().unwrap().served.is_sorted() && refused(&limiter) == 0);
}

#[tokio::test(start_paused = true)]
async fn cancelled_calls_hold_nobody_back() {
    let (client, limiter) = limited(0, 10);
    // The first is the probe, and is cancelled in flight. Most of the rest are cancelled in the queue.
    let impatient = (0..100).map(|number| timeout(millis(1 + 15 * number), client.sso().discover("x")));
    let (_, took) = tokio::join!(join_all(impatient), burst(&client, 40));
    assert!(took < millis(4200) && refused(&limiter) == 0, "{took:?}");
}

#[tokio::test(start_paused = true)]
async fn another_call_probes_when_the_first_fails() {
    let (client, limiter) = limited(0, 10);
    limiter.lock().unwrap().failures_to_come =
        vec![broken(FailureMode::Lost), broken(FailureMode::NoConnection), reply(503, &[], "")];
    let took = burst(&client, 120).await;
    assert!(took <= millis(10_500) && refused(&limiter) == 0, "{took:?}");
}

#[tokio::test(start_paused = true)]
async fn limit_shared_with_another_process_is_waited_out() {
    let (client, limiter) = limited(0, 10);
    let other = limiter.clone();
    tokio::spawn(async move {
        loop {
            (0..12).for_each(|_| _ = other.lock().unwrap().count());
            sleep(WINDOW).await;
        }
    });
    sleep(millis(1)).await;
    let took = burst(&client, 80).await;
    assert!(took <= WINDOW * 10 && refused(&limiter) == 0, "{took:?}");
}

#[tokio::test(start_paused = true)]
async fn window_emptied_behind_our_back_costs_one_round_of_429s() {
    let (client, limiter) = limited(0, 10);
    burst(&client, 1).await;
    limiter.lock().unwrap().used = LIMIT;
    let took = burst(&client, 60).await;
    assert!(took <= millis(6300) && refused(&limiter) < 20, "{took:?}");
}

#[tokio::test(start_paused = true)]
async fn nonsense_headers_count_as_absent() {
    for nonsense in [
        rate_limit_headers("x", 0, 9),
        rate_limit_headers(5, -1, 9),
        rate_limit_headers(5, 0, "NaN"),
        rate_limit_headers(5, 6, 9),
        rate_limit_headers("", "", ""),
    ] {
        let client = client(move |_| std::future::ready(reply(200, &nonsense, "{}")));
        assert_eq!(burst(&client, 50).await, Duration::ZERO);
    }
}

#[tokio::test(start_paused = true)]
async fn absurd_reset_locks_a_group_for_a_minute_and_no_more() {
    let (client, limiter) = limited(0, 0);
    limiter.lock().unwrap().failures_to_come = vec![reply(200, &rate_limit_headers(20, 0, u128::MAX), "{}")];
    assert_eq!(burst(&client, 21).await.as_secs(), 60);
}

#[tokio::test(start_paused = true)]
async fn replayed_headers_close_no_window() {
    let mut stale = rate_limit_headers(20, 0, 50);
    stale.push(("idempotent-replayed", "true".into()));
    let client = client(move |_| std::future::ready(reply(201, &stale, ENVELOPE)));
    let start = Instant::now();
    for _ in 0..3 {
        client.envelopes().create(offer()).await.unwrap();
    }
    assert_eq!(start.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn success_without_headers_releases_the_queue() {
    let client = client(|_| async {
        sleep(secs(1)).await;
        reply(200, &[], "{}")
    });
    assert_eq!(burst(&client, 6).await.as_secs(), 2);
    assert_eq!(burst(&client, 6).await.as_secs(), 1);
}

#[tokio::test(start_paused = true)]
async fn unmarked_operation_is_paced_once_it_shows_headers() {
    let client = client(|_| std::future::ready(reply(200, &rate_limit_headers(1, 0, 5), ENVELOPE)));
    let start = Instant::now();
    client.envelopes().get("env_1").await.unwrap();
    client.templates().get("tpl_1").await.unwrap();
    assert_eq!(start.elapsed(), Duration::ZERO);
    client.envelopes().get("env_2").await.unwrap();
    assert_eq!(start.elapsed(), secs(5));
}

#[tokio::test(start_paused = true)]
async fn full_group_delays_its_own_calls_on_every_clone_and_no_others() {
    let (client, _) = limited(0, 0);
    burst(&client, 20).await;
    let start = Instant::now();
    client.public().anchors().await.unwrap();
    client.envelopes().get("env_1").await.unwrap();
    assert!(start.elapsed() < millis(10));

    let tenant = client.with_api_key("another").unwrap();
    let response = tenant.request(Method::GET, "/v1/sso/discover?email=x").await.unwrap();
    assert!(start.elapsed() > millis(1900) && response.meta().attempts() == 1);
}

#[tokio::test(start_paused = true)]
async fn bare_429_delays_only_its_own_call() {
    let (client, limiter) = limited(0, 0);
    limiter.lock().unwrap().failures_to_come = vec![reply(429, &[("retry-after", "30".into())], "")];
    let (refused_once, others) = tokio::join!(burst(&client, 1), burst(&client, 10));
    assert_eq!((refused_once.max(others).as_secs(), refused_once.min(others).as_secs()), (30, 0));
}

#[tokio::test(start_paused = true)]
async fn call_whose_window_opens_too_late_fails_at_once_from_anywhere_in_the_queue() {
    let (client, _) = limited(0, 10);
    let hurried = async {
        sleep(millis(1)).await;
        let start = Instant::now();
        (client.sso().discover("x").deadline(secs(1)).await.unwrap_err(), start.elapsed())
    };
    let (_, (error, took)) = tokio::join!(burst(&client, 60), hurried);

    assert!(took < millis(100), "{took:?}");
    assert_eq!((error.kind(), error.attempts()), (ErrorKind::Timeout, 0));
    assert!(error.retry_after().unwrap() > millis(1900));
}

#[tokio::test(start_paused = true)]
async fn calls_left_unpolled_hold_nobody_back() {
    let (client, limiter) = limited(0, 10);
    let mut parked = stream::iter(0..60).map(|_| client.sso().discover("x")).buffered(60);
    parked.next().await.unwrap().unwrap();
    // The others are served in their own tasks, in two more windows, so this one opens the third.
    assert_eq!(burst(&client, 1).await.as_secs(), 6);
    assert_eq!((parked.map(Result::unwrap).count().await, refused(&limiter)), (59, 0));
}

#[tokio::test(start_paused = true)]
async fn stalled_probe_is_followed_by_another() {
    let client = client(|request| async move {
        sleep(secs(if request.url().query() == Some("email=stall") { 999 } else { 0 })).await;
        reply(200, &[], "{}")
    });
    let mut probe = client.sso().discover("stall");
    assert!((&mut probe).now_or_never().is_none());
    assert_eq!(burst(&client, 5).await.as_secs(), 5);
}

#[tokio::test(start_paused = true)]
async fn resend_is_never_held_until_its_limit_lifts() {
    let client = client(|_| std::future::ready(reply(204, &rate_limit_headers(1, 0, 60), "")));
    let start = Instant::now();
    for recipient in ["rcp_1", "rcp_2"] {
        client.envelopes().resend("env_1", recipient).await.unwrap();
    }
    assert_eq!(start.elapsed(), Duration::ZERO);
}

/// On the real clock, since a paused one never moves between two readings.
#[tokio::test]
async fn call_that_joins_the_queue_just_as_the_limit_lifts_is_woken() {
    // Each response closes its tenant's queue for 250 ms.
    let client = client(|_| async { reply(200, &rate_limit_headers(1, 0, 0), ENVELOPE) });
    let tenants = (0..200).map(async |tenant| {
        let client = client.with_api_key(format!("tenant_{tenant}")).unwrap();
        sleep(millis(5 * tenant)).await;
        client.envelopes().get("env_1").await.unwrap();
        let just_before = Instant::now() + millis(250) - Duration::from_micros(4 * tenant);
        tokio::time::sleep_until(just_before - millis(2)).await;
        while Instant::now() < just_before {}
        client.envelopes().get("env_1").deadline(secs(10)).await.unwrap();
    });
    join_all(tenants).await;
}
