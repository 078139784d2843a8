//! The one error type. It is built once, and nothing changes it afterwards.

use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use http::{HeaderMap, StatusCode};
use serde::de::DeserializeOwned;

use super::action::{Action, Advice, Outcome};
use super::error_response::excerpt;
use super::failure::{ErrorKind, Failure};
use super::idempotency_key::IdempotencyKey;
use super::kept_response::KeptResponse;
use super::problem::Problem;
use super::rate_limit::RateLimit;
use crate::model::json;

/// Why a call failed, whether it took effect all the same, and what to do next.
///
/// Its message alone is fit for a log: it tells the operation, the cause, the attempts made and the next
/// step. Code needs to ask only [`action`](Self::action).
pub struct Error(Box<Details>);

struct Details {
    /// Without its response.
    failure: Failure,
    response: Option<KeptResponse>,
    history: History,
    assessment: Assessment,
    last_seen: Option<Box<dyn Any + Send + Sync>>,
}

/// What a call was and what it took, which a success tells too.
#[derive(Clone, Default)]
pub(crate) struct History {
    /// `resource.method`, as the user wrote the call.
    pub operation: &'static str,
    /// The method and path of a `Client::request`, which a message gives in place of `operation`.
    pub route: Option<Arc<str>>,
    pub is_write: bool,
    pub key: Option<IdempotencyKey>,
    pub attempts: u32,
    pub may_have_repeated: bool,
}

/// What a failure means for its call.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Assessment {
    pub outcome: Outcome,
    pub is_transient: bool,
    pub advice: Advice,
}

impl Assessment {
    /// Of a failure that has nothing but its kind to go by, and left nothing behind.
    pub fn not_applied(kind: ErrorKind) -> Self {
        let action = match kind {
            ErrorKind::Config => Action::Halt,
            ErrorKind::Transport | ErrorKind::Timeout | ErrorKind::Shutdown => Action::RetryLater,
            ErrorKind::Conflict => Action::Check,
            _ => Action::Fix,
        };
        let is_transient = action == Action::RetryLater;
        Self { outcome: Outcome::NotApplied, is_transient, advice: Advice::Plain(action) }
    }
}

impl Error {
    pub(crate) fn new(mut failure: Failure, history: History, assessment: Assessment) -> Self {
        let response = failure.response.take().as_deref().map(KeptResponse::of);
        Self(Box::new(Details { failure, response, history, assessment, last_seen: None }))
    }

    /// The same error in about 1 KB, for a report to keep.
    pub(crate) fn shrunk(mut self) -> Self {
        self.0.failure.message.shrink_to_fit();
        self.0.response.iter_mut().for_each(KeptResponse::shrink);
        self
    }

    pub(crate) fn not_applied(failure: Failure, history: History) -> Self {
        let assessment = Assessment::not_applied(failure.kind);
        Self::new(failure, history, assessment)
    }

    /// An error that belongs to no call.
    pub(crate) fn standalone(failure: Failure) -> Self {
        Self::not_applied(failure, History::default())
    }

    /// The same error, as the end of a poll that had seen this value.
    pub(crate) fn after_seeing(self, value: Option<impl Any + Send + Sync>) -> Self {
        Self(Box::new(Details { last_seen: value.map(|value| Box::new(value) as _), ..*self.0 }))
    }

    pub(crate) fn deduplicated(&self) -> bool {
        self.response().is_some_and(|response| response.head().deduplicated())
    }

    pub(crate) fn is_write(&self) -> bool {
        self.0.history.is_write
    }

    /// The message without the operation, the attempts and the advice.
    pub(crate) fn summary(&self) -> &str {
        &self.0.failure.message
    }

    /// Says what to do about this error, in a way that never leads to a duplicate.
    ///
    /// The client has already retried all that is safe, so this is the one question that a job queue needs to ask.
    ///
    /// ```
    /// use bonafide_sdk::{Action, Error};
    ///
    /// fn after_a_write(error: &Error) -> &'static str {
    ///     match error.action() {
    ///         Action::Done => "record it as sent",
    ///         Action::RetryLater => "run the job again later",
    ///         Action::Resume => "run it again with error.idempotency_key()",
    ///         Action::Fix => "dead-letter it",
    ///         Action::Check => "have someone look",
    ///         Action::Halt => "stop the worker",
    ///     }
    /// }
    /// ```
    pub fn action(&self) -> Action {
        self.0.assessment.advice.action()
    }

    /// What kind of failure it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.failure.kind
    }

    /// Whether the call took effect, judging all its attempts together.
    pub fn outcome(&self) -> Outcome {
        self.0.assessment.outcome
    }

    /// Whether this write may have run more than once, as [`Meta::may_have_repeated`](crate::Meta::may_have_repeated).
    pub fn may_have_repeated(&self) -> bool {
        self.0.history.may_have_repeated
    }

    /// Whether the cause can pass by itself. [`action`](Self::action) says whether a repeat is safe.
    pub fn is_transient(&self) -> bool {
        self.0.assessment.is_transient
    }

    /// The call that failed, as [`Meta::operation`](crate::Meta::operation). It is empty where there was no
    /// call, as when a client cannot be built.
    pub fn operation(&self) -> &'static str {
        self.0.history.operation
    }

    /// The call's key. Pass it to [`Call::idempotency_key`](crate::Call::idempotency_key) to resume the
    /// same operation, within 24 hours and with the same API key.
    pub fn idempotency_key(&self) -> Option<&IdempotencyKey> {
        self.0.history.key.as_ref()
    }

    /// How many requests were made or tried.
    pub fn attempts(&self) -> u32 {
        self.0.history.attempts
    }

    /// How long to wait before coming back, where the server or a rate limit says.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.failure.retry_after
    }

    /// The status of the last attempt's response, if it got one.
    pub fn status(&self) -> Option<StatusCode> {
        Some(self.response()?.status)
    }

    /// That response's headers.
    pub fn headers(&self) -> Option<&HeaderMap> {
        Some(&self.response()?.head().headers)
    }

    /// That response's id, as [`Meta::request_id`](crate::Meta::request_id).
    pub fn request_id(&self) -> Option<&str> {
        self.response()?.request_id.as_deref()
    }

    /// That response's body, as far as it was kept: up to 1 MiB of an error response, and all of a success
    /// that could not be decoded. A batch's report keeps only the first 256 bytes of one that is not JSON.
    pub fn body(&self) -> Option<&[u8]> {
        Some(&self.response()?.body)
    }

    /// That response's problem details.
    pub fn problem(&self) -> Option<&Problem> {
        self.response()?.problem()
    }

    /// That response's `RateLimit` headers.
    pub fn rate_limit(&self) -> Option<RateLimit> {
        self.response()?.head().rate_limit()
    }

    /// Whether that response is the stored one of an earlier request with the same key.
    pub fn replayed(&self) -> bool {
        self.response().is_some_and(|response| response.head().replayed())
    }

    /// Of a [`Conflict`](ErrorKind::Conflict), what has the external id already. `T` is the call's result type.
    pub fn existing<T: DeserializeOwned>(&self) -> Option<T> {
        json::decode(self.body().filter(|_| self.kind() == ErrorKind::Conflict)?).ok()
    }

    /// Of a [`Conflict`](ErrorKind::Conflict), the fields in which the existing envelope differs from the
    /// request, such as `metadata.rent` or `recipients.role`. There are none if it is only voided, or too old.
    ///
    /// ```
    /// # use bonafide_sdk::{testing::FakeServer, types::CreateEnvelope};
    /// # #[tokio::main] async fn main() -> Result<(), bonafide_sdk::Error> {
    /// # let fake = FakeServer::start().await;
    /// # let client = fake.client();
    /// let lease = |rent| CreateEnvelope::new("tpl_lease").metadata([("rent", rent)]);
    /// client.envelopes().create_once("lease-7", lease("900")).await?;
    ///
    /// let error = client.envelopes().create_once("lease-7", lease("950")).await.unwrap_err();
    /// assert_eq!(error.differences(), ["metadata.rent"]);
    /// # Ok(()) }
    /// ```
    pub fn differences(&self) -> &[String] {
        &self.0.failure.differences
    }

    /// The last value that [`Call::poll_until`](crate::Call::poll_until) saw. `T` is the call's result type.
    pub fn last_seen<T: 'static>(&self) -> Option<&T> {
        self.0.last_seen.as_ref()?.downcast_ref()
    }

    fn response(&self) -> Option<&KeptResponse> {
        self.0.response.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { failure, history, assessment, .. } = &*self.0;
        let call = history.route.as_deref().unwrap_or(history.operation);
        if call.is_empty() {
            return f.write_str(&failure.message);
        }
        write!(f, "{call}: {}", failure.message.trim_end_matches('.'))?;
        match history.attempts {
            0 => f.write_str(" (nothing was sent")?,
            1 => f.write_str(" (1 attempt")?,
            many => write!(f, " ({many} attempts")?,
        }
        if let Some(id) = self.request_id() {
            write!(f, "; request id {}", excerpt(id))?;
        }
        match (&failure.gave_up, failure.retry_after.filter(|_| self.is_transient() && history.attempts > 0))
        {
            (Some(why), _) => write!(f, "; {why})")?,
            (None, Some(wait)) => write!(f, "; the server asks for a wait of {wait:?})")?,
            (None, None) => f.write_str(")")?,
        }
        let key = history.key.as_ref().map_or("", IdempotencyKey::as_str);
        assessment.advice.sentence(key).map_or(Ok(()), |advice| write!(f, ". {advice}"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Error")
            .field("kind", &self.kind())
            .field("outcome", &self.outcome())
            .field("action", &self.action())
            .field("message", &format_args!("{self}"))
            .finish_non_exhaustive()
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.failure.source.as_deref()?)
    }
}
