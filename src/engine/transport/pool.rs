//! Pools of connections: whose they are, which of them a request takes, and retiring those that have gone dead.

use std::future::pending;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::Version;
use tokio::runtime::{self, Handle};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::http_settings::{HttpClient, HttpSettings, PING_TIMEOUT, Traffic};
use crate::lock;
use crate::result::failure::Failure;

/// A pool that has given no response for this long may be dead.
const SUSPECT_AFTER: Duration = Duration::from_secs(1);

/// hyper ends a connection whose ping is late, whatever else moves on it, and a ping waits behind the bytes that
/// were written before it. This many leave within the ping's timeout at about 100 kbit/s.
const AHEAD_OF_PING: u64 = 64 << 10;
/// After a late ping, requests go without pings for this long, in case the link was slow and not dead.
const LATE_PING_LAPSES: Duration = Duration::from_secs(120);

/// A pool for each runtime. A connection is driven by the runtime that opened it, so a call from another would
/// wait for as long as that one is idle.
#[derive(Default)]
pub(super) struct Pools(Mutex<Vec<(Option<Owner>, Arc<Pool>)>>);

struct Owner {
    runtime: runtime::Id,
    /// A task that ends only with the runtime.
    witness: AbortOnDropHandle<()>,
}

impl Pools {
    /// The current runtime's pool. It takes over one that has no live owner, since a new one must read the root
    /// certificates again.
    pub fn current(&self) -> Arc<Pool> {
        let (runtime, mut pools) = (Handle::current(), lock(&self.0));
        let live_id = |owner: &Option<Owner>| {
            owner.as_ref().filter(|owner| !owner.witness.is_finished()).map(|owner| owner.runtime)
        };
        if let Some((_, pool)) = pools.iter().find(|(owner, _)| live_id(owner) == Some(runtime.id())) {
            return pool.clone();
        }
        let free = pools.iter().position(|(owner, _)| live_id(owner).is_none());
        let pool = free.map(|index| pools.swap_remove(index).1).unwrap_or_default();
        let witness = AbortOnDropHandle::new(runtime.spawn(pending()));
        pools.push((Some(Owner { runtime: runtime.id(), witness }), pool.clone()));
        pool
    }

    /// A new pool, for the first runtime that needs one.
    pub fn spare(&self) -> Arc<Pool> {
        let pool = Arc::<Pool>::default();
        lock(&self.0).push((None, pool.clone()));
        pool
    }
}

#[derive(Default)]
pub(super) struct Pool(Mutex<PoolState>);

#[derive(Default)]
struct PoolState {
    /// reqwest cannot drop a client's connections, so they are retired by dropping the client.
    connections: [Connections; Traffic::KINDS],
    generation: u64,
    /// Only HTTP/2 has pings.
    is_http_1: bool,
    last_late_ping: Option<Instant>,
}

#[derive(Default)]
struct Connections {
    /// For `http` and for `https`, each built when it is first needed.
    clients: [Option<Arc<HttpClient>>; 2],
    /// The bytes of the requests that are under way.
    load: u64,
    last_response: Option<Instant>,
}

impl Pool {
    /// Gives a place to a request of `size` bytes.
    pub fn admit(self: Arc<Self>, is_transfer: bool, size: u64) -> Checkout {
        let (now, mut state) = (Instant::now(), lock(&self.0));
        let may_be_slow = state.last_late_ping.is_some_and(|last| now - last < LATE_PING_LAPSES);
        let traffic = match state.connections[Traffic::Pinged as usize].load + size {
            _ if is_transfer => Traffic::Files,
            load if state.is_http_1 || load <= AHEAD_OF_PING && !may_be_slow => Traffic::Pinged,
            _ => Traffic::Unpinged,
        };
        state.connections[traffic as usize].load += size;
        let generation = state.generation;
        drop(state);
        Checkout { pool: self, traffic, size, generation, sent: now, has_response: false }
    }

    /// Whether it has served requests, but none lately.
    pub fn is_quiet(&self) -> bool {
        let last = lock(&self.0).connections.iter().filter_map(|some| some.last_response).max();
        last.is_some_and(|last| last.elapsed() >= SUSPECT_AFTER)
    }
}

/// One request's place in a pool.
pub(super) struct Checkout {
    pool: Arc<Pool>,
    traffic: Traffic,
    size: u64,
    generation: u64,
    sent: Instant,
    has_response: bool,
}

impl Checkout {
    pub fn client(&self, settings: &HttpSettings, is_https: bool) -> Result<Arc<HttpClient>, Failure> {
        match &mut lock(&self.pool.0).connections[self.traffic as usize].clients[usize::from(is_https)] {
            Some(client) => Ok(client.clone()),
            unbuilt => Ok(unbuilt.insert(settings.build(self.traffic, is_https)?.into()).clone()),
        }
    }

    pub fn record(&mut self, result: &reqwest::Result<reqwest::Response>) {
        let (now, mut state) = (Instant::now(), lock(&self.pool.0));
        match result {
            Ok(response) => {
                self.has_response = true;
                state.is_http_1 = response.version() < Version::HTTP_2;
                if state.generation == self.generation {
                    state.connections[self.traffic as usize].last_response = Some(now);
                }
            }
            Err(error) if error.is_timeout() && !error.is_connect() => state.last_late_ping = Some(now),
            Err(_) => {}
        }
    }

    /// Its attempt has broken off. In a body, a late ping shows only as a broken pipe, so time has to tell.
    pub fn record_break(&self) {
        if self.traffic == Traffic::Pinged && self.has_response && self.sent.elapsed() >= PING_TIMEOUT {
            lock(&self.pool.0).last_late_ping = Some(Instant::now());
        }
    }

    /// Drops the pool's connections, which are as old as the one that failed. Of the requests that shared them,
    /// only the first does so.
    pub fn retire(&self) {
        let mut state = lock(&self.pool.0);
        if state.generation == self.generation {
            (state.generation, state.connections) = (self.generation + 1, Default::default());
        }
    }

    /// As `retire`, unless a response has come meanwhile and so shows that these connections are alive.
    pub fn retire_if_silent(&self) {
        if lock(&self.pool.0).connections[self.traffic as usize].last_response <= Some(self.sent) {
            self.retire();
        }
    }
}

impl Drop for Checkout {
    fn drop(&mut self) {
        // A caller's own timeout comes before the client's, and the next call must not meet the same silence.
        if self.sent.elapsed() >= SUSPECT_AFTER {
            self.retire_if_silent();
        }
        let mut state = lock(&self.pool.0);
        if state.generation == self.generation {
            state.connections[self.traffic as usize].load -= self.size;
        }
    }
}
