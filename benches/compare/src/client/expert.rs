//! The Tuned and Adaptive peers: the stock client's parts, as an expert would set them up.

use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use hyper::http::Extensions;
use reqwest::header::RETRY_AFTER;
use reqwest::{Request, Response, StatusCode};
use reqwest_middleware::{ClientBuilder, Middleware, Next, Result};
use reqwest_retry::policies::ExponentialBackoff;
use reqwest_retry::{
    Jitter, RetryTransientMiddleware, Retryable, RetryableStrategy, default_on_request_success,
};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until};
use tower_acc::{Aimd, Algorithm};

/// The timeout, the pings and the cap are bonafide-sdk's own, so that no row only compares two numbers.
pub const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_IN_FLIGHT: usize = 100;

pub fn tune(http: reqwest::ClientBuilder) -> reqwest::ClientBuilder {
    http.timeout(ATTEMPT_TIMEOUT)
        .http2_keep_alive_interval(Duration::from_secs(2))
        .http2_keep_alive_timeout(Duration::from_secs(5))
        // Unread responses then cannot use up the connection's window.
        .http2_initial_connection_window_size(1 << 30)
        // The usual defence against a network that forgets idle connections.
        .pool_idle_timeout(Duration::from_secs(20))
}

pub fn middleware(http: reqwest::Client, max_in_flight: Option<usize>, adapts: bool) -> ClientBuilder {
    let policy = ExponentialBackoff::builder()
        .retry_bounds(Duration::from_millis(50), Duration::from_secs(8))
        .jitter(Jitter::Bounded)
        // Twenty can be used up within a 45 s outage.
        .build_with_max_retries(30);
    // The gate is inside the retries, so a call that backs off holds no permit.
    ClientBuilder::new(http)
        .with(RetryTransientMiddleware::new_with_policy_and_strategy(policy, EveryCallHasAKey))
        .with(Gate::new(max_in_flight.unwrap_or(MAX_IN_FLIGHT), adapts))
}

/// reqwest-retry's own strategy gives up on a failed ping, and on the 409 of a request still in progress.
struct EveryCallHasAKey;

impl RetryableStrategy for EveryCallHasAKey {
    fn handle(&self, result: &Result<Response>) -> Option<Retryable> {
        match result {
            Ok(response) if response.status() != StatusCode::CONFLICT => default_on_request_success(response),
            _ => Some(Retryable::Transient),
        }
    }
}

/// Bounds the requests in flight, and holds them all back for a `Retry-After`.
///
/// tower-acc's own `ConcurrencyLimit` cannot shrink while calls are queued, since a returned permit goes to
/// the next of them before it can be withdrawn. So its `Aimd` sizes this semaphore instead.
struct Gate {
    semaphore: Semaphore,
    state: Mutex<State>,
}

struct State {
    paused_until: Instant,
    permits: usize,
    aimd: Option<Aimd>,
}

impl Gate {
    fn new(permits: usize, adapts: bool) -> Self {
        // By default it takes any response after 5 s for a failure, and so sends a slow server one at a time.
        let aimd = Aimd::builder().timeout(ATTEMPT_TIMEOUT).min_limit(1).max_limit(permits);
        let aimd = adapts.then(|| aimd.initial_limit(permits).build());
        let state = State { paused_until: Instant::now(), permits, aimd };
        Self { semaphore: Semaphore::new(permits), state: Mutex::new(state) }
    }

    fn pause(&self) -> Option<Instant> {
        Some(self.state().paused_until).filter(|until| *until > Instant::now())
    }

    /// A permit beyond the limit is withdrawn as it is handed on.
    async fn enter(&self) -> SemaphorePermit<'_> {
        loop {
            let permit = self.semaphore.acquire().await.expect("the semaphore is never closed");
            while let Some(until) = self.pause() {
                sleep_until(until).await;
            }
            let mut state = self.state();
            if state.aimd.as_ref().is_none_or(|aimd| state.permits <= aimd.max_concurrency()) {
                return permit;
            }
            state.permits -= 1;
            permit.forget();
        }
    }

    fn learn(&self, result: &Result<Response>, took: Duration) {
        let State { paused_until, permits, aimd } = &mut *self.state();
        if let Some(wait) = result.as_ref().ok().and_then(retry_after) {
            *paused_until = (Instant::now() + wait).max(*paused_until);
        }
        if let Some(aimd) = aimd {
            let failed = EveryCallHasAKey.handle(result) == Some(Retryable::Transient);
            aimd.update(took, *permits - self.semaphore.available_permits(), failed, false);
            let more = aimd.max_concurrency().saturating_sub(*permits);
            self.semaphore.add_permits(more);
            *permits += more;
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("nothing panics under the lock")
    }
}

#[async_trait]
impl Middleware for Gate {
    async fn handle(
        &self,
        request: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> Result<Response> {
        let _permit = self.enter().await;
        let started = Instant::now();
        let result = next.run(request, extensions).await;
        self.learn(&result, started.elapsed());
        result
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}
