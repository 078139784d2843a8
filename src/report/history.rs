//! What a call was and what it took, which a success and an error both tell.

use std::sync::Arc;

use super::idempotency_key::IdempotencyKey;

#[derive(Clone, Default)]
pub(crate) struct History {
    /// `resource.method`, as the user wrote the call.
    pub operation: &'static str,
    /// The method and path of a `Client::request`, which a message gives in place of `operation`.
    pub route: Option<Arc<str>>,
    pub is_write: bool,
    pub key: Option<IdempotencyKey>,
    pub attempts: u32,
    pub may_have_repeated: bool,
}
