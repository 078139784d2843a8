//! Generates the client.
fn main() {}
