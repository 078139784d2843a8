//! Ours beside the peer, against the goals that we set.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::figures::{memory, ratio, time, verdict};
use super::{Lines, Table, scratch};
use crate::client::Side::{Bare, Ours, Peer, PeerOnOurBackoff};
use crate::client::{Task, Work};
use crate::server::Behaviour;
use crate::trial::{Series, Trial};

pub const TABLE: Table = Table {
    name: "goals",
    columns: &["Work", "Ours", "Peer", "Peer ÷ ours", "Goal", "Floor"],
    rows: &[
        ("faults", faults),
        ("prefetch", prefetch),
        ("rate-limit", rate_limit),
        ("upload", upload),
        ("create-cpu", create_cpu),
        ("list-cpu", list_cpu),
        ("page-cpu", page_cpu),
    ],
};

const CREATE: Task = Task::Create { deadline: None };

fn faults() -> Result<Lines> {
    let work = Work { task: CREATE, calls: 2000, at_once: 32 };
    let latency = Duration::from_millis(20);
    let server = Behaviour { latency, unavailable: 0.05, answers_lost: 0.05, ..Behaviour::default() };
    let [ours, peer, tuned] = Series::of_sides([Ours, Peer, PeerOnOurBackoff], 5, &work, &server)?;

    let cell = |side: &Series| {
        format!(
            "{}, {} lost, {} doubled",
            time(side.wall()),
            side.total(Trial::lost),
            side.total(Trial::doubled)
        )
    };
    let is_exact = ours.total(|trial| trial.lost() + trial.doubled() + trial.client.calls.failed) == 0;
    let least = |requests: f64| requests * latency.as_secs_f64() / work.at_once as f64;
    let requests = ours.median(|trial| trial.server.requests as f64);
    let sooner = peer.wall() / ours.wall();
    Ok(vec![
        vec![
            "2,000 creates, 32 at a time, 20 ms each; 5% get a 503 and 5% lose the answer".into(),
            cell(&ours),
            cell(&peer),
            ratio(sooner),
            verdict("4x, none lost or doubled", sooner >= 4.0 && is_exact),
            format!(
                "{} with no backoff, {} with no faults",
                time(least(requests)),
                time(least(work.calls as f64))
            ),
        ],
        vec![
            "The same, with the peer set to our backoff".into(),
            cell(&ours),
            cell(&tuned),
            ratio(tuned.wall() / ours.wall()),
        ],
    ])
}

fn prefetch() -> Result<Lines> {
    let (pages, page_size, pause) = (50, 100, Duration::from_millis(40));
    let work = Work { task: Task::List { pages, page_size, pause }, calls: 1, at_once: 1 };
    let server = Behaviour { latency: pause, pages, page_size, ..Behaviour::default() };
    let sides = Series::of_sides([Ours, Peer], 3, &work, &server)?;
    sides.iter().try_for_each(|side| side.ensure_complete(pages))?;

    let [ours, peer] = sides.map(|side| side.wall());
    Ok(vec![vec![
        "50 pages of 100, at 40 ms a page and 40 ms of the reader's work a page".into(),
        time(ours),
        time(peer),
        ratio(peer / ours),
        verdict("1.9x", peer / ours >= 1.9),
        time(pause.as_secs_f64() * (pages + 1) as f64),
    ]])
}

fn rate_limit() -> Result<Lines> {
    let (calls, limit, window) = (120, 20, Duration::from_secs(2));
    let work = Work { task: Task::Discover, calls, at_once: calls as usize };
    let server = Behaviour { limit: Some((limit, window)), ..Behaviour::default() };
    let [ours, peer] = Series::of_sides([Ours, Peer], 3, &work, &server)?;

    let cell = |side: &Series| {
        let served = side.median(|trial| (calls - trial.client.calls.failed) as f64);
        let requests = side.median(|trial| trial.server.requests as f64) / calls as f64;
        let refused = side.median(|trial| trial.server.rate_limited as f64);
        format!(
            "{served} served in {}, {requests:.2} requests a call, {refused} got a 429",
            time(side.wall())
        )
    };
    let least = window.as_secs_f64() * (calls / limit - 1) as f64;
    let is_met = ours.ensure_complete(calls).is_ok() && ours.wall() <= 1.05 * least;
    Ok(vec![vec![
        "120 calls at once against 20 per 2 s".into(),
        cell(&ours),
        cell(&peer),
        String::new(),
        verdict("All served, 1.0 request a call, within 5% of the floor", is_met),
        time(least),
    ]])
}

fn upload() -> Result<Lines> {
    let mib = 512;
    let file = scratch::file_of(mib)?;
    let work = Work { task: Task::Upload(file.path().into()), calls: 1, at_once: 1 };
    let server = Behaviour { first_upload_fails: true, ..Behaviour::default() };
    let sides = Series::of_sides([Ours, Peer, Bare], 3, &work, &server)?;
    for side in &sides {
        side.ensure_complete(2)?;
        // The form around the file is far less than a mebibyte.
        let is_wrong = |trial: &Trial| u64::from(trial.server.bytes_uploaded >> 20 != 2 * mib as u64);
        ensure!(side.total(is_wrong) == 0, "the file did not arrive twice");
    }

    let [ours, peer, bare] = sides.each_ref().map(Series::peak_memory);
    let [our_cpu, peer_cpu, bare_cpu] = sides.each_ref().map(Series::cpu);
    Ok(vec![
        vec![
            "A 512 MiB upload, retried once: peak memory".into(),
            memory(ours),
            memory(peer),
            ratio(peer / ours),
            verdict("40x", peer / ours >= 40.0),
            memory(bare),
        ],
        vec![
            "The same: client CPU".into(),
            time(our_cpu),
            time(peer_cpu),
            ratio(peer_cpu / our_cpu),
            String::new(),
            time(bare_cpu),
        ],
    ])
}

fn create_cpu() -> Result<Lines> {
    let work = Work { task: CREATE, calls: 20_000, at_once: 64 };
    cpu_per_request("a create", 1.25, &work, work.calls, &Behaviour::default())
}

fn list_cpu() -> Result<Lines> {
    let (pages, page_size) = (32, 100);
    let work = Work { task: Task::List { pages, page_size, pause: Duration::ZERO }, calls: 64, at_once: 64 };
    let server = Behaviour { pages, page_size, ..Behaviour::default() };
    cpu_per_request("a page of 100, in a whole list", 1.2, &work, work.calls * pages, &server)
}

fn page_cpu() -> Result<Lines> {
    let page_size = 100;
    let work = Work { task: Task::FirstPage { page_size }, calls: 2000, at_once: 64 };
    let server = Behaviour { pages: 2, page_size, ..Behaviour::default() };
    cpu_per_request("a page of 100, alone", 1.2, &work, work.calls, &server)
}

fn cpu_per_request(what: &str, goal: f64, work: &Work, requests: u64, server: &Behaviour) -> Result<Lines> {
    let sides = Series::of_sides([Ours, Peer, Bare], 15, work, server)?;
    sides.iter().try_for_each(|side| side.ensure_complete(requests))?;
    let [ours, peer, bare] = sides.map(|side| side.cpu() / requests as f64);
    Ok(vec![vec![
        format!("Client CPU for {what}, {} at a time", work.at_once),
        time(ours),
        time(peer),
        ratio(peer / ours),
        verdict(&format!("{goal}x"), peer / ours >= goal),
        time(bare),
    ]])
}
