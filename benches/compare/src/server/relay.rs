//! The network between the client and nginx: a slow one, or one that forgets its connections.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use nix::sys::socket::setsockopt;
use nix::sys::socket::sockopt::{RcvBuf, TcpMaxSeg};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy, copy_bidirectional, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Mutex, Notify};
use tokio::time::sleep;

use super::listen;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Link {
    /// Towards the client. All connections share it, as they do the next.
    SlowDown {
        bits_a_second: f64,
    },
    SlowUp {
        bits_a_second: f64,
    },
    /// A killed connection swallows what is written to it.
    GoesSilent,
    /// A killed connection is reset when it is next written to.
    ResetsOnUse,
}

pub struct Relay {
    pub address: SocketAddr,
    pub kill_switch: SocketAddr,
    link: Link,
    upstream: SocketAddr,
    /// Held while a packet crosses a slow link.
    wire: Mutex<()>,
    killed: Notify,
    dead_connections_used: AtomicU64,
}

impl Relay {
    pub fn start(link: Link, upstream: SocketAddr) -> io::Result<Arc<Self>> {
        let (clients, kill_switch) = (listen()?, listen()?);
        if let Link::SlowUp { .. } = link {
            // With loopback's 64 KB segments and windows, the kernel would take megabytes from the sender at once.
            setsockopt(&clients, TcpMaxSeg, &1460)?;
            setsockopt(&clients, RcvBuf, &(16 << 10))?;
        }
        let relay = Arc::new(Self {
            address: clients.local_addr()?,
            kill_switch: kill_switch.local_addr()?,
            link,
            upstream,
            wire: Mutex::new(()),
            killed: Notify::new(),
            dead_connections_used: AtomicU64::new(0),
        });
        tokio::spawn(relay.clone().accept(clients, kill_switch));
        Ok(relay)
    }

    pub fn dead_connections_used(&self) -> u64 {
        self.dead_connections_used.load(Relaxed)
    }

    async fn accept(self: Arc<Self>, clients: TcpListener, kill_switch: TcpListener) -> io::Result<()> {
        loop {
            tokio::select! {
                client = clients.accept() => drop(tokio::spawn(self.clone().carry(client?.0))),
                _ = kill_switch.accept() => self.killed.notify_waiters(),
            }
        }
    }

    async fn carry(self: Arc<Self>, mut client: TcpStream) -> io::Result<()> {
        let mut server = TcpStream::connect(self.upstream).await?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        match self.link {
            Link::SlowDown { bits_a_second } => return self.throttle(server, client, bits_a_second).await,
            Link::SlowUp { bits_a_second } => return self.throttle(client, server, bits_a_second).await,
            Link::GoesSilent | Link::ResetsOnUse => {}
        }
        tokio::select! {
            biased;
            () = self.killed.notified() => {}
            _ = copy_bidirectional(&mut client, &mut server) => return Ok(()),
        }
        // A client that only closes the connection sends TLS's farewell, which is smaller than any request.
        let mut written = [0; 32];
        client.read_exact(&mut written).await?;
        self.dead_connections_used.fetch_add(1, Relaxed);
        match self.link {
            Link::ResetsOnUse => client.set_zero_linger(),
            _ => copy(&mut client, &mut sink()).await.map(drop),
        }
    }

    async fn throttle(&self, mut from: TcpStream, mut to: TcpStream, bits_a_second: f64) -> io::Result<()> {
        let ((mut sent, mut returned), (mut replies, mut delivered)) = (from.split(), to.split());
        let slowly = async {
            // Much shorter ones would lose time to the timer, which counts in milliseconds.
            let mut packet = vec![0; (bits_a_second / 8.0 / 20.0) as usize];
            while let length @ 1.. = sent.read(&mut packet).await? {
                let wire = self.wire.lock().await;
                sleep(Duration::from_secs_f64(8.0 * length as f64 / bits_a_second)).await;
                drop(wire);
                delivered.write_all(&packet[..length]).await?;
            }
            Ok(())
        };
        tokio::select! {
            ended = slowly => ended,
            ended = copy(&mut replies, &mut returned) => ended.map(drop),
        }
    }
}
