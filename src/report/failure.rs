//! What went wrong, before anything is known of what it means for the call.

use std::io;
use std::path::Path;
use std::time::Duration;

use super::error_response::ErrorResponse;
use super::kind::ErrorKind;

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
