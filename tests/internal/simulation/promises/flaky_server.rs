//! A server that keeps the documented rules, behind a network that keeps none.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use futures_util::stream;
use serde_json::Value;
use tokio::time::sleep;

use super::super::{ENVELOPE, Reply, broken, millis, problem, reply, streamed};
use crate::engine::event::Event;

/// Callers name their job and their run in these headers, so that effects can be traced to them.
pub const JOB: &str = "x-job";
pub const RUN: &str = "x-run";

/// One envelope that really exists.
#[derive(Debug, Clone, Copy)]
pub struct Effect {
    pub job: u32,
    pub run: u32,
    pub followed_by_5xx: bool,
}

#[derive(Clone)]
pub struct FlakyServer(Arc<Mutex<State>>);

struct State {
    rng: Rng,
    /// The chance of each mishap. It differs between schedules, from calm to hopeless.
    trouble: f64,
    stores_429: bool,
    /// The job whose request is invalid, if there is one of this number.
    invalid_job: u32,
    /// `None` while the key's request runs.
    keys: HashMap<String, Option<Served>>,
    external_ids: HashSet<String>,
    effects: Vec<Effect>,
    /// Runs that have been handed a whole 422.
    handed_422: HashSet<u32>,
    requests_after_422: u32,
}

#[derive(Clone)]
struct Served {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
}

struct Seen {
    job: u32,
    run: u32,
    is_void: bool,
    key: Option<String>,
    external_id: Option<String>,
}

impl FlakyServer {
    pub fn new(mut rng: Rng) -> Self {
        Self(Arc::new(Mutex::new(State {
            trouble: [0.02, 0.08, 0.15, 0.3][rng.usize(..4)],
            stores_429: rng.bool(),
            invalid_job: rng.u32(..12),
            rng,
            keys: HashMap::new(),
            external_ids: HashSet::new(),
            effects: Vec::new(),
            handed_422: HashSet::new(),
            requests_after_422: 0,
        })))
    }

    pub fn effects(&self) -> Vec<Effect> {
        self.state().effects.clone()
    }

    pub fn requests_after_422(&self) -> u32 {
        self.state().requests_after_422
    }

    /// The network's part.
    pub async fn carry(self, request: reqwest::Request) -> Reply {
        let seen = Seen::in_request(&request);
        let run = seen.run;
        if self.state().handed_422.contains(&run) {
            self.state().requests_after_422 += 1;
        }
        if self.mishap() {
            return broken(if self.state().rng.bool() { Event::NoConnection } else { Event::Unprocessed });
        }
        if self.mishap() {
            return self.lose().await;
        }
        // A task of its own, since the server carries on when its caller has gone.
        let served = tokio::spawn(self.clone().serve(seen));
        if self.mishap() {
            return self.lose().await;
        }
        let Served { status, headers, body } = served.await.unwrap();
        sleep(self.delay()).await;
        match (self.mishap(), self.mishap()) {
            (true, true) => reply(status, &headers, streamed(stream::pending())),
            (true, false) => reply(status, &headers, streamed(stream::iter([Err(io::Error::other("cut"))]))),
            (false, _) => {
                if status == 422 {
                    self.state().handed_422.insert(run);
                }
                reply(status, &headers, body)
            }
        }
    }

    /// Silence, or a proxy's own page in place of the response.
    async fn lose(&self) -> Reply {
        sleep(self.delay()).await;
        if self.mishap() { reply(200, &[], "<html>Back soon</html>") } else { broken(Event::Lost) }
    }

    /// The key's part.
    async fn serve(self, seen: Seen) -> Served {
        sleep(self.delay()).await;
        if self.mishap() && self.mishap() {
            return Served::problem(401, "unauthorized");
        }
        let limited = self.mishap();
        if limited && !self.state().stores_429 {
            return Served::rate_limited();
        }
        if let Some(key) = &seen.key {
            let mut state = self.state();
            match state.keys.get(key).cloned() {
                Some(Some(stored)) => return stored.with("idempotent-replayed", "true"),
                Some(None) => return Served::problem(409, "idempotency-in-progress"),
                None => state.keys.insert(key.clone(), None),
            };
        }
        sleep(self.delay()).await;
        let response = if limited { Served::rate_limited() } else { self.work(&seen) };
        match seen.key {
            Some(key) if response.status >= 500 => _ = self.state().keys.remove(&key),
            Some(key) => _ = self.state().keys.insert(key, Some(response.clone())),
            None => {}
        }
        response
    }

    fn work(&self, seen: &Seen) -> Served {
        if self.mishap() {
            return Served::problem(503, "unavailable");
        }
        if seen.job == self.state().invalid_job {
            return Served::problem(422, "invalid");
        }
        if seen.is_void && self.state().effects.iter().any(|effect| effect.job == seen.job) {
            return Served::problem(409, "already-voided");
        }
        let followed_by_5xx = self.mishap();
        let mut state = self.state();
        let is_new = seen.external_id.clone().is_none_or(|id| state.external_ids.insert(id));
        if is_new {
            state.effects.push(Effect { job: seen.job, run: seen.run, followed_by_5xx });
        }
        let envelope = |status| Served { status, headers: Vec::new(), body: ENVELOPE.into() };
        match (followed_by_5xx, is_new) {
            (true, _) => Served::problem(500, "internal"),
            (false, true) => envelope(201),
            (false, false) => envelope(200).with("x-deduplicated", "true"),
        }
    }

    fn mishap(&self) -> bool {
        let mut state = self.state();
        state.rng.f64() < state.trouble
    }

    /// Usually brief, and sometimes longer than an attempt may take.
    fn delay(&self) -> Duration {
        let longest = if self.mishap() { 70_000 } else { 80 };
        millis(self.state().rng.u64(..longest))
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }
}

impl Seen {
    fn in_request(request: &reqwest::Request) -> Self {
        let header = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap().to_owned());
        let body = request.body().map(|body| serde_json::from_slice(body.as_bytes().unwrap()).unwrap());
        let body: Value = body.unwrap_or_default();
        Self {
            job: header(JOB).unwrap().parse().unwrap(),
            run: header(RUN).unwrap().parse().unwrap(),
            is_void: request.url().path().ends_with("/void"),
            key: header("idempotency-key"),
            external_id: body["externalId"]
                .as_str()
                .filter(|_| body["dedupeOn"] == "external_id")
                .map(Into::into),
        }
    }
}

impl Served {
    fn problem(status: u16, name: &str) -> Self {
        Self { status, headers: Vec::new(), body: problem(name) }
    }

    fn rate_limited() -> Self {
        Self::problem(429, "rate-limited").with("retry-after", "2")
    }

    fn with(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}
