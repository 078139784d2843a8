//! Batches and shutdown.

use std::future::ready;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep};

use super::busy_server::BusyServer;
use super::{client, millis, offer, reply, secs, streamed};
use crate::{Action, ErrorKind, Outcome};

#[tokio::test(start_paused = true)]
async fn batch_keeps_every_permit_busy_and_reads_only_a_little_ahead() {
    let (client, record) = BusyServer::healthy(millis(100)).start(10, 0);
    let taken = AtomicUsize::new(0);
    let rows = (0..1000).map(|number| (number, offer())).inspect(|_| _ = taken.fetch_add(1, Relaxed));
    let mut results = client.envelopes().create_many(rows).enumerate();
    while let Some((done, (_, result))) = results.next().await {
        assert!(result.is_ok() && taken.load(Relaxed) <= done + 20);
    }
    assert_eq!((record().took, record().served), (millis(10_100), 1000));
}

#[tokio::test(start_paused = true)]
async fn batch_of_a_slow_stream_can_be_spawned() {
    let (client, _) = BusyServer::healthy(millis(100)).start(100, 0);
    let rows = stream::iter(0..5).then(async |number| {
        sleep(secs(1)).await;
        (format!("row-{number}"), offer())
    });
    let report = tokio::spawn(client.envelopes().create_many(rows).report()).await.unwrap();
    assert_eq!(report.to_string(), "5 succeeded, 0 failed, 0 in doubt");
}

#[tokio::test(start_paused = true)]
async fn row_that_cannot_be_read_halts_the_batch_and_is_reported() {
    let (client, record) = BusyServer::healthy(millis(100)).start(100, 0);
    let rows = (0..).map(|number| if number < 7 { Ok((number, offer())) } else { Err("the cursor died") });
    let report = client.envelopes().create_many(stream::iter(rows)).report().await;
    assert_eq!(
        report.to_string(),
        "7 succeeded, 1 failed, 0 in doubt; halted: row 8 cannot be read: the cursor died"
    );
    let (id, error) = &report.failed[0];
    assert!(
        id == "row 8" && error.to_string().ends_with("the cursor died") && record().served == 7,
        "{error}"
    );
}

#[tokio::test(start_paused = true)]
async fn shutdown_lets_attempts_finish_and_returns_the_rest_unsent() {
    let (client, record) = BusyServer::healthy(secs(2)).start(4, 0);
    let calls: Vec<_> = (0..30).map(|_| tokio::spawn(client.envelopes().create(offer()))).collect();
    sleep(secs(1)).await;
    client.with_api_key("a-clone").unwrap().shutdown().await;
    assert_eq!((record().took, record().requests), (secs(2), 4));

    let mut results: Vec<_> = join_all(calls).await.into_iter().map(Result::unwrap).collect();
    results.push(client.envelopes().create(offer()).await);
    assert!(results[..4].iter().all(Result::is_ok));
    for error in results.drain(4..).map(Result::unwrap_err) {
        assert_eq!(
            (error.kind(), error.outcome(), error.action()),
            (ErrorKind::Shutdown, Outcome::NotApplied, Action::RetryLater)
        );
    }
    let keyed = client.envelopes().void("env_1").idempotency_key("job-1").await.unwrap_err();
    let once = client.envelopes().create_once("offer-1", offer()).await.unwrap_err();
    assert_eq!([keyed.action(), once.action()], [Action::RetryLater; 2]);
}

#[tokio::test(start_paused = true)]
async fn shutdown_ends_a_backoff_with_the_doubt_so_far() {
    let client = client(|_| ready(reply(503, &[("retry-after", "60".into())], "")));
    let (call, start) = (tokio::spawn(client.envelopes().create(offer())), Instant::now());
    sleep(secs(1)).await;
    client.shutdown().await;
    let error = call.await.unwrap().unwrap_err();
    assert_eq!(
        (start.elapsed(), error.outcome(), error.action()),
        (secs(1), Outcome::Unknown, Action::Resume)
    );
    assert!(error.to_string().contains("shut down"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn shutdown_ends_batches_lists_polls_and_an_idle_download() {
    let pages = AtomicUsize::new(0);
    let client = client(move |request| {
        let page = pages.fetch_add(1, Relaxed);
        async move {
            sleep(millis(300)).await;
            if request.url().path().ends_with("/document") {
                return reply(200, &[], streamed(stream::repeat_with(|| Ok(Bytes::from("%PDF-")))));
            }
            reply(
                200,
                &[],
                format!(r#"{{"id":"env_1","data":[{{"id":"env_{page}"}}],"nextCursor":"{page}"}}"#),
            )
        }
    });
    let envelopes = client.envelopes();
    let batch =
        tokio::spawn(envelopes.create_many(stream::iter([(1, offer())]).chain(stream::pending())).report());
    let list = tokio::spawn(envelopes.list().items().collect::<Vec<_>>());
    let poll = tokio::spawn(envelopes.get("env_1").poll_until(Duration::MAX, |_| false));
    let mut download = envelopes.download("env_1").stream();
    download.next().await.unwrap().unwrap();
    sleep(secs(100)).await;

    let start = Instant::now();
    client.shutdown().await;
    assert_eq!(
        batch.await.unwrap().to_string(),
        "1 succeeded, 0 failed, 0 in doubt; halted: the client was shut down"
    );
    let errors = [
        list.await.unwrap().pop().unwrap().unwrap_err(),
        poll.await.unwrap().unwrap_err(),
        download.collect::<Vec<_>>().await.pop().unwrap().unwrap_err(),
    ];
    for error in errors {
        assert_eq!((error.kind(), error.action()), (ErrorKind::Shutdown, Action::RetryLater), "{error}");
    }
    assert!(start.elapsed() <= secs(1));
}
