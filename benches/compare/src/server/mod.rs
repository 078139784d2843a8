//! A loopback server that is cheap, misbehaves to order, and counts what really happened.

mod bodies;
mod service;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde::{Deserialize, Serialize};
use tokio::net::{TcpListener, TcpSocket};

pub use service::LOOKS_TO_COMPLETE;
use service::Service;

/// The default answers everything at once, and well.
#[derive(Default, Clone, Copy, Serialize, Deserialize)]
pub struct Behaviour {
    pub latency: Duration,
    /// The share of creates that get a 503, before any work is done.
    pub unavailable: f64,
    /// The share of creates whose connection is closed after the work is done.
    pub answers_lost: f64,
    /// Picks those creates, by call and attempt, so that every side meets the same faults.
    pub seed: u64,
    /// From the first request, everything gets a 503 for this long.
    pub outage: Duration,
    /// Requests in each fixed window, and its length.
    pub limit: Option<(u64, Duration)>,
    /// The pages in the list of envelopes.
    pub pages: u64,
    pub page_size: u64,
    /// Whether each envelope on a page has a member of the wrong type.
    pub misshapen: bool,
    /// The first upload gets a 503, after all of it has arrived.
    pub first_upload_fails: bool,
    pub download_mib: usize,
    /// If set, a create is refused with a problem that lists this many faults.
    pub problem_size: Option<usize>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    pub requests: u64,
    pub rate_limited: u64,
    pub envelopes: u64,
    pub distinct_envelopes: u64,
    pub bytes_uploaded: u64,
}

/// Prints its URL, serves until its input is closed, and prints its tally.
pub async fn run(behaviour: Behaviour) -> Result<()> {
    let socket = TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    // A burst that overflowed the backlog would wait a second for TCP to try again.
    let listener = socket.listen(4096)?;
    let service = Arc::new(Service::new(behaviour));
    println!("http://{}", listener.local_addr()?);

    tokio::spawn(accept(listener, service.clone()));
    tokio::task::spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink())).await??;
    println!("{}", serde_json::to_string(&service.take_tally())?);
    Ok(())
}

async fn accept(listener: TcpListener, service: Arc<Service>) -> io::Result<()> {
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let service = service.clone();
        let answer = service_fn(move |request| service.clone().answer(request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), answer));
    }
}
