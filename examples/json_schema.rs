//! Prints the JSON Schema of a request body, as for a form or a tool definition.
//!
//! It needs this crate's `schemars` feature.

use bonafide_sdk::schemars::schema_for;
use bonafide_sdk::types::CreateEnvelope;

fn main() {
    println!("{:#}", schema_for!(CreateEnvelope).as_value());
}
