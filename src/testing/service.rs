//! A request's way through the fake: fault, route, rate limit or API key, idempotency key, work.

use std::time::{Duration, Instant};

use http::{Method, StatusCode};
use wiremock::Request;

use super::accounts::{Accounts, Caller, api_key};
use super::clock::FakeClock;
use super::contract::Contract;
use super::envelopes::Envelopes;
use super::faults::{Effect, Ending, Faults};
use super::generic::Generic;
use super::idempotency::{Claim, IdempotencyStore};
use super::limits::Limits;
use super::reconstruction::Reconstruction;
use super::request_log::RequestLog;
use super::responses::{Disconnected, FakeResponse, Refusal};
use super::route::Target;

/// The public limits are per IP, and the fake listens only on loopback.
const CALLER_IP: &str = "127.0.0.1";

/// What to send back, and after how long.
pub(super) type Handled = Result<(FakeResponse, Duration), Disconnected>;

#[derive(Debug)]
pub(super) struct Fake {
    pub clock: FakeClock,
    pub faults: Faults,
    pub accounts: Accounts,
    pub contract: &'static Contract,
    pub uri: String,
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

impl Fake {
    pub fn new(contract: &'static Contract, uri: String, time: fn() -> Instant) -> Self {
        let backend = match contract.is_bundled {
            true => Backend::Reconstruction(Reconstruction::new(uri.clone())),
            false => Backend::Generic(Generic::new(contract, uri.clone())),
        };
        Self {
            clock: FakeClock::start(time),
            faults: Faults::new(),
            accounts: Accounts::default(),
            contract,
            uri,
            backend,
            envelopes: Envelopes::new(),
            limits: Limits::default(),
            requests: RequestLog::default(),
            stored_responses: IdempotencyStore::default(),
        }
    }

    /// Logs a request and handles it, so that a test that sees it counted also sees its work.
    pub fn receive(&mut self, request: Request) -> Handled {
        let handled = self.handle(&request);
        self.requests.push(request);
        handled
    }

    pub fn handle(&mut self, request: &Request) -> Handled {
        let target = Target::of(request, self.contract);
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
        let date = self.clock.now().plus(effect.delay).http_date();
        Ok((response.ok_or(Disconnected)?.header("date", date), effect.delay))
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
