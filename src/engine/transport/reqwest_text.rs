//! What reqwest and the libraries under it tell only as text. `tests/api/transport.rs` fails if a text changes.

use std::error::Error;

use http::HeaderName;

/// The builder's `Debug` is the only view that reqwest gives of its default headers.
pub(super) fn default_headers(builder: &reqwest::ClientBuilder) -> Vec<HeaderName> {
    let described = format!("{builder:?}");
    let headers = described.split_once("default_headers: ").map_or("", |(_, rest)| rest);
    // A quote inside a value is escaped, and a backslash is in no valid name.
    let before_colons = headers.split("\": ").filter_map(|text| text.rsplit_once('"'));
    before_colons.filter_map(|(_, name)| name.parse().ok()).collect()
}

/// hyper-util does not export its `TunnelError`.
pub(super) fn is_tunnel_error(error: &(dyn Error + 'static)) -> bool {
    error.to_string().starts_with("tunnel error")
}

/// A 407 to CONNECT, or a proxy URL whose scheme this build cannot speak.
pub(super) fn is_unusable_proxy(root_cause: &str) -> bool {
    root_cause.contains("proxy authorization required") || root_cause.contains("scheme")
}

/// native-tls wraps three platforms' libraries in one opaque error, but they share this word.
#[cfg(feature = "native-tls")]
pub(super) fn is_native_certificate_error(root_cause: &str) -> bool {
    root_cause.contains("certificate")
}

/// From rustls's platform verifier when a client is built, or from OpenSSL when it connects.
pub(super) fn lacks_root_certificates(root_cause: &str) -> bool {
    root_cause.contains("No CA certificates") || root_cause.contains("unable to get local issuer")
}
