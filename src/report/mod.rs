//! What a caller is told: responses, errors and their parts. Nothing here knows how they came about.

pub(crate) mod action;
pub(crate) mod api_key;
pub(crate) mod attempt;
pub(crate) mod error;
pub(crate) mod error_response;
pub(crate) mod failure;
pub(crate) mod head;
pub(crate) mod history;
pub(crate) mod idempotency_key;
mod kept_response;
pub(crate) mod kind;
mod named;
pub(crate) mod outcome;
pub(crate) mod problem;
pub(crate) mod progress;
pub(crate) mod rate_limit;
pub(crate) mod response;
