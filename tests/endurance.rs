//! Long runs that watch the process's memory, tasks and sockets. Run each by name, so that it is alone:
//! `cargo test --test endurance -- --ignored --nocapture soak`.

#![cfg(target_os = "linux")]

use std::alloc::System;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{env, thread};

use bonafide_sdk::types::CreateEnvelope;
use bonafide_sdk::{Client, RetryPolicy, Upload};
use futures_util::{StreamExt, stream};
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

const FILE_SIZE: u64 = 512 << 20;

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "long"]
async fn soak_leaves_memory_flat_and_no_task_or_socket() {
    let metrics = tokio::runtime::Handle::current().metrics();
    let in_use = || (metrics.num_alive_tasks(), fs::read_dir("/proc/self/fd").unwrap().count());
    let before = in_use();
    let server = Server::start();
    let client = server.client();
    let heap_before = heap_megabytes();

    let create = |_| tokio::spawn(client.envelopes().create(CreateEnvelope::new("tpl_1")));
    let calls = stream::iter(0..100_000).map(create).buffer_unordered(1000);
    let mut rounds = calls.map(|sent| sent.unwrap().unwrap().meta().attempts()).chunks(10_000);
    let (mut resident, mut requests) = (Vec::new(), 0);
    while let Some(attempts) = rounds.next().await {
        requests += attempts.iter().sum::<u32>();
        resident.push(megabytes("VmRSS"));
        println!(
            "{:.0} MB resident, {:.0} MB of heap, {} descriptors",
            megabytes("VmRSS"),
            heap_megabytes(),
            in_use().1
        );
    }
    drop(rounds);

    // With its connections closed, what the client still holds is what the calls left behind.
    drop(server);
    until(|| in_use().1 == before.1).await;
    // The pool discards closed connections only when it is next asked for one.
    client.envelopes().get("env_1").retry(RetryPolicy::never()).await.unwrap_err();
    let left_behind = heap_megabytes() - heap_before;
    drop(client);
    until(|| in_use() == before).await;

    println!("100000 calls, {requests} requests");
    println!(
        "heap left: {left_behind:.2} MB; tasks and descriptors: {before:?} before, {:?} after",
        in_use()
    );
    assert!(requests > 105_000, "the faults did not strike");
    assert_eq!(in_use(), before);
    assert!(left_behind < 0.5 && resident[9] < resident[4] * 1.5);
}

async fn until(settled: impl Fn() -> bool) {
    let patience = Instant::now() + Duration::from_secs(30);
    while !settled() && Instant::now() < patience {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

fn heap_megabytes() -> f64 {
    let heap = HEAP.stats();
    (heap.bytes_allocated as f64 - heap.bytes_deallocated as f64) / 1e6
}

#[tokio::test]
#[ignore = "long"]
async fn large_file_moves_both_ways_in_under_10_mb_of_data() {
    let (server, folder) = (Server::start(), tempfile::tempdir().unwrap());
    let (client, path) = (server.client(), folder.path().join("large.pdf"));
    File::create(&path).unwrap().set_len(FILE_SIZE).unwrap();

    assert_eq!(client.files().upload(Upload::from_path(&path)).await.unwrap().meta().attempts(), 2);
    println!("peak after the upload: {:.1} MB", megabytes("VmHWM"));
    assert_eq!(*client.envelopes().download("env_1").save_to(&path).await.unwrap(), FILE_SIZE);
    let chunks = client.envelopes().download("env_1").stream();
    assert_eq!(chunks.fold(0, async |sum, chunk| sum + chunk.unwrap().len() as u64).await, FILE_SIZE);
    println!("peak after the downloads: {:.1} MB", megabytes("VmHWM"));
    // The program's own code is left out, since its size depends on the profile.
    let data = megabytes("VmHWM") - megabytes("RssFile");
    println!("of that, data: {data:.1} MB");
    assert!(data < 10.0);
}

fn megabytes(figure: &str) -> f64 {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with(figure)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() * 1024.0 / 1e6
}

/// This binary run again, so that the server's memory and sockets are not counted as the client's.
struct Server {
    process: Child,
    uri: String,
}

impl Server {
    fn start() -> Self {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["server", "--exact", "--ignored", "--nocapture"]).env("IS_SERVER", "1");
        let mut process = command.stderr(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        let uri = BufReader::new(process.stderr.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, uri }
    }

    fn client(&self) -> Client {
        Client::builder().api_key("endurance").base_url(&self.uri).build().unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[test]
#[ignore = "the child of the other tests here"]
fn server() {
    if env::var_os("IS_SERVER").is_some() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        eprintln!("http://{}", listener.local_addr().unwrap());
        for stream in listener.incoming().flatten() {
            thread::spawn(|| serve(BufReader::new(stream)));
        }
    }
}

/// Of each 30 writes, the first gets a 503, one a 429, and one loses its connection.
fn serve(mut stream: BufReader<TcpStream>) -> io::Result<()> {
    static WRITES: AtomicU64 = AtomicU64::new(0);
    loop {
        let head: Vec<String> =
            stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let Some(first_line) = head.first() else { return Ok(()) };
        if first_line.starts_with("GET") {
            write!(stream.get_mut(), "HTTP/1.1 200 OK\r\ncontent-length: {FILE_SIZE}\r\n\r\n")?;
            io::copy(&mut io::repeat(7).take(FILE_SIZE), stream.get_mut())?;
            continue;
        }
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        io::copy(&mut stream.by_ref().take(length.unwrap_or(0)), &mut io::sink())?;
        let status = match WRITES.fetch_add(1, Relaxed) % 30 {
            0 => 503,
            10 => 429,
            20 => return Ok(()),
            _ => 201,
        };
        stream.get_mut().write_all(
            format!("HTTP/1.1 {status} X\r\ncontent-length: 10\r\n\r\n{{\"id\":\"x\"}}").as_bytes(),
        )?;
    }
}
