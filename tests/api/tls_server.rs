//! A server that speaks TLS, and HTTP/2 if asked to.

use std::sync::{Arc, Mutex};

use bonafide_sdk::reqwest::{self, Certificate};
use bonafide_sdk::{Client, ClientBuilder};
use http::{Request, Response, Version};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::net::TcpListener;
use tokio::sync::Barrier;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

use crate::wire::builder;

/// Requests for the envelope `burst` are held until this many have arrived, which a new client sends at once.
pub const BURST: usize = 5;

pub struct TlsServer {
    pub uri: String,
    certificate: Certificate,
    /// For each connection, the versions of its requests.
    connections: Arc<Mutex<Vec<Vec<Version>>>>,
    _listener: JoinSet<()>,
}

impl TlsServer {
    pub async fn start(certified_name: &str, protocol: &str) -> Self {
        let issued = rcgen::generate_simple_self_signed([certified_name.into()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(issued.signing_key.serialize_der().into());
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let mut config = config.with_single_cert(vec![issued.cert.der().clone()], key).unwrap();
        config.alpn_protocols = vec![protocol.into(), "http/1.1".into()];
        let acceptor = TlsAcceptor::from(Arc::new(config));

        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let uri = format!("https://{}", socket.local_addr().unwrap());
        let connections = Arc::<Mutex<Vec<Vec<Version>>>>::default();
        let (seen, mut listener) = (connections.clone(), JoinSet::new());
        let burst = Arc::new(Barrier::new(BURST));
        listener.spawn(async move {
            for number in 0.. {
                let (stream, _) = socket.accept().await.unwrap();
                seen.lock().unwrap().push(Vec::new());
                let (handshake, seen, burst) = (acceptor.accept(stream), seen.clone(), burst.clone());
                let service = service_fn(move |request: Request<Incoming>| {
                    seen.lock().unwrap()[number].push(request.version());
                    respond(request, burst.clone())
                });
                // The handshake is the task's too, so that one which stalls keeps no other connection out.
                tokio::spawn(async move {
                    let stream = TokioIo::new(handshake.await?);
                    auto::Builder::new(TokioExecutor::new()).serve_connection(stream, service).await
                });
            }
        });
        Self {
            uri,
            certificate: Certificate::from_der(issued.cert.der()).unwrap(),
            connections,
            _listener: listener,
        }
    }

    pub fn trusting_client(&self) -> Client {
        self.trusting(builder(&self.uri)).build().unwrap()
    }

    pub fn trusting(&self, builder: ClientBuilder) -> ClientBuilder {
        let root = self.certificate.clone();
        builder.configure_http(move |http| http.tls_certs_merge([root.clone()]))
    }

    pub fn connections(&self) -> Vec<Vec<Version>> {
        self.connections.lock().unwrap().clone()
    }
}

async fn respond(request: Request<Incoming>, burst: Arc<Barrier>) -> reqwest::Result<Response<String>> {
    if request.uri().path().ends_with("/document") {
        // More than HTTP/2 buffers for a stream, or the system for a socket.
        return Ok(Response::new(format!("%PDF-{}", " ".repeat(16 << 20))));
    }
    if request.uri().path().ends_with("/large") {
        let size = request.uri().query().and_then(|query| query.strip_prefix("size=")?.parse().ok());
        return Ok(Response::new(format!(r#"{{"id":"{}"}}"#, "x".repeat(size.unwrap_or(400_000)))));
    }
    if request.uri().path().ends_with("/burst") {
        burst.wait().await;
    }
    let body = Response::new(reqwest::Body::wrap(request.into_body()));
    let length = reqwest::Response::from(body).bytes().await?.len();
    Ok(Response::new(format!(r#"{{"id":"x","size":{length}}}"#)))
}
