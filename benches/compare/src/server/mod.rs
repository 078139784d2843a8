//! The server's process: an API that is cheap, misbehaves to order, and counts what really happened.

mod bodies;
mod envelopes;
mod nginx;
mod relay;
mod service;

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde::{Deserialize, Serialize};
use tokio::net::{TcpListener, TcpSocket};

use nginx::Nginx;
pub use nginx::{BURST, program as nginx_program};
pub use relay::Link;
use relay::Relay;
pub use service::LOOKS_TO_COMPLETE;
use service::Service;

/// Calls numbered from here only set a situation up, and are left out of the tally.
pub const FIRST_UNCOUNTED: u64 = 1 << 30;

/// The default serves everything at once, and well.
#[derive(Default, Clone, Copy, Serialize, Deserialize)]
pub struct Behaviour {
    pub front: Front,
    /// A relay between the client and the front.
    pub link: Option<Link>,
    /// The time that a request's work takes.
    pub latency: Duration,
    /// From the first request, every call gets a 503 for this long.
    pub outage: Duration,
    /// The calls that can be at work at once. The rest get a 503.
    pub capacity: Option<u64>,
    pub limit: Option<Limit>,
    /// The requests a second that nginx lets through.
    pub limit_req: Option<u64>,
    /// The share of creates that take their time, make nothing, and get a 503.
    pub unavailable: f64,
    /// The share of creates whose connection is closed after the work. nginx makes a 502 of that.
    pub responses_lost: f64,
    /// Picks those creates, by call and attempt, so that every client meets the same faults.
    pub seed: u64,
    /// The pages in the list of envelopes.
    pub pages: u64,
    pub page_size: u64,
    /// Whether each envelope on a page has a field of the wrong type.
    pub misshapen: bool,
    /// The first upload gets a 503, after all of it has arrived.
    pub first_upload_fails: bool,
    pub download_mib: usize,
    /// If set, a create gets a 422 whose problem lists this many field errors.
    pub problem_size: Option<usize>,
}

/// What the client talks to. All but `Direct` are nginx, with TLS.
#[derive(Default, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Front {
    #[default]
    Http2,
    Http2WithGzip,
    Http1,
    Direct,
}

/// A fixed window for each API key. Each response has the `RateLimit` headers, and a 429 a `Retry-After`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Limit {
    pub requests: u64,
    pub window: Duration,
}

#[derive(Serialize, Deserialize)]
pub struct Endpoint {
    pub base_url: String,
    pub certificate: Option<PathBuf>,
    /// A connection to this kills all that the relay has open, and is closed when that is done.
    pub kill_switch: Option<SocketAddr>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    /// With those that nginx rejected, and one for each dead connection that the client wrote to.
    pub requests: u64,
    /// The calls whose work was done.
    pub served: u64,
    /// The envelopes beyond the first of each call.
    pub doubled: u64,
    pub windows_used_up: u64,
    pub downloads: u64,
    pub bytes_uploaded: u64,
    pub dead_connections_used: u64,
}

/// Prints its endpoint, serves until its input is closed, and prints its tally.
pub async fn run(behaviour: Behaviour) -> Result<()> {
    let listener = listen()?;
    let mut address = listener.local_addr()?;
    let service = Arc::new(Service::new(behaviour));
    tokio::spawn(accept(listener, service.clone()));

    let nginx = match behaviour.front {
        Front::Direct => None,
        front => Some(Nginx::start(front, behaviour.limit_req, address).await?),
    };
    address = nginx.as_ref().map_or(address, |nginx| nginx.address);
    let relay = behaviour.link.map(|link| Relay::start(link, address)).transpose()?;
    address = relay.as_ref().map_or(address, |relay| relay.address);
    let endpoint = Endpoint {
        base_url: format!("{}://{address}", if nginx.is_some() { "https" } else { "http" }),
        certificate: nginx.as_ref().map(Nginx::certificate),
        kill_switch: relay.as_ref().map(|relay| relay.kill_switch),
    };
    println!("{}", serde_json::to_string(&endpoint)?);

    tokio::task::spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink())).await??;
    let mut tally = service.take_tally();
    tally.dead_connections_used = relay.map_or(0, |relay| relay.dead_connections_used());
    tally.requests += tally.dead_connections_used + nginx.map_or(Ok(0), |nginx| nginx.rejected())?;
    println!("{}", serde_json::to_string(&tally)?);
    Ok(())
}

/// A burst that overflowed the backlog would wait a second for TCP to try again.
const BACKLOG: u32 = 4096;

fn listen() -> io::Result<TcpListener> {
    free_port()?.listen(BACKLOG)
}

/// Nothing is given this port while the socket lives. Until it listens, nginx can bind it too.
fn free_port() -> io::Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    Ok(socket)
}

async fn accept(listener: TcpListener, service: Arc<Service>) -> io::Result<()> {
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let service = service.clone();
        let respond = service_fn(move |request| service.clone().respond(request));
        // With `half_close`, work goes on when its client gives up, as a real server's does.
        let mut http = http1::Builder::new();
        tokio::spawn(http.half_close(true).serve_connection(TokioIo::new(stream), respond));
    }
}
