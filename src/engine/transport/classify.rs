//! What a failure of reqwest proves.

use std::error::Error;
use std::{io, iter};

use super::reqwest_text;
use crate::engine::failure_mode::{FailedAttempt, FailureMode};
use crate::result::failure::{ErrorKind, Failure};

impl From<reqwest::Error> for FailedAttempt {
    fn from(cause: reqwest::Error) -> Self {
        // The URL would bring the query with it.
        let cause = cause.without_url();
        let root = root_cause(&cause);
        let lapse = if cause.is_timeout() { ErrorKind::Timeout } else { ErrorKind::Transport };
        let proxy = match cause.proxy_url() {
            Some(url) => Some(format!("the proxy {}", url.as_str().trim_end_matches('/'))),
            None => causes(&cause).any(reqwest_text::is_tunnel_error).then(|| "the proxy".to_owned()),
        };
        let (mode, kind, what) = match proxy {
            _ if cause.is_builder() => {
                (FailureMode::Withheld, ErrorKind::Input, "the request cannot be sent".into())
            }
            _ if is_unprocessed(&cause) => {
                (FailureMode::Unprocessed, lapse, "the server did not take the request".into())
            }
            _ if !cause.is_connect() => {
                (FailureMode::Lost, lapse, "the connection failed before the whole response came".into())
            }
            Some(proxy) if reqwest_text::is_unusable_proxy(&root) => {
                (FailureMode::Misconfigured, ErrorKind::Transport, format!("{proxy} cannot be used"))
            }
            _ if is_refused_certificate(&cause, &root) => {
                let whose = proxy.unwrap_or_else(|| "the server".into());
                (
                    FailureMode::Misconfigured,
                    ErrorKind::Transport,
                    format!("{whose}'s certificate was refused"),
                )
            }
            Some(proxy) => (FailureMode::NoConnection, lapse, format!("cannot connect through {proxy}")),
            None => (FailureMode::NoConnection, lapse, "cannot connect".into()),
        };
        let hint =
            reqwest_text::lacks_root_certificates(&root).then_some("; is `ca-certificates` installed?");
        let message = format!("{what}: {root}{}", hint.unwrap_or_default());
        Self::new(mode, Failure::new(kind, message).with_source(cause))
    }
}

pub(super) fn root_cause(error: &reqwest::Error) -> String {
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}

/// The error and all under it. `io::Error::source` would skip the error that it wraps.
fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    iter::successors(Some(error as &(dyn Error + 'static)), |&error| {
        let wrapped = error.downcast_ref::<io::Error>().and_then(io::Error::get_ref);
        wrapped.map(|wrapped| wrapped as _).or_else(|| error.source())
    })
}

/// RFC 9113, section 8.7. h2 gives a `GOAWAY` only to the streams above the last that the server took: one
/// below it that gets no response ends in a broken pipe. Once a response has begun, nothing proves anything.
///
/// hyper also passes on a `GOAWAY` that arrives in the instant after it has opened a stream. By then it has sent
/// no body, so only a request without one could have run, and only if a whole round trip fits in that instant.
fn is_unprocessed(error: &reqwest::Error) -> bool {
    let proves = |h2: &h2::Error| {
        h2.is_remote() && (h2.is_go_away() || h2.reason() == Some(h2::Reason::REFUSED_STREAM))
    };
    error.is_request() && causes(error).filter_map(|cause| cause.downcast_ref()).any(proves)
}

#[allow(unused_variables, reason = "each TLS backend needs one of them")]
fn is_refused_certificate(error: &reqwest::Error, root_cause: &str) -> bool {
    #[cfg(any(feature = "rustls", feature = "rustls-no-provider"))]
    if let Some(tls) = causes(error).find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
        return matches!(tls, rustls::Error::InvalidCertificate(_) | rustls::Error::NoCertificatesPresented);
    }
    #[cfg(feature = "native-tls")]
    if reqwest_text::is_native_certificate_error(root_cause) {
        return true;
    }
    false
}
