//! The Tuned and Adaptive peers, with a world's server where their socket would be.

use std::sync::LazyLock;

use async_trait::async_trait;
use futures_util::StreamExt;
use futures_util::stream::{FuturesUnordered, LocalBoxStream};
use http::{Extensions, StatusCode};
use peer::types::{CreateEnvelope, TemplateId};
use reqwest::{Request, Response};
use reqwest_middleware::{Middleware, Next, Result};
use tokio::time::timeout;
use uuid::Uuid;

use super::server::{CALL, Server};
use super::trial::Contender;
use crate::client::expert;

pub type Tuned = Expert<false>;
pub type Adaptive = Expert<true>;

#[derive(Clone)]
pub struct Expert<const ADAPTS: bool>(peer::Client);

/// It only builds requests. Each new one would read the system's root certificates.
static HTTP: LazyLock<reqwest::Client> = LazyLock::new(reqwest::Client::new);

impl<const ADAPTS: bool> Contender for Expert<ADAPTS> {
    fn connect(server: Server) -> Self {
        let middleware = expert::middleware(HTTP.clone(), None, ADAPTS).with(server).build();
        Self(peer::Client::new_with_client("http://localhost", HTTP.clone(), middleware))
    }

    /// The server reads no API key, and one gate for all tenants suits it better than a gate for each.
    fn for_tenant(&self, _: &str) -> Self {
        self.clone()
    }

    async fn create(&self, call: usize) -> bool {
        let body = CreateEnvelope {
            template: TemplateId(format!("{CALL}{call}")),
            external_id: None,
            dedupe_on: None,
            recipients: Vec::new(),
            metadata: Default::default(),
        };
        let key = Uuid::new_v4().to_string().try_into().expect("a UUID is a valid key");
        self.0.create_envelope(Some(&key), &body).await.is_ok()
    }

    async fn read(&self, call: usize) -> bool {
        self.0.get_envelope(&format!("{CALL}{call}").into()).await.is_ok()
    }

    /// All rows start at once, so that those which back off leave no permit idle.
    fn batch(self, calls: Vec<usize>) -> LocalBoxStream<'static, (usize, bool)> {
        let row = |call| {
            let client = self.clone();
            async move { (call, client.create(call).await) }
        };
        calls.into_iter().map(row).collect::<FuturesUnordered<_>>().boxed_local()
    }
}

#[async_trait]
impl Middleware for Server {
    /// reqwest's timeout error cannot be made outside reqwest. The experts treat a 408 in the same way.
    async fn handle(&self, request: Request, _: &mut Extensions, _: Next<'_>) -> Result<Response> {
        let response = timeout(expert::ATTEMPT_TIMEOUT, self.clone().respond(request)).await;
        let timed_out = |_| {
            let mut response = http::Response::default();
            *response.status_mut() = StatusCode::REQUEST_TIMEOUT;
            response
        };
        Ok(response.unwrap_or_else(timed_out).into())
    }
}

#[cfg(test)]
mod tests {
    use super::super::world::{Outage, Poison};
    use super::super::{Trial, World};
    use super::*;

    fn healthy() -> World {
        World { calls: 1000, clients: 1, tenants: 1, latency: 1.0, ..World::default() }
    }

    /// A backoff that ran on the real clock would use up its retries at once, or take minutes. The outage is short,
    /// since in a long one the jitter, which takes no seed, can use them up too.
    #[test]
    fn experts_ride_out_an_outage_on_the_paused_clock() {
        let outage = Outage { during: 0.0..15.0, repeats_every: None, status: 503 };
        let world = World { outage: Some(outage), ..healthy() };
        for trial in [Trial::run::<Tuned>(world.clone()), Trial::run::<Adaptive>(world)] {
            assert!(trial.lost == 0 && (1.0..1.56).contains(&trial.times_the_floor), "{trial:?}");
        }
    }

    #[test]
    fn request_that_hangs_times_out_and_is_retried() {
        let world = World { calls: 1, poison: Some(Poison { share: 1.0, status: None }), ..healthy() };
        assert_eq!(Trial::run::<Tuned>(world).requests_a_call, 31.0);
    }
}
