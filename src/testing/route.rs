//! The operations of the bundled document.

/// Declares the enum and its names together, so that each variant's docs are its method and path.
macro_rules! routes {
    ($($name:ident = $call:literal $method:ident $path:literal,)*) => {
        /// An operation that the fake serves, at which a [`Fault`](super::Fault) can be aimed.
        ///
        /// Under another OpenAPI document, it is the operation that has the same name or a like path.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Route {
            $(#[doc = concat!("`", stringify!($method), " ", $path, "`")] $name,)*
        }

        impl Route {
            pub(super) fn named(call: &str) -> Option<Self> {
                match call {
                    $($call => Some(Self::$name),)*
                    _ => None,
                }
            }
        }
    };
}

routes! {
    CreateEnvelope = "envelopes.create" POST "/v1/envelopes",
    ListEnvelopes = "envelopes.list" GET "/v1/envelopes",
    GetEnvelope = "envelopes.get" GET "/v1/envelopes/{id}",
    DownloadEnvelope = "envelopes.download" GET "/v1/envelopes/{id}/document",
    VoidEnvelope = "envelopes.void" POST "/v1/envelopes/{id}/void",
    Resend = "envelopes.resend" POST "/v1/envelopes/{id}/recipients/{recipientId}/resend",
    CreateSession = "envelopes.create_session" POST "/v1/envelopes/{id}/recipients/{recipientId}/sessions",
    UploadFile = "files.upload" POST "/v1/files",
    CreateTemplate = "templates.create" POST "/v1/templates",
    ListTemplates = "templates.list" GET "/v1/templates",
    GetTemplate = "templates.get" GET "/v1/templates/{id}",
    PublishTemplate = "templates.publish" POST "/v1/templates/{id}/publish",
    CreateSigningLink = "signing_links.create" POST "/v1/signing-links",
    ListSigningLinks = "signing_links.list" GET "/v1/signing-links",
    CreateWebhookEndpoint = "webhook_endpoints.create" POST "/v1/webhook-endpoints",
    ListWebhookEndpoints = "webhook_endpoints.list" GET "/v1/webhook-endpoints",
    ListEvents = "events.list" GET "/v1/events",
    GetEvent = "events.get" GET "/v1/events/{id}",
    RedeliverEvent = "events.redeliver" POST "/v1/events/{id}/redeliver",
    Verify = "public.verify" POST "/v1/public/verify",
    Anchors = "public.anchors" GET "/v1/public/anchors",
    WellKnown = "public.well_known" GET "/.well-known/bona-fide/{name}",
    DiscoverSso = "sso.discover" GET "/v1/sso/discover",
    SigningPage = "fake.sign" POST "/fake/sign/{id}/{recipientId}",
}
