//! A world's server, with no socket.

use std::collections::VecDeque;
use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use tokio::time::{Instant, sleep};

use super::world::{Limit, Limiter, Poison, REJECTION, World};

/// A request names its call by this and a number, in its path or its body.
pub const CALL: &str = "call_";

#[derive(Clone)]
pub struct Server(Arc<Mutex<State>>);

struct State {
    world: World,
    start: Instant,
    rng: Rng,
    requests: usize,
    /// When each request that is being served will be done. In a queue, when each worker will be free.
    busy_until: Vec<f64>,
    /// When each request that the limit has counted will be forgotten.
    counted_until: VecDeque<f64>,
    bucket_full_at: f64,
}

struct Reply {
    after: f64,
    status: u16,
    retry_after: Option<f64>,
}

impl Server {
    pub fn new(world: &World) -> Self {
        Self(Arc::new(Mutex::new(State {
            world: world.clone(),
            start: Instant::now(),
            rng: Rng::with_seed(!world.seed),
            requests: 0,
            busy_until: vec![0.0; world.queue.map_or(0, |queue| queue.workers)],
            counted_until: VecDeque::new(),
            bucket_full_at: 0.0,
        })))
    }

    pub fn requests(&self) -> usize {
        self.0.lock().unwrap().requests
    }

    pub async fn respond(self, request: reqwest::Request) -> http::Response<reqwest::Body> {
        let reply = self.0.lock().unwrap().reply(call_of(&request));
        let Some(Reply { after, status, retry_after }) = reply else { return pending().await };
        // In two steps, since a frozen process sees its timers ring before it reads its sockets.
        let last_step = Duration::from_millis(1);
        sleep(Duration::from_secs_f64(after) - last_step).await;
        sleep(last_step).await;

        let mut response = http::Response::builder();
        if let Some(wait) = retry_after {
            response = response.header("retry-after", wait.ceil().to_string());
        }
        let (status, body) = match status {
            200 if request.method() == http::Method::POST => (201, r#"{"id":"env_1"}"#),
            200 => (200, r#"{"id":"env_1"}"#),
            _ => (status, ""),
        };
        response.status(status).body(body.into()).unwrap()
    }
}

fn call_of(request: &reqwest::Request) -> usize {
    let body = str::from_utf8(request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default()).unwrap();
    let (_, rest) = body.split_once(CALL).or(request.url().path().split_once(CALL)).unwrap();
    rest.split(|letter: char| !letter.is_ascii_digit()).next().unwrap().parse().unwrap()
}

impl State {
    /// `None` if it hangs.
    fn reply(&mut self, call: usize) -> Option<Reply> {
        self.requests += 1;
        let now = self.start.elapsed().as_secs_f64();
        let reject = |status, retry_after| Some(Reply { after: REJECTION, status, retry_after });
        let latency = self.world.latency * (0.7 + 0.6 * self.rng.f64());

        if let Some(outage) = self.world.outage.as_ref().filter(|outage| outage.time_left(now).is_some()) {
            return reject(outage.status, None);
        }
        if let Some(limit) = self.world.limit
            && let Some(wait) = self.count(limit, now)
        {
            return reject(429, limit.names_a_wait.then_some(wait));
        }
        if let Some(Poison { status, .. }) = self.world.poison_of(call) {
            return reject(status?, (status == Some(429)).then_some(30.0));
        }
        let noise = self.world.noise;
        if self.rng.f64() < noise.share {
            let after = if noise.is_slow { latency } else { REJECTION };
            return Some(Reply { after, status: noise.status, retry_after: None });
        }
        if let Some(capacity) = self.world.capacity {
            self.busy_until.retain(|done| *done > now);
            if self.busy_until.len() >= capacity {
                return reject(503, None);
            }
            self.busy_until.push(now + latency);
        }
        let mut reply = Reply { after: latency, status: 200, retry_after: None };
        if let Some(queue) = self.world.queue {
            let free_at = self.busy_until.iter_mut().min_by(|a, b| a.total_cmp(b)).unwrap();
            *free_at = free_at.max(now) + latency;
            reply.after = *free_at - now;
            if let Some(patience) = queue.gateway.filter(|patience| reply.after > *patience) {
                (reply.after, reply.status) = (patience, 504);
            }
        }
        Some(reply)
    }

    /// Counts a request, or gives the time until the limit has room for one.
    fn count(&mut self, limit: Limit, now: f64) -> Option<f64> {
        let (period, until) = match limit.kind {
            Limiter::Fixed { period, phase } => {
                (period, (((now + phase) / period).floor() + 1.0) * period - phase)
            }
            Limiter::Sliding { period } => (period, now + period),
            Limiter::Bucket { burst } => {
                let per_second = limit.per_second_at(now);
                let full_at = self.bucket_full_at.max(now) + 1.0 / per_second;
                let wait = full_at - now - burst / per_second;
                if wait > 1e-9 {
                    return Some(wait);
                }
                self.bucket_full_at = full_at;
                return None;
            }
        };
        while self.counted_until.front().is_some_and(|until| *until <= now) {
            self.counted_until.pop_front();
        }
        if self.counted_until.len() >= (limit.per_second * period).round() as usize {
            return Some(self.counted_until[0] - now);
        }
        self.counted_until.push_back(until);
        None
    }
}
