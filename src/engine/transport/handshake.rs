//! One TLS handshake for a burst of requests, where the server speaks HTTP/2.
//!
//! hyper opens a connection for each request until one is up, and then throws the others away. That happens at
//! the start, and again at every `GOAWAY`, and costs both ends more than the requests themselves.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::BoxFuture;
use hyper_util::client::legacy::connect::Connection;
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use tower_layer::Layer;
use tower_service::Service;

use super::service::BoxError;

/// How long a request waits for another's handshake, which may have stalled. On a slow link, a burst of them would
/// all time out together.
const WAIT_FOR_TURN: Duration = Duration::from_secs(5);
/// How long it then waits for hyper to hand it that connection.
const WAIT_FOR_HANDOVER: Duration = Duration::from_secs(1);

#[derive(Default)]
struct Handshakes {
    turn: Mutex<()>,
    /// How many have ended in HTTP/2.
    shared: AtomicU64,
    /// The last one did not, so each request does need a connection of its own.
    is_http_1: AtomicBool,
}

pub(super) fn layer<S>() -> impl Layer<S, Service = OneAtATime<S>> + Clone {
    tower_layer::layer_fn(|connector| OneAtATime { connector, handshakes: Arc::default() })
}

#[derive(Clone)]
pub(super) struct OneAtATime<S> {
    connector: S,
    handshakes: Arc<Handshakes>,
}

impl<S, Target> Service<Target> for OneAtATime<S>
where
    S: Service<Target, Response: Connection, Error = BoxError, Future: Send + 'static>,
{
    type Response = S::Response;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<S::Response, BoxError>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        self.connector.poll_ready(cx)
    }

    fn call(&mut self, target: Target) -> Self::Future {
        let (connecting, handshakes) = (self.connector.call(target), self.handshakes.clone());
        let shared_before = handshakes.shared.load(Relaxed);
        Box::pin(async move {
            let turn = timeout(WAIT_FOR_TURN, handshakes.turn.lock()).await.ok();
            let turn = turn.filter(|_| !handshakes.is_http_1.load(Relaxed));
            if handshakes.shared.load(Relaxed) != shared_before {
                drop((turn, connecting));
                // hyper is about to give the request that connection, and then ignores how this ends.
                sleep(WAIT_FOR_HANDOVER).await;
                return Err("the new connection closed before the request could use it".into());
            }
            let connection = connecting.await?;
            let is_http_2 = connection.connected().is_negotiated_h2();
            handshakes.shared.fetch_add(is_http_2.into(), Relaxed);
            handshakes.is_http_1.store(!is_http_2, Relaxed);
            Ok(connection)
        })
    }
}
