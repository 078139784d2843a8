//! A successful call's result, and what is known of how it came about.

use std::fmt;
use std::ops::{Deref, DerefMut};

use bytes::Bytes;
use http::{HeaderMap, StatusCode};

use super::action::{Action, Advice, Outcome};
use super::api_key::ApiKey;
use super::error::{Assessment, Error, History};
use super::error_response::ErrorResponse;
use super::failure::Failure;
use super::head::Head;
use super::idempotency_key::IdempotencyKey;
use super::rate_limit::RateLimit;
use crate::model::redact::redact;

/// A successful response. It derefs to its body.
///
/// ```
/// # use bonafide_sdk::{testing::FakeServer, types::{CreateEnvelope, Envelope}};
/// # #[tokio::main] async fn main() -> Result<(), bonafide_sdk::Error> {
/// # let fake = FakeServer::start().await;
/// # let client = fake.client();
/// let sent = client.envelopes().create(CreateEnvelope::new("tpl_123")).await?;
/// println!("{} took {} attempts", sent.id, sent.meta().attempts());
///
/// let envelope: Envelope = sent.into_inner();
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Response<T> {
    pub(crate) body: T,
    pub(crate) meta: Meta,
}

impl<T> Response<T> {
    /// The status, the headers, and what it took to get them.
    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    /// Gives up the body, so that you can move a field out of it.
    pub fn into_inner(self) -> T {
        self.body
    }

    /// Gives up the body and the rest.
    pub fn into_parts(self) -> (T, Meta) {
        (self.body, self.meta)
    }
}

impl<T> Deref for Response<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.body
    }
}

impl<T> DerefMut for Response<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.body
    }
}

impl<T: fmt::Debug> fmt::Debug for Response<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let body = if f.alternate() { format!("{:#?}", self.body) } else { format!("{:?}", self.body) };
        let body = self.meta.api_key.as_ref().and_then(|key| key.scrub(&body)).unwrap_or(body);
        // A raw `Value` or a type of the user's own does not know which of its fields are secret.
        let body = redact(&body);
        f.debug_struct("Response").field("body", &format_args!("{body}")).field("meta", &self.meta).finish()
    }
}

/// Everything about a [`Response`] but its body.
#[derive(Clone)]
pub struct Meta {
    pub(crate) head: Head,
    pub(crate) history: History,
    /// Kept only to take it out of what the server echoes.
    pub(crate) api_key: Option<ApiKey>,
}

impl Meta {
    /// The response's status.
    pub fn status(&self) -> StatusCode {
        self.head.status
    }

    /// The response's headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.head.headers
    }

    /// The call, as you wrote it: `envelopes.create_once`, or `request` for a
    /// [`Client::request`](crate::Client::request). It never holds an id, so it can be a metric's label.
    pub fn operation(&self) -> &'static str {
        self.history.operation
    }

    /// The server's id for the request, from `X-Request-Id` or a header like it. Quote it to the vendor's
    /// support. That the service sends one is a guess.
    pub fn request_id(&self) -> Option<&str> {
        self.head.request_id()
    }

    /// Whether this is the stored response of an earlier request with the same key.
    pub fn replayed(&self) -> bool {
        self.head.replayed()
    }

    /// Whether the server found an envelope with this `externalId`, and created none.
    pub fn deduplicated(&self) -> bool {
        self.head.deduplicated()
    }

    /// The `RateLimit` headers, which only limited endpoints send.
    pub fn rate_limit(&self) -> Option<RateLimit> {
        self.head.rate_limit()
    }

    /// The key that the call was sent with.
    pub fn idempotency_key(&self) -> Option<&IdempotencyKey> {
        self.history.key.as_ref()
    }

    /// How many requests were made or tried, the successful one included.
    pub fn attempts(&self) -> u32 {
        self.history.attempts
    }

    /// Whether this write may have run twice.
    ///
    /// The server stores no 5xx under a key, so if it fails *after* doing the work, the retry does the
    /// work again. This is true of a write that succeeded after an attempt that may have run, unless the
    /// response replays the only such attempt. An external id prevents it, so it is never true of `create_once`,
    /// and of `create` only under an `externalId` of your own or `auto_external_id(false)`.
    pub fn may_have_repeated(&self) -> bool {
        self.history.may_have_repeated
    }

    /// The error for a failure that came after the server had succeeded.
    pub(crate) fn into_error(self, failure: Failure, body: Bytes) -> Error {
        let Self { head, history, api_key } = self;
        let advice = if history.is_write { Advice::DoNotRepeat } else { Advice::Plain(Action::Fix) };
        let assessment = Assessment { outcome: Outcome::Applied, is_transient: false, advice };
        Error::new(
            failure.with_response(ErrorResponse::unusable(head, body, api_key.as_ref())),
            history,
            assessment,
        )
    }
}

impl fmt::Debug for Meta {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Meta")
            .field("operation", &self.operation())
            .field("status", &self.status())
            .field("attempts", &self.attempts())
            .field("idempotency_key", &self.idempotency_key())
            .field("replayed", &self.replayed())
            .field("deduplicated", &self.deduplicated())
            .field("may_have_repeated", &self.may_have_repeated())
            .field("rate_limit", &self.rate_limit())
            .finish_non_exhaustive()
    }
}
