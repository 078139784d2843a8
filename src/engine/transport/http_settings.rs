//! Setting reqwest up so that it keeps the engine's promises.

use std::time::Duration;

use http::HeaderName;
use http::header::{ACCEPT, HOST, USER_AGENT};

use super::classify::root_cause;
use super::{handshake, reqwest_text};
use crate::request::conventions::why_reserved;
use crate::result::failure::Failure;

const AGENT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PING_AFTER: Duration = Duration::from_secs(2);
pub(super) const PING_TIMEOUT: Duration = Duration::from_secs(5);
/// A ping's answer waits behind the responses that the server may send unasked. This much arrives within
/// `PING_TIMEOUT` at 1 Mbit/s.
const RECEIVE_WINDOW: u32 = 512 << 10;

pub(crate) type Adjustment = Box<dyn Fn(reqwest::ClientBuilder) -> reqwest::ClientBuilder + Send + Sync>;

#[derive(Default)]
pub(crate) struct HttpSettings {
    pub is_loopback: bool,
    pub attempt_timeout: Duration,
    pub max_in_flight: usize,
    pub adjustments: Vec<Adjustment>,
}

/// What a client's connections carry.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Traffic {
    /// Calls. A timeout resets only its own HTTP/2 stream, so it takes a ping to find a dead connection early.
    Pinged,
    /// Calls whose bytes would hold a ping up for too long.
    Unpinged,
    /// Uploads and downloads.
    Files,
}

impl Traffic {
    pub const KINDS: usize = 3;
}

pub(super) struct HttpClient {
    pub reqwest: reqwest::Client,
    /// Those that the user has set.
    pub default_headers: Vec<HeaderName>,
}

impl HttpSettings {
    pub(super) fn build(&self, traffic: Traffic, is_https: bool) -> Result<HttpClient, Failure> {
        // reqwest would panic.
        #[cfg(all(feature = "rustls-no-provider", not(any(feature = "rustls", feature = "native-tls"))))]
        if rustls::crypto::CryptoProvider::get_default().is_none() {
            let cause = "rustls has no crypto provider: install one with \
                         `rustls::crypto::CryptoProvider::install_default` before you build a client";
            return Err(Failure::config(cause));
        }
        // Shorter than an attempt, since only reqwest's own timeout proves that nothing was sent.
        let connect_timeout = CONNECT_TIMEOUT.min(self.attempt_timeout - self.attempt_timeout / 10);
        let mut http = reqwest::Client::builder()
            .user_agent(AGENT)
            .connect_timeout(connect_timeout)
            .pool_max_idle_per_host(self.max_in_flight);
        http = match traffic {
            Traffic::Pinged => http
                .http2_keep_alive_interval(PING_AFTER)
                .http2_keep_alive_timeout(PING_TIMEOUT)
                .http2_initial_connection_window_size(RECEIVE_WINDOW),
            Traffic::Unpinged => http,
            // On HTTP/2, a few unread files would use up the window that all streams share.
            Traffic::Files => http.http1_only(),
        };
        if is_https && traffic != Traffic::Files {
            http = http.connector_layer(handshake::layer());
        }
        if self.is_loopback {
            http = http.no_proxy();
        }
        if self.is_loopback && !is_https {
            // Such a client needs no root certificates, and must build on a machine that has none.
            #[cfg(any(feature = "rustls", feature = "rustls-no-provider", feature = "native-tls"))]
            (http = http.tls_certs_only([]));
        }
        http = self.adjustments.iter().fold(http, |http, adjust| adjust(http));
        let default_headers = if self.adjustments.is_empty() { Vec::new() } else { users_headers(&http)? };

        // Another crate in the user's build may have turned on other encodings.
        let http = http.no_decompression().gzip(true);
        match http.redirect(reqwest::redirect::Policy::none()).retry(reqwest::retry::never()).build() {
            Ok(reqwest) => Ok(HttpClient { reqwest, default_headers }),
            Err(cause) => {
                let why = root_cause(&cause);
                let hint =
                    reqwest_text::lacks_root_certificates(&why).then_some(": install `ca-certificates`");
                let message = format!("HTTP cannot be set up: {why}{}", hint.unwrap_or_default());
                Err(Failure::config(message).with_source(cause))
            }
        }
    }
}

/// The default headers that the user has set, if they may go with every request.
fn users_headers(http: &reqwest::ClientBuilder) -> Result<Vec<HeaderName>, Failure> {
    let mut names = reqwest_text::default_headers(&format!("{http:#?}")).ok_or_else(|| {
        Failure::config(
            "the default headers from `configure_http` cannot be checked with this version of reqwest",
        )
    })?;
    names.retain(|name| name != ACCEPT && name != USER_AGENT);
    // A default `Host` is a way to reach a server by its address, and tells nobody a secret.
    match names.iter().find(|name| *name != HOST && why_reserved(name.as_str()).is_some()) {
        Some(name) => Err(Failure::config(format!(
            "`{name}` cannot be a default header, since it would go with every request"
        ))),
        None => Ok(names),
    }
}
