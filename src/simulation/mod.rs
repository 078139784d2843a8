//! The real engine against a model server, on a paused clock.

use futures_util::future::BoxFuture;

use crate::transport::Failure;

/// Stands where reqwest would.
pub(crate) type Network =
    dyn Fn(reqwest::Request) -> BoxFuture<'static, Result<reqwest::Response, Failure>> + Send + Sync;
