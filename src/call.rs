//! A call: the setters that every operation shares, and the await that runs it.

use std::fmt::{self, Display};
use std::marker::PhantomData;
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tracing::Instrument;

use crate::backoff::RetryPolicy;
use crate::client::Client;
use crate::draft::Draft;
use crate::error::Error;
use crate::idempotency::{IdempotencyKey, KeySource};
use crate::operation::Operation;
use crate::progress::{Listener, Progress};
use crate::read::{self, Reader};
use crate::response::Response;
use crate::sink::Buffer;
use crate::{engine, trace};

/// One operation, ready to run. It is a future, and does nothing until it is awaited.
///
/// Awaiting it gives a [`Response<T>`], after as many attempts as are safe. Bad input surfaces there too,
/// before anything is sent. `P` names the operation, where that has setters of its own.
///
/// Dropping a call cancels it, but a request that has left may still take effect. If you may cancel a
/// write, use `create_once` or keep its [`IdempotencyKey`].
///
/// ```
/// use std::time::Duration;
/// use bonafide_sdk::types::CreateEnvelope;
///
/// # #[tokio::main] async fn main() -> Result<(), bonafide_sdk::Error> {
/// # let fake = bonafide_sdk::testing::FakeServer::start().await;
/// # let client = fake.client();
/// let sent = client
///     .envelopes()
///     .create(CreateEnvelope::new("tpl_123"))
///     .idempotency_key("onboarding-8841")
///     .deadline(Duration::from_secs(10))
///     .await?;
/// # Ok(()) }
/// ```
#[must_use = "a call does nothing until it is awaited"]
pub struct Call<T, P = ()> {
    pub(crate) client: Client,
    pub(crate) draft: Draft,
    pub(crate) read: Reader<T>,
    running: Option<BoxFuture<'static, Result<Response<T>, Error>>>,
    parameters: PhantomData<fn() -> P>,
}

impl<T, P> Call<T, P> {
    pub(crate) fn new(client: &Client, mut draft: Draft, read: Reader<T>) -> Self {
        draft.settings = client.shared.settings;
        Self { client: client.clone(), draft, read, running: None, parameters: PhantomData }
    }

    /// Sends your key, exactly as given, in place of a random one.
    ///
    /// For 24 hours, and for the same API key, the same call with the same key gets the first answer
    /// again. A key is 1 to 255 printable ASCII characters, and an operation that takes none refuses it.
    pub fn idempotency_key(mut self, key: impl Display) -> Self {
        if let Some(key) = self.draft.accept(IdempotencyKey::check(&key.to_string())) {
            self.draft.key = KeySource::Caller(key);
        }
        self
    }

    /// Gives a [`Client::request`] a random key, which makes it safe to retry *if the endpoint honours
    /// keys*. Generated operations that take a key have one already.
    pub fn auto_key(mut self) -> Self {
        if let KeySource::None = self.draft.key {
            self.draft.key = KeySource::Automatic;
        }
        self
    }

    /// Replaces the client's [`deadline`](crate::ClientBuilder::deadline) for this call.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.draft.settings.deadline = Some(deadline);
        self
    }

    /// Replaces the client's [`attempt_timeout`](crate::ClientBuilder::attempt_timeout) for this call.
    pub fn attempt_timeout(mut self, timeout: Duration) -> Self {
        self.draft.settings.attempt_timeout = timeout;
        self
    }

    /// Replaces the client's [`RetryPolicy`] for this call.
    pub fn retry(mut self, policy: RetryPolicy) -> Self {
        self.draft.settings.retry = policy;
        self
    }

    /// Replaces the client's [`max_response_size`](crate::ClientBuilder::max_response_size) for this call.
    pub fn max_response_size(mut self, bytes: usize) -> Self {
        self.draft.settings.max_response_size = bytes;
        self
    }

    /// Sets a header. `Authorization`, `Idempotency-Key`, `Host` and those that frame the body are refused.
    pub fn header(mut self, name: impl AsRef<str>, value: impl Display) -> Self {
        self.draft.set_header(name.as_ref(), &value.to_string());
        self
    }

    /// Adds a query parameter. Both parts are percent-encoded for you.
    pub fn query(mut self, name: impl Into<String>, value: impl Display) -> Self {
        self.draft.query.push((name.into(), value.to_string()));
        self
    }

    /// Calls `callback` as the bytes of an upload or a download move. Keep it brief: the transfer waits.
    pub fn on_progress(mut self, callback: impl FnMut(Progress) + Send + 'static) -> Self {
        self.draft.progress = Listener::new(callback);
        self
    }

    /// Leaves the API key out, for a [`Client::request`] to a public endpoint that the document lacks.
    pub fn without_api_key(mut self) -> Self {
        self.draft.operation.to_mut().public = true;
        self
    }

    /// Goes to another path under the base URL, where the document has the wrong one. The call keeps its
    /// key and its retry rules. The path is taken as written, so percent-encode any id in it.
    pub fn path(mut self, path: impl AsRef<str>) -> Self {
        self.draft.set_path(path.as_ref());
        self
    }

    /// Sends `body` as JSON, in place of any other body. Members are sorted, so that equal values give
    /// equal bytes.
    pub fn json(mut self, body: &(impl Serialize + ?Sized)) -> Self {
        self.draft.any_json("application/json", body);
        self
    }

    /// Reads the answer as JSON of your own type, where the document has the wrong one.
    pub fn decode<U: DeserializeOwned>(mut self) -> Call<U, P> {
        if self.draft.is_download {
            self.draft.operation.to_mut().accept = Operation::PLAIN.accept;
        }
        self.reading(read::json)
    }

    /// Takes the answer as a download of any media type, to await, [`save_to`](Call::save_to) a file or
    /// [`stream`](Call::stream).
    pub fn bytes(mut self) -> Call<Bytes, P> {
        self.draft.operation.to_mut().accept = "*/*";
        self.draft.is_download = true;
        self.reading(read::bytes)
    }

    fn reading<U>(self, read: Reader<U>) -> Call<U, P> {
        Call { client: self.client, draft: self.draft, read, running: None, parameters: PhantomData }
    }
}

impl<T: Send + 'static, P> Future for Call<T, P> {
    type Output = Result<Response<T>, Error>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        static SPENT: Operation = Operation { name: "call", ..Operation::PLAIN };
        let Self { client, draft, read, running, .. } = self.get_mut();
        let running = running.get_or_insert_with(|| {
            let spent = Draft { was_started: true, ..Draft::new(&SPENT) };
            Box::pin(perform(client.clone(), mem::replace(draft, spent), *read))
        });
        running.as_mut().poll(cx)
    }
}

impl<T, P> fmt::Debug for Call<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("operation", &self.draft.label)
            .field("settings", &self.draft.settings)
            .finish_non_exhaustive()
    }
}

/// Runs a call whose answer fits in memory, and reads that answer.
pub(crate) async fn perform<T>(client: Client, draft: Draft, read: Reader<T>) -> Result<Response<T>, Error> {
    let span = trace::call(&draft.operation, client.shared.base_url.url());
    let mut buffer = Buffer::new(draft.settings.max_response_size);
    let answered = engine::run(&client, draft, &mut buffer).instrument(span.clone()).await;
    let result = answered.and_then(|meta| span.in_scope(|| read::answer(meta, &buffer.into_bytes(), read)));
    trace::finish(&span, result.as_ref().map(Response::meta));
    result
}
