//! The handle that a test holds, and its wiring to wiremock.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use std::{fmt, io, mem};

use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use super::limits::Quota;
use super::service::Service;
use super::{Delivery, EnvelopeRecord, Fault, Limit, Mail, Refusal};
use crate::generated::DEFAULT_BASE_URL;
use crate::{Client, lock};

/// A Bona Fide server on loopback, with state. It serves every operation, and stops when dropped.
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
/// - Its answer is stored for 24 hours, unless it is a 5xx. The same method, path, query and body get that
///   answer with `Idempotent-Replayed: true`. A different request gets 422 `idempotency-key-reused`. While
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
///   `not-found` (404) and `invalid-state` (409).
/// - A 429 is not stored under its key; other refusals of the work are. A different request gets its 422
///   even while the first one runs.
/// - All API keys share one organisation and one mode. Deduplication gives the oldest match, even if voided.
/// - A rate limit's window is fixed, and opens with its first request. Anchors and well-known documents
///   share one. Sending an envelope does not count as a resend. No plan limits sending.
/// - Lists run oldest first, 20 items a page unless asked and 100 at most. Unknown members of a request are
///   ignored.
/// - A draft template cannot be sent. Recipients sign in any order, and the last one completes the envelope.
///   A completed or voided envelope cannot change.
/// - The PDF is a page about the envelope, not the uploaded file. It verifies only if it was downloaded after
///   completion and is unchanged.
/// - Only addresses at `sso.example` have SSO. The anchors and well-known documents are placeholders.
///
/// The fake sends no mail and calls no webhook: see [`mails`](Self::mails) and
/// [`take_deliveries`](Self::take_deliveries).
///
/// # What wiremock imposes
///
/// Every request stays in memory until the server is dropped, so the fake suits neither very large uploads
/// nor millions of calls. A client that hangs up within a request's body makes wiremock print a panic of that
/// connection's task; the server carries on.
pub struct FakeServer {
    server: MockServer,
    service: Arc<Mutex<Service>>,
}

impl FakeServer {
    /// Starts an empty server on a free port.
    ///
    /// # Panics
    ///
    /// If no loopback port can be bound.
    pub async fn start() -> Self {
        let server = MockServer::builder().disable_request_recording().start().await;
        let service = Arc::new(Mutex::new(Service::new(server.uri())));
        mount(&server, Arc::clone(&service)).await;
        Self { server, service }
    }

    /// The base URL, such as `http://127.0.0.1:49152`.
    pub fn uri(&self) -> String {
        self.server.uri()
    }

    /// A new client for this server, with the default settings and a made-up API key.
    ///
    /// # Panics
    ///
    /// If the TLS backend cannot start.
    pub fn client(&self) -> Client {
        // Another document may keep the `/v1` in its server's URL.
        let server = DEFAULT_BASE_URL.and_then(|url| url::Url::parse(url).ok());
        let base_url = self.uri() + server.as_ref().map_or("", url::Url::path);
        let client = Client::builder().api_key("fake_api_key").base_url(base_url).build();
        client.expect("a client for a loopback URL can be built")
    }

    /// Queues a fault. A request meets at most one: the oldest that strikes it.
    pub fn inject(&self, fault: Fault) {
        self.service().faults.push(fault);
    }

    /// Removes every fault that is still waiting, those [at a rate](Fault::at_rate) too.
    pub fn clear_faults(&self) {
        self.service().faults.clear();
    }

    /// Seeds the draws of faults [at a rate](Fault::at_rate). The seed starts as 0.
    pub fn seed_faults(&self, seed: u64) {
        self.service().faults.seed(seed);
    }

    /// Moves the fake's clock forward, which expires keys and resets rate limits.
    ///
    /// The clock also runs by itself, in real time. A client's own waits are not shortened.
    pub fn advance(&self, by: Duration) {
        self.service().clock.advance(by);
    }

    /// Replaces a documented limit and forgets what was counted against it, so that a test need not wait a
    /// minute.
    pub fn set_rate_limit(&self, limit: Limit, requests: u32, per: Duration) {
        self.service().organisation.limits.set(limit, Quota { requests, per });
    }

    /// Signs an envelope as one of its recipients, given by id or by email address.
    ///
    /// A program that has only HTTP does the same with a `POST` to a signing session's URL.
    ///
    /// # Errors
    ///
    /// If there is no such envelope or recipient, the envelope is closed, or they have signed already.
    pub fn sign(&self, envelope: impl AsRef<str>, recipient: impl AsRef<str>) -> Result<(), Refusal> {
        let (envelope, recipient) = (envelope.as_ref(), recipient.as_ref());
        let Service { clock, organisation, .. } = &mut *self.service();
        // One address may be on an envelope twice, in different roles.
        let by_email = organisation.envelopes.stored.get(envelope)?.recipients.iter();
        let by_email = by_email.filter(|found| found.email == recipient).min_by_key(|found| found.signed);
        let id = by_email.map_or(recipient, |found| &found.id).to_owned();
        organisation.envelopes.sign(envelope, &id, &mut organisation.events, clock.now())
    }

    /// The envelopes that really exist, oldest first.
    pub fn envelopes(&self) -> Vec<EnvelopeRecord> {
        self.service().organisation.envelopes.stored.all().to_vec()
    }

    /// The invitations that would have been mailed, oldest first.
    pub fn mails(&self) -> Vec<Mail> {
        self.service().organisation.envelopes.mails.clone()
    }

    /// The webhook deliveries since the last call, oldest first.
    pub fn take_deliveries(&self) -> Vec<Delivery> {
        mem::take(&mut self.service().organisation.events.outbox)
    }

    /// How many requests have arrived, whatever became of them.
    pub fn request_count(&self) -> u64 {
        self.service().requests
    }

    fn service(&self) -> MutexGuard<'_, Service> {
        lock(&self.service)
    }
}

impl fmt::Debug for FakeServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FakeServer").field("uri", &self.uri()).finish_non_exhaustive()
    }
}

/// A wiremock mock either always answers or always drops the connection. So the first one's matcher does the
/// work, and matches only if there is an answer; otherwise the request falls to the second. wiremock holds one
/// lock from matching to responding, so no other request can take the answer in between.
async fn mount(server: &MockServer, service: Arc<Mutex<Service>>) {
    let pending = Arc::new(Mutex::new(None));
    let ready = Arc::clone(&pending);
    let has_answer = move |request: &Request| {
        let mut pending = lock(&pending);
        *pending = lock(&service).handle(request);
        pending.is_some()
    };
    let answer = move |_: &Request| lock(&ready).take().unwrap_or_else(|| ResponseTemplate::new(500));
    let hang_up = |_: &Request| io::Error::from(io::ErrorKind::ConnectionReset);
    Mock::given(has_answer).respond_with(answer).with_priority(1).mount(server).await;
    Mock::given(any()).respond_with_err(hang_up).with_priority(2).mount(server).await;
}
