//! What went wrong, before anything is known of what it means for the call.

use std::io;
use std::path::Path;
use std::time::Duration;

use super::error_response::ErrorResponse;
use super::named;

named! {
    /// What kind of failure it is. [`Error::action`](crate::Error::action) says what to do about it.
    ///
    /// `Display` and serde give its name in snake case.
    #[non_exhaustive]
    ErrorKind {
        /// The API key, the base URL or the HTTP set-up is missing or malformed. Fix the client's settings.
        Config = "config",
        /// An id, key, header or body cannot be sent. Nothing left the process: fix the call.
        Input = "input",
        /// The server sent an error response. [`Error::status`](crate::Error::status) and
        /// [`Error::problem`](crate::Error::problem) say why.
        Api = "api",
        /// The connection failed, or the response was lost.
        Transport = "transport",
        /// An attempt, the call or a poll ran out of time.
        Timeout = "timeout",
        /// A 2xx response is too large or not of the expected shape. Read [`Error::body`](crate::Error::body),
        /// or use [`Call::decode`](crate::Call::decode) with a type of your own.
        Decode = "decode",
        /// A list cannot be followed to its end. The items so far are good, but there may be more.
        Paging = "paging",
        /// A file cannot be read or written, or changed while it was being moved. The message names it.
        File = "file",
        /// An envelope was sent under this external id or key, and is voided or may not be the one that you asked
        /// for. [`Error::existing`](crate::Error::existing) gives it, and
        /// [`Error::differences`](crate::Error::differences) the fields in which it differs.
        Conflict = "conflict",
        /// The client was [shut down](crate::Client::shutdown).
        Shutdown = "shutdown",
    }
}

/// The cause of an [`Error`](super::error::Error).
#[derive(Debug)]
pub(crate) struct Failure {
    pub kind: ErrorKind,
    pub message: String,
    pub source: Option<Box<dyn std::error::Error + Send + Sync>>,
    pub response: Option<Box<ErrorResponse>>,
    pub retry_after: Option<Duration>,
    /// Why it was not retried, although it could have been.
    pub gave_up: Option<Box<str>>,
    /// The fields in which a conflict's resource differs.
    pub differences: Box<[String]>,
}

impl Failure {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let (message, differences) = (message.into(), Box::default());
        Self { kind, message, source: None, response: None, retry_after: None, gave_up: None, differences }
    }

    pub fn config(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Config, message)
    }

    pub fn file(verb: &str, path: &Path, cause: io::Error) -> Self {
        Self::new(ErrorKind::File, format!("cannot {verb} {}: {cause}", path.display())).with_source(cause)
    }

    pub fn shutdown() -> Self {
        Self::new(ErrorKind::Shutdown, "the client was shut down")
    }

    pub fn with_source(self, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self { source: Some(Box::new(source)), ..self }
    }

    pub fn with_response(self, response: ErrorResponse) -> Self {
        Self { retry_after: response.head.requested_wait(), response: Some(Box::new(response)), ..self }
    }

    pub fn giving_up(self, why: impl Into<Box<str>>) -> Self {
        Self { gave_up: Some(why.into()), ..self }
    }
}
