//! The fake with no socket: a client's transport, on tokio's clock.

use std::error::Error;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http_body_util::{BodyExt, Full};
use tokio::time::Instant;
use wiremock::Request;

use super::contract::Contract;
use super::service::Fake;
use crate::lock;

#[derive(Clone)]
pub(super) struct InMemory(pub Arc<Mutex<Fake>>);

impl InMemory {
    pub fn new(contract: &'static Contract) -> Self {
        // Its links, such as a session's, must lead to no real server.
        let fake = Fake::new(contract, "http://fake.invalid".into(), || Instant::now().into_std());
        Self(Arc::new(Mutex::new(fake)))
    }
}

impl tower_service::Service<http::Request<reqwest::Body>> for InMemory {
    type Response = http::Response<Full<Bytes>>;
    type Error = Box<dyn Error + Send + Sync>;
    type Future = BoxFuture<'static, Result<Self::Response, Self::Error>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<reqwest::Body>) -> Self::Future {
        let (fake, (head, body)) = (Arc::clone(&self.0), request.into_parts());
        Box::pin(async move {
            let (url, body) = (head.uri.to_string().parse()?, body.collect().await?.to_bytes().into());
            let request = Request { url, method: head.method, headers: head.headers, body };
            let handled = lock(&fake).receive(request);
            // As on a socket, other tasks run while a request is in flight.
            tokio::task::yield_now().await;
            let (response, delay) = handled.ok_or("the fake was told to close the connection")?;
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            let head = http::Response::builder().status(response.status);
            let head =
                response.headers.into_iter().fold(head, |head, (name, value)| head.header(name, value));
            Ok(head.body(response.body.into())?)
        })
    }
}
