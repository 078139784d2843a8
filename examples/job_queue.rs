//! A web handler that queues offers, and a worker that may run a job twice: with metrics and a clean shutdown.
//!
//! It posts three jobs to itself and then stops. With `--serve` it runs until Ctrl-C instead.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::extract::State;
use axum::routing::post;
use axum::{Json, Router};
use bonafide_sdk::testing::{FakeServer, Fault};
use bonafide_sdk::types::CreateEnvelope;
use bonafide_sdk::{Action, Client, StatusCode, reqwest, serde_json};
use tokio::net::TcpListener;
use tokio::sync::mpsc::{Receiver, Sender, channel};

#[derive(serde::Deserialize)]
struct Job {
    offer: u64,
    email: String,
}

/// A real service writes the job to its database, from which it may be delivered more than once.
async fn enqueue(State(queue): State<Sender<Job>>, Json(job): Json<Job>) -> StatusCode {
    queue.try_send(job).map_or(StatusCode::SERVICE_UNAVAILABLE, |()| StatusCode::ACCEPTED)
}

/// Ends when the queue is closed and empty, or at a fault that no job could get past.
async fn work(client: Client, mut jobs: Receiver<Job>) {
    while let Some(job) = jobs.recv().await {
        let (id, body) =
            (format!("offer-{}", job.offer), CreateEnvelope::new("tpl_offer").recipients([job.email]));
        match client.envelopes().create_once(&id, body).await {
            // Also true if an attempt of this very call sent it, and then failed.
            Ok(sent) if sent.meta().deduplicated() && sent.meta().attempts() == 1 => {
                println!("{id}: was sent already")
            }
            Ok(sent) => println!("{id}: sent as {}", sent.id),
            Err(error) => match error.action() {
                Action::Done => println!("{id}: sent, but {error}"),
                // A real queue delivers it again after `error.retry_after()`. Its id makes a stored key needless.
                Action::RetryLater | Action::Resume => println!("{id}: left in the queue: {error}"),
                Action::Fix => println!("{id}: dead letter: {error}"),
                Action::Check => println!("{id}: needs a look: {error}"),
                Action::Halt => return println!("{id}: left in the queue, and the worker stops: {error}"),
            },
        }
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let fake = FakeServer::start().await;
    fake.inject(Fault::status(500).after_work());

    let metrics = Arc::new(Mutex::new(BTreeMap::<String, u32>::new()));
    let counters = metrics.clone();
    let builder = Client::builder().api_key("example").base_url(fake.uri()).on_attempt(move |attempt| {
        let status = attempt.status.map_or(0, u16::from);
        *counters
            .lock()
            .unwrap()
            .entry(format!("{} {status} {}", attempt.operation, attempt.next))
            .or_default() += 1;
    });
    let client = builder.build()?;

    let (queue, jobs) = channel(1000);
    let mut worker = tokio::spawn(work(client.clone(), jobs));
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/offers", listener.local_addr()?);
    let app = Router::new().route("/offers", post(enqueue)).with_state(queue);
    axum::serve(listener, app).with_graceful_shutdown(until_stopped(url)).await?;

    // The worker gets some time to empty the queue. After that, the attempt under way finishes, and every other
    // call returns at once with its outcome.
    if tokio::time::timeout(Duration::from_secs(20), &mut worker).await.is_err() {
        client.shutdown().await;
        worker.await?;
    }
    metrics.lock().unwrap().iter().for_each(|(name, count)| println!("{name}: {count}"));
    println!("Envelopes that exist: {}", fake.envelopes().len());
    Ok(())
}

async fn until_stopped(url: String) {
    if std::env::args().any(|argument| argument == "--serve") {
        println!(r#"curl {url} --json '{{"offer": 1, "email": "ada@example.com"}}'"#);
        return tokio::signal::ctrl_c().await.expect("Ctrl-C can be caught");
    }
    let http = reqwest::Client::builder().no_proxy().build().expect("an HTTP client can be built");
    for (offer, email) in [(1, "ada@example.com"), (1, "ada@example.com"), (2, "no address")] {
        let body = serde_json::json!({ "offer": offer, "email": email }).to_string();
        let posted = http.post(&url).header("content-type", "application/json").body(body).send().await;
        posted.expect("the handler is up");
    }
}
