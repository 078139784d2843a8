//! A scripted HTTP/1.1 listener, for what wiremock cannot do: drop, cut and stall responses.

use std::future::pending;
use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bonafide_sdk::types::CreateEnvelope;
use bonafide_sdk::{Client, ClientBuilder, RetryPolicy};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;

pub const API_KEY: &str = "sk_wire_8f3a1c";

pub fn offer() -> CreateEnvelope {
    CreateEnvelope::new("tpl_1")
}

/// A builder for `uri` whose backoff is too short to notice.
pub fn builder(uri: &str) -> ClientBuilder {
    let brief = Duration::from_millis(1);
    Client::builder().api_key(API_KEY).base_url(uri).retry(RetryPolicy::default().backoff(brief, brief))
}

pub fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// A port that refuses connections until the socket listens.
pub fn closed_port() -> (TcpSocket, String) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let uri = format!("http://{}", socket.local_addr().unwrap());
    (socket, uri)
}

#[derive(Debug, Clone)]
pub struct Step {
    status: u16,
    headers: String,
    body: Vec<u8>,
    delivery: Delivery,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Delivery {
    Whole,
    /// With no length, so that only the closing of the connection ends it.
    Unmeasured,
    Half,
    HalfThenStall,
    Drop,
    Stall,
}

pub fn answer(status: u16, body: impl Into<Vec<u8>>) -> Step {
    Step { status, headers: String::new(), body: body.into(), delivery: Delivery::Whole }
}

pub fn created() -> Step {
    answer(201, r#"{"id":"env_1"}"#)
}

pub fn problem(status: u16, name: &str) -> Step {
    let body = format!(r#"{{"type":"https://problems.test/{name}","detail":"Words on {name}."}}"#);
    answer(status, body).header("content-type", "application/problem+json")
}

pub fn dropped() -> Step {
    Step { delivery: Delivery::Drop, ..created() }
}

pub fn stalled() -> Step {
    Step { delivery: Delivery::Stall, ..created() }
}

impl Step {
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub fn replayed(self) -> Self {
        self.header("idempotent-replayed", "true")
    }

    pub fn cut(self) -> Self {
        Self { delivery: Delivery::Half, ..self }
    }

    pub fn stalled_midway(self) -> Self {
        Self { delivery: Delivery::HalfThenStall, ..self }
    }

    pub fn unmeasured(self) -> Self {
        Self { delivery: Delivery::Unmeasured, ..self }
    }
}

/// A request that arrived whole.
#[derive(Debug, Clone, PartialEq)]
pub struct Received {
    pub head: String,
    pub body: Vec<u8>,
}

impl Received {
    pub fn target(&self) -> &str {
        self.head.split(' ').nth(1).unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }
}

pub struct Wire {
    pub uri: String,
    requests: watch::Sender<Vec<Received>>,
    _listener: JoinSet<()>,
}

type Script = Arc<Mutex<dyn FnMut(usize) -> Step + Send>>;

impl Wire {
    /// Takes the steps in order, and repeats the last.
    pub fn serving(steps: impl IntoIterator<Item = Step>) -> Self {
        let steps: Vec<_> = steps.into_iter().collect();
        Self::scripted(move |number| steps[number.min(steps.len() - 1)].clone())
    }

    /// Asks `script` what to do with each request, by its number.
    pub fn scripted(script: impl FnMut(usize) -> Step + Send + 'static) -> Self {
        Self::listening_on(closed_port().0, script)
    }

    pub fn listening_on(socket: TcpSocket, script: impl FnMut(usize) -> Step + Send + 'static) -> Self {
        let uri = format!("http://{}", socket.local_addr().unwrap());
        let requests = watch::Sender::default();
        let mut listener = JoinSet::new();
        listener.spawn(accept(socket.listen(128).unwrap(), Arc::new(Mutex::new(script)), requests.clone()));
        Self { uri, requests, _listener: listener }
    }

    pub fn client(&self) -> Client {
        builder(&self.uri).build().unwrap()
    }

    pub fn requests(&self) -> Vec<Received> {
        self.requests.borrow().clone()
    }

    pub fn targets(&self) -> Vec<String> {
        self.requests.borrow().iter().map(|request| request.target().into()).collect()
    }

    pub async fn has_received(&self, count: usize) {
        let mut requests = self.requests.subscribe();
        let arrived = requests.wait_for(|requests| requests.len() >= count);
        tokio::time::timeout(Duration::from_secs(60), arrived).await.unwrap().unwrap();
    }
}

async fn accept(listener: TcpListener, script: Script, requests: watch::Sender<Vec<Received>>) {
    let mut connections = JoinSet::new();
    while let Ok((stream, _)) = listener.accept().await {
        connections.spawn(converse(BufReader::new(stream), script.clone(), requests.clone()));
    }
}

async fn converse(
    mut stream: BufReader<TcpStream>,
    script: Script,
    requests: watch::Sender<Vec<Received>>,
) -> Option<()> {
    loop {
        let request = receive(&mut stream).await?;
        let number = requests.borrow().len();
        requests.send_modify(|requests| requests.push(request));
        let Step { status, mut headers, body, delivery } = script.lock().unwrap()(number);
        let sent = match delivery {
            Delivery::Drop => return None,
            Delivery::Stall => pending().await,
            Delivery::Half | Delivery::HalfThenStall => &body[..body.len() / 2],
            Delivery::Whole | Delivery::Unmeasured => &body,
        };
        if delivery != Delivery::Unmeasured {
            headers += &format!("content-length: {}\r\n", body.len());
        }
        stream
            .write_all(&[format!("HTTP/1.1 {status} X\r\n{headers}\r\n").as_bytes(), sent].concat())
            .await
            .ok()?;
        match delivery {
            Delivery::Whole => {}
            Delivery::HalfThenStall => pending().await,
            _ => return None,
        }
    }
}

async fn receive(stream: &mut BufReader<TcpStream>) -> Option<Received> {
    let mut request = Received { head: String::new(), body: Vec::new() };
    while !request.head.ends_with("\r\n\r\n") {
        stream.read_line(&mut request.head).await.ok().filter(|read| *read > 0)?;
    }
    request.body.resize(request.header("content-length").map_or(0, |length| length.parse().unwrap()), 0);
    stream.read_exact(&mut request.body).await.ok()?;
    Some(request)
}
