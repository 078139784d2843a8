//! Checking a client's settings, and setting reqwest up so that it keeps the engine's promises.

use std::time::Duration;
use std::{env, fmt};

use crate::api_key::ApiKey;
use crate::backoff::RetryPolicy;
use crate::base_url::BaseUrl;
use crate::client::Client;
use crate::error::{Error, ErrorKind};
use crate::generated::DEFAULT_BASE_URL;
use crate::settings::Settings;
use crate::transport::Transport;

const API_KEY_VARIABLE: &str = "BONA_FIDE_API_KEY";
const BASE_URL_VARIABLE: &str = "BONA_FIDE_BASE_URL";
const USER_AGENT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PING_AFTER: Duration = Duration::from_secs(10);
/// Long, since a ping queues behind an upload; but short enough to leave a call one more attempt.
const PING_TIMEOUT: Duration = Duration::from_secs(70);

type Adjustment = Box<dyn FnOnce(reqwest::ClientBuilder) -> reqwest::ClientBuilder + Send + Sync>;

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
    adjustments: Vec<Adjustment>,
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

    fn parse<T>(&self, parse: impl FnOnce(&str) -> Result<T, Error>) -> Result<T, Error> {
        parse(&self.text).map_err(|error| match self.variable {
            Some(variable) => Error::new(error.kind(), format!("{error}: check {variable}")),
            None => error,
        })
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

    /// The API key, which is trimmed. A client without one can make only the public calls.
    pub fn api_key(mut self, api_key: impl Into<String>) -> Self {
        self.api_key = Some(Setting { text: api_key.into(), variable: None });
        self
    }

    /// Where the API is, if not at the document's server. A path in it is kept as a prefix.
    pub fn base_url(mut self, base_url: impl Into<String>) -> Self {
        self.base_url = Some(Setting { text: base_url.into(), variable: None });
        self
    }

    /// Allows plain `http` beyond loopback, where anyone on the way can read the API key.
    pub fn allow_http(mut self, allow: bool) -> Self {
        self.allow_http = allow;
        self
    }

    /// The time that one attempt may take: 30 s by default. For an upload or a download, the time that it
    /// may be silent.
    pub fn attempt_timeout(mut self, timeout: Duration) -> Self {
        self.settings.attempt_timeout = timeout;
        self
    }

    /// The time that a call may take, with all its attempts, waits and queueing.
    ///
    /// The default is 120 s, and pauses while a file moves at 1 KiB/s or more. One that you set never pauses.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.settings.deadline = Some(deadline);
        self
    }

    /// How often to retry, and how long to back off.
    pub fn retry(mut self, policy: RetryPolicy) -> Self {
        self.settings.retry = policy;
        self
    }

    /// The largest answer to hold in memory: 32 MiB by default. A saved or streamed download has no limit.
    pub fn max_response_size(mut self, bytes: usize) -> Self {
        self.settings.max_response_size = bytes;
        self
    }

    /// Adjusts reqwest's builder: a proxy, a root certificate, a connection pool.
    ///
    /// reqwest's redirects and retries are turned off afterwards, whatever you set. A default
    /// `Authorization` or `Idempotency-Key` header is refused, since it would go with every request.
    ///
    /// ```
    /// use bonafide_sdk::{Client, reqwest::Proxy};
    ///
    /// let proxy = Proxy::all("http://127.0.0.1:3128")?;
    /// let client = Client::builder().configure_http(|http| http.proxy(proxy)).build()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn configure_http(
        mut self,
        adjust: impl FnOnce(reqwest::ClientBuilder) -> reqwest::ClientBuilder + Send + Sync + 'static,
    ) -> Self {
        self.adjustments.push(Box::new(adjust));
        self
    }

    /// Makes the client. Nothing is sent.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`] if the API key or the base URL is malformed, or HTTP cannot be set up.
    pub fn build(self) -> Result<Client, Error> {
        let api_key = self.api_key.map(|key| key.parse(ApiKey::new)).transpose()?;
        let base_url = match (self.base_url, DEFAULT_BASE_URL) {
            (Some(url), _) => url.parse(|text| BaseUrl::parse(text, self.allow_http))?,
            (None, Some(text)) => BaseUrl::parse(text, self.allow_http)?,
            (None, None) => {
                let cause =
                    format!("the OpenAPI document names no server: set `base_url` or {BASE_URL_VARIABLE}");
                return Err(Error::new(ErrorKind::Config, cause));
            }
        };
        let http = http_client(&base_url, &self.settings, self.adjustments)?;
        Ok(Client::new(Transport::Http(http), base_url, self.settings, api_key))
    }
}

fn http_client(
    base_url: &BaseUrl,
    settings: &Settings,
    adjustments: Vec<Adjustment>,
) -> Result<reqwest::Client, Error> {
    // Shorter than an attempt, since only reqwest's own timeout proves that nothing was sent.
    let connect_timeout = CONNECT_TIMEOUT.min(settings.attempt_timeout - settings.attempt_timeout / 10);
    let mut http = reqwest::Client::builder().user_agent(USER_AGENT).connect_timeout(connect_timeout);
    // A timeout resets only its own stream, so without pings every retry would reuse a wedged connection.
    http = http.http2_keep_alive_interval(PING_AFTER).http2_keep_alive_timeout(PING_TIMEOUT);
    if base_url.is_loopback() {
        http = http.no_proxy();
    }
    if !adjustments.is_empty() {
        http = adjustments.into_iter().fold(http, |http, adjust| adjust(http));
        // Its `Debug` is the only view that reqwest gives of the default headers.
        let described = format!("{http:?}");
        let reserved = ["authorization", "idempotency-key"];
        if let Some(name) = reserved.iter().find(|name| described.contains(&format!("\"{name}\":"))) {
            let cause = format!("`{name}` cannot be a default header, since it would go with every request");
            return Err(Error::new(ErrorKind::Config, cause));
        }
    }
    http.redirect(reqwest::redirect::Policy::none()).retry(reqwest::retry::never()).build().map_err(|cause| {
        let why = std::error::Error::source(&cause).map_or_else(|| cause.to_string(), ToString::to_string);
        Error::new(ErrorKind::Config, format!("HTTP cannot be set up: {why}")).with_source(cause)
    })
}

impl fmt::Debug for ClientBuilder {
    // The base URL is not yet known to be free of a password.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientBuilder").field("settings", &self.settings).finish_non_exhaustive()
    }
}
