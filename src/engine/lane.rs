//! What a batch and the engine tell each other.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::task::Waker;

use futures_util::task::AtomicWaker;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

tokio::task_local! {
    static CURRENT: Lane;
}

/// One batch. Its calls have queues of their own, and wait longer for a server that is down.
#[derive(Clone, Default)]
pub(crate) struct Lane(Arc<Shared>);

#[derive(Default)]
struct Shared {
    start: OnceLock<Instant>,
    retrying: AtomicUsize,
    given_up: CancellationToken,
    batch: AtomicWaker,
}

impl Lane {
    /// Makes each call that `future` starts a part of this batch.
    pub fn scope<F: Future>(&self, future: F) -> impl Future<Output = F::Output> + use<F> {
        CURRENT.scope(self.clone(), future)
    }

    /// How many of its calls have failed an attempt and are still going. `waker` is woken when that grows.
    pub fn retrying(&self, waker: &Waker) -> usize {
        self.0.batch.register(waker);
        self.0.retrying.load(Relaxed)
    }

    /// Has its calls start no further attempt. The engine does so when the server has been down for too long.
    pub fn give_up(&self) {
        self.0.given_up.cancel();
    }

    pub fn has_given_up(&self) -> bool {
        self.0.given_up.is_cancelled()
    }

    /// Runs `wait`, unless the batch gives up first.
    pub(super) async fn unless_given_up<F: Future>(&self, wait: F) -> Option<F::Output> {
        self.0.given_up.run_until_cancelled(wait).await
    }

    pub(super) fn current() -> Option<Self> {
        CURRENT.try_with(Self::clone).ok()
    }

    /// Unique for as long as any of its calls lasts.
    pub(super) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    /// When its first call began.
    pub(super) fn start(&self) -> Instant {
        *self.0.start.get_or_init(Instant::now)
    }

    pub(super) fn count_as_retrying(&self) -> Retrying {
        self.0.retrying.fetch_add(1, Relaxed);
        self.0.batch.wake();
        Retrying(self.clone())
    }
}

/// Held by a call from its first failed attempt to its end.
pub(super) struct Retrying(Lane);

impl Drop for Retrying {
    fn drop(&mut self) {
        self.0.0.retrying.fetch_sub(1, Relaxed);
    }
}
