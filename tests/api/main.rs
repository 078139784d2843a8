//! The integration tests. They share one binary, to keep links short.

mod check_service;
mod contract;
mod decoding;
mod downloads;
mod environment;
mod errors;
mod examples;
mod fake_accounts;
mod fake_faults;
mod fake_http;
mod fake_idempotency;
mod fake_limits;
mod fake_load;
mod fake_mocks;
mod fake_resources;
mod lists;
mod requests;
mod retries;
mod tls;
mod uploads;
mod wire;
