//! The fake, as a function from a request to a response: fault, route, rate limit or API key, idempotency key, work.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use wiremock::Request;

use super::clock::FakeClock;
use super::contract::Contract;
use super::faults::{Effect, Ending, Faults};
use super::idempotency::{IdempotencyStore, KeyClaim};
use super::limits::Limit;
use super::request_log::RequestLog;
use super::resources::Visit;
use super::responses::{FakeResponse, Refusal};
use super::signing::Signing;

/// The public limits are per IP, and the fake listens only on loopback.
const CALLER_IP: &str = "127.0.0.1";

/// What to send back and after how long, or `None` to close the connection.
pub(super) type Handled = Option<(FakeResponse, Duration)>;

#[derive(Debug)]
pub(super) struct Fake {
    pub contract: &'static Contract,
    pub clock: FakeClock,
    pub faults: Faults,
    pub organisations_by_key: HashMap<String, String>,
    pub revoked_keys: HashSet<String>,
    pub requests: RequestLog,
    stored_responses: IdempotencyStore,
    signing: Signing,
}

impl Fake {
    pub fn new(contract: &'static Contract, uri: String, time: fn() -> Instant) -> Self {
        Self {
            contract,
            clock: FakeClock::start(time),
            faults: Faults::new(),
            organisations_by_key: HashMap::new(),
            revoked_keys: HashSet::new(),
            requests: RequestLog::default(),
            stored_responses: IdempotencyStore::default(),
            signing: Signing::new(contract, uri),
        }
    }

    /// The resources and their rules, at the present time.
    pub fn signing(&mut self) -> &mut Signing {
        self.signing.resources.sampler.now = self.clock.now();
        &mut self.signing
    }

    /// Logs a request and handles it, so that a test that sees it counted also sees its work.
    pub fn receive(&mut self, request: Request) -> Handled {
        let handled = self.handle(&request);
        self.requests.push(request);
        handled
    }

    pub fn handle(&mut self, request: &Request) -> Handled {
        let (method, path) = (request.method.as_str(), request.url.path());
        let found = self.contract.find(method, path);
        let effect = self.faults.draw(found.as_ref().map(|it| it.0), api_key(request)).unwrap_or_default();
        let genuine = (!effect.skips_work).then(|| {
            let (operation, values) =
                found.ok_or_else(|| Refusal::not_found("operation", &format!("{method} {path}")))?;
            self.serve(Visit { request, operation, values, caller: None }, &effect)
        });
        let response = match effect.ending {
            Ending::Genuine => genuine?.unwrap_or_else(FakeResponse::from),
            Ending::Replaced(error) => error.into(),
            Ending::Dropped => return None,
        };
        Some((response.header("date", self.clock.now().plus(effect.delay).http_date()), effect.delay))
    }

    fn serve(&mut self, mut visit: Visit<'_>, effect: &Effect) -> Result<FakeResponse, Refusal> {
        let (request, now) = (visit.request, self.clock.now());
        if let Some(limit) = Limit::public(visit.operation) {
            let window = self.signing.limits.count(limit, CALLER_IP, now);
            let result = window.check(now).and_then(|()| self.signing().work(&visit));
            return Ok(window.report_on(result.unwrap_or_else(FakeResponse::from), now));
        } else if visit.operation.public {
            return self.signing().work(&visit);
        }

        let unauthorized = |detail| Refusal::new(401, "unauthorized", detail);
        let key = api_key(request)
            .ok_or_else(|| unauthorized("send `Authorization: Bearer <key>`; the fake takes any key"))?;
        if self.revoked_keys.contains(key) {
            return Err(unauthorized("this API key has been revoked"));
        }
        visit.caller = self.organisations_by_key.get(key).cloned();

        let takes_key = request.method == "POST" || visit.operation.keyed;
        let Some(claim) = (if takes_key { KeyClaim::of(request, key)? } else { None }) else {
            return self.signing().work(&visit);
        };
        if let Some(replay) = self.stored_responses.replay(&claim, now)? {
            return Ok(replay);
        }
        let response = self.signing().work(&visit).unwrap_or_else(FakeResponse::from);
        let is_kept = !effect.is_server_error() && !matches!(response.status, 429 | 500..);
        self.stored_responses.record(claim, now, effect.delay, is_kept.then(|| response.clone()));
        Ok(response)
    }
}

fn api_key(request: &Request) -> Option<&str> {
    let (scheme, key) = request.headers.get("authorization")?.to_str().ok()?.split_once(' ')?;
    Some(key.trim()).filter(|key| scheme.eq_ignore_ascii_case("bearer") && !key.is_empty())
}
