//! A call: the setters that every operation shares, and the await that runs it. Lists, downloads, polling and
//! batches are built on it.

pub(crate) mod batch;
pub(crate) mod batch_report;
#[cfg(feature = "blocking")]
pub(crate) mod blocking;
mod download;
mod halt;
mod next_page;
mod page_parts;
mod pagination;
mod partial_file;
mod poll;
pub(crate) mod read;
pub(crate) mod rows;
mod stream_sink;
pub(crate) mod streaming;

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

use self::read::ReadBody;
use crate::engine::backoff::RetryPolicy;
use crate::engine::run::Invocation;
use crate::engine::sink::{Buffer, Sink};
use crate::engine::trace;
use crate::request::draft::KeySource;
use crate::request::operation::{Operation, Returns};
use crate::result::action::{Advice, Outcome};
use crate::result::error::{Assessment, Error, History};
use crate::result::failure::{ErrorKind, Failure};
use crate::result::idempotency_key::IdempotencyKey;
use crate::result::progress::{Listener, Progress};
use crate::result::response::Response;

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
    // A generated setter may have any name that no public method has, so `Call` has no private methods.
    pub(crate) state: State<T>,
    decode: ReadBody<T>,
    parameters: PhantomData<fn() -> P>,
}

pub(crate) enum State<T> {
    Unsent(Box<Invocation>),
    Running(BoxFuture<'static, Result<Response<T>, Error>>),
    /// It was turned into another kind of call while it ran.
    Cancelled,
}

pub(crate) fn new<T, P>(invocation: Box<Invocation>, decode: ReadBody<T>) -> Call<T, P> {
    Call { state: State::Unsent(invocation), decode, parameters: PhantomData }
}

impl<T> State<T> {
    /// Changes a call that has not started.
    pub fn edit(&mut self, change: impl FnOnce(&mut Invocation)) {
        if let Self::Unsent(invocation) = self {
            change(invocation);
        }
    }

    fn into_invocation(self) -> Result<Box<Invocation>, Error> {
        if let Self::Unsent(invocation) = self {
            return Ok(invocation);
        }
        let failure =
            Failure::new(ErrorKind::Input, "the call was changed after it had started, which cancelled it");
        let assessment =
            Assessment { outcome: Outcome::Unknown, is_transient: false, advice: Advice::CheckFirst };
        Err(Error::new(failure, History::default(), assessment))
    }

    fn decoding<U, P>(self, decode: ReadBody<U>) -> Call<U, P> {
        let state = self.into_invocation().map_or(State::Cancelled, State::Unsent);
        Call { state, decode, parameters: PhantomData }
    }
}

impl<T, P> Call<T, P> {
    /// Sends your key, exactly as given, in place of a random one.
    ///
    /// For 24 hours, and for the same API key, the same call with the same key gets the first response
    /// again. A key is 1 to 255 printable ASCII characters, and an operation that takes none refuses it.
    ///
    /// A `create` with no `externalId` gets one that is derived from the key and the body, so a server that
    /// fails after its work sends one envelope. After the 24 hours, the same key and body are a
    /// [`Conflict`](ErrorKind::Conflict): a new envelope needs a new key.
    pub fn idempotency_key(mut self, key: impl Display) -> Self {
        self.state.edit(|Invocation { draft, .. }| {
            if let Some(key) = draft.accept(IdempotencyKey::check(&key.to_string())) {
                draft.key = KeySource::Caller(key);
            }
        });
        self
    }

    /// Gives a [`Client::request`](crate::Client::request) a random key, which makes it safe to retry *if the endpoint honours
    /// keys*. Generated operations that take a key have one already.
    pub fn auto_key(mut self) -> Self {
        self.state.edit(|Invocation { draft, .. }| {
            if let KeySource::None = draft.key {
                draft.key = KeySource::Automatic;
            }
        });
        self
    }

    /// Replaces the client's [`deadline`](crate::ClientBuilder::deadline) for this call.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.state.edit(|call| call.settings.deadline = Some(deadline));
        self
    }

    /// Replaces the client's [`attempt_timeout`](crate::ClientBuilder::attempt_timeout) for this call.
    pub fn attempt_timeout(mut self, timeout: Duration) -> Self {
        self.state.edit(|call| call.settings.attempt_timeout = timeout);
        self
    }

    /// Replaces the client's [`RetryPolicy`] for this call.
    pub fn retry(mut self, policy: RetryPolicy) -> Self {
        self.state.edit(|call| call.settings.retry = policy);
        self
    }

    /// Replaces the client's [`max_response_size`](crate::ClientBuilder::max_response_size) for this call.
    pub fn max_response_size(mut self, bytes: usize) -> Self {
        self.state.edit(|call| call.settings.max_response_size = bytes);
        self
    }

    /// Replaces the client's [`auto_external_id`](crate::ClientBuilder::auto_external_id) for this call.
    pub fn auto_external_id(mut self, enabled: bool) -> Self {
        self.state.edit(|call| call.settings.auto_external_id = enabled);
        self
    }

    /// Sets a header. `Authorization`, `Idempotency-Key`, `Host` and those that frame the body are refused.
    pub fn header(mut self, name: impl AsRef<str>, value: impl Display) -> Self {
        self.state.edit(|call| call.draft.set_header(name.as_ref(), &value.to_string()));
        self
    }

    /// Adds a query parameter. Both parts are percent-encoded for you.
    pub fn query(mut self, name: impl Into<String>, value: impl Display) -> Self {
        self.state.edit(|call| call.draft.query.push((name.into(), value.to_string())));
        self
    }

    /// Calls `callback` as the bytes of an upload or a download move. Keep it brief: the transfer waits.
    pub fn on_progress(mut self, callback: impl FnMut(Progress) + Send + 'static) -> Self {
        self.state.edit(|call| call.draft.progress = Listener::new(callback));
        self
    }

    /// Leaves the API key out, for a [`Client::request`](crate::Client::request) to a public endpoint that the document lacks.
    pub fn without_api_key(mut self) -> Self {
        self.state.edit(|call| call.draft.operation.to_mut().public = true);
        self
    }

    /// Goes to another path under the base URL, where the document has the wrong one. The call keeps its
    /// key and its retry rules. The path is taken as written, so percent-encode any id in it.
    pub fn path(mut self, path: impl AsRef<str>) -> Self {
        self.state.edit(|Invocation { engine, draft, .. }| {
            draft.set_path(path.as_ref());
            let there = Operation::find(engine.operations, &draft.operation.method, &draft.path);
            if there.public {
                let operation = draft.operation.to_mut();
                (operation.public, operation.limit_group) = (true, there.limit_group);
            }
        });
        self
    }

    /// Sends `body` as JSON, in place of any other body. Fields are sorted, so that equal values give
    /// equal bytes.
    pub fn json(mut self, body: &(impl Serialize + ?Sized)) -> Self {
        self.state.edit(|call| call.draft.any_json("application/json", body));
        self
    }

    /// Reads the response as JSON of your own type, where the document has the wrong one.
    pub fn decode<U: DeserializeOwned>(mut self) -> Call<U, P> {
        self.state.edit(|Invocation { draft, .. }| {
            let operation = draft.operation.to_mut();
            if operation.returns == Returns::File {
                operation.accept = Operation::PLAIN.accept;
            }
            operation.returns = operation.returns.as_json();
        });
        self.state.decoding(read::json)
    }

    /// Takes the response as a download of any media type, to await, [`save_to`](Call::save_to) a file or
    /// [`stream`](Call::stream).
    pub fn bytes(mut self) -> Call<Bytes, P> {
        self.state.edit(|Invocation { draft, .. }| {
            let operation = draft.operation.to_mut();
            (operation.accept, operation.returns) = ("*/*", Returns::File);
        });
        self.state.decoding(read::bytes)
    }
}

impl<T: Send + 'static, P> Future for Call<T, P> {
    type Output = Result<Response<T>, Error>;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { state, decode, .. } = self.get_mut();
        loop {
            if let State::Running(running) = state {
                return running.as_mut().poll(cx);
            }
            let invocation = mem::replace(state, State::Cancelled).into_invocation()?;
            *state = State::Running(Box::pin(perform(invocation, *decode)));
        }
    }
}

impl<T, P> fmt::Debug for Call<T, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut call = f.debug_struct("Call");
        if let State::Unsent(invocation) = &self.state {
            call.field("operation", &invocation.draft.name).field("settings", &invocation.settings);
        }
        call.finish_non_exhaustive()
    }
}

/// Runs a call whose response fits in memory, and decodes that response.
fn perform<T>(
    invocation: Box<Invocation>,
    decode: ReadBody<T>,
) -> impl Future<Output = Result<Response<T>, Error>> {
    let buffer = Buffer::new(invocation.settings.max_response_size);
    run_traced(invocation, buffer, move |Response { body, meta }| read::response(meta, &body, decode))
}

/// Runs a call in its span, which also covers `finish`, since a failure there is the call's too.
async fn run_traced<T>(
    invocation: Box<Invocation>,
    sink: impl Sink,
    finish: impl FnOnce(Response<Bytes>) -> Result<Response<T>, Error>,
) -> Result<Response<T>, Error> {
    let span = trace::call(invocation.draft.name);
    let result = invocation.run(sink).instrument(span.clone()).await;
    let result = result.and_then(|response| span.in_scope(|| finish(response)));
    trace::end_call(&span, &result);
    result
}
