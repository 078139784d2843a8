//! When a batch halts, and when it must not.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use fastrand::Rng;
use tokio::time::sleep;

use super::{ENVELOPE, Reply, client, millis, offer, problem, reply, secs};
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
    let page = || (millis(5), reply(200, &[("content-type", "text/html".into())], "<html>Welcome</html>"));
    let faults: [fn() -> _; 4] = [
        || rejected(422, "no-such-template"),
        || (millis(5), reply(404, &[], "")),
        || rejected(403, "no"),
        page,
    ];
    for fault in faults {
        let (client, _) = serving(move |_| fault());
        let report = client.envelopes().create_many((0..10_000).map(|row| (row, offer()))).report().await;
        assert!(report.to_string().contains("; halted: its first 100 rows all failed, such as "), "{report}");
        assert!((100..=200).contains(&(report.failed.len() + report.in_doubt.len())), "{report}");
    }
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
