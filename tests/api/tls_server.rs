//! A server that speaks TLS, and HTTP/2 if asked to.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use bonafide_sdk::reqwest::{self, Certificate};
use bonafide_sdk::{Client, ClientBuilder};
use http::Version;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::PrivateKeyDer;

use crate::wire::builder;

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
        listener.spawn(async move {
            for number in 0.. {
                let (stream, _) = socket.accept().await.unwrap();
                seen.lock().unwrap().push(Vec::new());
                let Ok(stream) = acceptor.accept(stream).await else { continue };
                let seen = seen.clone();
                let service =
                    hyper::service::service_fn(move |request: http::Request<hyper::body::Incoming>| {
                        seen.lock().unwrap()[number].push(request.version());
                        async {
                            if request.uri().path().ends_with("/document") {
                                // More than HTTP/2 buffers for a stream, or the system for a socket.
                                return Ok(http::Response::new(format!("%PDF-{}", " ".repeat(16 << 20))));
                            }
                            let body = http::Response::new(reqwest::Body::wrap(request.into_body()));
                            let length = reqwest::Response::from(body).bytes().await.unwrap().len();
                            Ok::<_, Infallible>(http::Response::new(format!(
                                r#"{{"id":"x","size":{length}}}"#
                            )))
                        }
                    });
                tokio::spawn(async move {
                    auto::Builder::new(TokioExecutor::new())
                        .serve_connection(TokioIo::new(stream), service)
                        .await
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
