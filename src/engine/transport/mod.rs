//! The sockets' side: sending a request through reqwest, or through a service that stands in its place.

mod classify;
mod handshake;
pub(crate) mod http_settings;
mod pool;
mod reqwest_text;
pub(crate) mod service;

use std::sync::{Arc, Mutex};

use http::header::{ACCEPT_ENCODING, HOST};
use http::{HeaderValue, Method};
use http_body::Body;
use url::{Position, Url};

use self::http_settings::{HttpClient, HttpSettings};
use self::pool::{Checkout, Pools};
use self::service::Service;
use super::failure_mode::{FailedAttempt, FailureMode};
use crate::lock;
use crate::result::failure::{ErrorKind, Failure};

pub(crate) struct Transport {
    settings: HttpSettings,
    calls: Pools,
    /// Files have connections of their own, so that no call, and no ping, waits behind one.
    transfers: Pools,
    /// With one of these, there are no pools.
    service: Option<Service>,
}

impl Transport {
    pub fn new(settings: HttpSettings, service: Option<Service>) -> Self {
        Self { settings, calls: Pools::default(), transfers: Pools::default(), service }
    }

    /// Builds the client for calls now, so that a bad set-up shows before the first of them.
    pub fn check(&self, base_url: &Url) -> Result<(), Failure> {
        if self.service.is_none() {
            self.calls.spare().admit(false, 0).client(&self.settings, base_url.scheme() == "https")?;
        }
        Ok(())
    }

    pub(super) fn lease(&self, is_transfer: bool) -> Lease<'_> {
        Lease { transport: self, is_transfer, checkout: Mutex::new(None) }
    }
}

/// One attempt's use of a pool. Dropped after a second or more of silence, it retires that pool.
pub(super) struct Lease<'a> {
    transport: &'a Transport,
    is_transfer: bool,
    /// That of its latest request.
    checkout: Mutex<Option<Checkout>>,
}

impl Lease<'_> {
    pub async fn send(&self, request: reqwest::Request) -> Result<reqwest::Response, FailedAttempt> {
        self.send_to(request, false).await
    }

    /// Fetches the target of a download's redirect.
    pub async fn follow(&self, target: Url, from: &Url) -> Result<reqwest::Response, FailedAttempt> {
        let is_other_origin = target.origin() != from.origin();
        let mut request = reqwest::Request::new(Method::GET, target);
        request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        self.send_to(request, is_other_origin).await
    }

    /// Drops the pool's connections, which are as old as the one that failed.
    pub fn retire(&self) {
        lock(&self.checkout).iter().for_each(Checkout::retire);
    }

    /// As `retire`, unless other responses have come meanwhile and so show that the pool is alive.
    pub fn retire_if_silent(&self) {
        if let Some(checkout) = &*lock(&self.checkout) {
            checkout.record_break();
            checkout.retire_if_silent();
        }
    }

    async fn send_to(
        &self,
        mut request: reqwest::Request,
        is_other_origin: bool,
    ) -> Result<reqwest::Response, FailedAttempt> {
        if let Some(service) = &self.transport.service {
            return service.send(request).await;
        }
        let client = self.client_for(&request).await.map_err(unbuilt)?;
        if is_other_origin {
            withhold_default_headers(&mut request, &client);
        }
        let result = client.reqwest.execute(request).await;
        lock(&self.checkout).iter_mut().for_each(|checkout| checkout.record(&result));
        Ok(result?)
    }

    async fn client_for(&self, request: &reqwest::Request) -> Result<Arc<HttpClient>, Failure> {
        let Transport { settings, calls, transfers, .. } = self.transport;
        let pool = if self.is_transfer { transfers } else { calls }.current();
        if pool.is_quiet() {
            // A call that was cancelled just now retires the pool only when its task next runs.
            tokio::task::yield_now().await;
        }
        let url = request.url();
        let body = request.body().map_or(0, |body| body.size_hint().lower());
        let checkout = pool.admit(self.is_transfer, url[Position::BeforePath..].len() as u64 + body);
        lock(&self.checkout).insert(checkout).client(settings, url.scheme() == "https")
    }
}

/// reqwest cannot leave a default header out, but one that a request sets wins.
fn withhold_default_headers(request: &mut reqwest::Request, client: &HttpClient) {
    for name in client.default_headers.iter().filter(|name| *name != ACCEPT_ENCODING) {
        let value = if name == HOST { &request.url()[Position::BeforeHost..Position::AfterPort] } else { "" };
        let value = HeaderValue::from_str(value).expect("a URL's host is ASCII");
        request.headers_mut().insert(name, value);
    }
}

/// The same settings gave a client before, so what is short now, such as file descriptors, may come back.
fn unbuilt(failure: Failure) -> FailedAttempt {
    FailedAttempt::new(FailureMode::NoConnection, Failure { kind: ErrorKind::Transport, ..failure })
}
