//! A request's way through the fake: log, mocks, fault, route, rate limit or API key, idempotency key, work.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::{Method, StatusCode};
use tokio::sync::OnceCell;
use wiremock::Request;

use super::acceptor::{Handler, Served};
use super::accounts::{Accounts, Caller, api_key};
use super::clock::FakeClock;
use super::contract::Contract;
use super::envelopes::Envelopes;
use super::faults::{Effect, Ending, Faults};
use super::generic::Generic;
use super::idempotency::{Claim, IdempotencyStore};
use super::limits::Limits;
use super::mocks::Mocks;
use super::reconstruction::Reconstruction;
use super::request_log::RequestLog;
use super::responses::{FakeResponse, Refusal};
use super::route::Target;
use crate::lock;

/// The public limits are per IP, and the fake listens only on loopback.
const CALLER_IP: &str = "127.0.0.1";

pub(super) struct Service {
    pub state: Mutex<ServiceState>,
    /// Started with the first mock.
    pub mocks: OnceCell<Mocks>,
}

impl Service {
    pub fn new(contract: Arc<Contract>, uri: String) -> Self {
        let backend = match contract.is_bundled {
            true => Backend::Reconstruction(Reconstruction::new(uri)),
            false => Backend::Generic(Generic::new(Arc::clone(&contract), uri)),
        };
        let state = ServiceState {
            clock: FakeClock::start(),
            faults: Faults::new(),
            accounts: Accounts::default(),
            contract,
            backend,
            envelopes: Envelopes::new(),
            limits: Limits::default(),
            requests: RequestLog::default(),
            stored_responses: IdempotencyStore::default(),
        };
        Self { state: Mutex::new(state), mocks: OnceCell::new() }
    }
}

impl Handler for Service {
    async fn respond(&self, request: Request) -> Served {
        let (response, delay) = if let Some(mocks) = self.mocks.get() {
            lock(&self.state).requests.push(request.clone());
            match mocks.respond(&request).await? {
                Some(mocked) => return Ok(mocked),
                None => lock(&self.state).handle(&request),
            }
        } else {
            let mut state = lock(&self.state);
            let handled = state.handle(&request);
            state.requests.push(request);
            handled
        };
        // Even a delay of zero would cost a tick of tokio's timer.
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        Ok(response.ok_or("a fault closed the connection")?.into_http()?)
    }
}

#[derive(Debug)]
pub(super) struct ServiceState {
    pub clock: FakeClock,
    pub faults: Faults,
    pub accounts: Accounts,
    pub contract: Arc<Contract>,
    pub envelopes: Envelopes,
    pub limits: Limits,
    backend: Backend,
    pub requests: RequestLog,
    stored_responses: IdempotencyStore,
}

/// What does an operation's work.
#[derive(Debug)]
enum Backend {
    Reconstruction(Reconstruction),
    Generic(Generic),
}

impl ServiceState {
    /// What to send back, or `None` to close the connection, and after how long.
    pub fn handle(&mut self, request: &Request) -> (Option<FakeResponse>, Duration) {
        let contract = Arc::clone(&self.contract);
        let target = Target::of(request, &contract);
        let effect = self
            .faults
            .draw(target.as_ref().map(|target| target.operation), api_key(request))
            .unwrap_or_default();
        let genuine = (!effect.skips_work).then(|| self.serve(target, request, &effect));
        let response = match effect.ending {
            Ending::Genuine => genuine.map(|served| served.unwrap_or_else(FakeResponse::from)),
            Ending::Replaced(error) => Some(error.into()),
            Ending::Dropped => None,
        };
        (response, effect.delay)
    }

    fn serve(
        &mut self,
        target: Option<Target<'_>>,
        request: &Request,
        effect: &Effect,
    ) -> Result<FakeResponse, Refusal> {
        let operation = || format!("{} {}", request.method, request.url.path());
        let target = target.ok_or_else(|| Refusal::not_found("operation", &operation()))?;
        let now = self.clock.now();

        let limit = target.public_limit(request);
        if target.operation.public || limit.is_some() {
            let anyone = Caller { organisation: None, now };
            let Some(limit) = limit else {
                return self.work(&anyone, &target, request);
            };
            let usage = self.limits.count(limit, CALLER_IP, now);
            let result = usage.check().and_then(|()| self.work(&anyone, &target, request));
            return Ok(usage.report_on(result.unwrap_or_else(FakeResponse::from)));
        }

        let (api_key, organisation) = self.accounts.authenticate(request)?;
        let caller = Caller { organisation, now };
        let takes_key = request.method == Method::POST || target.operation.keyed;
        let Some(claim) = (if takes_key { Claim::of(request, api_key)? } else { None }) else {
            return self.work(&caller, &target, request);
        };
        if let Some(replay) = self.stored_responses.replay(&claim, now)? {
            return Ok(replay);
        }
        let response = self.work(&caller, &target, request).unwrap_or_else(FakeResponse::from);
        let is_kept = !effect.is_server_error()
            && !response.status.is_server_error()
            && response.status != StatusCode::TOO_MANY_REQUESTS;
        self.stored_responses.record(claim, now, effect.delay, is_kept.then(|| response.clone()));
        Ok(response)
    }

    fn work(
        &mut self,
        caller: &Caller,
        target: &Target<'_>,
        request: &Request,
    ) -> Result<FakeResponse, Refusal> {
        let Self { envelopes, limits, .. } = self;
        match &mut self.backend {
            Backend::Reconstruction(backend) => backend.work(caller, target, request, envelopes, limits),
            Backend::Generic(backend) => backend.work(caller, target, request, envelopes, limits),
        }
    }
}
