//! The real engine against model servers, on a paused clock.

mod budget;
mod deadlines;
mod exactly_once;
mod flaky_server;
mod pacing;

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::{BoxStream, Stream, StreamExt};
use http_body::Frame;

use crate::api_key::ApiKey;
use crate::base_url::BaseUrl;
use crate::retry::Event;
use crate::settings::Settings;
use crate::transport::{Failure, Transport};
use crate::types::CreateEnvelope;
use crate::{Client, Error, ErrorKind};

/// Stands where reqwest would.
pub(crate) type Network = dyn Fn(reqwest::Request) -> BoxFuture<'static, Reply> + Send + Sync;
type Reply = Result<reqwest::Response, Failure>;

const ENVELOPE: &str = r#"{"id":"env_1"}"#;

/// A client with the default settings, whose requests go to `server`.
fn client<F>(server: impl Fn(reqwest::Request) -> F + Send + Sync + 'static) -> Client
where
    F: Future<Output = Reply> + Send + 'static,
{
    let transport = Transport::Model(Box::new(move |request| Box::pin(server(request))));
    let base_url = BaseUrl::parse("http://localhost", false).unwrap();
    Client::new(transport, base_url, Settings::default(), Some(ApiKey::new("simulated").unwrap()))
}

fn offer() -> CreateEnvelope {
    CreateEnvelope::new("tpl_1")
}

fn reply(status: u16, headers: &[(&str, String)], body: impl Into<reqwest::Body>) -> Reply {
    let head =
        headers.iter().fold(http::Response::builder(), |head, (name, value)| head.header(*name, value));
    Ok(head.status(status).body(body.into()).unwrap().into())
}

fn problem(name: &str) -> String {
    format!(r#"{{"type":"{name}"}}"#)
}

fn broken(event: Event) -> Reply {
    Err(Failure { event, error: Error::new(ErrorKind::Transport, "the model network failed") })
}

fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn secs(count: u64) -> Duration {
    Duration::from_secs(count)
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
