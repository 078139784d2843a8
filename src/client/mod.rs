//! The client: an API key, and what its clones share.

pub(crate) mod builder;
pub(crate) mod generated;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use http::Method;
use serde_json::Value;

use crate::call::batch::Batch;
use crate::call::rows::Rows;
use crate::call::{self, Call, read};
use crate::engine::Engine;
use crate::engine::monitor::Stats;
use crate::engine::run::Invocation;
use crate::engine::settings::Settings;
use crate::request::draft::Draft;
use crate::request::operation::{Operation, Returns};
use crate::result::api_key::ApiKey;
use crate::result::error::Error;
use crate::result::failure::Failure;
use crate::result::response::Response;

/// The way into the API. Make one and clone it: clones share the connections and the flow control.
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
    // A resource may have any name that no public method has, so `Client` has no private methods.
    pub(crate) engine: Arc<Engine>,
    pub(crate) api_key: Option<ApiKey>,
    pub(crate) settings: Settings,
}

fn invocation(client: &Client, draft: Draft) -> Box<Invocation> {
    let Client { engine, api_key, settings } = client.clone();
    Box::new(Invocation { engine, api_key, settings, draft })
}

impl Client {
    /// The same client with another API key, such as a tenant's. It shares the connections and
    /// `max_in_flight`, but has queues and rate limits of its own.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Config`](crate::ErrorKind::Config) if the key is malformed.
    pub fn with_api_key(&self, api_key: impl AsRef<str>) -> Result<Self, Error> {
        let api_key = ApiKey::new(api_key.as_ref()).map_err(|why| Error::standalone(Failure::config(why)))?;
        Ok(Self { api_key: Some(api_key), ..self.clone() })
    }

    /// Runs any calls as one job: voids, downloads, or creates with setters of their own.
    ///
    /// `rows` is an iterator or a stream of `(id, call)`, or of `Result`s of those. The id only names the row in
    /// results and traces. A call is any future that makes one, such as a [`Call`] or its
    /// [`save_to`](Call::save_to). See [`Batch`] for how it runs, and when it halts.
    ///
    /// ```
    /// use bonafide_sdk::{Client, types::EnvelopeId};
    ///
    /// # async fn void_all(client: Client, ids: Vec<EnvelopeId>) {
    /// let voids = ids.iter().map(|id| (id, client.envelopes().void(id)));
    /// let report = client.batch(voids).report().await;
    /// println!("{report}"); // 1998 succeeded, 2 failed, 0 in doubt
    /// # }
    /// ```
    pub fn batch<'a, T, F, Source>(&self, rows: impl Rows<'a, F, Source>) -> Batch<'a, T>
    where
        F: Future<Output = Result<Response<T>, Error>> + Send + 'a,
        T: Send + 'a,
    {
        Batch::new(&self.engine, rows.into_rows())
    }

    /// How many calls are queued and in flight now, on this client and all its clones. It is cheap enough for a gauge.
    pub fn stats(&self) -> Stats {
        self.engine.stats()
    }

    /// Stops this client and all its clones, and returns when no call is running.
    ///
    /// Attempts under way finish, and no new one starts. Every call then returns with its outcome, so keep
    /// awaiting them: one that was left unsent is [`RetryLater`](crate::Action::RetryLater). Batches, lists and
    /// polls end too, and so does a streamed download whose reader takes nothing for a second.
    pub async fn shutdown(&self) {
        self.engine.shutdown().await;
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
    /// let archive = client.request(Method::POST, "/v1/archives").json(&body).auto_key().await?;
    /// println!("{}", archive["id"]);
    /// # Ok(()) }
    /// ```
    pub fn request(&self, method: Method, path: impl AsRef<str>) -> Call<Value> {
        static UNKNOWN: Operation = Operation { name: "request", ..Operation::PLAIN };
        let mut draft = Draft::new(&UNKNOWN);
        draft.set_path(path.as_ref());
        draft.route = Some(format!("{method} {}", draft.path).trim_end().into());
        let known = Operation::find(self.engine.operations, &method, &draft.path);
        let returns = if known.path.is_empty() { Returns::OptionalJson } else { known.returns.as_json() };
        draft.operation = Cow::Owned(Operation { keyed: true, accept: UNKNOWN.accept, returns, ..known });
        call::new(invocation(self, draft), read::json)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("base_url", &self.engine.base_url.url().as_str())
            .field("api_key", &self.api_key)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
