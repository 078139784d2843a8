//! A test's own wiremock mocks.
//!
//! Only a wiremock server can run a `Mock`, so requests are relayed to one. They share one HTTP/2 connection,
//! which costs a burst no file descriptors.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::{HeaderValue, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::net::TcpStream;
use wiremock::{ErrorResponse, Mock, MockServer, Request, ResponseTemplate};

use crate::lock;

/// The header that tells relayed requests apart.
const SERIAL: &str = "x-fake-serial";

type Connection = http2::SendRequest<Full<Bytes>>;

pub(super) struct Mocks {
    pub server: MockServer,
    connection: tokio::sync::Mutex<Option<Connection>>,
    next_serial: AtomicU64,
    unmatched: Arc<Mutex<HashSet<HeaderValue>>>,
}

impl Mocks {
    pub async fn start() -> Self {
        let server = MockServer::builder().disable_request_recording().start().await;
        // wiremock's 404 for an unmatched request looks like a mock's own. This matcher is tried last, and
        // notes the request without matching it, since wiremock would keep a request that it matched.
        let unmatched = Arc::<Mutex<HashSet<_>>>::default();
        let noted = Arc::clone(&unmatched);
        let note = move |request: &Request| {
            lock(&noted).extend(request.headers.get(SERIAL).cloned());
            false
        };
        let last = Mock::given(note).respond_with(ResponseTemplate::new(404)).with_priority(u8::MAX);
        server.register(last).await;
        Self { server, connection: tokio::sync::Mutex::default(), next_serial: AtomicU64::new(0), unmatched }
    }

    /// The response of the mock that matches, if one does.
    pub async fn respond(
        &self,
        request: &Request,
    ) -> Result<Option<http::Response<Full<Bytes>>>, ErrorResponse> {
        let serial = HeaderValue::from(self.next_serial.fetch_add(1, Ordering::Relaxed));
        let mut relayed = http::Request::new(Full::from(request.body.clone()));
        *relayed.method_mut() = request.method.clone();
        *relayed.uri_mut() = request.url.as_str().parse()?;
        *relayed.headers_mut() = request.headers.clone();
        relayed.headers_mut().insert(SERIAL, serial.clone());

        let response = self.connection().await?.send_request(relayed).await;
        let is_unmatched = lock(&self.unmatched).remove(&serial);
        let (head, body) = response?.into_parts();
        if is_unmatched && head.status == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        Ok(Some(http::Response::from_parts(head, body.collect().await?.to_bytes().into())))
    }

    async fn connection(&self) -> Result<Connection, ErrorResponse> {
        let mut current = self.connection.lock().await;
        if let Some(open) = current.as_ref().filter(|connection| !connection.is_closed()) {
            return Ok(open.clone());
        }
        let stream = TcpStream::connect(self.server.address()).await?;
        stream.set_nodelay(true)?;
        let (connection, driver) = http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
        tokio::spawn(driver);
        Ok(current.insert(connection).clone())
    }
}
