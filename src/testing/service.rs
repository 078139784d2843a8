//! A request's way through the fake: fault, route, rate limit or API key, idempotency key, work.

use http::StatusCode;
use http::header::AUTHORIZATION;
use wiremock::{Request, ResponseTemplate};

use super::answer::{Answer, Refusal};
use super::clock::Clock;
use super::faults::{Effect, Faults, Reply};
use super::idempotency::{Claim, IdempotencyStore};
use super::organisation::Organisation;
use super::route::Target;

/// The public limits are per IP, and the fake listens only on loopback.
const CALLER_IP: &str = "127.0.0.1";

#[derive(Debug)]
pub(super) struct Service {
    pub clock: Clock,
    pub faults: Faults,
    pub organisation: Organisation,
    pub requests: u64,
    answers: IdempotencyStore,
}

impl Service {
    pub fn new(uri: String) -> Self {
        Self {
            clock: Clock::start(),
            faults: Faults::new(),
            organisation: Organisation::new(uri),
            requests: 0,
            answers: IdempotencyStore::default(),
        }
    }

    /// What to send back, or `None` to drop the connection.
    pub fn handle(&mut self, request: &Request) -> Option<ResponseTemplate> {
        self.requests += 1;
        let target = Target::of(request);
        let effect = self.faults.draw(target.as_ref().map(|target| target.route)).unwrap_or_default();
        let genuine = (!effect.skips_work).then(|| self.serve(target, request, &effect));
        let answer = match effect.reply {
            Reply::Genuine => genuine?.unwrap_or_else(Answer::from),
            Reply::Replaced(refusal) => refusal.into(),
            Reply::Dropped => return None,
        };
        // Even a delay of zero would cost a tick of tokio's timer.
        let template = answer.into_template();
        Some(if effect.delay.is_zero() { template } else { template.set_delay(effect.delay) })
    }

    fn serve(
        &mut self,
        target: Option<Target>,
        request: &Request,
        effect: &Effect,
    ) -> Result<Answer, Refusal> {
        let operation = || format!("{} {}", request.method, request.url.path());
        let target = target.ok_or_else(|| Refusal::not_found("operation", &operation()))?;
        let now = self.clock.now();

        if let Some(limit) = target.route.public_limit() {
            let usage = self.organisation.limits.count(limit, CALLER_IP, now);
            let result = usage.check().and_then(|()| self.organisation.work(&target, request, now));
            return Ok(usage.report_on(result.unwrap_or_else(Answer::from)));
        }

        let claim = if target.route.needs_api_key() { Claim::of(request, api_key(request)?)? } else { None };
        let Some(claim) = claim else {
            return self.organisation.work(&target, request, now);
        };
        if let Some(replay) = self.answers.replay(&claim, now)? {
            return Ok(replay);
        }
        let answer = self.organisation.work(&target, request, now).unwrap_or_else(Answer::from);
        let is_kept = !effect.is_server_error() && answer.status != StatusCode::TOO_MANY_REQUESTS;
        self.answers.record(claim, now.plus(effect.delay), is_kept.then(|| answer.clone()));
        Ok(answer)
    }
}

fn api_key(request: &Request) -> Result<&str, Refusal> {
    let credentials =
        request.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    match credentials {
        Some((scheme, key)) if scheme.eq_ignore_ascii_case("bearer") && !key.trim().is_empty() => {
            Ok(key.trim())
        }
        _ => {
            let detail = "send `Authorization: Bearer <key>`; the fake takes any key";
            Err(Refusal::new(StatusCode::UNAUTHORIZED, "unauthorized", detail))
        }
    }
}
