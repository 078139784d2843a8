//! A client for the Bona Fide e-signature API.
