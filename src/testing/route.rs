//! Which operation a request asks for.

use http::Method;
use percent_encoding::percent_decode_str;
use wiremock::Request;

use super::limits::Limit;

/// Declares the enum and its table together, so that each variant's docs are its method and path.
macro_rules! routes {
    ($($name:ident = $method:ident $path:literal,)*) => {
        /// An operation that the fake serves, at which a [`Fault`](super::Fault) can be aimed.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Route {
            $(#[doc = concat!("`", stringify!($method), " ", $path, "`")] $name,)*
        }

        const ROUTES: &[(Route, Method, &str)] = &[$((Route::$name, Method::$method, $path),)*];
    };
}

routes! {
    CreateEnvelope = POST "/v1/envelopes",
    ListEnvelopes = GET "/v1/envelopes",
    GetEnvelope = GET "/v1/envelopes/{id}",
    DownloadEnvelope = GET "/v1/envelopes/{id}/document",
    VoidEnvelope = POST "/v1/envelopes/{id}/void",
    Resend = POST "/v1/envelopes/{id}/recipients/{recipientId}/resend",
    CreateSession = POST "/v1/envelopes/{id}/recipients/{recipientId}/sessions",
    UploadFile = POST "/v1/files",
    CreateTemplate = POST "/v1/templates",
    ListTemplates = GET "/v1/templates",
    GetTemplate = GET "/v1/templates/{id}",
    PublishTemplate = POST "/v1/templates/{id}/publish",
    CreateSigningLink = POST "/v1/signing-links",
    ListSigningLinks = GET "/v1/signing-links",
    CreateWebhookEndpoint = POST "/v1/webhook-endpoints",
    ListWebhookEndpoints = GET "/v1/webhook-endpoints",
    ListEvents = GET "/v1/events",
    GetEvent = GET "/v1/events/{id}",
    RedeliverEvent = POST "/v1/events/{id}/redeliver",
    Verify = POST "/v1/public/verify",
    Anchors = GET "/v1/public/anchors",
    WellKnown = GET "/.well-known/bona-fide/{name}",
    DiscoverSso = GET "/v1/sso/discover",
    SigningPage = POST "/fake/sign/{id}/{recipientId}",
}

impl Route {
    pub(super) fn public_limit(self) -> Option<Limit> {
        match self {
            Self::Verify => Some(Limit::Verify),
            Self::Anchors | Self::WellKnown => Some(Limit::Anchors),
            Self::DiscoverSso => Some(Limit::DiscoverSso),
            _ => None,
        }
    }

    pub(super) fn needs_api_key(self) -> bool {
        self.public_limit().is_none() && self != Self::SigningPage
    }
}

/// A route, and the values in its path. A value that the path lacks is empty.
#[derive(Debug)]
pub(super) struct Target {
    pub route: Route,
    pub id: String,
    pub recipient: String,
}

impl Target {
    pub fn of(request: &Request) -> Option<Self> {
        let segments: Vec<_> = request.url.path().split('/').collect();
        let (route, _, template) = ROUTES.iter().find(|(_, method, template)| {
            method == request.method
                && template.split('/').count() == segments.len()
                && template
                    .split('/')
                    .zip(&segments)
                    .all(|(part, &segment)| part == segment || (part.starts_with('{') && !segment.is_empty()))
        })?;
        let mut values = template
            .split('/')
            .zip(segments)
            .filter(|(part, _)| part.starts_with('{'))
            .map(|(_, segment)| percent_decode_str(segment).decode_utf8_lossy().into_owned());
        let mut next = || values.next().unwrap_or_default();
        Some(Self { route: *route, id: next(), recipient: next() })
    }
}
