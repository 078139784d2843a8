//! When a batch halts, and when it must not.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use futures_util::TryStreamExt;
use tokio::time::{Instant, sleep};

use super::{ENVELOPE, Reply, broken, client, millis, offer, problem, reply, secs};
use crate::engine::failure_mode::FailureMode;
use crate::{Client, Report};

/// A client whose server decides by a row's number how long to take and what to say, and its count of requests.
fn serving(
    respond: impl Fn(usize) -> (Duration, Reply) + Send + Sync + 'static,
) -> (Client, impl Fn() -> usize) {
    let requests = Arc::new(AtomicUsize::new(0));
    let counted = requests.clone();
    let client = client(move |request| {
        counted.fetch_add(1, Relaxed);
        let row = request.url().path().split('/').find_map(|segment| segment.parse().ok());
        let (delay, reply) = respond(row.unwrap_or(0));
        async move {
            sleep(delay).await;
            reply
        }
    });
    (client, move || requests.load(Relaxed))
}

fn served() -> (Duration, Reply) {
    (millis(100), reply(200, &[], ENVELOPE))
}

fn rejected(status: u16, name: &str) -> (Duration, Reply) {
    (millis(5), reply(status, &[], problem(name)))
}

/// Voids the envelopes 1 to `rows`.
async fn void(client: &Client, rows: usize) -> Report {
    client.batch((1..=rows).map(|row| (row, client.envelopes().void(row.to_string())))).report().await
}

#[tokio::test(start_paused = true)]
async fn bad_key_or_spent_plan_costs_at_most_200_requests() {
    for (status, name) in [(401, "unauthorized"), (429, "plan-limit")] {
        for good_rows in [0, 1000] {
            let (client, requests) =
                serving(move |row| if row <= good_rows { served() } else { rejected(status, name) });
            let report = void(&client, 5000).await;
            let reason = report.halt_reason.as_deref().unwrap();
            assert!(
                report.halted && reason.starts_with("no call can succeed") && reason.contains(name),
                "{report}"
            );
            assert!(report.succeeded() == good_rows && requests() <= good_rows + 200, "{report}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn batch_halts_if_its_first_100_rows_all_fail() {
    let faults: [fn() -> _; 3] =
        [|| rejected(422, "no-such-template"), || (millis(5), reply(404, &[], "")), || rejected(403, "no")];
    for fault in faults {
        let (client, _) = serving(move |_| fault());
        let report = client.envelopes().create_many((0..10_000).map(|row| (row, offer()))).report().await;
        assert!(report.to_string().contains("; halted: its first 100 rows all failed, such as "), "{report}");
        assert!((100..=200).contains(&(report.failed.len() + report.in_doubt.len())), "{report}");
    }
}

#[tokio::test(start_paused = true)]
async fn web_site_in_the_apis_place_gets_few_requests() {
    let (client, requests) =
        serving(|_| (millis(5), reply(200, &[("content-type", "text/html".into())], "<html>Welcome</html>")));
    let report = client.envelopes().create_many((0..10_000).map(|row| (row, offer()))).report().await;
    assert!(report.halt_reason.as_ref().unwrap().contains("not the API's") && requests() < 400, "{report}");
}

#[tokio::test(start_paused = true)]
async fn first_row_that_fails_slowly_does_not_let_the_rest_run_on() {
    let (client, requests) =
        serving(|row| (if row == 1 { secs(20) } else { millis(5) }, rejected(422, "invalid").1));
    assert!(void(&client, 10_000).await.halted && requests() <= 200);
}

#[tokio::test(start_paused = true)]
async fn one_good_row_among_the_first_100_keeps_a_batch_going() {
    let seed = fastrand::u64(..);
    let mut rng = Rng::with_seed(seed);
    for good in [1, 100, 101, rng.usize(2..100), rng.usize(102..=200)] {
        // Every failure finishes before the success.
        let slowly = move || (secs(2), served().1);
        let (client, _) = serving(move |row| if row == good { slowly() } else { rejected(422, "invalid") });
        let report = void(&client, 600).await;
        assert_eq!(report.halted, good > 100, "seed {seed}: row {good}: {report}");
        assert!(report.halted || report.failed.len() + report.in_doubt.len() == 599, "seed {seed}: {report}");
    }
}

#[tokio::test(start_paused = true)]
async fn rerun_gets_past_the_conflicts_that_an_earlier_run_left() {
    let (client, _) = serving(|row| if row <= 400 { rejected(409, "invalid-state") } else { served() });
    let report = void(&client, 500).await;
    assert!(!report.halted && report.succeeded() == 100, "{report}");

    let voided = r#"{"id":"env_1","status":"voided"}"#;
    let (client, _) = serving(move |_| (millis(5), reply(200, &[("x-deduplicated", "true".into())], voided)));
    let report = client.envelopes().create_many((0..500).map(|row| (row, offer()))).report().await;
    assert_eq!(report.to_string(), "0 succeeded, 0 failed, 0 in doubt, 500 in conflict");
}

const MINUTE: Duration = Duration::from_secs(60);

/// The ways in which a server is down.
const OUTAGES: [fn() -> (Duration, Reply); 6] = [
    || (millis(5), reply(503, &[], "")),
    || (millis(5), reply(500, &[], "")),
    || (millis(5), reply(521, &[], "")),
    || (millis(5), broken(FailureMode::NoConnection)),
    || (millis(5), broken(FailureMode::Lost)),
    || (MINUTE * 600, served().1),
];

/// Sends 10,000 envelopes to a server that is down from `start` to `end`. Gives the time that it took too.
async fn through(outage: fn() -> (Duration, Reply), start: Duration, end: Duration) -> (Report, Duration) {
    let begun = Instant::now();
    let (client, _) =
        serving(move |_| if (start..end).contains(&begun.elapsed()) { outage() } else { served() });
    let report = client.envelopes().create_many((0..10_000).map(|row| (row, offer()))).report().await;
    (report, begun.elapsed())
}

#[tokio::test(start_paused = true)]
async fn batch_rides_out_an_outage_of_under_15_minutes() {
    let seed = fastrand::u64(..);
    let mut rng = Rng::with_seed(seed);
    for (kind, outage) in OUTAGES.into_iter().enumerate() {
        let (start, length) = (millis(rng.u64(500..5000)), secs(rng.u64(180..860)));
        let (report, took) = through(outage, start, start + length).await;
        assert_eq!(report.to_string(), "10000 succeeded, 0 failed, 0 in doubt", "seed {seed}, outage {kind}");
        assert!(took < length + MINUTE, "seed {seed}, outage {kind}: {took:?} for {length:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn batch_halts_after_15_minutes_of_an_outage() {
    for (kind, outage) in OUTAGES.into_iter().enumerate() {
        let (report, took) = through(outage, secs(1), Duration::MAX).await;
        assert!(report.to_string().contains("; halted: the outage has lasted too long"), "{kind}: {report}");
        assert!((MINUTE * 15..MINUTE * 16).contains(&took), "outage {kind}: {took:?}");
        assert!(report.failed.len() + report.in_doubt.len() <= 5000, "outage {kind}: {report}");
    }
}

#[tokio::test(start_paused = true)]
async fn list_that_feeds_a_batch_rides_out_an_outage_with_it() {
    let (begun, pages) = (Instant::now(), AtomicUsize::new(0));
    let (client, _) = serving(move |row| match begun.elapsed() {
        now if (millis(250)..MINUTE * 10).contains(&now) => OUTAGES[0](),
        _ if row > 0 => served(),
        _ => {
            let page = pages.fetch_add(1, Relaxed) + 1;
            let cursor = (page < 10).then(|| page.to_string());
            let body = serde_json::json!({ "data": [{ "id": page.to_string() }], "nextCursor": cursor });
            (millis(100), reply(200, &[], body.to_string()))
        }
    });
    let envelopes = client.envelopes();
    let reads = envelopes.list().items().map_ok(|envelope| (envelope.id.clone(), envelopes.get(envelope.id)));
    assert_eq!(client.batch(reads).report().await.to_string(), "10 succeeded, 0 failed, 0 in doubt");
}

#[tokio::test(start_paused = true)]
async fn rows_with_faults_of_their_own_fail_in_minutes_and_hold_no_others_back() {
    // Far more of them than the 200 rows that a healthy batch holds.
    for (kind, fault) in OUTAGES.into_iter().enumerate().filter(|(kind, _)| [0, 1].contains(kind)) {
        let (client, _) = serving(move |row| if row % 10 == 0 { fault() } else { served() });
        let (begun, mut last_success) = (Instant::now(), Duration::ZERO);
        let reads = client.batch((1..=10_000).map(|row| (row, client.envelopes().get(row.to_string()))));
        let report = reads
            .report_with(|_, result| last_success = result.as_ref().map_or(last_success, |_| begun.elapsed()))
            .await;
        let took = begun.elapsed();
        assert_eq!(report.to_string(), "9000 succeeded, 1000 failed, 0 in doubt", "fault {kind}");
        assert!(last_success < MINUTE && took < MINUTE * 4, "fault {kind}: {last_success:?}, {took:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn key_that_is_revoked_during_an_outage_costs_at_most_200_requests() {
    let (begun, refusals) = (Instant::now(), Arc::new(AtomicUsize::new(0)));
    let counted = refusals.clone();
    let (client, _) = serving(move |_| match begun.elapsed() {
        now if now < secs(1) => served(),
        now if now < MINUTE * 10 => OUTAGES[0](),
        _ => {
            counted.fetch_add(1, Relaxed);
            rejected(401, "unauthorized")
        }
    });
    let report = client.envelopes().create_many((0..10_000).map(|row| (row, offer()))).report().await;
    assert!(report.to_string().contains("; halted: no call can succeed"), "{report}");
    assert!(refusals.load(Relaxed) <= 200, "{refusals:?}");
}
