//! This crate as a contender, on its defaults.

use std::convert::Infallible;

use bonafide_sdk::Client;
use bonafide_sdk::types::CreateEnvelope;
use futures_util::stream::LocalBoxStream;
use futures_util::{FutureExt, StreamExt};

use super::server::{CALL, Server};
use super::trial::Contender;

impl Contender for Client {
    fn connect(server: Server) -> Self {
        let service = tower::service_fn(move |request: http::Request<reqwest::Body>| {
            server.clone().respond(request.try_into().unwrap()).map(Ok::<_, Infallible>)
        });
        Client::builder()
            .api_key("simulated")
            .base_url("http://localhost")
            .transport(service)
            .build()
            .unwrap()
    }

    fn for_tenant(&self, api_key: &str) -> Self {
        self.with_api_key(api_key).unwrap()
    }

    async fn create(&self, call: usize) -> bool {
        self.envelopes().create(CreateEnvelope::new(format!("{CALL}{call}"))).await.is_ok()
    }

    async fn read(&self, call: usize) -> bool {
        self.envelopes().get(format!("{CALL}{call}")).await.is_ok()
    }

    fn batch(self, calls: Vec<usize>) -> LocalBoxStream<'static, (usize, bool)> {
        let rows =
            calls.into_iter().map(|call| (call.to_string(), CreateEnvelope::new(format!("{CALL}{call}"))));
        self.envelopes()
            .create_many(rows)
            .map(|(id, result)| (id.parse().unwrap(), result.is_ok()))
            .boxed_local()
    }
}
