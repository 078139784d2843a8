//! What reqwest and the libraries under it tell only as text. `tests/api/transport.rs` fails if a text changes.

use std::error::Error;

use http::HeaderName;
use http::header::ACCEPT;

/// The names in a builder's `{:#?}`, which is the only view that reqwest gives of its default headers. `None`
/// unless the whole list is understood.
///
/// That form has one header a line, and indents all that is nested, so no value can pass for a name or a field.
pub(super) fn default_headers(described: &str) -> Option<Vec<HeaderName>> {
    let (_, rest) = described.split_once("\n    default_headers: {\n")?;
    let (list, _) = rest.split_once("\n    },\n")?;
    let name = |line: &str| line.strip_prefix("        \"")?.split_once("\": ")?.0.parse().ok();
    let names: Vec<HeaderName> = list.lines().map(name).collect::<Option<_>>()?;
    // Every builder has this one, so a list without it is not the whole list.
    names.contains(&ACCEPT).then_some(names)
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

#[cfg(test)]
mod tests {
    use http::{HeaderMap, HeaderValue};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(22), failure_persistence: None, ..Default::default() })]

        #[test]
        fn every_default_header_is_found_and_nothing_else(
            headers in prop::collection::btree_map(
                "x[a-z0-9!#$%&'*+.^_`|~-]{0,8}",
                (r#"(["\\: ,{}\t]|default_headers|authorization|é){0,12}"#, any::<bool>()),
                0..6,
            ),
        ) {
            let mut defaults = HeaderMap::new();
            for (name, (value, is_sensitive)) in &headers {
                let mut value = HeaderValue::from_bytes(value.as_bytes()).unwrap();
                value.set_sensitive(*is_sensitive);
                defaults.insert(HeaderName::try_from(name).unwrap(), value);
            }
            let for_proxy = HeaderMap::from_iter([(http::header::AUTHORIZATION, HeaderValue::from_static("x"))]);
            let builder = reqwest::Client::builder()
                .proxy(reqwest::Proxy::all("http://127.0.0.1:1").unwrap().headers(for_proxy))
                .resolve("authorization", ([127, 0, 0, 1], 1).into())
                .default_headers(defaults);
            let found = default_headers(&format!("{builder:#?}")).unwrap();
            let expected: Vec<_> = ["accept"].into_iter().chain(headers.keys().map(String::as_str)).collect();
            prop_assert_eq!(found, expected);
        }
    }

    #[test]
    fn description_in_another_form_is_not_taken_for_an_empty_list() {
        let described = format!("{:#?}", reqwest::Client::builder().user_agent("agent"));
        assert!(default_headers(&described).is_some());
        for (old, new) in [
            ("default_headers", "headers"),
            ("\"user-agent\"", "user-agent"),
            ("\"user-agent\": \"agent\",", ".."),
            ("        \"accept\": \"*/*\",\n", ""),
            ("\n", " "),
        ] {
            assert_eq!(default_headers(&described.replace(old, new)), None, "{old}");
        }
    }
}
