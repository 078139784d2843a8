//! The real engine against model servers, on a paused clock.

mod busy_server;
mod deadlines;
mod jobs;
mod load;
mod pacing;
mod promises;

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{BoxStream, Stream, StreamExt};
use http_body::Frame;
use http_body_util::BodyExt;

use crate::client::generated::OPERATIONS;
use crate::engine::Engine;
use crate::engine::event::{Event, Failed};
use crate::engine::transport::Transport;
use crate::report::api_key::ApiKey;
use crate::report::failure::Failure;
use crate::request::base_url::BaseUrl;
use crate::types::CreateEnvelope;
use crate::{Client, ErrorKind};

type Reply = Result<reqwest::Response, Failed>;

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
    let mut transport = Transport::new(Default::default());
    transport.model = Some(Box::new(move |request| Box::pin(server(request))));
    let base_url = BaseUrl::parse("http://localhost", false).unwrap();
    let engine = Engine::new(base_url, OPERATIONS, max_in_flight, transport, Default::default());
    Client {
        engine: engine.into(),
        api_key: Some(ApiKey::new("simulated").unwrap()),
        settings: Default::default(),
    }
}

fn offer() -> CreateEnvelope {
    CreateEnvelope::new("tpl_1")
}

fn reply(status: u16, headers: &[(&str, String)], body: impl Into<reqwest::Body>) -> Reply {
    let head =
        headers.iter().fold(http::Response::builder(), |head, (name, value)| head.header(*name, value));
    Ok(head.status(status).body(body.into()).unwrap().into())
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

fn broken(event: Event) -> Reply {
    Err(Failed::new(event, Failure::new(ErrorKind::Transport, "the model network failed")))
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
