//! The real engine against model servers, on a paused clock.

mod busy_server;
mod deadlines;
mod fairness;
mod halts;
mod jobs;
mod load;
mod logs;
mod pacing;
mod promises;

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{BoxStream, Stream, StreamExt};
use http_body::Frame;
use http_body_util::BodyExt;
use tokio::runtime::{Builder, Runtime};

use crate::Client;
use crate::engine::failure_mode::FailureMode;
use crate::engine::transport::service::Broken;
use crate::types::CreateEnvelope;

type Reply = Result<http::Response<reqwest::Body>, Broken>;

const ENVELOPE: &str = r#"{"id":"env_1"}"#;

/// A client with the default settings, whose requests go to `server`.
fn client<F>(server: impl Fn(reqwest::Request) -> F + Send + Sync + 'static) -> Client
where
    F: Future<Output = Reply> + Send + 'static,
{
    client_with(100, server)
}

fn client_with<F>(
    max_in_flight: usize,
    server: impl Fn(reqwest::Request) -> F + Send + Sync + 'static,
) -> Client
where
    F: Future<Output = Reply> + Send + 'static,
{
    let server = Arc::new(server);
    let service = tower::service_fn(move |request: http::Request<_>| server(request.try_into().unwrap()));
    let builder = Client::builder().api_key("simulated").base_url("http://localhost");
    builder.max_in_flight(max_in_flight).transport(service).build().unwrap()
}

fn paused_runtime() -> Runtime {
    Builder::new_current_thread().enable_time().start_paused(true).build().unwrap()
}

fn offer() -> CreateEnvelope {
    CreateEnvelope::new("tpl_1")
}

fn reply(status: u16, headers: &[(&str, String)], body: impl Into<reqwest::Body>) -> Reply {
    let head =
        headers.iter().fold(http::Response::builder(), |head, (name, value)| head.header(*name, value));
    Ok(head.status(status).body(body.into()).unwrap())
}

fn rate_limit_headers(
    limit: impl ToString,
    remaining: impl ToString,
    reset: impl ToString,
) -> Vec<(&'static str, String)> {
    let names = ["ratelimit-limit", "ratelimit-remaining", "ratelimit-reset"];
    names.into_iter().zip([limit.to_string(), remaining.to_string(), reset.to_string()]).collect()
}

fn problem(name: &str) -> String {
    format!(r#"{{"type":"{name}"}}"#)
}

fn broken(mode: FailureMode) -> Reply {
    Err(Broken(mode))
}

const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn secs(count: u64) -> Duration {
    Duration::from_secs(count)
}

async fn read_at_one_kib_a_second(mut body: reqwest::Body) {
    while let Some(frame) = body.frame().await {
        tokio::time::sleep(millis(frame.unwrap().into_data().unwrap().len() as u64 * 1000 / 1024)).await;
    }
}

fn streamed(chunks: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> reqwest::Body {
    struct Streamed(std::sync::Mutex<BoxStream<'static, io::Result<Bytes>>>);

    impl http_body::Body for Streamed {
        type Data = Bytes;
        type Error = io::Error;

        fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
            self.0.lock().unwrap().poll_next_unpin(cx).map_ok(Frame::data)
        }
    }

    reqwest::Body::wrap(Streamed(chunks.boxed().into()))
}
