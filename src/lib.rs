//! A client for the Bona Fide e-signature API.

#[cfg(feature = "testing")]
pub mod testing;
