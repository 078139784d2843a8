//! The client: an API key, and what its clones share.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use http::Method;
use serde_json::Value;

use crate::api_key::ApiKey;
use crate::base_url::BaseUrl;
use crate::budget::Budget;
use crate::call::Call;
use crate::client_builder::ClientBuilder;
use crate::draft::Draft;
use crate::error::Error;
use crate::generated::OPERATIONS;
use crate::operation::Operation;
use crate::pacing::Pacer;
use crate::read;
use crate::settings::Settings;
use crate::transport::Transport;

/// The way into the API. Make one and clone it: clones share connections, pacing and the retry budget.
///
/// ```no_run
/// use bonafide_sdk::{Client, types::CreateEnvelope};
///
/// # #[tokio::main] async fn main() -> Result<(), bonafide_sdk::Error> {
/// let client = Client::from_env()?;
/// let sent = client.envelopes().create_once("offer-8841", CreateEnvelope::new("tpl_123")).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Client {
    pub(crate) shared: Arc<Shared>,
    pub(crate) api_key: Option<ApiKey>,
}

pub(crate) struct Shared {
    pub transport: Transport,
    pub base_url: BaseUrl,
    pub settings: Settings,
    pub pacer: Pacer,
    pub budget: Arc<Budget>,
}

impl Client {
    pub(crate) fn new(
        transport: Transport,
        base_url: BaseUrl,
        settings: Settings,
        api_key: Option<ApiKey>,
    ) -> Self {
        let shared =
            Shared { transport, base_url, settings, pacer: Pacer::default(), budget: Budget::full().into() };
        Self { shared: Arc::new(shared), api_key }
    }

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

    /// The same client with another API key, such as a tenant's. It shares the connections and the pacing.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`](crate::ErrorKind::Config) if the key is malformed.
    pub fn with_api_key(&self, api_key: impl AsRef<str>) -> Result<Self, Error> {
        Ok(Self { shared: self.shared.clone(), api_key: Some(ApiKey::new(api_key.as_ref())?) })
    }

    /// Calls an endpoint that the document lacks.
    ///
    /// `path` goes under the base URL as written, so percent-encode any id in it. The call has no
    /// idempotency key unless you give it one, and a POST without one is not sent again once it may have
    /// run. If the document does have the path, the call keeps that operation's rate limit, and goes
    /// without the API key if it is public.
    ///
    /// ```
    /// use bonafide_sdk::{Client, Error, Method, serde_json::json};
    ///
    /// # async fn archive(client: Client) -> Result<(), Error> {
    /// let body = json!({ "before": "2026-01-01" });
    /// let answer = client.request(Method::POST, "/v1/archives").json(&body).auto_key().await?;
    /// println!("{}", answer["id"]);
    /// # Ok(()) }
    /// ```
    pub fn request(&self, method: Method, path: impl AsRef<str>) -> Call<Value> {
        static UNKNOWN: Operation = Operation { name: "request", ..Operation::PLAIN };
        let mut draft = Draft::new(&UNKNOWN);
        draft.set_path(path.as_ref());
        let known = OPERATIONS.iter().filter(|known| known.method == method && fits(known.path, &draft.path));
        // OpenAPI prefers a literal path to a templated one.
        let known = known.min_by_key(|known| known.path.matches('{').count()).map_or(&UNKNOWN, |known| known);
        draft.label = format!("{method} {}", draft.path).trim_end().to_owned().into();
        draft.operation =
            Cow::Owned(Operation { method, keyed: true, accept: UNKNOWN.accept, ..known.clone() });
        Call::new(self, draft, read::json)
    }
}

fn fits(template: &str, path: &str) -> bool {
    let mut segments = path.split('/');
    let fits = |part: &str, segment: &str| part == segment || (part.starts_with('{') && part.ends_with('}'));
    template.split('/').all(|part| segments.next().is_some_and(|segment| fits(part, segment)))
        && segments.next().is_none()
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("base_url", &self.shared.base_url.url().as_str())
            .field("api_key", &self.api_key)
            .field("settings", &self.shared.settings)
            .finish_non_exhaustive()
    }
}
