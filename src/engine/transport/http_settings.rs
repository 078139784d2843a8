//! Setting reqwest up so that it keeps the engine's promises.

use std::time::Duration;

use http::HeaderName;
use http::header::{ACCEPT, USER_AGENT};

use super::classify::root_cause;
use super::{handshake, reqwest_text};
use crate::report::failure::Failure;
use crate::report::kind::ErrorKind;
use crate::request::reserved_headers::why_reserved;

const AGENT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PING_AFTER: Duration = Duration::from_secs(2);
const PING_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) type Adjustment = Box<dyn Fn(reqwest::ClientBuilder) -> reqwest::ClientBuilder + Send + Sync>;

#[derive(Default)]
pub(crate) struct HttpSettings {
    pub is_loopback: bool,
    pub attempt_timeout: Duration,
    pub max_in_flight: usize,
    pub adjustments: Vec<Adjustment>,
}

pub(super) struct HttpClient {
    pub reqwest: reqwest::Client,
    /// Those that the user has set.
    pub default_headers: Vec<HeaderName>,
}

impl HttpSettings {
    pub(super) fn build(&self, is_transfer: bool, is_https: bool) -> Result<HttpClient, Failure> {
        // Shorter than an attempt, since only reqwest's own timeout proves that nothing was sent.
        let connect_timeout = CONNECT_TIMEOUT.min(self.attempt_timeout - self.attempt_timeout / 10);
        let mut http = reqwest::Client::builder()
            .user_agent(AGENT)
            .connect_timeout(connect_timeout)
            .pool_max_idle_per_host(self.max_in_flight);
        http = match is_transfer {
            // On HTTP/2, a few unread files would use up the window that all streams share.
            true => http.http1_only(),
            // A timeout resets only its own stream. It takes a failed ping to end a dead connection.
            false => http.http2_keep_alive_interval(PING_AFTER).http2_keep_alive_timeout(PING_TIMEOUT),
        };
        if is_https && !is_transfer {
            http = http.connector_layer(handshake::layer());
        }
        if self.is_loopback {
            http = http.no_proxy();
        }
        if self.is_loopback && !is_https {
            // Such a client needs no root certificates, and must build on a machine that has none.
            #[cfg(any(feature = "rustls", feature = "native-tls"))]
            (http = http.tls_certs_only([]));
        }
        http = self.adjustments.iter().fold(http, |http, adjust| adjust(http));

        let mut default_headers = reqwest_text::default_headers(&http);
        default_headers.retain(|name| name != ACCEPT && name != USER_AGENT);
        // A default `Host` is a way to reach a server by its address, and tells nobody a secret.
        if let Some(name) =
            default_headers.iter().find(|name| *name != "host" && why_reserved(name.as_str()).is_some())
        {
            let cause = format!("`{name}` cannot be a default header, since it would go with every request");
            return Err(Failure::new(ErrorKind::Config, cause));
        }
        // Another crate in the user's build may have turned on other encodings.
        let http = http.no_decompression().gzip(true);
        match http.redirect(reqwest::redirect::Policy::none()).retry(reqwest::retry::never()).build() {
            Ok(reqwest) => Ok(HttpClient { reqwest, default_headers }),
            Err(cause) => {
                let why = root_cause(&cause);
                let hint =
                    reqwest_text::lacks_root_certificates(&why).then_some(": install `ca-certificates`");
                let message = format!("HTTP cannot be set up: {why}{}", hint.unwrap_or_default());
                Err(Failure::new(ErrorKind::Config, message).with_source(cause))
            }
        }
    }
}
