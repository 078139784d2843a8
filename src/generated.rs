//! What `build.rs` makes of the OpenAPI document.

use crate::operation::Operation;

/// The types of requests and answers.
pub mod types {}
/// The operations, by resource.
pub mod resources {}
pub(crate) const DEFAULT_BASE_URL: Option<&str> = None;
pub(crate) static OPERATIONS: &[&Operation] = &[];
