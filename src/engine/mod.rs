//! Sends any request until it is settled. Nothing here knows a resource or a generated type.

mod attempt;
pub(crate) mod backoff;
pub(crate) mod deadline;
mod exchange;
pub(crate) mod failure_mode;
mod file_check;
pub(crate) mod flow;
mod json_check;
pub(crate) mod lane;
pub(crate) mod ledger;
pub(crate) mod monitor;
pub(crate) mod retry;
pub(crate) mod run;
pub(crate) mod settings;
pub(crate) mod sink;
mod task;
pub(crate) mod trace;
pub(crate) mod transport;
pub(crate) mod verdict;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::flow::Flow;
use self::monitor::{Monitor, Stats};
use self::settings::Hooks;
use self::transport::Transport;
use crate::request::base_url::BaseUrl;
use crate::request::operation::Operation;

/// Each transfer holds a socket and a file, and more of them at once would only share the same link.
const MAX_TRANSFERS: usize = 32;

/// What all the calls of a client and its clones share.
pub(crate) struct Engine {
    pub base_url: BaseUrl,
    /// The document's, for a path that the user writes.
    pub operations: &'static [&'static Operation],
    pub max_in_flight: usize,
    pub stopping: CancellationToken,
    transport: Transport,
    hooks: Hooks,
    monitor: Monitor,
    calls: Flow,
    transfers: Flow,
    tasks: TaskTracker,
    /// Until the host has taken a request, a failure is more likely a wrong URL than an outage.
    host_exists: Arc<AtomicBool>,
}

impl Engine {
    pub fn new(
        base_url: BaseUrl,
        operations: &'static [&'static Operation],
        max_in_flight: usize,
        transport: Transport,
        hooks: Hooks,
    ) -> Self {
        Self {
            base_url,
            operations,
            max_in_flight,
            stopping: CancellationToken::new(),
            transport,
            hooks,
            monitor: Monitor::default(),
            calls: Flow::new(max_in_flight),
            transfers: Flow::new(max_in_flight.min(MAX_TRANSFERS)),
            tasks: TaskTracker::new(),
            host_exists: Arc::default(),
        }
    }

    pub fn stats(&self) -> Stats {
        self.monitor.stats(self.tasks.len())
    }

    pub async fn shutdown(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
