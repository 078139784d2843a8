//! A user's tower service, which stands where reqwest would.

use std::error::Error;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http_body::{Body, Frame, SizeHint};

use crate::engine::failure_mode::{FailedAttempt, FailureMode};
use crate::result::failure::{ErrorKind, Failure};

pub(crate) type BoxError = Box<dyn Error + Send + Sync>;
type Responding = BoxFuture<'static, Result<reqwest::Response, BoxError>>;

/// The service, with its type erased.
pub(crate) struct Service(Box<dyn Fn(http::Request<reqwest::Body>) -> Responding + Send + Sync>);

impl Service {
    pub fn new<S, B>(service: S) -> Self
    where
        S: tower_service::Service<http::Request<reqwest::Body>, Response = http::Response<B>>,
        S: Clone + Send + Sync + 'static,
        S::Error: Into<BoxError>,
        S::Future: Send,
        B: Body<Data: Into<Bytes>, Error: Into<BoxError>> + Send + 'static,
    {
        Self(Box::new(move |request| {
            let mut service = service.clone();
            Box::pin(async move {
                poll_fn(|cx| service.poll_ready(cx)).await.map_err(Into::into)?;
                let response = service.call(request).await.map_err(Into::into)?;
                Ok(response.map(|body| reqwest::Body::wrap(SyncBody::new(body))).into())
            })
        }))
    }

    pub(super) async fn send(&self, request: reqwest::Request) -> Result<reqwest::Response, FailedAttempt> {
        self.0(request.try_into()?).await.map_err(judge)
    }
}

/// Only reqwest's errors can prove that a request did not run.
fn judge(error: BoxError) -> FailedAttempt {
    #[cfg(test)]
    let error = match error.downcast::<Broken>() {
        Ok(broken) => {
            return FailedAttempt::new(broken.0, Failure::new(ErrorKind::Transport, broken.to_string()));
        }
        Err(error) => error,
    };
    error.downcast::<reqwest::Error>().map_or_else(
        |cause| {
            let failure = Failure::new(ErrorKind::Transport, format!("the transport failed: {cause}"));
            FailedAttempt::new(FailureMode::Lost, Failure { source: Some(cause), ..failure })
        },
        |cause| FailedAttempt::from(*cause),
    )
}

/// A failure of the simulation's network, which is taken as this mode.
#[cfg(test)]
#[derive(Debug)]
pub(crate) struct Broken(pub FailureMode);

#[cfg(test)]
impl std::fmt::Display for Broken {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the model network failed")
    }
}

#[cfg(test)]
impl Error for Broken {}

/// reqwest wants a body that is `Sync`, and axum's is not.
struct SyncBody<B>(Mutex<Pin<Box<B>>>);

impl<B> SyncBody<B> {
    fn new(body: B) -> Self {
        Self(Mutex::new(Box::pin(body)))
    }
}

impl<B: Body> Body for SyncBody<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        self.get_mut().0.get_mut().unwrap_or_else(PoisonError::into_inner).as_mut().poll_frame(cx)
    }

    fn size_hint(&self) -> SizeHint {
        crate::lock(&self.0).size_hint()
    }
}
