//! A client for the Bona Fide e-signature API.

#![cfg_attr(docsrs, feature(doc_cfg))]

// What a user holds.
mod call;
mod client;
mod client_builder;
mod download;
mod error;
mod pagination;
mod poll;
mod problem;
mod progress;
mod response;
mod streaming;
mod upload;

// From a call to the bytes of its request.
mod api_key;
mod base_url;
mod draft;
mod idempotency;
mod multipart;
mod operation;
mod parameters;
mod pinned_file;
mod request;
mod settings;
mod upload_body;

// The loop that sends it.
mod attempt;
mod backoff;
mod budget;
mod deadline;
mod engine;
mod outcome;
mod pacing;
mod retry;
mod trace;
mod transport;
mod window;

// From an answer's bytes to a result.
mod answer;
mod json;
mod next_page;
mod rate_limit;
mod read;
mod sink;

// The types and resources of the OpenAPI document.
mod generated;
mod model;

#[cfg(test)]
mod properties;
#[cfg(test)]
mod simulation;
#[cfg(feature = "testing")]
mod stubs;
#[cfg(feature = "testing")]
pub mod testing;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use backoff::RetryPolicy;
pub use call::Call;
pub use client::Client;
pub use client_builder::ClientBuilder;
pub use error::{Error, ErrorKind};
pub use generated::{resources, types};
pub use idempotency::IdempotencyKey;
pub use model::{InvalidTimestamp, Pair, Timestamp};
pub use operation::List;
pub use outcome::Outcome;
pub use problem::{Problem, ProblemKind};
pub use progress::Progress;
pub use rate_limit::RateLimit;
pub use response::{Meta, Response};
pub use streaming::Streaming;
pub use upload::Upload;

// Every foreign type that the API shows.
#[doc(no_inline)]
pub use bytes::Bytes;
#[doc(no_inline)]
pub use futures_util::Stream;
#[doc(no_inline)]
pub use http::{HeaderMap, Method, StatusCode};
#[cfg(feature = "schemars")]
pub use schemars;
pub use {reqwest, serde_json};

/// A panic in a user's callback must not spread to the other calls that share a lock.
fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
