//! A server that keeps the documented rules, behind a network that keeps none.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use fastrand::Rng;
use futures_util::stream;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::super::{Reply, broken, millis, problem, reply, secs, streamed};
use crate::Timestamp;
use crate::engine::failure_mode::FailureMode;

/// Callers name their job and their run in these headers, so that effects can be traced to them.
pub const JOB: &str = "x-job";
pub const RUN: &str = "x-run";

pub const DAY: Duration = Duration::from_secs(24 * 3600);

/// The Unix time 1800000000.
const START: &str = "Fri, 15 Jan 2027 08:00:00 GMT";

/// One envelope that really exists.
#[derive(Debug, Clone)]
pub struct Effect {
    pub request: Seen,
    pub made_at: SystemTime,
    pub followed_by_5xx: Option<u16>,
}

/// A request, as it left the client.
#[derive(Debug, Clone)]
pub struct Seen {
    pub job: u32,
    pub run: u32,
    pub body: Value,
    pub key: Option<String>,
    pub is_void: bool,
    pub number: u32,
    /// The last that its caller heard was that the key holds another request.
    pub asks_for_a_replay: bool,
}

#[derive(Clone)]
pub struct FlakyServer(Arc<Mutex<State>>);

struct State {
    rng: Rng,
    started: Instant,
    /// The chance of each mishap. It differs between schedules, from calm to hopeless.
    trouble: f64,
    /// What the vendor's page leaves open.
    stores_429: bool,
    says_running_before_reused: bool,
    /// The job whose request is invalid, if there is one of this number.
    invalid_job: u32,
    keys: HashMap<String, KeyUse>,
    effects: Vec<Effect>,
    requests: u32,
    /// Runs whose latest response was a whole `idempotency-key-reused`.
    told_reused: HashSet<u32>,
    /// Runs that have been told that their request is invalid.
    told_invalid: HashSet<u32>,
    retries_of_invalid: u32,
}

#[derive(Clone)]
struct KeyUse {
    body: Value,
    since: Instant,
    /// `None` while the request runs.
    response: Option<Served>,
}

#[derive(Clone)]
struct Served {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: String,
}

impl FlakyServer {
    pub fn new(mut rng: Rng) -> Self {
        Self(Arc::new(Mutex::new(State {
            started: Instant::now(),
            trouble: [0.02, 0.08, 0.15, 0.3][rng.usize(..4)],
            stores_429: rng.bool(),
            says_running_before_reused: rng.bool(),
            invalid_job: rng.u32(..12),
            rng,
            keys: HashMap::new(),
            effects: Vec::new(),
            requests: 0,
            told_reused: HashSet::new(),
            told_invalid: HashSet::new(),
            retries_of_invalid: 0,
        })))
    }

    /// An envelope from an hour before the schedule, with its response stored if it had a key.
    pub fn sent_earlier(&self, job: u32, key: Option<String>, body: Value) {
        let request =
            Seen { job, run: u32::MAX, body, key, is_void: false, number: 0, asks_for_a_replay: false };
        let (made_at, mut state) = (self.now() - secs(3600), self.state());
        state.effects.push(Effect { request: request.clone(), made_at, followed_by_5xx: None });
        let response = Some(Served::envelope(201, &state.effects, state.effects.len() - 1));
        state.keys.extend(
            request.key.map(|key| (key, KeyUse { body: request.body, since: Instant::now(), response })),
        );
        if state.invalid_job == job {
            state.invalid_job = u32::MAX;
        }
    }

    /// An envelope's id is its index.
    pub fn effects(&self) -> Vec<Effect> {
        self.state().effects.clone()
    }

    pub fn retries_of_invalid(&self) -> u32 {
        self.state().retries_of_invalid
    }

    pub fn now(&self) -> SystemTime {
        UNIX_EPOCH + secs(1_800_000_000) + self.state().started.elapsed()
    }

    /// The network's part.
    pub async fn carry(self, request: reqwest::Request) -> Reply {
        let seen = self.see(&request);
        let Seen { run, is_void, .. } = seen;
        if self.mishap() {
            return self.turn_away();
        }
        if self.mishap() {
            return self.lose(is_void).await;
        }
        // A task of its own, since the server carries on when its caller has gone.
        let served = tokio::spawn(self.clone().serve(seen));
        if self.mishap() {
            return self.lose(is_void).await;
        }
        let served = served.await.unwrap().with("date", &httpdate::fmt_http_date(self.now()));
        let Served { status, headers, body } = served;
        sleep(self.delay()).await;
        match (self.mishap(), self.mishap()) {
            (true, true) => reply(status, &headers, streamed(stream::pending())),
            (true, false) => reply(status, &headers, streamed(stream::iter([Err(io::Error::other("cut"))]))),
            (false, _) => {
                let mut state = self.state();
                state.told_invalid.extend((body == problem("invalid")).then_some(run));
                state.told_reused.extend((body == problem("idempotency-key-reused")).then_some(run));
                reply(status, &headers, body)
            }
        }
    }

    fn see(&self, request: &reqwest::Request) -> Seen {
        let header = |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap().to_owned());
        let body = request.body().and_then(|body| serde_json::from_slice(body.as_bytes().unwrap()).ok());
        let (run, mut state) = (header(RUN).unwrap().parse().unwrap(), self.state());
        state.retries_of_invalid += u32::from(state.told_invalid.contains(&run));
        state.requests += 1;
        Seen {
            job: header(JOB).unwrap().parse().unwrap(),
            run,
            body: body.unwrap_or_default(),
            key: header("idempotency-key"),
            is_void: request.url().path().ends_with("/void"),
            number: state.requests,
            asks_for_a_replay: state.told_reused.remove(&run),
        }
    }

    /// What shows that the request went no further.
    fn turn_away(&self) -> Reply {
        match self.state().rng.u8(..17) {
            0 => reply(308, &[], ""),
            1 => reply(421, &[], ""),
            2 => reply(425, &[("retry-after", "1".into())], ""),
            3 => reply(429, &[], problem("too-many-requests")),
            4 => reply(429, &[("ratelimit-reset", "1800000002".into()), ("date", START.into())], ""),
            5 => reply(401, &[], ""),
            6 => reply(413, &[], "<html>Too large</html>"),
            7..12 => broken(FailureMode::NoConnection),
            _ => broken(FailureMode::Unprocessed),
        }
    }

    /// Silence, or a gateway's own response, whether or not the request got through.
    async fn lose(&self, is_void: bool) -> Reply {
        sleep(self.delay()).await;
        let (html, wait) = ([("content-type", "text/html".into())], [("retry-after", "1".into())]);
        match self.state().rng.u8(..48) {
            0 => reply(200, &[], "<html>Back soon</html>"),
            1 => reply(200, &[], streamed(stream::iter([Err(io::Error::other("cut"))]))),
            2 => reply(200, &[], ""),
            3 => reply(202, &html, ""),
            4 => reply(202, &wait, ""),
            5 => reply(200, &[], r#"{"id":"req_1","error":{"message":"upstream failed"}}"#),
            6 => reply(302, &[], ""),
            7 => reply(403, &html, "<html>Just a moment</html>"),
            8 => reply(404, &[], ""),
            9 => reply(423, &wait, ""),
            10 => reply(499, &[], ""),
            11 => reply(504, &html, "<html>Gateway timeout</html>"),
            12 => reply(403, &[], r#"{"message":"Forbidden"}"#),
            13 => reply(409, &wait, ""),
            14 if !is_void => reply(200, &[], "null"),
            15 if !is_void => reply(202, &[], "{}"),
            _ => broken(FailureMode::Lost),
        }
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
        let claim = KeyUse { body: seen.body.clone(), since: Instant::now(), response: None };
        if let Some(key) = &seen.key {
            let mut state = self.state();
            match state.keys.get(key).filter(|held| held.since.elapsed() < DAY).cloned() {
                None => state.keys.insert(key.clone(), claim.clone()),
                Some(KeyUse { response: None, body, .. })
                    if body == seen.body || state.says_running_before_reused =>
                {
                    return Served::problem(409, "idempotency-in-progress");
                }
                Some(KeyUse { response: Some(stored), body, .. }) if body == seen.body => {
                    return stored.with("idempotent-replayed", "true");
                }
                Some(_) => return Served::problem(422, "idempotency-key-reused"),
            };
        }
        sleep(self.delay()).await;
        let response = if limited { Served::rate_limited() } else { self.work(&seen) };
        match seen.key {
            Some(key) if response.status >= 500 => _ = self.state().keys.remove(&key),
            Some(key) => {
                _ = self.state().keys.insert(key, KeyUse { response: Some(response.clone()), ..claim })
            }
            None => {}
        }
        response
    }

    fn work(&self, seen: &Seen) -> Served {
        if self.mishap() {
            return Served::problem(503, "unavailable");
        }
        if self.mishap() && self.mishap() {
            return Served::problem(402, "payment-required");
        }
        if seen.job == self.state().invalid_job {
            return Served::problem(422, "invalid");
        }
        let (fails, made_at) = (self.mishap(), self.now());
        let mut state = self.state();
        if seen.is_void && state.effects.iter().any(|effect| effect.request.job == seen.job) {
            return Served::problem([400, 409, 422][state.rng.usize(..3)], "invalid-transition");
        }
        let followed_by_5xx = fails.then(|| [500, 500, 502, 503][state.rng.usize(..4)]);
        let has_its_id = |effect: &Effect| effect.request.body["externalId"] == seen.body["externalId"];
        let existing =
            state.effects.iter().position(has_its_id).filter(|_| seen.body["dedupeOn"] == "external_id");
        if existing.is_none() {
            state.effects.push(Effect { request: seen.clone(), made_at, followed_by_5xx });
        }
        match (followed_by_5xx, existing) {
            (Some(status), _) => Served::problem(status, "internal"),
            (None, None) => Served::envelope(201, &state.effects, state.effects.len() - 1),
            (None, Some(id)) => Served::envelope(200, &state.effects, id).with("x-deduplicated", "true"),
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

impl Served {
    fn envelope(status: u16, effects: &[Effect], id: usize) -> Self {
        let Effect { request, made_at, .. } = &effects[id];
        let body =
            json!({"id": id, "createdAt": Timestamp::from(*made_at), "metadata": request.body["metadata"]});
        Self { status, headers: vec![("content-type", "application/json".into())], body: body.to_string() }
    }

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
