//! Backoff, deadlines and polling, over spans of time that no test could sit through.

use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, advance, sleep};

use super::{ENVELOPE, Reply, broken, client, millis, offer, problem, reply, secs, streamed};
use crate::engine::failure_mode::FailureMode;
use crate::types::{Envelope, EnvelopeStatus};
use crate::{Action, Client, ErrorKind, Outcome, RetryPolicy, Upload};

/// A client whose server responds by the request's number, and the times at which it was asked.
fn scripted(
    respond: impl Fn(usize) -> Reply + Send + Sync + 'static,
) -> (Client, impl Fn() -> Vec<Duration>) {
    let (start, times) = (Instant::now(), Arc::new(Mutex::new(Vec::new())));
    let recorded = times.clone();
    let client = client(move |_| {
        let mut times = recorded.lock().unwrap();
        times.push(start.elapsed());
        std::future::ready(respond(times.len() - 1))
    });
    (client, move || times.lock().unwrap().clone())
}

fn gaps(times: &[Duration]) -> Vec<Duration> {
    times.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

/// Serves `chunks` chunks of `size` bytes, one each `pause`.
fn dripping(chunks: usize, size: usize, pause: Duration) -> Client {
    client(move |_| async move {
        let drip = move |_| async move {
            sleep(pause).await;
            Ok(Bytes::from(vec![0; size]))
        };
        reply(
            200,
            &[("content-type", "application/zip".into())],
            streamed(stream::iter(0..chunks).then(drip)),
        )
    })
}

#[tokio::test(start_paused = true)]
async fn backoff_doubles_from_50_ms_to_8_s_over_ten_attempts() {
    let (client, times) = scripted(|_| reply(500, &[], ""));
    let error = client.envelopes().create(offer()).await.unwrap_err();

    assert_eq!(error.attempts(), 10);
    let ceilings = [50, 100, 200, 400, 800, 1600, 3200, 6400, 8000].map(millis);
    for (gap, ceiling) in gaps(&times()).into_iter().zip(ceilings) {
        assert!((ceiling / 2..=ceiling).contains(&gap), "{gap:?} for {ceiling:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn wait_is_retry_after_else_the_reset_of_a_429() {
    let date = ("date", "Sun, 06 Nov 1994 08:49:37 GMT");
    let cases = [
        (503, vec![("retry-after", "7")], 7),
        (503, vec![date, ("retry-after", "Sun, 06 Nov 1994 08:49:49 GMT")], 12),
        (503, vec![date, ("retry-after", "Sun, 06 Nov 1994 08:00:00 GMT")], 0),
        (503, vec![("retry-after", "soon")], 0),
        (503, vec![("retry-after", "-5")], 0),
        (503, vec![("ratelimit-reset", "9")], 0),
        (429, vec![("ratelimit-reset", "9")], 9),
        (429, vec![("ratelimit-reset", "9"), ("retry-after", "soon")], 9),
        (
            429,
            vec![
                ("ratelimit-limit", "5"),
                ("ratelimit-remaining", "0"),
                ("ratelimit-reset", "50"),
                ("retry-after", "3"),
            ],
            3,
        ),
    ];
    for (status, headers, expected) in cases {
        let owned: Vec<_> = headers.iter().map(|(name, value)| (*name, value.to_string())).collect();
        let (client, times) =
            scripted(
                move |number| if number == 0 { reply(status, &owned, "") } else { reply(201, &[], ENVELOPE) },
            );
        client.envelopes().create(offer()).await.unwrap();
        let gap = gaps(&times())[0];
        assert!(gap.as_secs() == expected && gap >= millis(25), "{gap:?} after {status} {headers:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn wait_that_would_pass_the_deadline_fails_at_once() {
    for (asked, at_least) in [("3600", 3600), ("99999999999999999999999999999", u64::MAX)] {
        let (client, _) = scripted(move |_| reply(429, &[("retry-after", asked.into())], ""));
        let start = Instant::now();
        let error = client.envelopes().create(offer()).await.unwrap_err();

        assert_eq!(start.elapsed(), Duration::ZERO);
        assert_eq!(error.retry_after().unwrap().as_secs(), at_least);
        assert!(error.to_string().contains("would pass the deadline"), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn not_yet_costs_no_attempt_but_does_not_last_for_ever() {
    let cases = [
        (409, "idempotency-in-progress", None, secs(300)..secs(600), Outcome::Unknown),
        (429, "rate-limited", Some("30"), secs(660)..secs(721), Outcome::NotApplied),
        (429, "rate-limited", None, secs(100)..secs(180), Outcome::NotApplied),
    ];
    for (status, name, wait, lasts, outcome) in cases {
        let headers = Vec::from_iter(wait.map(|wait| ("retry-after", wait.to_owned())));
        let (client, times) = scripted(move |_| reply(status, &headers, problem(name)));
        let error = client.envelopes().create(offer()).await.unwrap_err();

        let last = *times().last().unwrap();
        assert!(error.attempts() > 20 && lasts.contains(&last), "{last:?}: {error}");
        assert!(error.outcome() == outcome && error.is_transient() && error.retry_after().is_some());
    }
}

#[tokio::test(start_paused = true)]
async fn stored_429_is_waited_out_once_and_not_again_for_its_replay() {
    let wait = ("retry-after", "60".to_owned());
    let (client, times) = scripted(move |number| match number {
        0 => reply(429, std::slice::from_ref(&wait), ""),
        1 => reply(429, &[wait.clone(), ("idempotent-replayed", "true".into())], ""),
        _ => reply(201, &[], ENVELOPE),
    });
    client.envelopes().create(offer()).await.unwrap();
    assert_eq!(times()[2].as_secs(), 60);
}

#[tokio::test(start_paused = true)]
async fn retrying_stops_after_23_hours_whatever_the_deadline() {
    let (client, times) = scripted(|_| reply(503, &[("retry-after", "1800".into())], ""));
    let endless = RetryPolicy::default().attempts(u32::MAX);
    let error = client.envelopes().create(offer()).retry(endless).deadline(Duration::MAX).await.unwrap_err();

    assert_eq!(*times().last().unwrap(), secs(22 * 3600 + 1800));
    let message = error.to_string();
    assert!(message.contains("23 hours") && !message.contains("resume"), "{message}");
}

#[tokio::test(start_paused = true)]
async fn shutdown_after_a_lost_response_says_resume_under_any_deadline() {
    let (client, _) = scripted(|_| broken(FailureMode::Lost));
    let call = tokio::spawn(client.envelopes().create(offer()).deadline(secs(48 * 3600)));
    sleep(secs(5)).await;
    client.shutdown().await;
    assert_eq!(call.await.unwrap().unwrap_err().action(), Action::Resume);
}

#[tokio::test(start_paused = true)]
async fn callers_deadline_counts_the_time_in_which_the_process_was_stopped() {
    let (client, _) =
        scripted(|number| if number < 2 { reply(503, &[], "") } else { reply(201, &[], ENVELOPE) });
    let hurried = tokio::spawn(client.envelopes().create(offer()).deadline(secs(100)));
    let patient = tokio::spawn(client.envelopes().create(offer()));
    sleep(millis(1)).await;
    advance(secs(130)).await;
    assert!(hurried.await.unwrap().is_err() && patient.await.unwrap().is_ok());
}

#[tokio::test(start_paused = true)]
async fn silent_server_gets_30_s_an_attempt_and_the_deadline_cuts_the_last() {
    let start = Instant::now();
    let error = client(|_| pending()).envelopes().create(offer()).await.unwrap_err();

    assert_eq!((start.elapsed().as_secs(), error.attempts()), (120, 4));
    assert_eq!((error.kind(), error.outcome()), (ErrorKind::Timeout, Outcome::Unknown));
    assert_eq!(error.to_string().matches("deadline").count(), 1, "{error}");
    let error = client(|_| pending()).envelopes().create(offer()).deadline(secs(5)).await.unwrap_err();
    assert_eq!(error.retry_after(), None, "{error}");
}

#[tokio::test(start_paused = true)]
async fn request_behind_a_moving_queue_is_never_sent_twice() {
    let (worker, requests) = (Arc::new(tokio::sync::Mutex::new(())), Arc::new(Mutex::new(0)));
    let counted = requests.clone();
    let client = client(move |_| {
        let worker = worker.clone();
        *counted.lock().unwrap() += 1;
        async move {
            let _busy = worker.lock().await;
            sleep(secs(28)).await;
            reply(200, &[], ENVELOPE)
        }
    });
    for read in join_all((0..5).map(|_| client.envelopes().get("env_1"))).await {
        read.unwrap();
    }
    assert_eq!(*requests.lock().unwrap(), 5);
}

#[tokio::test(start_paused = true)]
async fn default_deadline_pauses_for_a_steady_download_only() {
    let download = |client: Client| client.envelopes().download("env_1");
    let steady = dripping(600, 1024, secs(1));
    assert_eq!(download(steady.clone()).await.unwrap().len(), 600 * 1024);

    let start = Instant::now();
    assert_eq!(download(steady).deadline(secs(120)).await.unwrap_err().kind(), ErrorKind::Timeout);
    assert_eq!(start.elapsed(), secs(120));

    let start = Instant::now();
    assert_eq!(download(dripping(600, 1, secs(20))).await.unwrap_err().kind(), ErrorKind::Timeout);
    assert!(start.elapsed() < secs(121));
}

#[tokio::test(start_paused = true)]
async fn slow_reader_is_not_taken_for_a_silent_server() {
    let mut chunks =
        dripping(3, 10, secs(1)).envelopes().download("env_1").retry(RetryPolicy::never()).stream();
    let mut length = 0;
    while let Some(chunk) = chunks.next().await {
        length += chunk.unwrap().len();
        sleep(secs(600)).await;
    }
    assert_eq!(length, 30);
}

#[tokio::test(start_paused = true)]
async fn upload_at_one_kib_a_second_outlasts_both_default_limits() {
    let client = client(|mut request| async move {
        super::read_at_one_kib_a_second(request.body_mut().take().unwrap()).await;
        reply(201, &[], r#"{"id":"file_1"}"#)
    });
    let start = Instant::now();
    let file = client.files().upload(Upload::from_bytes("big.pdf", vec![0; 1 << 20])).await.unwrap();
    assert!(file.meta().attempts() == 1 && start.elapsed() >= secs(1024));
}

#[tokio::test(start_paused = true)]
async fn polling_slows_down_and_its_timeout_carries_the_last_value() {
    let (client, times) = scripted(|_| reply(200, &[], r#"{"id":"env_1","status":"sent"}"#));
    let start = Instant::now();
    let error = client.envelopes().get("env_1").poll_until(secs(600), |_| false).await.unwrap_err();

    assert_eq!((error.kind(), start.elapsed()), (ErrorKind::Timeout, secs(600)));
    assert_eq!(error.last_seen::<Envelope>().unwrap().status, Some(EnvelopeStatus::Sent));
    let gaps = gaps(&times());
    assert!(gaps[..gaps.len() - 1].is_sorted() && gaps[0] == millis(250), "{gaps:?}");
    assert_eq!((gaps.iter().max(), times().last()), (Some(&secs(30)), Some(&secs(599))));
}

#[tokio::test(start_paused = true)]
async fn polling_rides_out_an_outage_but_not_a_404() {
    let (client, _) =
        scripted(|number| if number < 25 { reply(503, &[], "") } else { reply(200, &[], ENVELOPE) });
    assert_eq!(client.envelopes().get("env_1").poll_until(secs(600), |_| true).await.unwrap().id, "env_1");

    let (client, times) = scripted(|_| reply(404, &[], super::problem("not-found")));
    let error = client.envelopes().get("env_1").poll_until(secs(600), |_| true).await.unwrap_err();
    assert_eq!((error.kind(), times().len()), (ErrorKind::Api, 1));

    let error = client.envelopes().create(offer()).poll_until(secs(600), |_| true).await.unwrap_err();
    assert_eq!((error.kind(), times().len()), (ErrorKind::Input, 1));
}
