//! The handle that a test holds.

use std::sync::MutexGuard;
use std::time::Duration;
use std::{fmt, mem};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use wiremock::{Mock, Request};

use super::contract::Contract;
use super::faults::Fault;
use super::in_memory::InMemory;
use super::limits::Limit;
use super::on_wiremock::OnWiremock;
use super::records::{Delivery, EnvelopeRecord, EnvelopeState, Mail};
use super::responses::Refusal;
use super::route::Route;
use super::service::Fake;
use crate::{Client, ClientBuilder, lock};

/// A Bona Fide server with state, [on wiremock](Self::start) or [in memory](Self::in_memory). It serves every
/// operation.
///
/// It takes any API key, and sends any template that it does not know, so a test needs no set-up.
///
/// ```
/// use bonafide_sdk::testing::{FakeServer, Fault};
/// use bonafide_sdk::types::CreateEnvelope;
///
/// # #[tokio::main] async fn main() -> Result<(), bonafide_sdk::Error> {
/// let fake = FakeServer::start().await;
/// fake.inject(Fault::lost_answer());
///
/// let sent = fake.client().envelopes().create(CreateEnvelope::new("tpl_offer")).await?;
///
/// assert!(sent.meta().replayed());
/// assert_eq!(fake.envelopes().len(), 1);
/// # Ok(()) }
/// ```
///
/// # What the vendor documents
///
/// - An `Idempotency-Key` is 1 to 255 printable ASCII characters, and belongs to the API key that sent it.
/// - Its response is stored for 24 hours, unless it is a 5xx. The same method, path, query and body get that
///   response with `Idempotent-Replayed: true`. A different request gets 422 `idempotency-key-reused`. While
///   the first one runs, a second gets 409 `idempotency-in-progress`.
/// - With `dedupeOn`, an envelope that has the same `externalId` comes back with 200 and
///   `x-deduplicated: true`, across keys, days and concurrent requests.
/// - The figures of each [`Limit`], the public endpoints' `RateLimit-*` headers, and the 429 `rate-limited`
///   with `Retry-After`.
/// - A signing link's default limits.
///
/// # What is guessed
///
/// Everything else. The fake has not been compared with the live service, so do not let your code depend on
/// these:
///
/// - Every response body, id, status and event, and most paths. They follow the reconstructed document.
/// - The form of a problem's `type`, and the problems `invalid-request` (400), `unauthorized` (401),
///   `not-found` (404), `invalid-state` (409) and `session-expired` (410).
/// - A 429 is not stored under its key; other error responses from the work are. A different request gets
///   its 422 even while the first one runs.
/// - An organisation has one mode. Deduplication gives the oldest match, even if voided.
/// - A rate limit's window is fixed, and opens with its first request. Anchors and well-known documents
///   share one. Sending an envelope does not count as a resend. No plan limits sending.
/// - Lists run oldest first, 20 items a page unless asked and 100 at most. Unknown fields of a request are
///   ignored.
/// - A draft template cannot be sent. Recipients sign in any order, and the last one completes the envelope.
///   One who declines closes it. A closed envelope cannot change. A signing session lasts an hour.
/// - The PDF is a page about the envelope, not the uploaded file. It verifies only if it was downloaded after
///   completion and is unchanged.
/// - Only addresses at `sso.example` have SSO. The anchors and well-known documents are placeholders.
///
/// The fake sends no mail and calls no webhook: see [`mails`](Self::mails) and
/// [`take_deliveries`](Self::take_deliveries).
///
/// # Under another document
///
/// When the crate is built from another OpenAPI document, the fake serves that one by the same rules, wherever it
/// has the operations and fields for them. [The manual](crate::manual::testing) has the details.
pub struct FakeServer(Front);

enum Front {
    Wiremock(OnWiremock),
    Memory(InMemory),
}

impl FakeServer {
    /// The API key of [`client`](Self::client).
    pub const API_KEY: &str = "fake_api_key";

    /// Starts a wiremock server on a free loopback port, with an empty fake behind [your mocks](Self::mount).
    ///
    /// It runs in real time, and stops when dropped. Until then wiremock keeps every request.
    ///
    /// # Panics
    ///
    /// If no loopback port can be bound.
    pub async fn start() -> Self {
        Self::following(Contract::built_in()).await
    }

    /// An empty fake with no socket. It runs on tokio's clock, so on a paused one no wait takes real time.
    ///
    /// Only its own [clients](Self::client) reach it, and it lasts as long as any of them.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use bonafide_sdk::testing::{FakeServer, Fault};
    ///
    /// # #[tokio::main(flavor = "current_thread", start_paused = true)] async fn main() {
    /// let fake = FakeServer::in_memory();
    /// fake.inject(Fault::rate_limited(Duration::from_secs(90)));
    ///
    /// assert_eq!(fake.client().envelopes().list().await.unwrap().meta().attempts(), 2);
    /// # }
    /// ```
    pub fn in_memory() -> Self {
        Self(Front::Memory(InMemory::new(Contract::built_in())))
    }

    /// A server for a document that the crate was not built from. Its clients still follow the crate's own.
    #[doc(hidden)]
    pub async fn following(contract: &'static Contract) -> Self {
        Self(Front::Wiremock(OnWiremock::start(contract).await))
    }

    /// The base URL, such as `http://127.0.0.1:49152`.
    ///
    /// # Panics
    ///
    /// If the fake is [in memory](Self::in_memory).
    #[track_caller]
    pub fn uri(&self) -> String {
        let Front::Wiremock(front) = &self.0 else {
            panic!(
                "a fake in memory has no socket, and so no URI: use its `client_builder()`, or `FakeServer::start()`"
            )
        };
        front.server().uri()
    }

    /// A new client for this server, with the default settings and [`API_KEY`](Self::API_KEY).
    ///
    /// On wiremock, its `max_in_flight` is 64. Both ends of each connection are in your process, to which macOS gives
    /// 256 file descriptors.
    pub fn client(&self) -> Client {
        self.client_with(Self::API_KEY)
    }

    /// The builder of a [`client`](Self::client), for settings of your own.
    pub fn client_builder(&self) -> ClientBuilder {
        let (builder, uri) = match &self.0 {
            Front::Wiremock(_) => (Client::builder().max_in_flight(64), self.uri()),
            // Nothing is sent there. A loopback URL needs no TLS feature.
            Front::Memory(fake) => (Client::builder().transport(fake.clone()), "http://localhost".into()),
        };
        // Another document may keep the `/v1` in its server's URL.
        builder.api_key(Self::API_KEY).base_url(uri + &self.state().contract.base_path)
    }

    /// A new client for the organisation of this name, whose data no other organisation sees.
    ///
    /// Its API key is the name, for [`Client::with_api_key`] and [`revoke_key`](Self::revoke_key), with spaces
    /// and what is not ASCII percent-encoded. All other keys share one unnamed organisation.
    ///
    /// # Panics
    ///
    /// If the name cannot be an API key, as an empty one cannot.
    pub fn organisation(&self, name: impl AsRef<str>) -> Client {
        const NOT_IN_AN_API_KEY: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'"').add(b'\'');
        let key = utf8_percent_encode(name.as_ref(), NOT_IN_AN_API_KEY).to_string();
        let client = self.client_with(&key);
        self.state().organisations_by_key.insert(key, name.as_ref().to_owned());
        client
    }

    /// Gives an [`organisation`](Self::organisation) another API key, as a rotation does.
    pub fn add_key(&self, organisation: impl Into<String>, api_key: impl Into<String>) {
        self.state().organisations_by_key.insert(api_key.into(), organisation.into());
    }

    /// From now on, a request with this API key gets 401, even if it could be replayed.
    pub fn revoke_key(&self, api_key: impl AsRef<str>) {
        self.state().revoked_keys.insert(api_key.as_ref().trim().to_owned());
    }

    /// Mounts a wiremock mock of your own. A request that it matches meets no fault and does no work.
    ///
    /// Its expectations are checked when the fake is dropped.
    ///
    /// ```
    /// use bonafide_sdk::testing::FakeServer;
    /// use bonafide_sdk::testing::wiremock::{Mock, ResponseTemplate, matchers::path};
    ///
    /// # #[tokio::main] async fn main() {
    /// let fake = FakeServer::start().await;
    /// fake.mount(Mock::given(path("/v1/events")).respond_with(ResponseTemplate::new(403)).expect(1)).await;
    ///
    /// assert!(fake.client().events().list().await.is_err());
    /// assert!(fake.client().envelopes().list().await.is_ok());
    /// # }
    /// ```
    ///
    /// # Panics
    ///
    /// If the fake is [in memory](Self::in_memory).
    pub async fn mount(&self, mock: Mock) {
        let Front::Wiremock(front) = &self.0 else {
            panic!(
                "a fake in memory has no wiremock server to run a mock: inject a `Fault`, or use `FakeServer::start()`"
            )
        };
        front.mount(mock).await;
    }

    /// Queues a fault. A request meets at most one: the oldest that strikes it.
    ///
    /// # Panics
    ///
    /// If it is aimed at an operation that the OpenAPI document lacks, and so could never strike.
    pub fn inject(&self, fault: Fault) {
        let mut state = self.state();
        let can_strike = state.contract.served().any(|it| fault.aim.covers(Some(it)));
        assert!(can_strike, "the fault is aimed at {:?}, which this OpenAPI document lacks", fault.aim);
        state.faults.push(fault);
    }

    /// Removes every fault that is still waiting, those [at a rate](Fault::at_rate) too.
    pub fn clear_faults(&self) {
        self.state().faults.clear();
    }

    /// Seeds the draws of faults [at a rate](Fault::at_rate). The seed starts as 0.
    pub fn seed_faults(&self, seed: u64) {
        self.state().faults.seed(seed);
    }

    /// Moves the fake's clock forward, which expires keys and signing sessions, and resets rate limits.
    ///
    /// The clock also runs by itself: in real time, or with tokio's if the fake is [in memory](Self::in_memory).
    /// A client's own waits are not shortened.
    pub fn advance(&self, by: Duration) {
        self.state().clock.advance(by);
    }

    /// Replaces a documented limit and forgets what was counted against it, so that a test need not wait a
    /// minute.
    pub fn set_rate_limit(&self, limit: Limit, requests: u32, per: Duration) {
        self.state().signing().limits.set(limit, requests, per);
    }

    /// Signs an envelope as one of its recipients, given by id or by email address.
    ///
    /// A program that has only HTTP does the same with a `POST` to a signing session's URL.
    ///
    /// # Errors
    ///
    /// If there is no such envelope or recipient, the envelope is closed, or they have signed already.
    pub fn sign(&self, envelope: impl AsRef<str>, recipient: impl AsRef<str>) -> Result<(), Refusal> {
        self.state().signing().sign(envelope.as_ref(), recipient.as_ref())
    }

    /// Declines an envelope as one of its recipients, given by id or by email address. That closes it.
    ///
    /// # Errors
    ///
    /// As for [`sign`](Self::sign).
    pub fn decline(&self, envelope: impl AsRef<str>, recipient: impl AsRef<str>) -> Result<(), Refusal> {
        self.state().signing().decline(envelope.as_ref(), recipient.as_ref())
    }

    /// Closes an envelope as if its time had run out. No envelope expires by itself.
    ///
    /// # Errors
    ///
    /// If there is no such envelope, or it is closed.
    pub fn expire(&self, envelope: impl AsRef<str>) -> Result<(), Refusal> {
        let mut state = self.state();
        let envelope = state.signing().envelope(envelope.as_ref())?;
        state.signing().close(&envelope, EnvelopeState::Expired)
    }

    /// The envelopes that really exist, in every organisation, oldest first.
    ///
    /// # Panics
    ///
    /// If the OpenAPI document has no [`Route::CreateEnvelope`].
    pub fn envelopes(&self) -> Vec<EnvelopeRecord> {
        self.state_with(Route::CreateEnvelope).signing().envelopes()
    }

    /// The invitations that would have been mailed, oldest first.
    ///
    /// # Panics
    ///
    /// As [`envelopes`](Self::envelopes) does.
    pub fn mails(&self) -> Vec<Mail> {
        self.state_with(Route::CreateEnvelope).signing().mails.clone()
    }

    /// The webhook deliveries since the last call, oldest first.
    ///
    /// # Panics
    ///
    /// If the OpenAPI document has no [`Route::CreateWebhookEndpoint`].
    pub fn take_deliveries(&self) -> Vec<Delivery> {
        mem::take(&mut self.state_with(Route::CreateWebhookEndpoint).signing().outbox)
    }

    /// How many requests have arrived, whatever became of them.
    pub fn request_count(&self) -> u64 {
        self.state().requests.count
    }

    /// The requests that arrived, whatever became of them, oldest first.
    ///
    /// The fake keeps the latest 4,096, or fewer if their bodies would pass 32 MiB, and always the last.
    pub fn requests(&self) -> Vec<Request> {
        self.state().requests.latest.iter().cloned().collect()
    }

    fn client_with(&self, api_key: &str) -> Client {
        let client = self.client_builder().api_key(api_key).build();
        client.unwrap_or_else(|error| panic!("no client for the fake: {error}"))
    }

    /// The state, for reading the records that a route leaves. Empty ones would let a test pass that checks nothing.
    fn state_with(&self, route: Route) -> MutexGuard<'_, Fake> {
        let state = self.state();
        assert!(
            state.contract.has(route),
            "this OpenAPI document has no `Route::{route:?}`: read `requests()`"
        );
        state
    }

    fn state(&self) -> MutexGuard<'_, Fake> {
        match &self.0 {
            Front::Wiremock(front) => lock(&front.fake),
            Front::Memory(front) => lock(&front.0),
        }
    }
}

impl fmt::Debug for FakeServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let uri = matches!(self.0, Front::Wiremock(_)).then(|| self.uri());
        f.debug_struct("FakeServer").field("uri", &uri).finish_non_exhaustive()
    }
}
