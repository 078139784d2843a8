//! The headers that only the client may set. The generator includes this file too.

/// Each name in lower case, with the end of the sentence that says why.
pub const RESERVED: [(&str, &str); 5] = [
    ("authorization", "comes from the API key: use `Client::with_api_key`"),
    ("idempotency-key", "is set with `idempotency_key`"),
    ("host", "is set by the client"),
    ("content-length", "is set by the client"),
    ("transfer-encoding", "is set by the client"),
];

pub fn why_reserved(name: &str) -> Option<&'static str> {
    RESERVED.into_iter().find_map(|(reserved, why)| (reserved == name).then_some(why))
}
