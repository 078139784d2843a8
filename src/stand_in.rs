//! Queueing on a call's behalf.
//!
//! A call is only a future, and its owner may leave it unpolled for a long time, as `buffered` does while its
//! reader is busy. If it held the head of a queue itself, every other call would stall behind it.

use std::time::Duration;

use tokio::sync::oneshot;
use tokio::task::JoinSet;

/// How long a turn is held for a call that does not come for it.
const GRACE: Duration = Duration::from_millis(20);

/// Holds a turn until it is dropped, or the grace is over.
pub(crate) struct StandIn {
    _task: JoinSet<()>,
}

/// Runs `queueing` in a task of its own, and returns when that has reached its turn.
pub(crate) async fn wait_for<Turn: Send>(queueing: impl Future<Output = Turn> + Send + 'static) -> StandIn {
    let (arrive, arrived) = oneshot::channel();
    let mut task = JoinSet::new();
    task.spawn(async move {
        let _turn = queueing.await;
        _ = arrive.send(());
        tokio::time::sleep(GRACE).await;
    });
    _ = arrived.await;
    StandIn { _task: task }
}
