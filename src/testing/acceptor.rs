//! The fake's socket, served from a thread of its own so that it works beside any runtime.
//!
//! wiremock's server would not do: it stops for good when the process runs out of file descriptors, and keeps
//! every request that a mock matches.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{oneshot, watch};
use wiremock::{ErrorResponse, Request};

/// Room for every connection of a burst that has not been accepted yet.
const BACKLOG: u32 = 4096;

/// How long a failed accept waits for connections to end by themselves.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// A response, or an error that closes the connection without one.
pub(super) type Served = Result<http::Response<Full<Bytes>>, ErrorResponse>;

pub(super) trait Handler: Send + Sync + 'static {
    fn respond(&self, request: Request) -> impl Future<Output = Served> + Send;
}

/// Serves until it is dropped.
pub(super) struct Acceptor {
    pub address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Acceptor {
    /// Binds a free loopback port, and serves it with the handler that is made for that address.
    pub fn start<H: Handler>(handler: impl FnOnce(SocketAddr) -> H) -> io::Result<(Self, Arc<H>)> {
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let address = socket.local_addr()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _context = runtime.enter();
            socket.listen(BACKLOG)?
        };
        let handler = Arc::new(handler(address));
        runtime.spawn(accept(listener, Arc::clone(&handler)));
        let (stop, stopped) = oneshot::channel();
        let thread = thread::Builder::new().name("fake-server".into());
        let thread = thread.spawn(move || _ = runtime.block_on(stopped))?;
        Ok((Self { address, running: Some((stop, thread)) }, handler))
    }
}

impl Drop for Acceptor {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

async fn accept(listener: TcpListener, handler: Arc<impl Handler>) {
    let shortage = watch::Sender::new(());
    loop {
        let accepted = match listener.accept().await {
            Err(_) => {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                listener.accept().await
            }
            accepted => accepted,
        };
        match accepted {
            Ok((stream, _)) => drop(tokio::spawn(serve(stream, Arc::clone(&handler), shortage.subscribe()))),
            // Idle connections may hold every descriptor, and then the waiting ones would wait for ever.
            Err(_) => shortage.send_replace(()),
        }
    }
}

async fn serve(stream: TcpStream, handler: Arc<impl Handler>, mut shortage: watch::Receiver<()>) {
    _ = stream.set_nodelay(true);
    let service = service_fn(move |request| {
        let handler = Arc::clone(&handler);
        async move {
            let request = read(request).await.map_err(io::Error::other)?;
            handler.respond(request).await.map_err(io::Error::other)
        }
    });
    let http = auto::Builder::new(TokioExecutor::new());
    let mut connection = std::pin::pin!(http.serve_connection(TokioIo::new(stream), service));
    tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        _ = shortage.changed() => connection.as_mut().graceful_shutdown(),
    }
    _ = connection.await;
}

/// The request as wiremock would give it, with `localhost` for a host.
async fn read(request: http::Request<Incoming>) -> Result<Request, ErrorResponse> {
    let (head, body) = request.into_parts();
    let path = head.uri.path_and_query().map_or("/", |path| path.as_str());
    let url = format!("http://localhost{path}").parse()?;
    let body = body.collect().await?.to_bytes().into();
    Ok(Request { url, method: head.method, headers: head.headers, body })
}
