//! A fake Bona Fide server, to test your own code offline.
//!
//! Start with [`FakeServer`], whose page says which of its behaviour the vendor documents and which is
//! guessed. [`Fault`] makes it misbehave.

// The fake sees only HTTP. It shares no logic with the engine, or agreement between them would prove nothing.

mod accounts;
mod clock;
mod collection;
#[doc(hidden)]
pub mod contract;
mod envelopes;
mod events;
mod faults;
mod generic;
mod idempotency;
mod in_memory;
mod input;
mod limits;
mod multipart;
mod on_wiremock;
mod pdf;
mod reconstruction;
mod records;
mod request_log;
mod responses;
mod results;
mod route;
mod server;
mod service;
mod templates;

pub use events::Delivery;
pub use faults::Fault;
pub use limits::Limit;
pub use records::{EnvelopeRecord, EnvelopeState, Mail, RecipientRecord};
pub use responses::Refusal;
pub use results::{error, error_from_answer, response, response_with};
pub use route::Route;
pub use server::FakeServer;
/// For the mocks that [`FakeServer::mount`] takes.
pub use wiremock;
