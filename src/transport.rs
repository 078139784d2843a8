//! The socket's side: reqwest, and what its failures prove.

use std::error::Error as _;
use std::iter;

use crate::error::{Error, ErrorKind};
use crate::retry::Event;

/// An attempt that did not succeed: what the retry table sees, and what the caller would.
pub(crate) struct Failure {
    pub event: Event,
    pub error: Error,
}

pub(crate) enum Transport {
    Http(reqwest::Client),
    #[cfg(test)]
    Model(Box<crate::simulation::Network>),
}

impl Transport {
    pub async fn send(&self, request: reqwest::Request) -> Result<reqwest::Response, Failure> {
        match self {
            Self::Http(client) => client.execute(request).await.map_err(Failure::from),
            #[cfg(test)]
            Self::Model(network) => network(request).await,
        }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(cause: reqwest::Error) -> Self {
        // The URL would bring the query with it.
        let cause = cause.without_url();
        let root = iter::successors(cause.source(), |error| (*error).source()).last();
        let root = root.map_or_else(|| cause.to_string(), ToString::to_string);
        let lapse = if cause.is_timeout() { ErrorKind::Timeout } else { ErrorKind::Transport };
        // Only these two kinds prove that nothing was sent.
        let (event, kind, what) = if cause.is_builder() {
            (Event::Withheld, ErrorKind::Input, "the request cannot be sent")
        } else if !cause.is_connect() {
            (Event::Lost, lapse, "the connection failed before the whole answer came")
        } else if root.contains("certificate") {
            // The TLS backends share no error type, but they share this word.
            (Event::CertificateRefused, ErrorKind::Transport, "the server's certificate was refused")
        } else {
            (Event::NeverLeft, lapse, "cannot connect")
        };
        let error = Error::new(kind, format!("{what}: {root}")).with_source(cause);
        Self { event, error }
    }
}
