//! Which operation a request asks for.

use std::sync::LazyLock;

use http::Method;
use serde_json::json;
use wiremock::Request;

use super::contract::{Contract, ContractOperation, outline};
use super::limits::Limit;
use crate::request::route::best_match;

/// Declares the enum and its table together, so that each variant's docs are its method and path.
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

        const ROUTES: &[(Route, &str, Method, &str)] = &[$((Route::$name, $call, Method::$method, $path),)*];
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

/// The one operation that is the fake's own, and in no document.
pub(super) static SIGNING_PAGE: LazyLock<ContractOperation> = LazyLock::new(|| {
    let (_, name, method, path) = &ROUTES[Route::SigningPage as usize];
    let row = json!({ "name": name, "method": method.as_str(), "path": path, "public": true, "place": "" });
    ContractOperation::read(&row).expect("the row is complete")
});

impl Route {
    /// The route that an operation stands for. Documents differ in a path's prefix and its inner nouns.
    pub(super) fn counterpart(name: &str, method: &Method, path: &str) -> Option<Self> {
        let key = |path| {
            let mut parts: Vec<_> =
                outline(path).skip_while(|part| matches!(part, Some("api" | "v1"))).collect();
            let last = parts.len().saturating_sub(1);
            parts.iter_mut().take(last).skip(1).flatten().for_each(|noun| *noun = "");
            parts
        };
        let alike = || ROUTES.iter().filter(|(_, _, own_method, _)| own_method == method);
        let by_path = alike().find(|(.., own_path)| key(own_path) == key(path));
        by_path.or(alike().find(|(_, own_name, ..)| *own_name == name)).map(|(route, ..)| *route)
    }
}

/// The operation that a request asks for.
#[derive(Debug)]
pub(super) struct Target<'a> {
    pub operation: &'a ContractOperation,
    /// What stands in the place of its path's placeholders.
    pub values: Vec<String>,
}

impl<'a> Target<'a> {
    pub fn of(request: &Request, contract: &'a Contract) -> Option<Self> {
        let path = request.url.path();
        // A client that was given only `uri()` leaves out the path of the document's server.
        let paths = path.strip_prefix(&contract.base_path).into_iter().chain([path]);
        let own_page = contract.is_bundled.then(|| &*SIGNING_PAGE);
        let operations = contract.operations.iter().chain(own_page).filter(|it| it.method == request.method);
        paths.into_iter().find_map(|path| {
            let (operation, values) = best_match(operations.clone().map(|it| (it, &*it.path)), path)?;
            Some(Self { operation, values: values.into_iter().map(String::from).collect() })
        })
    }

    /// The vendor gives its public limits by path, and those of the anchors by the path's start.
    pub fn public_limit(&self, request: &Request) -> Option<Limit> {
        let is_under = |start| request.method == Method::GET && request.url.path().starts_with(start);
        match self.operation.route {
            Some(Route::Verify) => Some(Limit::Verify),
            Some(Route::DiscoverSso) => Some(Limit::DiscoverSso),
            Some(Route::Anchors | Route::WellKnown) => Some(Limit::Anchors),
            _ => (is_under("/v1/public/anchors") || is_under("/.well-known/bona-fide/"))
                .then_some(Limit::Anchors),
        }
    }
}
