//! The response to each request.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{iter, mem};

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use futures_util::stream;
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::Request;
use hyper::body::{Frame, Incoming};
use hyper::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderValue, RETRY_AFTER};
use serde::Deserialize;

use super::envelopes::{Claim, Created, Envelopes, hash};
use super::{Behaviour, FIRST_UNCOUNTED, Limit, Tally, bodies};

type Response = hyper::Response<BoxBody<Bytes, Infallible>>;

/// A polled envelope is completed at this look.
pub const LOOKS_TO_COMPLETE: u64 = 3;

/// The time that it takes to turn a request away, in an outage or for the capacity or the limit.
const REJECTION: Duration = Duration::from_millis(10);

pub struct Service {
    behaviour: Behaviour,
    pages: Vec<Bytes>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    tally: Tally,
    envelopes: Envelopes,
    first_request: Option<Instant>,
    at_work: u64,
    /// By API key: when the window ends, and the requests that it has let through.
    windows: HashMap<Option<HeaderValue>, (Instant, u64)>,
    /// By the call's number.
    attempts: HashMap<u64, u64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Create<'a> {
    external_id: Option<&'a str>,
    dedupe_on: Option<&'a str>,
    #[serde(borrow)]
    recipients: Vec<Recipient<'a>>,
}

#[derive(Deserialize)]
struct Recipient<'a> {
    email: &'a str,
}

impl Service {
    pub fn new(behaviour: Behaviour) -> Self {
        let Behaviour { pages, page_size, misshapen, .. } = behaviour;
        let pages = (0..pages).map(|number| bodies::page(number, pages, page_size, misshapen)).collect();
        Self { behaviour, pages, state: Mutex::default() }
    }

    pub fn take_tally(&self) -> Tally {
        let State { mut tally, envelopes, .. } = mem::take(&mut *self.state());
        for made in envelopes.counts(FIRST_UNCOUNTED) {
            tally.served += 1;
            tally.doubled += made - 1;
        }
        tally
    }

    /// An error closes the connection without a response.
    pub async fn respond(self: Arc<Self>, request: Request<Incoming>) -> Result<Response> {
        let (head, body) = request.into_parts();
        let query = head.uri.query().unwrap_or_default();
        match (head.method.as_str(), head.uri.path()) {
            ("POST", "/v1/envelopes") => {
                let body = body.collect().await?.to_bytes();
                let create: Create = serde_json::from_slice(&body)?;
                // A call is known by whom it mails, since its key and its id are the client's to choose.
                let call = number_in(create.recipients.first().context("no recipient")?.email)?;
                let key = head.headers.get("idempotency-key").context("no key")?.as_bytes();
                self.admit(call, &head.headers, self.create(call, key, &body, &create)).await
            }
            ("GET", "/v1/sso/discover") => self.admit(0, &head.headers, self.discover()).await,
            ("GET", "/v1/envelopes") => self.admit(0, &head.headers, self.page(query)).await,
            ("POST", "/v1/files") => self.admit(0, &head.headers, self.upload(body)).await,
            ("GET", path) if path.ends_with("/document") => {
                self.admit(number_in(path)?, &head.headers, async { self.download() }).await
            }
            ("POST", path) if path.ends_with("/void") => {
                let call = number_in(path)?;
                self.admit(call, &head.headers, async { json(200, bodies::envelope(call, "voided", false)) })
                    .await
            }
            ("GET", path) if path.starts_with("/v1/envelopes/") => {
                let call = number_in(path)?;
                self.admit(call, &head.headers, async { self.look(call) }).await
            }
            _ => problem(404, "not-found"),
        }
    }

    /// Counts a request, and does its `work` if the outage, the capacity and the rate limit allow.
    async fn admit(
        &self,
        call: u64,
        request: &HeaderMap,
        work: impl Future<Output = Result<Response>>,
    ) -> Result<Response> {
        let Behaviour { outage, capacity, limit, .. } = self.behaviour;
        let mut headers = HeaderMap::new();
        let rejected = {
            let mut state = self.state();
            state.tally.requests += u64::from(call < FIRST_UNCOUNTED);
            let is_down = state.first_request.get_or_insert_with(Instant::now).elapsed() < outage;
            if is_down || Some(state.at_work) == capacity {
                Some((503, "unavailable"))
            } else if limit.is_some_and(|limit| !state.allows(limit, request, &mut headers)) {
                Some((429, "rate-limited"))
            } else {
                state.at_work += 1;
                None
            }
        };
        let mut response = match rejected {
            Some((status, name)) => {
                take(REJECTION).await;
                problem(status, name)?
            }
            None => {
                let response = work.await;
                self.state().at_work -= 1;
                response?
            }
        };
        response.headers_mut().extend(headers);
        Ok(response)
    }

    async fn create(&self, call: u64, key: &[u8], body: &[u8], create: &Create<'_>) -> Result<Response> {
        let Behaviour { latency, unavailable, responses_lost, seed, problem_size, .. } = self.behaviour;
        if let Some(errors) = problem_size {
            return json(422, bodies::problem("invalid-request", errors));
        }
        let claim = self.state().envelopes.claim(key, body);
        take(latency).await;

        let mut state = self.state();
        let luck = fastrand::Rng::with_seed(hash((seed, call, state.count_attempt(call)))).f64();
        let created = match claim {
            Claim::InProgress => return problem(409, "idempotency-in-progress"),
            Claim::Reused => return problem(422, "idempotency-key-reused"),
            Claim::Replay(created) => created,
            Claim::Granted if luck < unavailable => {
                state.envelopes.release(key);
                return problem(503, "unavailable");
            }
            Claim::Granted => {
                state.envelopes.create(call, key, create.external_id, create.dedupe_on == Some("external_id"))
            }
        };
        if (unavailable..unavailable + responses_lost).contains(&luck) {
            bail!("the response is lost");
        }
        let is_new = matches!(created, Created::New);
        let mut response = json(if is_new { 201 } else { 200 }, bodies::envelope(call, "sent", false))?;
        let marks = [("x-deduplicated", !is_new), ("idempotent-replayed", matches!(claim, Claim::Replay(_)))];
        for (name, _) in marks.into_iter().filter(|(_, applies)| *applies) {
            response.headers_mut().insert(name, HeaderValue::from_static("true"));
        }
        Ok(response)
    }

    async fn discover(&self) -> Result<Response> {
        take(self.behaviour.latency).await;
        self.state().tally.served += 1;
        json(200, r#"{"enabled":false}"#)
    }

    async fn page(&self, query: &str) -> Result<Response> {
        take(self.behaviour.latency).await;
        let cursor = query.split('&').find_map(|pair| pair.strip_prefix("cursor="));
        json(200, self.pages.get(cursor.map_or(Ok(0), str::parse)?).cloned().context("no such page")?)
    }

    async fn upload(&self, mut body: Incoming) -> Result<Response> {
        let mut size = 0;
        while let Some(frame) = body.frame().await {
            size += frame?.data_ref().map_or(0, Bytes::len) as u64;
        }
        let tally = &mut self.state().tally;
        tally.bytes_uploaded += size;
        if self.behaviour.first_upload_fails && tally.requests == 1 {
            return problem(503, "unavailable");
        }
        json(201, r#"{"id":"file_1"}"#)
    }

    fn download(&self) -> Result<Response> {
        self.state().tally.downloads += 1;
        let mib = self.behaviour.download_mib;
        let block = Bytes::from(b"%PDF-1.7 %%EOF \n".repeat(1 << 16));
        let frames = iter::repeat_n(block, mib).map(|bytes| Ok(Frame::data(bytes)));
        let head = hyper::Response::builder()
            .header(CONTENT_TYPE, "application/pdf")
            .header(CONTENT_LENGTH, mib << 20);
        Ok(head.body(StreamBody::new(stream::iter(frames)).boxed())?)
    }

    fn look(&self, call: u64) -> Result<Response> {
        let status = if self.state().count_attempt(call) < LOOKS_TO_COMPLETE { "sent" } else { "completed" };
        json(200, bodies::envelope(call, status, false))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no request panics")
    }
}

impl State {
    fn count_attempt(&mut self, call: u64) -> u64 {
        *self.attempts.entry(call).and_modify(|attempts| *attempts += 1).or_insert(1)
    }

    /// Takes a request from its key's window, and writes the headers that tell the client so.
    fn allows(&mut self, limit: Limit, request: &HeaderMap, response: &mut HeaderMap) -> bool {
        let now = Instant::now();
        let (ends, used) = self.windows.entry(request.get(AUTHORIZATION).cloned()).or_insert((now, 0));
        if *ends <= now {
            (*ends, *used) = (now + limit.window, 0);
        }
        let (is_allowed, reset) = (*used < limit.requests, (*ends - now).as_secs_f64().ceil() as u64);
        if is_allowed {
            *used += 1;
            self.tally.windows_used_up += u64::from(*used == limit.requests);
        } else {
            response.insert(RETRY_AFTER, reset.into());
        }
        response.insert("ratelimit-limit", limit.requests.into());
        response.insert("ratelimit-remaining", (limit.requests - *used).into());
        response.insert("ratelimit-reset", reset.into());
        is_allowed
    }
}

/// Even a sleep of no time would wait for the timer's next millisecond.
async fn take(time: Duration) {
    if !time.is_zero() {
        tokio::time::sleep(time).await;
    }
}

/// The 7 of `ada-7@example.com` or `/v1/envelopes/offer-7/document`.
fn number_in(text: &str) -> Result<u64> {
    let (_, rest) = text.split_once('-').context("no number")?;
    Ok(rest.split(['@', '/']).next().unwrap_or(rest).parse()?)
}

fn json(status: u16, body: impl Into<Bytes>) -> Result<Response> {
    let media_type = if status < 400 { "application/json" } else { "application/problem+json" };
    let head = hyper::Response::builder().status(status).header(CONTENT_TYPE, media_type);
    Ok(head.body(Full::new(body.into()).boxed())?)
}

fn problem(status: u16, name: &str) -> Result<Response> {
    json(status, bodies::problem(name, 0))
}
