//! What an operator sees at INFO while a server does not serve.

use std::future::pending;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;
use tracing::{Dispatch, Level};

use super::{ENVELOPE, Reply, client, millis, offer, problem, reply, secs};

/// The lines that a batch logs within `time`, if its server gives `fault` for the first 100 s. `None` hangs.
async fn log_of(fault: fn() -> Option<Reply>, time: Duration) -> Vec<String> {
    // With only one subscriber about, another test's thread could turn these events off for all.
    let _second = Dispatch::new(NoSubscriber::new());
    let (log, start) = (tempfile::NamedTempFile::new().unwrap(), Instant::now());
    let subscriber = tracing_subscriber::fmt().with_max_level(Level::INFO).with_writer(log.reopen().unwrap());
    let client = client(move |_| async move {
        sleep(millis(20)).await;
        match fault() {
            _ if start.elapsed() > secs(100) => reply(201, &[], ENVELOPE),
            Some(reply) => reply,
            None => pending().await,
        }
    });
    let batch = client.envelopes().create_many((0..1000).map(|row| (row, offer())));
    _ = timeout(time, batch.report()).with_subscriber(subscriber).await;
    std::fs::read_to_string(log.path()).unwrap().lines().map(String::from).collect()
}

#[tokio::test(start_paused = true)]
async fn stuck_batch_warns_once_in_ten_seconds_with_the_host_and_the_cause() {
    let cases: [(fn() -> _, _); 3] = [
        (|| Some(reply(503, &[], "")), "503 Service Unavailable"),
        (|| Some(reply(401, &[], problem("key-revoked"))), "401 Unauthorized: key-revoked"),
        (|| None, "no response"),
    ];
    for (fault, cause) in cases {
        let log = log_of(fault, secs(10)).await;
        let warnings: Vec<_> = log.iter().filter(|line| line.contains("is not being served")).collect();
        let [warning] = warnings[..] else { panic!("{log:#?}") };
        assert!(["WARN", "localhost", cause].iter().all(|part| warning.contains(part)), "{warning}");
        assert!(log.len() <= 2, "{log:#?}");
    }
}

#[tokio::test(start_paused = true)]
async fn outage_is_told_of_now_and_then_and_its_end_once() {
    let log = log_of(|| Some(reply(503, &[], "")), secs(600)).await;
    let (end, warnings) = log.split_last().unwrap();
    assert!(end.contains("INFO") && end.contains("being served again"), "{log:#?}");
    assert!(warnings.len() == 4 && warnings.iter().all(|line| line.contains("waiting=")), "{log:#?}");
}
