//! The answer to each request, and the books that are kept of them.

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
use hyper::body::{Frame, Incoming};
use hyper::header::{CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER};
use hyper::{Request, Response};
use serde::Deserialize;

use super::{Behaviour, Tally, bodies};

type Answer = Response<BoxBody<Bytes, Infallible>>;

/// A polled envelope is completed at this look.
pub const LOOKS_TO_COMPLETE: u64 = 3;

pub struct Service {
    behaviour: Behaviour,
    pages: Vec<Bytes>,
    books: Mutex<Books>,
}

#[derive(Default)]
struct Books {
    tally: Tally,
    first_request: Option<Instant>,
    /// When the rate limit's window ends, and the requests that it has let through.
    window: Option<(Instant, u64)>,
    /// By the number in the external id, or in the path.
    calls: HashMap<u64, Call>,
}

#[derive(Default)]
struct Call {
    attempts: u64,
    /// Each has made an envelope.
    keys: Vec<Vec<u8>>,
}

impl Service {
    pub fn new(behaviour: Behaviour) -> Self {
        let Behaviour { pages, page_size, misshapen, .. } = behaviour;
        let pages = (0..pages).map(|number| bodies::page(number, pages, page_size, misshapen)).collect();
        Self { behaviour, pages, books: Mutex::default() }
    }

    pub fn take_tally(&self) -> Tally {
        let Books { tally, calls, .. } = mem::take(&mut *self.books());
        let made = calls.values().map(|call| call.keys.len() as u64).filter(|made| *made > 0);
        Tally { envelopes: made.clone().sum(), distinct_envelopes: made.count() as u64, ..tally }
    }

    /// An error closes the connection without an answer.
    pub async fn answer(self: Arc<Self>, request: Request<Incoming>) -> Result<Answer> {
        let is_down = self.count_request() < self.behaviour.outage;
        if !self.behaviour.latency.is_zero() {
            tokio::time::sleep(self.behaviour.latency).await;
        }
        match (request.method().as_str(), request.uri().path()) {
            _ if is_down => problem(503, "unavailable", 0),
            ("POST", "/v1/envelopes") => self.create(request).await,
            ("POST", "/v1/files") => self.upload(request.into_body()).await,
            ("GET", "/v1/envelopes") => self.page(request.uri().query().unwrap_or_default()),
            ("GET", "/v1/sso/discover") => self.discover(),
            ("GET", path) if path.ends_with("/document") => self.download(),
            ("GET", path) if path.starts_with("/v1/envelopes/") => self.look(number_in(path)?),
            _ => problem(404, "not-found", 0),
        }
    }

    /// Gives the time since the first.
    fn count_request(&self) -> Duration {
        let mut books = self.books();
        books.tally.requests += 1;
        books.first_request.get_or_insert_with(Instant::now).elapsed()
    }

    async fn create(&self, request: Request<Incoming>) -> Result<Answer> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Create<'a> {
            external_id: &'a str,
        }

        let key = request.headers().get("idempotency-key").context("no key")?.as_bytes().to_vec();
        let body = request.into_body().collect().await?.to_bytes();
        let number = number_in(serde_json::from_slice::<Create>(&body)?.external_id)?;
        let Behaviour { unavailable, answers_lost, seed, problem_size, .. } = self.behaviour;
        if let Some(faults) = problem_size {
            return problem(422, "invalid-request", faults);
        }

        let mut books = self.books();
        let call = books.calls.entry(number).or_default();
        call.attempts += 1;
        let luck = fastrand::Rng::with_seed((seed << 48) | (call.attempts << 32) | number).f64();
        if luck < unavailable {
            return problem(503, "unavailable", 0);
        }
        let is_replay = call.keys.contains(&key);
        if !is_replay {
            call.keys.push(key);
        }
        if luck < unavailable + answers_lost {
            bail!("the answer is lost");
        }
        let mut answer = json(201, bodies::envelope(number, "sent", false))?;
        if is_replay {
            answer.headers_mut().insert("idempotent-replayed", "true".parse()?);
        }
        Ok(answer)
    }

    async fn upload(&self, mut body: Incoming) -> Result<Answer> {
        let mut size = 0;
        while let Some(frame) = body.frame().await {
            size += frame?.data_ref().map_or(0, Bytes::len) as u64;
        }
        let tally = &mut self.books().tally;
        tally.bytes_uploaded += size;
        if self.behaviour.first_upload_fails && tally.requests == 1 {
            return problem(503, "unavailable", 0);
        }
        json(201, r#"{"id":"file_1"}"#)
    }

    fn page(&self, query: &str) -> Result<Answer> {
        let cursor = query.split('&').find_map(|pair| pair.strip_prefix("cursor="));
        json(200, self.pages.get(cursor.map_or(Ok(0), str::parse)?).cloned().context("no such page")?)
    }

    fn discover(&self) -> Result<Answer> {
        let (limit, length) = self.behaviour.limit.context("no limit is set")?;
        let (mut books, now) = (self.books(), Instant::now());
        let (ends, used) = books.window.filter(|(ends, _)| now < *ends).unwrap_or((now + length, 0));
        books.window = Some((ends, limit.min(used + 1)));
        let reset = (ends - now).as_secs_f64().ceil() as u64;

        let mut answer = json(200, r#"{"enabled":false}"#)?;
        if used == limit {
            books.tally.rate_limited += 1;
            answer = problem(429, "rate-limited", 0)?;
            answer.headers_mut().insert(RETRY_AFTER, reset.into());
        }
        answer.headers_mut().insert("ratelimit-limit", limit.into());
        answer.headers_mut().insert("ratelimit-remaining", limit.saturating_sub(used + 1).into());
        answer.headers_mut().insert("ratelimit-reset", reset.into());
        Ok(answer)
    }

    fn download(&self) -> Result<Answer> {
        let mib = self.behaviour.download_mib;
        let frames =
            iter::repeat_n(Bytes::from(vec![b'%'; 1 << 20]), mib).map(|bytes| Ok(Frame::data(bytes)));
        let head =
            Response::builder().header(CONTENT_TYPE, "application/pdf").header(CONTENT_LENGTH, mib << 20);
        Ok(head.body(StreamBody::new(stream::iter(frames)).boxed())?)
    }

    fn look(&self, number: u64) -> Result<Answer> {
        let mut books = self.books();
        let call = books.calls.entry(number).or_default();
        call.attempts += 1;
        let status = if call.attempts < LOOKS_TO_COMPLETE { "sent" } else { "completed" };
        json(200, bodies::envelope(number, status, false))
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().expect("no request panics")
    }
}

/// The 7 of `offer-7`.
fn number_in(name: &str) -> Result<u64> {
    Ok(name.rsplit_once('-').context("no number")?.1.parse()?)
}

fn json(status: u16, body: impl Into<Bytes>) -> Result<Answer> {
    let media_type = if status < 400 { "application/json" } else { "application/problem+json" };
    Ok(Response::builder()
        .status(status)
        .header(CONTENT_TYPE, media_type)
        .body(Full::new(body.into()).boxed())?)
}

fn problem(status: u16, name: &str, faults: usize) -> Result<Answer> {
    json(status, bodies::problem(name, faults))
}
