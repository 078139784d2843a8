//! The sockets' side: connection pools, and retiring one that has gone dead.

mod classify;
mod handshake;
pub(crate) mod http_settings;
mod reqwest_text;
pub(crate) mod service;

use std::sync::{Arc, Mutex};

use http::header::{ACCEPT_ENCODING, HOST};
use http::{HeaderValue, Method};
use url::{Position, Url};

use self::http_settings::{HttpClient, HttpSettings};
use self::service::Service;
use super::event::{Event, Failed};
use crate::lock;
use crate::report::failure::Failure;
use crate::report::kind::ErrorKind;

pub(crate) struct Transport {
    settings: HttpSettings,
    calls: Mutex<Pool>,
    /// Files have connections of their own, so that no call, and no ping, waits behind one.
    transfers: Mutex<Pool>,
    /// With one of these, there are no pools.
    service: Option<Service>,
}

/// reqwest cannot drop a client's connections, so a pool is retired by dropping its clients.
#[derive(Default)]
struct Pool {
    /// For `http` and for `https`, each built when it is first needed.
    clients: [Option<Arc<HttpClient>>; 2],
    generation: u64,
    responses: u64,
}

impl Transport {
    pub fn new(settings: HttpSettings, service: Option<Service>) -> Self {
        Self { settings, calls: Mutex::default(), transfers: Mutex::default(), service }
    }

    /// Builds the client for calls now, so that a bad set-up shows before the first of them.
    pub fn check(&self, base_url: &Url) -> Result<(), Failure> {
        if self.service.is_some() { Ok(()) } else { self.lease(false).client(base_url).map(drop) }
    }

    pub(super) fn lease(&self, is_transfer: bool) -> Lease<'_> {
        let pool = if is_transfer { &self.transfers } else { &self.calls };
        let Pool { generation, responses, .. } = *lock(pool);
        Lease { transport: self, pool, is_transfer, generation, responses }
    }
}

/// One attempt's use of a pool, which remembers it as it was when the attempt began.
pub(super) struct Lease<'a> {
    transport: &'a Transport,
    pool: &'a Mutex<Pool>,
    is_transfer: bool,
    generation: u64,
    responses: u64,
}

impl Lease<'_> {
    pub async fn send(&self, request: reqwest::Request) -> Result<reqwest::Response, Failed> {
        if let Some(service) = &self.transport.service {
            return service.send(request).await;
        }
        let sending = self.client(request.url()).map_err(unbuilt)?.reqwest.execute(request);
        let response = sending.await?;
        lock(self.pool).responses += 1;
        Ok(response)
    }

    /// Fetches the target of a download's redirect.
    pub async fn follow(&self, target: Url, from: &Url) -> Result<reqwest::Response, Failed> {
        let mut request = reqwest::Request::new(Method::GET, target);
        if request.url().origin() != from.origin() && self.transport.service.is_none() {
            // reqwest cannot leave a default header out, but one that a request sets wins.
            for name in &self.client(request.url()).map_err(unbuilt)?.default_headers {
                let value =
                    if name == HOST { &request.url()[Position::BeforeHost..Position::AfterPort] } else { "" };
                let value = HeaderValue::from_str(value).expect("a URL's host is ASCII");
                request.headers_mut().insert(name, value);
            }
        }
        request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        self.send(request).await
    }

    /// Drops the pool's connections, which are as old as the one that failed. Of the attempts that shared
    /// the pool, only the first does so.
    pub fn retire(&self) {
        let mut pool = lock(self.pool);
        if pool.generation == self.generation {
            *pool = Pool { generation: self.generation + 1, ..Pool::default() };
        }
    }

    /// As `retire`, unless other responses have come meanwhile and so show that the pool is alive.
    pub fn retire_if_silent(&self) {
        if lock(self.pool).responses == self.responses {
            self.retire();
        }
    }

    fn client(&self, url: &Url) -> Result<Arc<HttpClient>, Failure> {
        let is_https = url.scheme() == "https";
        match &mut lock(self.pool).clients[usize::from(is_https)] {
            Some(client) => Ok(client.clone()),
            unbuilt => {
                Ok(unbuilt.insert(self.transport.settings.build(self.is_transfer, is_https)?.into()).clone())
            }
        }
    }
}

/// The same settings gave a client before, so what is short now, such as file descriptors, may come back.
fn unbuilt(failure: Failure) -> Failed {
    Failed::new(Event::NoConnection, Failure { kind: ErrorKind::Transport, ..failure })
}
