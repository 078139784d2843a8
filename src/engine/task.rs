//! A call's own task, which ends the moment that its caller drops it.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::task::JoinError;
use tokio_util::task::AbortOnDropHandle;

use crate::lock;

pub(super) struct Task<T> {
    handle: AbortOnDropHandle<T>,
    _work: Work<T>,
}

/// The task and its caller each hold one, and the first to let go drops the future. An abort alone takes effect only
/// when the task's runtime next runs, and until then the call would keep its permit from every other runtime.
struct Work<T>(Arc<Mutex<Option<BoxFuture<'static, T>>>>);

impl<T: Send + 'static> Task<T> {
    pub fn spawn(future: BoxFuture<'static, T>) -> Self {
        let shared = Arc::new(Mutex::new(Some(future)));
        let work = Work(shared.clone());
        let handle = AbortOnDropHandle::new(tokio::spawn(poll_fn(move |cx| work.poll(cx))));
        Self { handle, _work: Work(shared) }
    }
}

impl<T> Future for Task<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.handle.poll_unpin(cx)
    }
}

impl<T> Work<T> {
    fn poll(&self, cx: &mut Context<'_>) -> Poll<T> {
        lock(&self.0).as_mut().map_or(Poll::Pending, |future| future.poll_unpin(cx))
    }
}

impl<T> Drop for Work<T> {
    fn drop(&mut self) {
        // If it is being polled, its runtime is running, and will soon act on the abort.
        drop(self.0.try_lock().ok().and_then(|mut future| future.take()));
    }
}
