//! Running the crate's futures from a program that has no runtime.

use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use tokio::runtime::{Builder, Runtime};
use tokio::task::{block_in_place, unconstrained};

const WORKER_NAME: &str = "bonafide-sdk";
/// The work is mostly waiting, so a large machine needs no more.
const MAX_WORKERS: usize = 4;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let workers = thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_WORKERS));
    let runtime =
        Builder::new_multi_thread().worker_threads(workers).thread_name(WORKER_NAME).enable_all().build();
    runtime.expect("cannot start the runtime for `block_on`")
});

/// Runs a call, or any other of this crate's futures, and blocks this thread until it is done.
///
/// Any number of threads may do so at once. They share one background runtime, which starts at the first use, and
/// so share a client's connections. The future itself stays on this thread, and may borrow.
///
/// Inside another runtime it does not panic, but it does hold up that thread's other tasks. There, prefer `.await`.
///
/// ```
/// use bonafide_sdk::block_on;
/// use bonafide_sdk::types::CreateEnvelope;
///
/// # fn main() -> Result<(), bonafide_sdk::Error> {
/// # let fake = block_on(bonafide_sdk::testing::FakeServer::start());
/// # let client = fake.client();
/// let offer = CreateEnvelope::new("tpl_123").recipients(["ada@example.com"]);
/// let sent = block_on(client.envelopes().create_once("offer-8841-v2", offer))?;
///
/// let mut envelopes = client.envelopes().list().items();
/// while let Some(envelope) = block_on(envelopes.next()) {
///     assert_eq!(envelope?.id, sent.id);
/// }
/// # Ok(()) }
/// ```
///
/// # Panics
///
/// If the system cannot give the background runtime its threads or file descriptors.
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    // Called from a hook, this is one of the workers. It must hand on its tasks, or it would wait for itself.
    if thread::current().name() == Some(WORKER_NAME) {
        block_in_place(|| poll_here(future))
    } else {
        poll_here(future)
    }
}

/// tokio's own `block_on` panics inside a runtime.
fn poll_here<F: IntoFuture>(future: F) -> F::Output {
    let _entered = RUNTIME.enter();
    // An enclosing task's budget would run out, and only a return to that task's runtime would renew it.
    let mut future = pin!(unconstrained(future.into_future()));
    let sleeper = Arc::new(ThreadWaker { thread: thread::current(), is_woken: AtomicBool::new(false) });
    let waker = Waker::from(sleeper.clone());
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        while !sleeper.is_woken.swap(false, Acquire) {
            thread::park();
        }
    }
}

struct ThreadWaker {
    thread: Thread,
    /// The thread's own token will not do, since a `block_on` inside this one would use it up.
    is_woken: AtomicBool,
}

impl Wake for ThreadWaker {
    fn wake(self: Arc<Self>) {
        self.is_woken.store(true, Release);
        self.thread.unpark();
    }
}
