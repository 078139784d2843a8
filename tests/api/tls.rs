//! HTTPS against a loopback server, and adjustments to reqwest.

use bonafide_sdk::reqwest::{self, Proxy};
use bonafide_sdk::{Action, ErrorKind, HeaderMap, Method, Outcome, Upload};
use futures_util::future::try_join_all;
use http::Version;

use crate::tls_server::TlsServer;
use crate::wire::{Wire, answer, builder, created, offer};

#[tokio::test]
async fn one_connection_serves_every_call_and_another_the_files() {
    for (protocol, version) in [("http/1.1", Version::HTTP_11), ("h2", Version::HTTP_2)] {
        let server = TlsServer::start("127.0.0.1", protocol).await;
        let client = server.trusting_client();
        client.envelopes().create(offer()).await.unwrap();
        client.with_api_key("tenant").unwrap().envelopes().get("env_1").await.unwrap();
        let file = client.files().upload(Upload::from_bytes("a.pdf", vec![0; 300_000])).await.unwrap();

        assert!(file.size > Some(300_000));
        assert_eq!(server.connections(), [vec![version; 2], vec![Version::HTTP_11]]);
    }
}

#[tokio::test]
async fn burst_on_a_new_client_opens_one_http_2_connection() {
    let server = TlsServer::start("127.0.0.1", "h2").await;
    let client = server.trusting_client();
    try_join_all((0..50).map(|_| client.envelopes().create(offer()))).await.unwrap();
    assert_eq!(server.connections(), [[Version::HTTP_2; 50]]);
}

#[tokio::test]
async fn untrusted_or_misnamed_certificate_fails_at_once() {
    let (untrusted, misnamed) =
        (TlsServer::start("127.0.0.1", "h2").await, TlsServer::start("other.test", "h2").await);
    for (client, server) in
        [(builder(&untrusted.uri).build().unwrap(), &untrusted), (misnamed.trusting_client(), &misnamed)]
    {
        let error = client.envelopes().create(offer()).await.unwrap_err();
        assert_eq!(
            (error.kind(), error.outcome(), error.attempts()),
            (ErrorKind::Transport, Outcome::NotApplied, 1)
        );
        assert!(!error.is_transient() && error.to_string().contains("certificate was refused"), "{error}");
        assert_eq!(error.action(), Action::Halt);
        assert_eq!(server.connections(), [[]]);
    }
}

#[tokio::test]
async fn proxy_carries_the_calls_with_their_retries() {
    let (api, proxy) = (Wire::serving([created()]), Wire::serving([answer(503, ""), created()]));
    let through = Proxy::all(&proxy.uri).unwrap();
    let client = builder(&api.uri).configure_http(move |http| http.proxy(through.clone())).build().unwrap();
    client.envelopes().create(offer()).await.unwrap();

    assert_eq!(proxy.targets(), vec![format!("{}/v1/envelopes", api.uri); 2]);
    assert_eq!(api.requests(), []);
}

#[tokio::test]
async fn adjusted_builder_can_turn_on_neither_redirects_nor_retries() {
    for first in [answer(307, "").header("location", "/again"), answer(503, "")] {
        let wire = Wire::serving([first, created()]);
        let eager = |http: reqwest::ClientBuilder| {
            let always =
                reqwest::retry::for_host("127.0.0.1").no_budget().classify_fn(|attempt| attempt.retryable());
            http.redirect(reqwest::redirect::Policy::limited(5)).retry(always)
        };
        let client = builder(&wire.uri).configure_http(eager).build().unwrap();
        client.request(Method::POST, "/v1/other").await.unwrap_err();
        assert_eq!(wire.requests().len(), 1);
    }
}

#[test]
fn default_headers_may_hold_neither_credentials_nor_a_key() {
    let with_default = |name: &str| {
        let headers = HeaderMap::from_iter([(name.parse().unwrap(), "x".parse().unwrap())]);
        builder("http://localhost").configure_http(move |http| http.default_headers(headers.clone())).build()
    };
    for name in ["Authorization", "Idempotency-Key"] {
        assert_eq!(with_default(name).unwrap_err().kind(), ErrorKind::Config);
    }
    with_default("X-Authorization").unwrap();
}

#[tokio::test]
async fn host_given_to_resolve_is_not_taken_for_a_default_header() {
    let store = Wire::serving([answer(200, "%PDF-1.7 %%EOF").header("content-type", "application/pdf")]);
    let api = Wire::serving([answer(302, "").header("location", &store.uri)]);
    let here = ([127, 0, 0, 1], 0).into();
    let adjust =
        move |http: reqwest::ClientBuilder| http.resolve("authorization", here).resolve("inner.test", here);
    builder(&api.uri).configure_http(adjust).build().unwrap().envelopes().download("env_1").await.unwrap();
    assert!(!store.requests()[0].head.contains("inner.test"), "{:?}", store.requests());
}

#[tokio::test(start_paused = true)]
async fn wedged_http_2_connection_is_replaced_within_the_deadline() {
    // Nobody accepts, so the system acknowledges every byte and nothing ever answers.
    let wedged = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let builder = builder(&format!("http://{}", wedged.local_addr().unwrap()));
    let client = builder.configure_http(|http| http.http2_prior_knowledge()).build().unwrap();
    client.envelopes().create(offer()).await.unwrap_err();

    wedged.set_nonblocking(true).unwrap();
    assert!(wedged.incoming().map_while(Result::ok).count() > 1);
}
