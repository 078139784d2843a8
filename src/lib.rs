//! A typed async client for the Bona Fide e-signature API. **A call takes effect once, or says exactly
//! what is in doubt.** Idempotency keys, retries and rate-limit pacing need no set-up.
//!
//! This crate is unofficial. Its OpenAPI document is a reconstruction, and it has not been run against the
//! live service. Each method and field says whether it is documented or guessed.
//!
//! # Quick start
//!
//! ```
//! use bonafide_sdk::types::{CreateEnvelope, RecipientInput};
//! use bonafide_sdk::{Client, Error};
//!
//! async fn send_offer(client: &Client) -> Result<(), Error> {
//!     let ada = RecipientInput::new("ada@example.com");
//!     let offer = CreateEnvelope::new("tpl_123").recipients([ada]);
//!     // However often this runs, through whatever faults, Ada gets one offer.
//!     let sent = client.envelopes().create_once("offer-8841-v2", offer).await?;
//!     println!("sent {}", sent.id);
//!     Ok(())
//! }
//! # #[tokio::main] async fn main() -> Result<(), Error> {
//! #     send_offer(&bonafide_sdk::testing::FakeServer::start().await.client()).await
//! # }
//! ```
//!
//! [`Client::from_env`] makes a client from `BONA_FIDE_API_KEY`. To try the crate with no key, turn on the
//! `testing` feature and use `testing::FakeServer`.
//!
//! # Finding your way
//!
//! | To | See |
//! |---|---|
//! | Find an operation | [`resources`], each reached from a method of [`Client`] |
//! | Build a request or read an answer | [`types`], and [`Response`] |
//! | Set a key, a deadline or a header on a call | [`Call`] |
//! | Learn whether a failed call took effect | [`Error`], [`Outcome`] and [`ErrorKind`] |
//! | Read a whole list | [`Call::items`] |
//! | Move a file | [`Upload`] and [`Call::save_to`] |
//! | Wait for signatures | [`Call::poll_until`] |
//! | Set a proxy, a certificate or the retries | [`ClientBuilder`] |
//! | Work round a wrong guess | [`Call::path`], [`Call::json`], [`Call::decode`] and [`Client::request`] |
//!
//! # Which way to send
//!
//! | | One envelope, despite |
//! |---|---|
//! | `create(body)` | Lost answers |
//! | `create(body).idempotency_key(key)` | Also a job that runs again within 24 hours |
//! | `create_once(id, body)` | Also any later run, and a server that fails after doing the work |
//!
//! The manual is in the `docs` folder of the source.
//!
//! # Features
//!
//! - `rustls` (default) or `native-tls`: HTTPS.
//! - `schemars`: `JsonSchema` on every generated type.
//! - `testing`: a fake server, and results for unit tests.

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
mod advice;
mod attempt;
mod backoff;
mod budget;
mod deadline;
mod engine;
mod outcome;
mod pacing;
mod retry;
mod stand_in;
mod trace;
mod transport;
mod window;

// From an answer's bytes to a result.
mod answer;
mod next_page;
mod outline;
mod rate_limit;
mod read;
mod sink;

// The types and resources of the OpenAPI document.
mod generated;
mod model;

#[cfg(doctest)]
mod manual;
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
pub use model::{IntoOption, InvalidTimestamp, Pair, Timestamp};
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
