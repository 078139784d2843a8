//! Connections that die, runtimes that idle, and files that are not read, over TLS.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use bonafide_sdk::{Client, ClientBuilder};
use futures_util::future::try_join_all;
use http::Version;
use tokio::io::{AsyncReadExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{sleep, timeout};

use crate::tls_server::{BURST, TlsServer};
use crate::wire::{builder, offer};

#[derive(Debug, Clone, Copy)]
enum Death {
    Silent,
    ResetOnUse,
}

/// Stands where a NAT or a load balancer would, and can forget the connections that it has.
struct Relay {
    server: TlsServer,
    uri: String,
    death: watch::Sender<Death>,
    _listener: JoinSet<()>,
}

impl Relay {
    async fn start(protocol: &str) -> Self {
        let server = TlsServer::start("127.0.0.1", protocol).await;
        let (socket, death) =
            (TcpListener::bind("127.0.0.1:0").await.unwrap(), watch::Sender::new(Death::Silent));
        let uri = format!("https://{}", socket.local_addr().unwrap());
        let (address, deaths, mut listener) =
            (server.uri.replace("https://", ""), death.clone(), JoinSet::new());
        listener.spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((client, _)) = socket.accept().await {
                connections.spawn(carry(client, address.clone(), deaths.subscribe()));
            }
        });
        Self { server, uri, death, _listener: listener }
    }

    fn builder(&self) -> ClientBuilder {
        self.server.trusting(builder(&self.uri))
    }
}

async fn carry(mut client: TcpStream, address: String, mut death: watch::Receiver<Death>) {
    let mut server = TcpStream::connect(address).await.unwrap();
    tokio::select! {
        biased;
        _ = death.changed() => {}
        _ = copy_bidirectional(&mut client, &mut server) => return,
    }
    let death = *death.borrow();
    match death {
        Death::Silent => pending().await,
        // Closing with the rest of the request unread sends a reset.
        Death::ResetOnUse => _ = client.read_u8().await,
    }
}

async fn attempts(client: &Client) -> u32 {
    client.envelopes().create(offer()).await.unwrap().meta().attempts()
}

#[tokio::test]
async fn silent_http_2_connection_is_found_by_a_ping() {
    let relay = Relay::start("h2").await;
    // The deadline would come before any attempt had timed out.
    let client =
        relay.builder().attempt_timeout(Duration::MAX).deadline(Duration::from_secs(60)).build().unwrap();
    attempts(&client).await;
    relay.death.send_replace(Death::Silent);
    let sent = try_join_all((0..20).map(|_| client.envelopes().create(offer()))).await.unwrap();
    assert!(sent.iter().all(|sent| sent.meta().attempts() == 2));
}

#[tokio::test]
async fn pool_of_dead_http_1_connections_costs_one_attempt() {
    for death in [Death::Silent, Death::ResetOnUse] {
        let relay = Relay::start("http/1.1").await;
        let client = relay.builder().build().unwrap();
        // Each has a connection to itself, so none is left half open, to join the pool alive.
        try_join_all((0..BURST).map(|_| client.envelopes().get("burst"))).await.unwrap();
        assert_eq!(relay.server.connections(), [[Version::HTTP_11]; BURST]);

        relay.death.send_replace(death);
        let call = client.envelopes().create(offer()).attempt_timeout(Duration::from_secs(3));
        assert_eq!(call.await.unwrap().meta().attempts(), 2, "{death:?}");
        assert_eq!(attempts(&client).await, 1);
    }
}

#[tokio::test]
async fn unread_downloads_delay_neither_a_create_nor_another_download() {
    let server = TlsServer::start("127.0.0.1", "h2").await;
    let client = server.trusting(builder(&server.uri)).max_in_flight(2).build().unwrap();
    let mut unread = Vec::new();
    for _ in 0..6 {
        let mut chunks = client.envelopes().download("env_1").stream();
        chunks.next().await.unwrap().unwrap();
        unread.push(chunks);
    }
    assert_eq!(attempts(&client).await, 1);
}

fn runtime() -> Runtime {
    Builder::new_current_thread().enable_all().build().unwrap()
}

#[tokio::test]
async fn call_never_waits_on_the_connection_of_an_idle_runtime() {
    for protocol in ["h2", "http/1.1"] {
        let server = TlsServer::start("127.0.0.1", protocol).await;
        let client = server.trusting_client();
        let take_turns = move || {
            let runtimes = [runtime(), runtime(), runtime()];
            runtimes.iter().cycle().take(9).map(|one| one.block_on(attempts(&client))).collect::<Vec<_>>()
        };
        assert_eq!(spawn_blocking(take_turns).await.unwrap(), [1; 9], "{protocol}");
        assert_eq!(server.connections().iter().map(Vec::len).collect::<Vec<_>>(), [3; 3], "{protocol}");
    }
}

#[tokio::test]
async fn runtime_for_each_call_leaves_no_pools_behind() {
    for protocol in ["h2", "http/1.1"] {
        let (server, pools) = (TlsServer::start("127.0.0.1", protocol).await, Arc::new(AtomicUsize::new(0)));
        let counted = pools.clone();
        let count = move |http| {
            counted.fetch_add(1, Relaxed);
            http
        };
        let client = server.trusting(builder(&server.uri)).configure_http(count).build().unwrap();
        let calls = move || (0..10).map(|_| runtime().block_on(attempts(&client))).collect::<Vec<_>>();
        assert_eq!(spawn_blocking(calls).await.unwrap(), [1; 10], "{protocol}");
        assert_eq!(pools.load(Relaxed), 1);
    }
}

/// With one worker, and in a task, tokio runs the next call's task before the one that was cancelled.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn call_cancelled_after_silence_spares_the_next_the_dead_connections() {
    for protocol in ["h2", "http/1.1"] {
        let relay = Relay::start(protocol).await;
        let client = relay.builder().build().unwrap();
        try_join_all((0..BURST).map(|_| client.envelopes().get("burst"))).await.unwrap();
        relay.death.send_replace(Death::Silent);
        let calls = tokio::spawn(async move {
            timeout(Duration::from_secs(2), attempts(&client)).await.unwrap_err();
            attempts(&client).await
        });
        assert_eq!(calls.await.unwrap(), 1, "{protocol}");
    }
}

#[tokio::test]
async fn cancelled_call_keeps_connections_that_are_answering() {
    let server = TlsServer::start("127.0.0.1", "h2").await;
    let client = server.trusting_client();
    attempts(&client).await;
    // The server holds a lone `burst` for ever.
    let held = tokio::spawn(client.envelopes().get("burst"));
    while server.connections()[0].len() < 2 {
        sleep(Duration::from_millis(5)).await;
    }
    attempts(&client).await;
    sleep(Duration::from_millis(1100)).await;
    held.abort();
    held.await.unwrap_err();
    attempts(&client).await;
    assert_eq!(server.connections(), [[Version::HTTP_2; 4]]);
}
