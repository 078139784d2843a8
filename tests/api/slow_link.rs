//! HTTP/2's pings on a slow link. The sockets are real and the clock is paused, so minutes take seconds.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bonafide_sdk::Client;
use futures_util::future::try_join_all;
use tokio::io::{self, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use crate::tls_server::TlsServer;
use crate::wire::{builder, offer};

const MBIT: u32 = 125_000;

/// One direction of the link, which all its connections share.
#[derive(Clone)]
struct Direction {
    bytes_a_second: u32,
    free_at: Arc<Mutex<Instant>>,
}

impl Direction {
    /// Takes the link for this long, and gives the time at which that ends.
    fn occupy(&self, time: Duration) -> Instant {
        let mut free_at = self.free_at.lock().unwrap();
        *free_at = Instant::now().max(*free_at) + time;
        *free_at
    }

    async fn carry(
        &self,
        mut from: impl AsyncRead + Unpin,
        mut to: impl AsyncWrite + Unpin,
    ) -> io::Result<()> {
        // It stands for the sender's socket buffer, whose real size differs from system to system.
        let (mut buffer, mut buffered) = io::duplex(4 << 20);
        let fill = async move { io::copy(&mut from, &mut buffer).await };
        let drain = async {
            let mut packet = vec![0; self.bytes_a_second as usize / 20];
            while let length @ 1.. = buffered.read(&mut packet).await? {
                sleep_until(self.occupy(Duration::from_secs(length as u64) / self.bytes_a_second)).await;
                to.write_all(&packet[..length]).await?;
            }
            to.shutdown().await
        };
        tokio::try_join!(fill, drain).map(drop)
    }
}

struct Link {
    client: Client,
    server: TlsServer,
    down: Direction,
    _tasks: JoinSet<()>,
}

impl Link {
    async fn start(bytes_a_second: u32) -> Self {
        let mut tasks = JoinSet::new();
        // Or the clock would jump to the next timeout while bytes are still in a socket.
        tasks.spawn(async {
            loop {
                sleep(Duration::from_millis(5)).await;
            }
        });
        let server = TlsServer::start("127.0.0.1", "h2").await;
        let socket = TcpListener::bind("127.0.0.1:0").await.unwrap();
        // Only a ping can then end an attempt.
        let patient = builder(&format!("https://{}", socket.local_addr().unwrap()))
            .attempt_timeout(Duration::MAX)
            .deadline(Duration::from_secs(300));
        let direction = || Direction { bytes_a_second, free_at: Arc::new(Mutex::new(Instant::now())) };
        let (up, down, address) = (direction(), direction(), server.uri.replace("https://", ""));
        let directions = (up, down.clone());
        tasks.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((mut near, _)) = socket.accept().await {
                let (mut far, (up, down)) = (TcpStream::connect(&address).await.unwrap(), directions.clone());
                near.set_nodelay(true).and(far.set_nodelay(true)).unwrap();
                connections.spawn(async move {
                    let ((from_near, to_near), (from_far, to_far)) = (near.split(), far.split());
                    tokio::try_join!(up.carry(from_near, to_far), down.carry(from_far, to_near))
                });
            }
        });
        Self { client: server.trusting(patient).build().unwrap(), server, down, _tasks: tasks }
    }

    /// The most attempts that any of these creates takes, if they all start at once.
    async fn most_attempts(&self, creates: usize, size: usize) -> u32 {
        let create = |_| self.client.envelopes().create(offer().extra("clause", "x".repeat(size)));
        let sent = try_join_all((0..creates).map(create)).await.unwrap();
        sent.iter().map(|sent| sent.meta().attempts()).max().unwrap()
    }
}

#[tokio::test(start_paused = true)]
async fn ping_does_not_end_a_connection_that_is_sending() {
    for (rate, creates, size) in [(MBIT, 40, 400_000), (MBIT, 100, 30_000), (MBIT / 4, 100, 10_000)] {
        let link = Link::start(rate).await;
        assert_eq!(link.most_attempts(creates, size).await, 1, "{creates} of {size}");
        assert!(link.server.connections().len() <= 2);
    }
}

#[tokio::test(start_paused = true)]
async fn link_too_slow_for_any_ping_costs_one_attempt() {
    assert_eq!(Link::start(2000).await.most_attempts(1, 50_000).await, 2);

    // One frame takes long enough to set off a ping, whose answer is behind all the others.
    let link = Link::start(5000).await;
    let attempts = async || link.client.envelopes().get("large").await.unwrap().meta().attempts();
    assert_eq!([attempts().await, attempts().await], [2, 1]);
}

#[tokio::test(start_paused = true)]
async fn ping_does_not_end_a_connection_that_is_receiving() {
    let link = Link::start(MBIT).await;
    link.client.envelopes().get("env_1").await.unwrap();
    // A stall that is just long enough for a ping, whose answer then queues behind the responses.
    link.down.occupy(Duration::from_millis(2200));
    let read = try_join_all((0..10).map(|_| link.client.envelopes().get("large"))).await.unwrap();
    assert!(read.iter().all(|read| read.meta().attempts() == 1));
}

#[tokio::test(start_paused = true)]
async fn pings_cost_no_call_more_than_one_attempt_on_any_link() {
    let seed = fastrand::u64(..);
    let mut rng = fastrand::Rng::with_seed(seed);
    for _ in 0..4 {
        let (rate, calls) = (rng.u32(1000..2000) << rng.u32(0..7), rng.usize(1..20));
        let (link, size) = (Link::start(rate).await, rate as usize * rng.usize(1..40) / calls);
        println!("seed {seed}: {calls} calls each way, of {size} bytes, at {rate} a second");
        let read = |_| link.client.envelopes().get("large").query("size", size);
        let (sent, read) = tokio::join!(link.most_attempts(calls, size), try_join_all((0..calls).map(read)));
        let most = read.unwrap().iter().map(|read| read.meta().attempts()).fold(sent, u32::max);
        assert!(most <= 2, "{most} attempts");
    }
}
