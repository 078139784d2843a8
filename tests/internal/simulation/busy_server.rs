//! A server that works, but has limits: outages, a capacity, a rate limit and random faults.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use tokio::time::{Instant, sleep};

use super::{ENVELOPE, Reply, broken, client_with, millis, problem, reply};
use crate::Client;
use crate::engine::failure_mode::FailureMode;

/// How long it takes to turn a request away.
const ROUND_TRIP: Duration = millis(2);

#[derive(Debug, Clone)]
pub struct BusyServer {
    pub latency: Duration,
    /// It sheds what is beyond this many at a time.
    pub capacity: usize,
    pub fault_rate: f64,
    /// So many requests in each period.
    pub limiter: (Limiter, u32, Duration),
    pub outage: (Outage, Range<Duration>),
}

/// Only `Announced` sends `RateLimit` headers. The others tell only by `Retry-After`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Limiter {
    None,
    Fixed,
    Announced,
    Sliding,
    Bucket,
}

#[derive(Debug, Clone, Copy)]
pub enum Outage {
    Unavailable,
    Refusing,
    Resetting,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Record {
    pub took: Duration,
    pub requests: u32,
    pub served: u32,
    pub most_in_flight: usize,
}

struct State {
    record: Record,
    rng: Rng,
    /// When the requests of this period were counted.
    counted: VecDeque<Duration>,
    /// When the bucket would be full again.
    full_at: Duration,
    /// When each request that is being worked on will be done.
    working: VecDeque<Duration>,
}

impl BusyServer {
    pub fn healthy(latency: Duration) -> Self {
        let outage = (Outage::Unavailable, Duration::ZERO..Duration::ZERO);
        Self {
            latency,
            capacity: usize::MAX,
            fault_rate: 0.0,
            limiter: (Limiter::None, 0, Duration::ZERO),
            outage,
        }
    }

    /// A client of this server, and what has happened so far.
    pub fn start(self, max_in_flight: usize, seed: u64) -> (Client, impl Fn() -> Record) {
        let (record, counted, full_at, working) = Default::default();
        let state =
            Arc::new(Mutex::new(State { record, rng: Rng::with_seed(seed), counted, full_at, working }));
        let (start, shared, in_flight) = (Instant::now(), state.clone(), Arc::new(()));
        let client = client_with(max_in_flight, move |_| {
            let (state, this_request) = (&mut *shared.lock().unwrap(), in_flight.clone());
            state.record.requests += 1;
            state.record.most_in_flight = state.record.most_in_flight.max(Arc::strong_count(&in_flight) - 1);
            let (delay, reply) = self.respond(state, start.elapsed());
            async move {
                sleep(delay).await;
                drop(this_request);
                reply
            }
        });
        (client, move || Record { took: start.elapsed(), ..state.lock().unwrap().record })
    }

    fn respond(&self, state: &mut State, now: Duration) -> (Duration, Reply) {
        let unavailable = || reply(503, &[], "");
        match self.outage.0 {
            _ if !self.outage.1.contains(&now) => {}
            Outage::Unavailable => return (ROUND_TRIP, unavailable()),
            Outage::Refusing => return (ROUND_TRIP, broken(FailureMode::NoConnection)),
            Outage::Resetting => return (ROUND_TRIP, broken(FailureMode::Lost)),
        }
        state.working.retain(|done| *done > now);
        if state.working.len() >= self.capacity || state.rng.f64() < self.fault_rate {
            return (ROUND_TRIP, unavailable());
        }
        let (wait, mut headers) = self.count(state, now);
        if let Some(wait) = wait {
            headers.push(("retry-after", wait.as_secs_f64().ceil().to_string()));
            return (ROUND_TRIP, reply(429, &headers, problem("rate-limited")));
        }
        state.working.push_back(now + self.latency);
        state.record.served += 1;
        (self.latency, reply(201, &headers, ENVELOPE))
    }

    /// The wait that the limit asks for, if any, and its headers.
    fn count(&self, state: &mut State, now: Duration) -> (Option<Duration>, Vec<(&'static str, String)>) {
        let (limiter, requests, period) = self.limiter;
        let expires = |counted: Duration| match limiter {
            Limiter::Sliding => counted + period,
            _ => period * (counted.div_duration_f64(period) as u32 + 1),
        };
        let wait = match limiter {
            Limiter::None => None,
            Limiter::Bucket => {
                let full_at = state.full_at.max(now) + period / requests;
                let wait = full_at.checked_sub(now + period).filter(|wait| !wait.is_zero());
                state.full_at = if wait.is_none() { full_at } else { state.full_at };
                wait
            }
            Limiter::Fixed | Limiter::Announced | Limiter::Sliding => {
                state.counted.retain(|counted| expires(*counted) > now);
                let wait =
                    (state.counted.len() >= requests as usize).then(|| expires(state.counted[0]) - now);
                state.counted.extend(wait.is_none().then_some(now));
                wait
            }
        };
        let announce = || {
            let (remaining, reset) = (requests as usize - state.counted.len(), expires(now) - now);
            super::rate_limit_headers(requests, remaining, reset.as_secs_f64().ceil())
        };
        (wait, if limiter == Limiter::Announced { announce() } else { Vec::new() })
    }
}
