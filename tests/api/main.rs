//! The integration tests. They share one binary, to keep links short.

mod contract;
mod examples;
mod fake_faults;
mod fake_http;
mod fake_idempotency;
mod fake_limits;
mod fake_resources;
