//! What can be set for a client, and again for one call.

use std::time::Duration;

use super::backoff::RetryPolicy;

#[derive(Debug, Clone, Copy)]
pub(crate) struct Settings {
    pub retry: RetryPolicy,
    pub attempt_timeout: Duration,
    /// `None` is the default deadline, which differs from a chosen one: it counts only the call's own time.
    pub deadline: Option<Duration>,
    pub max_response_size: usize,
    pub auto_external_id: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            retry: RetryPolicy::default(),
            attempt_timeout: Duration::from_secs(30),
            deadline: None,
            max_response_size: 32 << 20,
            auto_external_id: true,
        }
    }
}
