//! The fake behind a socket: the last mocks of a wiremock server.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use super::contract::Contract;
use super::responses::FakeResponse;
use super::service::{Fake, Handled};
use crate::lock;

pub(super) struct OnWiremock {
    /// There until this is dropped.
    server: Option<MockServer>,
    pub fake: Arc<Mutex<Fake>>,
    /// The fake's mocks match only while this is the one that they were mounted with.
    lease: Mutex<Arc<()>>,
}

impl OnWiremock {
    pub async fn start(contract: &'static Contract) -> Self {
        let server = MockServer::builder().disable_request_recording().start().await;
        // wiremock has a runtime of its own, whose clock a test cannot pause.
        let fake = Arc::new(Mutex::new(Fake::new(contract, server.uri(), Instant::now)));
        let front = Self { server: Some(server), fake: Arc::clone(&fake), lease: Mutex::default() };
        front.mount_fake(|fake, request| fake.receive(request.clone())).await;

        // Once a test has mocks, not every request gets as far as the fake.
        let without_mocks = Arc::downgrade(&lock(&front.lease));
        let log = move |request: &Request| {
            if without_mocks.strong_count() == 0 {
                lock(&fake).requests.push(request.clone());
            }
            false
        };
        front
            .server()
            .register(Mock::given(log).respond_with(ResponseTemplate::new(500)).with_priority(1))
            .await;
        front
    }

    pub async fn mount(&self, mock: Mock) {
        self.server().register(mock).await;
        // Among mocks of one priority the oldest goes first, and this one may have the lowest too.
        self.mount_fake(Fake::handle).await;
    }

    /// One mock cannot both respond and disconnect. So the first does the work in its matcher, and leaves any
    /// response to the second. wiremock matches one request at a time.
    async fn mount_fake(&self, handle: fn(&mut Fake, &Request) -> Handled) {
        let (fake, lease) = (Arc::clone(&self.fake), Arc::new(()));
        let (held, left) = (Arc::downgrade(&lease), Arc::new(Mutex::new(None)));
        let (waiting, taken) = (Arc::clone(&left), Arc::clone(&left));
        let disconnects = move |request: &Request| {
            let work = || handle(&mut lock(&fake), request).map(|it| *lock(&left) = Some(template(it)));
            held.strong_count() > 0 && work().is_none()
        };
        let first = Mock::given(disconnects)
            .respond_with_err(|_: &Request| io::Error::from(io::ErrorKind::ConnectionReset));
        let second = Mock::given(move |_: &Request| lock(&waiting).is_some())
            .respond_with(move |_: &Request| lock(&taken).take().expect("the matcher saw it"));
        for mock in [first, second] {
            self.server().register(mock.with_priority(u8::MAX)).await;
        }
        *lock(&self.lease) = lease;
    }

    pub fn server(&self) -> &MockServer {
        self.server.as_ref().expect("only `drop` takes it")
    }
}

impl Drop for OnWiremock {
    fn drop(&mut self) {
        // wiremock blocks on a tokio lock here, for ever if the task has used up its budget for one poll.
        tokio::task::unconstrained(async { self.server = None }).now_or_never();
    }
}

fn template((response, delay): (FakeResponse, Duration)) -> ResponseTemplate {
    let FakeResponse { status, headers, body } = response;
    let template = ResponseTemplate::new(status).append_headers(headers).set_body_bytes(body);
    // Even a delay of zero would cost a tick of tokio's timer.
    if delay.is_zero() { template } else { template.set_delay(delay) }
}
