//! Telling the caller how far a transfer has come.

use std::sync::{Arc, Mutex};

use crate::lock;

/// How far an upload or a download has come. See [`Call::on_progress`](crate::Call::on_progress).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The file's bytes moved in this attempt. A retry counts from zero again.
    pub bytes: u64,
    /// The file's length. A server need not give that of a download.
    pub total: Option<u64>,
}

type Callback = dyn FnMut(Progress) + Send;

#[derive(Clone, Default)]
pub(crate) struct Listener(Option<Arc<Mutex<Callback>>>);

impl Listener {
    pub fn new(callback: impl FnMut(Progress) + Send + 'static) -> Self {
        Self(Some(Arc::new(Mutex::new(callback))))
    }

    pub fn report(&self, bytes: u64, total: Option<u64>) {
        if let Some(callback) = &self.0 {
            lock(callback)(Progress { bytes, total });
        }
    }
}
