//! A successful call's result, and what is known of how it came about.

use std::borrow::Cow;
use std::fmt;
use std::ops::{Deref, DerefMut};

use bytes::Bytes;
use http::{HeaderMap, StatusCode};

use crate::advice::Advice;
use crate::answer::{Answer, Head};
use crate::api_key::ApiKey;
use crate::error::Error;
use crate::idempotency::IdempotencyKey;
use crate::outcome::Outcome;
use crate::rate_limit::RateLimit;

/// A successful answer. It derefs to its body.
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
        f.debug_struct("Response").field("body", &format_args!("{body}")).field("meta", &self.meta).finish()
    }
}

/// Everything about a [`Response`] but its body.
#[derive(Clone)]
pub struct Meta {
    pub(crate) head: Head,
    pub(crate) operation: Cow<'static, str>,
    pub(crate) is_write: bool,
    pub(crate) attempts: u32,
    pub(crate) may_have_repeated: bool,
    pub(crate) key: Option<IdempotencyKey>,
    /// Kept only to take it out of what the server echoes.
    pub(crate) api_key: Option<ApiKey>,
}

impl Meta {
    /// The answer's status.
    pub fn status(&self) -> StatusCode {
        self.head.status
    }

    /// The answer's headers.
    pub fn headers(&self) -> &HeaderMap {
        &self.head.headers
    }

    /// Whether this is the stored answer of an earlier request with the same key.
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
        self.key.as_ref()
    }

    /// How many requests were made or tried, the successful one included.
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// Whether this write may have run twice.
    ///
    /// The server stores no 5xx under a key, so if it fails *after* doing the work, the retry does the
    /// work again. This is true of a write that succeeded after an attempt that may have run, unless the
    /// answer replays the only such attempt. It is never true of `create_once`.
    pub fn may_have_repeated(&self) -> bool {
        self.may_have_repeated
    }

    /// Completes an error that arose after the server had succeeded.
    pub(crate) fn into_error(self, error: Error, body: Bytes) -> Error {
        let answer = Answer::new(self.head, body, self.api_key.as_ref());
        let mut error = error.with_answer(answer).in_operation(self.operation);
        error.0.attempts = self.attempts;
        error.0.outcome = Outcome::Applied;
        error.0.may_have_repeated = self.may_have_repeated;
        error.0.key = self.key;
        error.0.advice = self.is_write.then_some(Advice::DoNotRepeat);
        error
    }
}

impl fmt::Debug for Meta {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Meta")
            .field("status", &self.status())
            .field("attempts", &self.attempts)
            .field("idempotency_key", &self.key)
            .field("replayed", &self.replayed())
            .field("deduplicated", &self.deduplicated())
            .field("may_have_repeated", &self.may_have_repeated)
            .field("rate_limit", &self.rate_limit())
            .finish_non_exhaustive()
    }
}
