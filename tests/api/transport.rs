//! What the client makes of real sockets' failures: HTTP/2's proofs, proxies and compression.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use bonafide_sdk::reqwest::Proxy;
use bonafide_sdk::{Action, Client, Error, ErrorKind, Method, Outcome, RetryPolicy};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::wire::{Wire, answer, builder, closed_port, gzip, offer};

const NO_ERROR: u32 = 0;
const INTERNAL_ERROR: u32 = 2;
const REFUSED_STREAM: u32 = 7;

/// The frames with which a server meets a request on this stream.
type Frames = fn(u32) -> Vec<u8>;

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

/// `:status: 200`, which ends the stream if `flags` say so.
fn ok(stream: u32, flags: u8) -> Vec<u8> {
    frame(1, 4 | flags, stream, &[0x88])
}

fn reset(stream: u32, code: u32) -> Vec<u8> {
    frame(3, 0, stream, &code.to_be_bytes())
}

fn go_away(last_stream: u32, code: u32) -> Vec<u8> {
    frame(7, 0, 0, &[last_stream.to_be_bytes(), code.to_be_bytes()].concat())
}

async fn speak_http_2(
    mut socket: TcpStream,
    first: Frames,
    requests: Arc<AtomicUsize>,
) -> std::io::Result<()> {
    socket.read_exact(&mut [0; 24]).await?;
    socket.write_all(&frame(4, 0, 0, &[])).await?;
    loop {
        let (length_and_kind, _flags, stream) =
            (socket.read_u32().await?, socket.read_u8().await?, socket.read_u32().await?);
        socket.read_exact(&mut vec![0; length_and_kind as usize >> 8]).await?;
        if length_and_kind as u8 == 1 {
            let frames = if requests.fetch_add(1, Relaxed) == 0 { first(stream) } else { ok(stream, 1) };
            socket.write_all(&frames).await?;
            if frames[3] == 7 {
                socket.shutdown().await?;
            }
        }
    }
}

/// How an unkeyed POST ends, and how many requests arrive, if the first meets these frames.
async fn unkeyed_post(first: Frames) -> (Result<(), Outcome>, usize) {
    let (socket, requests) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::<AtomicUsize>::default());
    let builder = builder(&format!("http://{}", socket.local_addr().unwrap()));
    let client = builder.configure_http(|http| http.http2_prior_knowledge()).build().unwrap();
    let counted = requests.clone();
    tokio::spawn(async move {
        while let Ok((socket, _)) = socket.accept().await {
            tokio::spawn(speak_http_2(socket, first, counted.clone()));
        }
    });
    let result = client.request(Method::POST, "/v1/other").await;
    let result =
        result.map(|sent| assert!(!sent.meta().may_have_repeated())).map_err(|error| error.outcome());
    (result, requests.load(Relaxed))
}

#[tokio::test]
async fn request_is_sent_again_only_where_http_2_proves_that_it_did_not_run() {
    let proofs: [Frames; 3] =
        [|stream| reset(stream, REFUSED_STREAM), |_| go_away(0, NO_ERROR), |_| go_away(0, INTERNAL_ERROR)];
    for frames in proofs {
        assert_eq!(unkeyed_post(frames).await, (Ok(()), 2));
    }
    let doubts: [Frames; 3] = [
        |stream| reset(stream, INTERNAL_ERROR),
        |stream| go_away(stream, NO_ERROR),
        |stream| go_away(stream, INTERNAL_ERROR),
    ];
    for frames in doubts {
        assert_eq!(unkeyed_post(frames).await, (Err(Outcome::Unknown), 1));
    }
    let (result, requests) =
        unkeyed_post(|stream| [ok(stream, 0), reset(stream, REFUSED_STREAM)].concat()).await;
    assert!(result.is_err_and(|outcome| outcome != Outcome::NotApplied) && requests == 1);
}

async fn through(proxy: &str, base_url: &str) -> Error {
    let proxy = Proxy::all(proxy).unwrap();
    let client = builder(base_url).configure_http(move |http| http.proxy(proxy.clone())).build().unwrap();
    client.envelopes().create(offer()).await.unwrap_err()
}

#[tokio::test]
async fn proxy_that_cannot_be_used_halts_at_once() {
    let wants_a_login = Wire::serving([answer(407, "")]);
    let (_port, nowhere) = closed_port();
    let secure = nowhere.replace("http:", "https:");
    let socks = wants_a_login.uri.replace("http:", "socks5:");
    for (proxy, base_url) in
        [(&wants_a_login.uri, &secure), (&wants_a_login.uri, &nowhere), (&socks, &secure)]
    {
        let error = through(proxy, base_url).await;
        assert_eq!(
            (error.attempts(), error.is_transient(), error.outcome(), error.action()),
            (1, false, Outcome::NotApplied, Action::Halt),
            "{error}"
        );
        assert!(error.to_string().to_lowercase().contains("proxy"), "{error}");
    }
}

#[tokio::test]
async fn failure_at_a_proxy_names_it_without_its_password() {
    let (_port, nowhere) = closed_port();
    let secure = nowhere.replace("http:", "https:");
    let error = through(&nowhere.replace("//", "//user:hush@"), &secure).await.to_string();
    assert!(error.contains(&format!("through the proxy {nowhere}")) && !error.contains("hush"), "{error}");

    let error = through(&Wire::serving([answer(502, "")]).uri, &secure).await;
    assert!(error.is_transient() && error.to_string().contains("through the proxy"), "{error}");
}

#[tokio::test]
async fn gzipped_json_is_decoded_and_capped_by_its_decoded_size() {
    let body = format!(r#"{{"id":"{}"}}"#, "x".repeat(1 << 20));
    let wire = Wire::serving([answer(200, gzip(&body)).header("content-encoding", "gzip")]);
    let get = |client: Client| client.envelopes().get("env_1").retry(RetryPolicy::never());
    assert_eq!(get(wire.client()).await.unwrap().id.len(), 1 << 20);
    assert_eq!(get(wire.client()).max_response_size(1 << 19).await.unwrap_err().kind(), ErrorKind::Decode);
}
