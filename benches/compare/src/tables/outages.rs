//! A server that is down: for a while, and for good.

use std::time::Duration;

use anyhow::Result;

use super::figures::{count, time, verdict};
use super::{Lines, Table};
use crate::client::Side::{Ours, Peer, PeerOnOurBackoff};
use crate::client::{Task, Work};
use crate::server::Behaviour;
use crate::trial::Trial;

pub const TABLE: Table = Table {
    name: "outages",
    columns: &["Work", "Ours", "Peer", "Peer on our backoff", "Goal"],
    rows: &[("outage", outage), ("dead-server", dead_server)],
};

fn outage() -> Result<Lines> {
    let work = Work { task: Task::Create { deadline: None }, calls: 200, at_once: 64 };
    let [ours, peer, tuned] = each_side(&work, Duration::from_secs(5))?;
    let cell = |trial: &Trial| format!("{} lost, {}", trial.lost(), effort(trial));
    Ok(vec![vec![
        "200 creates, 64 at a time, through a five-second outage".into(),
        cell(&ours),
        cell(&peer),
        cell(&tuned),
        verdict("None lost or doubled", ours.lost() + ours.doubled() + ours.client.calls.failed == 0),
    ]])
}

fn dead_server() -> Result<Lines> {
    let work =
        Work { task: Task::Create { deadline: Some(Duration::from_secs(5)) }, calls: 800, at_once: 800 };
    let [ours, peer, tuned] = each_side(&work, Duration::MAX)?;
    Ok(vec![vec![
        "800 creates at once against a dead server, with a 5 s deadline".into(),
        effort(&ours),
        effort(&peer),
        effort(&tuned),
        verdict("At most 1,200 requests", (work.calls..=1200).contains(&ours.server.requests)),
    ]])
}

fn each_side(work: &Work, outage: Duration) -> Result<[Trial; 3]> {
    let run = |side| Trial::run(side, work, &Behaviour { outage, ..Behaviour::default() });
    Ok([run(Ours)?, run(Peer)?, run(PeerOnOurBackoff)?])
}

fn effort(trial: &Trial) -> String {
    format!("{} requests in {}", count(trial.server.requests), time(trial.client.times.wall))
}
