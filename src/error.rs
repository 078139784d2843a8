//! The one error type.

use std::any::Any;
use std::borrow::Cow;
use std::time::Duration;
use std::{fmt, io, path::Path};

use http::{HeaderMap, StatusCode};

use crate::advice::Advice;
use crate::answer::Answer;
use crate::idempotency::IdempotencyKey;
use crate::outcome::Outcome;
use crate::problem::Problem;
use crate::rate_limit::RateLimit;

/// Why a call failed, and whether it took effect all the same.
///
/// Its message alone is fit for a log: it tells the operation, the cause, the attempts made and what to
/// do next. Code that handles a failed write asks two questions: [`outcome`](Self::outcome) and
/// [`is_transient`](Self::is_transient).
///
/// ```
/// use bonafide_sdk::{Error, Outcome};
///
/// fn after_a_write(error: &Error) -> &'static str {
///     match error.outcome() {
///         Outcome::Applied => "record it as sent",
///         Outcome::Unknown => "resume with the same key, or run create_once again",
///         Outcome::NotApplied if error.is_transient() => "run the job again later",
///         Outcome::NotApplied => "mend the request",
///     }
/// }
/// ```
pub struct Error(pub(crate) Box<Details>);

/// What kind of failure it is, and what to do about it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The API key, the base URL or the HTTP set-up is missing or malformed. Mend the client's settings.
    Config,
    /// An id, key, header or body cannot be sent. Nothing left the process: mend the call.
    Input,
    /// The server refused or failed. [`Error::status`] and [`Error::problem`] say why, and
    /// [`Error::is_transient`] whether it may pass.
    Api,
    /// The connection failed, or the answer was lost. Check [`Error::outcome`] before you repeat a write.
    Transport,
    /// An attempt, the call or a poll ran out of time. Check [`Error::outcome`] before you repeat a write.
    Timeout,
    /// The server succeeded, but its answer is too large or not of the expected shape. Do not repeat a
    /// write. Read [`Error::body`], or use [`Call::decode`](crate::Call::decode) with a type of your own.
    Decode,
    /// A list cannot be followed to its end. The items so far are good, but there may be more.
    Paging,
    /// A file cannot be read or written, or changed while it was being moved. The message names it.
    File,
}

pub(crate) struct Details {
    pub kind: ErrorKind,
    pub cause: String,
    pub source: Option<Box<dyn std::error::Error + Send + Sync>>,
    pub answer: Option<Answer>,
    pub transient: bool,
    pub retry_after: Option<Duration>,
    pub operation: Option<Cow<'static, str>>,
    pub attempts: u32,
    /// Why a failure that could be retried was not.
    pub gave_up: Option<Cow<'static, str>>,
    pub outcome: Outcome,
    pub may_have_repeated: bool,
    pub key: Option<IdempotencyKey>,
    pub advice: Option<Advice>,
    pub last_seen: Option<Box<dyn Any + Send + Sync>>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, cause: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            cause: cause.into(),
            source: None,
            answer: None,
            transient: matches!(kind, ErrorKind::Transport | ErrorKind::Timeout),
            retry_after: None,
            operation: None,
            attempts: 0,
            gave_up: None,
            outcome: Outcome::NotApplied,
            may_have_repeated: false,
            key: None,
            advice: None,
            last_seen: None,
        }))
    }

    pub(crate) fn refusal(answer: Answer) -> Self {
        Self::new(ErrorKind::Api, answer.describe()).with_answer(answer)
    }

    pub(crate) fn file(action: &str, path: &Path, cause: io::Error) -> Self {
        Self::new(ErrorKind::File, format!("cannot {action} {}: {cause}", path.display())).with_source(cause)
    }

    pub(crate) fn with_source(mut self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.source = Some(Box::new(source));
        self
    }

    pub(crate) fn with_answer(mut self, answer: Answer) -> Self {
        self.0.retry_after = answer.head.asked_wait();
        self.0.answer = Some(answer);
        self
    }

    pub(crate) fn in_operation(mut self, operation: Cow<'static, str>) -> Self {
        self.0.operation = Some(operation);
        self
    }

    /// What kind of failure it is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Whether the call took effect, judging all its attempts together.
    pub fn outcome(&self) -> Outcome {
        self.0.outcome
    }

    /// Whether this write may have run more than once, as [`Meta::may_have_repeated`](crate::Meta::may_have_repeated).
    pub fn may_have_repeated(&self) -> bool {
        self.0.may_have_repeated
    }

    /// Whether running the job again later can help. [`outcome`](Self::outcome) says whether it is safe.
    pub fn is_transient(&self) -> bool {
        self.0.transient
    }

    /// The call's key. Pass it to [`Call::idempotency_key`](crate::Call::idempotency_key) to resume the
    /// same operation, within 24 hours and with the same API key.
    pub fn idempotency_key(&self) -> Option<&IdempotencyKey> {
        self.0.key.as_ref()
    }

    /// How many requests were made or tried.
    pub fn attempts(&self) -> u32 {
        self.0.attempts
    }

    /// How long to wait before coming back, where the server or a rate limit says.
    pub fn retry_after(&self) -> Option<Duration> {
        self.0.retry_after
    }

    /// The status of the last attempt's answer, if it got one.
    pub fn status(&self) -> Option<StatusCode> {
        Some(self.answer()?.head.status)
    }

    /// That answer's headers.
    pub fn headers(&self) -> Option<&HeaderMap> {
        Some(&self.answer()?.head.headers)
    }

    /// That answer's body, as far as it was kept: up to 1 MiB of a refusal, and all of a success that
    /// could not be decoded.
    pub fn body(&self) -> Option<&[u8]> {
        Some(&self.answer()?.body)
    }

    /// That answer's problem details.
    pub fn problem(&self) -> Option<&Problem> {
        self.answer()?.problem.as_ref()
    }

    /// That answer's `RateLimit` headers.
    pub fn rate_limit(&self) -> Option<RateLimit> {
        self.answer()?.head.rate_limit()
    }

    /// Whether that answer is the stored one of an earlier request with the same key.
    pub fn replayed(&self) -> bool {
        self.answer().is_some_and(|answer| answer.head.replayed())
    }

    /// The last value that [`Call::poll_until`](crate::Call::poll_until) saw. `T` is the call's result type.
    pub fn last_seen<T: 'static>(&self) -> Option<&T> {
        self.0.last_seen.as_ref()?.downcast_ref()
    }

    pub(crate) fn is_429(&self) -> bool {
        self.status() == Some(StatusCode::TOO_MANY_REQUESTS)
    }

    fn answer(&self) -> Option<&Answer> {
        self.0.answer.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Details { operation, cause, attempts, gave_up, advice, key, .. } = &*self.0;
        let Some(operation) = operation else { return f.write_str(cause) };
        write!(f, "{operation}: {}", cause.trim_end_matches('.'))?;
        match attempts {
            0 => f.write_str(" (nothing was sent")?,
            1 => f.write_str(" (1 attempt")?,
            many => write!(f, " ({many} attempts")?,
        }
        match (gave_up, self.retry_after().filter(|_| self.is_transient() && *attempts > 0)) {
            (Some(why), _) => write!(f, "; {why})")?,
            (None, Some(wait)) => write!(f, "; the server asks for a wait of {wait:?})")?,
            (None, None) => f.write_str(")")?,
        }
        match advice {
            Some(advice) => write!(f, ". {}", advice.words(key.as_ref())),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Error")
            .field("kind", &self.0.kind)
            .field("outcome", &self.0.outcome)
            .field("message", &format_args!("{self}"))
            .finish_non_exhaustive()
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}
