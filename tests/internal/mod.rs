//! Tests that need the crate's insides. `src/lib.rs` includes them.

mod keys;
mod layers;
mod properties;
mod simulation;
