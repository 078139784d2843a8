//! A client's settings, and checking them.

use std::time::Duration;
use std::{env, fmt};

use bytes::Bytes;
use http::HeaderMap;

use super::Client;
use super::generated::{DEFAULT_BASE_URL, OPERATIONS};
use crate::engine::Engine;
use crate::engine::backoff::RetryPolicy;
use crate::engine::settings::{Hooks, Settings};
use crate::engine::transport::Transport;
use crate::engine::transport::http_settings::{Adjustment, HttpSettings};
use crate::engine::transport::service::{BoxError, Service};
use crate::request::base_url::BaseUrl;
use crate::result::api_key::ApiKey;
use crate::result::attempt::Attempt;
use crate::result::error::Error;
use crate::result::failure::Failure;

const API_KEY_VARIABLE: &str = "BONA_FIDE_API_KEY";
const BASE_URL_VARIABLE: &str = "BONA_FIDE_BASE_URL";
const DEFAULT_MAX_IN_FLIGHT: usize = 100;

/// A [`Client`]'s settings. They are checked by [`build`](Self::build).
///
/// ```
/// use std::time::Duration;
/// use bonafide_sdk::Client;
///
/// let client = Client::builder()
///     .api_key("example-key")
///     .base_url("http://127.0.0.1:8080")
///     .deadline(Duration::from_secs(20))
///     .build()?;
/// # Ok::<(), bonafide_sdk::Error>(())
/// ```
#[derive(Default)]
#[must_use]
pub struct ClientBuilder {
    api_key: Option<Setting>,
    base_url: Option<Setting>,
    allow_http: bool,
    settings: Settings,
    max_in_flight: Option<usize>,
    hooks: Hooks,
    adjustments: Vec<Adjustment>,
    service: Option<Service>,
}

struct Setting {
    text: String,
    /// Where it was read, for the error that says it is wrong.
    variable: Option<&'static str>,
}

impl Setting {
    fn from_env(variable: &'static str) -> Option<Self> {
        Some(Self { text: env::var_os(variable)?.to_string_lossy().into_owned(), variable: Some(variable) })
    }

    fn parse<T>(&self, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, Failure> {
        let hint = self.variable.map(|variable| format!(": check {variable}")).unwrap_or_default();
        parse(&self.text).map_err(|why| Failure::config(why + &hint))
    }
}

impl Client {
    /// Starts from the defaults, and reads nothing from the environment but its proxy.
    pub fn builder() -> ClientBuilder {
        ClientBuilder::default()
    }

    /// A client with the key in `BONA_FIDE_API_KEY`, and the base URL in `BONA_FIDE_BASE_URL` if that is set.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`](crate::ErrorKind::Config) if the key is missing, or either is malformed.
    /// An empty base URL is refused, so that a slip in a test's set-up cannot reach the real service.
    pub fn from_env() -> Result<Self, Error> {
        ClientBuilder::from_env().build()
    }
}

impl ClientBuilder {
    /// Starts from what [`Client::from_env`] reads, so that you can change the rest.
    pub fn from_env() -> Self {
        let unset = Setting { text: String::new(), variable: Some(API_KEY_VARIABLE) };
        Self {
            api_key: Setting::from_env(API_KEY_VARIABLE).or(Some(unset)),
            base_url: Setting::from_env(BASE_URL_VARIABLE),
            ..Self::default()
        }
    }

    /// The API key, less any spaces or quotes around it. A client without one can make only the public calls.
    pub fn api_key(mut self, api_key: impl Into<String>) -> Self {
        self.api_key = Some(Setting { text: api_key.into(), variable: None });
        self
    }

    /// Where the API is, if not at the document's server. A path in it is kept as a prefix, but for a
    /// last `/v1` with which the document's paths begin anyway.
    pub fn base_url(mut self, base_url: impl Into<String>) -> Self {
        self.base_url = Some(Setting { text: base_url.into(), variable: None });
        self
    }

    /// Allows plain `http` beyond loopback, where anyone on the way can read the API key.
    pub fn allow_http(mut self, allow: bool) -> Self {
        self.allow_http = allow;
        self
    }

    /// The time that one attempt may be silent: 30 s by default. It is silent while its own bytes do not move, and no
    /// request sent before it is answered.
    pub fn attempt_timeout(mut self, timeout: Duration) -> Self {
        self.settings.attempt_timeout = timeout;
        self
    }

    /// The time that a call may take, with all its attempts, waits and queueing.
    ///
    /// With none, a call gets 120 s of its own attempts and backoff, and waits as long for a server that shows no sign
    /// of life. Time in a moving queue, and waits that the server asks for, then do not count.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.settings.deadline = Some(deadline);
        self
    }

    /// How often to retry, and how long to back off.
    pub fn retry(mut self, policy: RetryPolicy) -> Self {
        self.settings.retry = policy;
        self
    }

    /// The largest response to hold in memory: 32 MiB by default, once it is decompressed.
    /// A saved or streamed download has no limit.
    pub fn max_response_size(mut self, bytes: usize) -> Self {
        self.settings.max_response_size = bytes;
        self
    }

    /// The most requests that the client and its clones have in flight: 100 by default. Other calls queue.
    ///
    /// Uploads and downloads have as many again, but no more than 32.
    pub fn max_in_flight(mut self, requests: usize) -> Self {
        self.max_in_flight = Some(requests);
        self
    }

    /// Whether the client may add `externalId` and `dedupeOn` to a plain `create`. It does by default, and that
    /// keeps a server that fails after its work from sending the envelope twice.
    ///
    /// Turn it off only if the body must go as you wrote it. Resume a call with the setting that it had.
    pub fn auto_external_id(mut self, enabled: bool) -> Self {
        self.settings.auto_external_id = enabled;
        self
    }

    /// Calls `hook` with the headers of each attempt, in that attempt's span: the place to add `traceparent`.
    ///
    /// It can neither see nor set the API key or the idempotency key. Hooks run in the order given.
    ///
    /// ```
    /// use bonafide_sdk::{Client, HeaderMap};
    ///
    /// let tag = |headers: &mut HeaderMap| _ = headers.insert("x-service", "onboarding".parse().unwrap());
    /// let client = Client::builder().on_request(tag).build()?;
    /// # Ok::<(), bonafide_sdk::Error>(())
    /// ```
    pub fn on_request(mut self, hook: impl Fn(&mut HeaderMap) + Send + Sync + 'static) -> Self {
        self.hooks.on_request.push(Box::new(hook));
        self
    }

    /// Calls `hook` after each attempt: the place to record metrics. Keep it brief, since the call waits.
    /// A panic in it changes no result.
    ///
    /// ```
    /// let client = bonafide_sdk::Client::builder()
    ///     .on_attempt(|attempt| println!("{}: {:?} in {:?}", attempt.operation, attempt.status, attempt.elapsed))
    ///     .build()?;
    /// # Ok::<(), bonafide_sdk::Error>(())
    /// ```
    pub fn on_attempt(mut self, hook: impl Fn(&Attempt) + Send + Sync + 'static) -> Self {
        self.hooks.on_attempt.push(Box::new(hook));
        self
    }

    /// Adjusts reqwest's builder: a proxy, a root certificate, a connection pool.
    ///
    /// `adjust` runs for each pool that the client opens, so clone what it uses.
    /// reqwest's redirects and retries are turned off afterwards, whatever you set. A default
    /// `Authorization` or `Idempotency-Key` header is refused, since it would go with every request.
    ///
    /// ```
    /// use bonafide_sdk::{Client, reqwest::Proxy};
    ///
    /// let proxy = Proxy::all("http://127.0.0.1:3128")?;
    /// let client = Client::builder().configure_http(move |http| http.proxy(proxy.clone())).build()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn configure_http(
        mut self,
        adjust: impl Fn(reqwest::ClientBuilder) -> reqwest::ClientBuilder + Send + Sync + 'static,
    ) -> Self {
        self.adjustments.push(Box::new(adjust));
        self
    }

    /// Sends every request through a tower service, in place of reqwest: an axum `Router`, a stack of
    /// middleware, or a recording. Keys, retries, flow control and outcomes all sit above it.
    ///
    /// The service must neither retry nor follow a redirect. A `reqwest::Error` from it is judged as usual, and
    /// after any other error the request may have run. [`configure_http`](Self::configure_http) has no effect on it.
    ///
    /// ```
    /// use axum::{Router, routing::get};
    /// use bonafide_sdk::Client;
    ///
    /// # #[tokio::main] async fn main() -> Result<(), bonafide_sdk::Error> {
    /// let router = Router::new().route("/v1/envelopes/{id}", get(async || r#"{"id": "env_1"}"#));
    /// let client = Client::builder().api_key("key").transport(router).build()?;
    /// assert_eq!(client.envelopes().get("env_1").await?.id, "env_1");
    /// # Ok(()) }
    /// ```
    pub fn transport<S, B>(mut self, service: S) -> Self
    where
        S: tower_service::Service<http::Request<reqwest::Body>, Response = http::Response<B>>,
        S: Clone + Send + Sync + 'static,
        S::Error: Into<BoxError>,
        S::Future: Send,
        B: http_body::Body<Data: Into<Bytes>, Error: Into<BoxError>> + Send + 'static,
    {
        self.service = Some(Service::new(service));
        self
    }

    /// Makes the client. Nothing is sent.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`](crate::ErrorKind::Config) if the API key or the base URL is malformed, or HTTP cannot be set up.
    pub fn build(self) -> Result<Client, Error> {
        self.try_build().map_err(Error::standalone)
    }

    fn try_build(self) -> Result<Client, Failure> {
        let api_key = self.api_key.map(|key| key.parse(ApiKey::new)).transpose()?;
        let base_url = match (self.base_url, DEFAULT_BASE_URL) {
            (Some(url), _) => url.parse(|text| BaseUrl::parse(text, self.allow_http))?,
            (None, Some(text)) => BaseUrl::parse(text, self.allow_http).map_err(Failure::config)?,
            (None, None) => {
                let cause =
                    format!("the OpenAPI document names no server: set `base_url` or {BASE_URL_VARIABLE}");
                return Err(Failure::config(cause));
            }
        };
        let base_url = base_url.without_version_of(OPERATIONS.iter().map(|operation| operation.path));
        let max_in_flight = self.max_in_flight.unwrap_or(DEFAULT_MAX_IN_FLIGHT);
        if max_in_flight == 0 {
            return Err(Failure::config("`max_in_flight` is 0, so no call could be sent"));
        }
        let http = HttpSettings {
            is_loopback: base_url.is_loopback(),
            attempt_timeout: self.settings.attempt_timeout,
            max_in_flight,
            adjustments: self.adjustments,
        };
        let transport = Transport::new(http, self.service);
        transport.check(base_url.url())?;
        let engine = Engine::new(base_url, OPERATIONS, max_in_flight, transport, self.hooks);
        Ok(Client { engine: engine.into(), api_key, settings: self.settings })
    }
}

impl fmt::Debug for ClientBuilder {
    // The base URL is not yet known to be free of a password.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder").field("settings", &self.settings).finish_non_exhaustive()
    }
}
