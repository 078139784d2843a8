//! What a batch and the engine tell each other.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::Waker;

use futures_util::task::AtomicWaker;

tokio::task_local! {
    static CURRENT: Lane;
}

/// One batch. Its calls have queues of their own, and wait longer for a server that is down.
#[derive(Clone, Default)]
pub(crate) struct Lane(Arc<Shared>);

#[derive(Default)]
struct Shared {
    retrying: AtomicUsize,
    has_given_up: AtomicBool,
    batch: AtomicWaker,
}

#[allow(dead_code)]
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

    /// Whether one of its calls has ended because the server showed no sign of life for too long.
    pub fn has_given_up(&self) -> bool {
        self.0.has_given_up.load(Relaxed)
    }

    pub(super) fn current() -> Option<Self> {
        CURRENT.try_with(Self::clone).ok()
    }

    /// Unique for as long as any of its calls lasts.
    pub(super) fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(super) fn give_up(&self) {
        self.0.has_given_up.store(true, Relaxed);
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
