//! The network between the client and nginx: a slow one, or one that forgets its connections.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy, copy_bidirectional, sink};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Notify;
use tokio::time::sleep;

use super::listen;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Link {
    /// Towards the client, on each connection.
    Throttled { bits_a_second: f64 },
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
    killed: Notify,
    dead_connections_used: AtomicU64,
}

impl Relay {
    pub fn start(link: Link, upstream: SocketAddr) -> io::Result<Arc<Self>> {
        let (clients, kill_switch) = (listen()?, listen()?);
        let relay = Arc::new(Self {
            address: clients.local_addr()?,
            kill_switch: kill_switch.local_addr()?,
            link,
            upstream,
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
        if let Link::Throttled { bits_a_second } = self.link {
            return throttle(client, server, bits_a_second).await;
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
}

async fn throttle(mut client: TcpStream, mut server: TcpStream, bits_a_second: f64) -> io::Result<()> {
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
        (client.split(), server.split());
    let downstream = async {
        let mut buffer = vec![0; 64 << 10];
        while let length @ 1.. = from_server.read(&mut buffer).await? {
            sleep(Duration::from_secs_f64(8.0 * length as f64 / bits_a_second)).await;
            to_client.write_all(&buffer[..length]).await?;
        }
        Ok(())
    };
    tokio::select! {
        ended = downstream => ended,
        ended = copy(&mut from_client, &mut to_server) => ended.map(drop),
    }
}
