//! The client's process: it does one job through one side's public API, and reports what that took.

mod bare;
mod features;
mod progenitor;
mod sdk;

use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use futures_util::future::LocalBoxFuture;
use futures_util::{StreamExt, stream};
use nix::sys::prctl;
use nix::sys::resource::UsageWho;
use serde::{Deserialize, Serialize};

use crate::usage::{Stopwatch, Times, peak_memory};
pub use features::Feature;

const API_KEY: &str = "made_up_key_for_the_benchmark";
const TEMPLATE: &str = "tpl_00000000000000a1";
const RECIPIENTS: [(&str, &str); 2] =
    [("ada@example.com", "Ada Example"), ("grace@example.com", "Grace Example")];
const METADATA: [(&str, &str); 2] = [("office", "Helsinki"), ("team", "people")];

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum Side {
    Ours,
    Peer,
    PeerOnOurBackoff,
    Bare,
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub side: Side,
    pub base_url: String,
    pub work: Work,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Work {
    pub task: Task,
    pub calls: u64,
    pub at_once: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Task {
    Create {
        deadline: Option<Duration>,
    },
    /// Reads a whole list, and spends `pause` on each page.
    List {
        pages: u64,
        page_size: u64,
        pause: Duration,
    },
    FirstPage {
        page_size: u64,
    },
    Discover,
    Upload(PathBuf),
    /// What only our side has.
    Feature(Feature),
}

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub calls: Calls,
    pub times: Times,
    pub peak_memory: f64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Calls {
    pub made: u64,
    pub failed: u64,
    pub last_error: String,
}

/// The tasks that every side can do, each as its user would write it.
trait Api {
    async fn create(&self, number: u64, deadline: Option<Duration>) -> Result<()>;
    /// Tells `reader` of each item.
    async fn list(&self, reader: &mut Reader) -> Result<()>;
    /// Gives the number of items.
    async fn first_page(&self, page_size: u64) -> Result<u64>;
    async fn discover(&self) -> Result<()>;
    async fn upload(&self, path: &Path) -> Result<()>;

    async fn feature(&self, feature: &Feature, _number: u64) -> Result<()> {
        bail!("this side has no {feature:?}")
    }
}

/// Counts a list's items, and stands in for the work that a program does with them.
struct Reader {
    page_size: u64,
    pause: Duration,
    items: u64,
}

impl Reader {
    async fn take(&mut self, items: u64) {
        self.items += items;
        if !self.pause.is_zero() && self.items.is_multiple_of(self.page_size) {
            tokio::time::sleep(self.pause).await;
        }
    }
}

pub async fn run(Job { side, base_url, work }: Job) -> Result<()> {
    // Lets a profiler tell the sides apart.
    prctl::set_name(&CString::new(format!("{side:?}"))?)?;
    let peer = |policy| peer::client(&base_url, API_KEY, policy);
    let report = match side {
        Side::Ours => measure(ours::client(&base_url, API_KEY)?, work).await?,
        Side::Peer => measure(peer(peer::default_policy())?, work).await?,
        Side::PeerOnOurBackoff => measure(peer(peer::our_policy())?, work).await?,
        Side::Bare => measure(bare::Client::new(&base_url)?, work).await?,
    };
    println!("{}", serde_json::to_string(&report)?);
    Ok(())
}

async fn measure(api: impl Api, work: Work) -> Result<Report> {
    let stopwatch = Stopwatch::start(UsageWho::RUSAGE_SELF)?;
    let mut results = stream::iter(0..work.calls)
        .map(|number| call(&api, &work.task, number))
        .buffer_unordered(work.at_once);
    let mut calls = Calls::default();
    while let Some(result) = results.next().await {
        calls.made += 1;
        if let Err(error) = result {
            calls.failed += 1;
            calls.last_error = error.to_string();
        }
    }
    Ok(Report { calls, times: stopwatch.stop()?, peak_memory: peak_memory()? })
}

/// Each is boxed apart, so that no task pays to move the future of a larger one.
fn call<'a>(api: &'a impl Api, task: &'a Task, number: u64) -> LocalBoxFuture<'a, Result<()>> {
    match *task {
        Task::Create { deadline } => Box::pin(api.create(number, deadline)),
        Task::List { pages, page_size, pause } => Box::pin(async move {
            let mut reader = Reader { page_size, pause, items: 0 };
            api.list(&mut reader).await?;
            ensure!(reader.items == pages * page_size, "the list had {} items", reader.items);
            Ok(())
        }),
        Task::FirstPage { page_size } => Box::pin(async move {
            let items = api.first_page(page_size).await?;
            ensure!(items == page_size, "the page had {items} items");
            Ok(())
        }),
        Task::Discover => Box::pin(api.discover()),
        Task::Upload(ref path) => Box::pin(api.upload(path)),
        Task::Feature(ref feature) => Box::pin(api.feature(feature, number)),
    }
}

/// The server reads the call's number from it.
fn external_id(number: u64) -> String {
    format!("offer-{number}")
}
