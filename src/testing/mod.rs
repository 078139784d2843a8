//! A fake Bona Fide server, to test your own code offline.
//!
//! Start with [`FakeServer`], whose page says which of its behaviour the vendor documents and which is
//! guessed. [`Fault`] makes it misbehave.

// The fake sees only HTTP. It shares no logic with the engine, or agreement between them would prove nothing.

mod clock;
#[doc(hidden)]
pub mod contract;
mod faults;
mod idempotency;
mod in_memory;
mod input;
mod limits;
mod lists;
mod on_wiremock;
mod pdf;
mod records;
mod request_log;
mod resources;
mod responses;
mod results;
mod route;
#[doc(hidden)]
mod sampler;
#[doc(hidden)]
mod schema;
mod server;
mod service;
mod signing;
mod store;

pub use faults::Fault;
pub use limits::Limit;
pub use records::{Delivery, EnvelopeRecord, EnvelopeState, Mail, RecipientRecord};
pub use responses::Refusal;
pub use results::{create_once_error, error, error_from_answer, response, response_with};
pub use route::Route;
pub use server::FakeServer;
/// For the mocks that [`FakeServer::mount`] takes.
pub use wiremock;
