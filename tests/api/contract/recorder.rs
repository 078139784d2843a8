//! A loopback relay that records what the client and the fake say to each other.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

#[derive(Debug, Clone)]
pub struct Exchange {
    pub request: Request<Bytes>,
    pub response: Response<Bytes>,
}

#[derive(Clone)]
pub struct Recorder {
    pub uri: String,
    upstream: String,
    http: reqwest::Client,
    exchanges: Arc<Mutex<Vec<Exchange>>>,
}

impl Recorder {
    /// Relays to `upstream` until the test's runtime ends.
    pub async fn start(upstream: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let uri = format!("http://{}", listener.local_addr().unwrap());
        let http = reqwest::Client::builder().no_proxy().build().unwrap();
        let recorder = Self { uri, upstream, http, exchanges: Arc::default() };
        tokio::spawn(recorder.clone().serve(listener));
        recorder
    }

    pub fn exchanges(&self) -> Vec<Exchange> {
        self.exchanges.lock().unwrap().clone()
    }

    async fn serve(self, listener: TcpListener) {
        while let Ok((stream, _)) = listener.accept().await {
            let recorder = self.clone();
            let relay = service_fn(move |request| recorder.clone().relay(request));
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), relay));
        }
    }

    async fn relay(self, request: Request<Incoming>) -> anyhow::Result<Response<Full<Bytes>>> {
        let (head, body) = request.into_parts();
        let request = Request::from_parts(head, body.collect().await?.to_bytes());
        let mut onward = request.clone();
        *onward.uri_mut() = format!("{}{}", self.upstream, request.uri()).parse()?;

        let (head, body) = Response::from(self.http.execute(onward.try_into()?).await?).into_parts();
        let response = Response::from_parts(head, body.collect().await?.to_bytes());
        self.exchanges.lock().unwrap().push(Exchange { request, response: response.clone() });
        Ok(response.map(Full::new))
    }
}
