//! A typed async client for the Bona Fide e-signature API. **A call takes effect once, or says exactly
//! what is in doubt.** Idempotency keys, retries and flow control need no set-up.
//!
//! This crate is unofficial. Its OpenAPI document is a reconstruction, and it has not been run against the
//! live service. Each method and field says whether it is documented or guessed.
//!
//! # Quick start
//!
//! ```
//! use bonafide_sdk::types::CreateEnvelope;
//! use bonafide_sdk::{Client, Error};
//!
//! async fn send_offer(client: &Client) -> Result<(), Error> {
//!     let offer = CreateEnvelope::new("tpl_123").recipients(["ada@example.com"]);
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
//! Read [Sending exactly once](manual::exactly_once) first: it is one screen. [`manual`] has the other pages.
//!
//! | To | See |
//! |---|---|
//! | Find an operation | [`resources`], each reached from a method of [`Client`] |
//! | Build a request or read a response | [`types`], and [`Response`] |
//! | Set a key, a deadline or a header on a call | [`Call`] |
//! | Send, void or download thousands of envelopes | [`Batch`] and [`Client::batch`] |
//! | Decide what to do about a failed call | [`Error::action`] |
//! | Read a whole list | [`Call::items`] |
//! | Move a file | [`Upload`] and [`Call::save_to`] |
//! | Wait for signatures | [`Call::poll_until`] |
//! | Set a proxy, a transport, the retries or a metrics hook | [`ClientBuilder`] |
//! | Stop cleanly | [`Client::shutdown`] |
//! | Work round a wrong guess | [`Call::path`], [`Call::json`], [`Call::decode`] and [`Client::request`] |
//!
//! # Features
//!
//! - `rustls` (default) or `native-tls`: HTTPS.
//! - `rustls-no-provider`: HTTPS through rustls, with a crypto provider that you install.
//! - `blocking`: `block_on`, for programs with no runtime.
//! - `schemars`: `JsonSchema` on every generated type.
//! - `testing`: a fake server, and results for unit tests.

#![cfg_attr(docsrs, feature(doc_cfg))]

// The layers. Each imports only from those after it.
#[cfg(feature = "testing")]
pub mod testing;

mod client;

mod call;

mod engine;

mod request;

mod result;

mod model;

/// The manual. Start with [`exactly_once`](manual::exactly_once).
#[cfg(all(doc, not(doctest)))]
#[allow(rustdoc::redundant_explicit_links, reason = "a page must read in the repository too")]
pub mod manual {
    include!(concat!(env!("OUT_DIR"), "/manual.rs"));
}

// Tests that need the crate's insides.
#[cfg(test)]
#[path = "../tests/internal/mod.rs"]
mod internal;
#[cfg(doctest)]
#[path = "../tests/internal/manual.rs"]
mod snippets;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use call::Call;
pub use call::batch::Batch;
pub use call::batch_report::Report;
#[cfg(feature = "blocking")]
pub use call::blocking::block_on;
pub use call::rows::{Row, Rows};
pub use call::streaming::Streaming;
pub use client::Client;
pub use client::builder::ClientBuilder;
pub use client::generated::{resources, types};
pub use engine::backoff::RetryPolicy;
pub use engine::monitor::Stats;
pub use model::{IntoOption, InvalidTimestamp, Pair, Timestamp};
pub use request::operation::List;
pub use request::upload::Upload;
pub use result::action::{Action, Outcome};
pub use result::attempt::{Attempt, NextStep};
pub use result::error::Error;
pub use result::failure::ErrorKind;
pub use result::idempotency_key::IdempotencyKey;
pub use result::problem::{Problem, ProblemKind};
pub use result::progress::Progress;
pub use result::rate_limit::RateLimit;
pub use result::response::{Meta, Response};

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
