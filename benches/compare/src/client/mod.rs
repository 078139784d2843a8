//! The client's process: it does one job through one client's public API, and reports what that took.

pub mod expert;
mod features;
mod progenitor;
mod sdk;
mod setting;

use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use futures_util::future::LocalBoxFuture;
use futures_util::stream::LocalBoxStream;
use futures_util::{StreamExt, stream};
use nix::sys::prctl;
use nix::sys::resource::UsageWho;
use nix::unistd::alarm;
use serde::{Deserialize, Serialize};

use crate::server::Endpoint;
use crate::usage::{Stopwatch, Usage};
pub use features::Feature;
pub use setting::{Setting, limit_files};

/// A trial is cut off after this long.
const TIME_LIMIT: Duration = Duration::from_secs(180);

const API_KEY: &str = "made_up_key_for_the_benchmark";
const TEMPLATE: &str = "tpl_00000000000000a1";
const METADATA: [(&str, &str); 2] = [("office", "Helsinki"), ("team", "people")];

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Side {
    Ours,
    Stock,
    Tuned,
    Adaptive,
}

impl Side {
    pub const ALL: [Self; 4] = [Self::Ours, Self::Stock, Self::Tuned, Self::Adaptive];
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub side: Side,
    pub endpoint: Endpoint,
    pub work: Work,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Work {
    pub task: Task,
    pub calls: u64,
    /// The calls that the program has under way.
    pub at_once: usize,
    pub setting: Option<Setting>,
    /// In place of the client's default.
    pub max_in_flight: Option<usize>,
}

impl Work {
    pub fn new(task: Task, calls: u64, at_once: usize) -> Self {
        Self { task, calls, at_once, setting: None, max_in_flight: None }
    }

    pub fn all_at_once(task: Task, calls: u64) -> Self {
        Self::new(task, calls, calls as usize)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Task {
    Create,
    /// The same, through `create_many` where there is one.
    Batch,
    LargeCreate {
        bytes: usize,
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
    /// The calls that gave an error, or had not ended at the time limit.
    pub failed: u64,
    pub last_error: String,
    /// How often the rest of the program could not open a file.
    pub files_refused: u64,
    pub usage: Usage,
}

/// The tasks that every side can do, each as its user would write it.
trait Api: Clone + 'static {
    fn for_tenant(&self, api_key: &str) -> Result<Self>;
    /// `clause` goes in the metadata.
    async fn create_with(&self, number: u64, clause: Option<String>) -> Result<()>;
    /// Tells `reader` of each item.
    async fn list(&self, reader: &mut Reader) -> Result<()>;
    /// Gives the number of items.
    async fn first_page(&self, page_size: u64) -> Result<u64>;
    async fn discover(&self) -> Result<()>;
    async fn upload(&self, path: &Path) -> Result<()>;
    /// Reads a download's first chunk, and then holds it for ever.
    async fn stall_download(&self, number: u64) -> Result<()>;

    fn batch(&self, work: &Work) -> LocalBoxStream<'_, Result<()>>;

    fn create(&self, number: u64) -> impl Future<Output = Result<()>> {
        self.create_with(number, None)
    }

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
    async fn take_item(&mut self) {
        self.items += 1;
        if !self.pause.is_zero() && self.items.is_multiple_of(self.page_size) {
            tokio::time::sleep(self.pause).await;
        }
    }
}

pub async fn run(Job { side, endpoint, work }: Job) -> Result<()> {
    // Lets a profiler tell the sides apart.
    prctl::set_name(&CString::new(format!("{side:?}"))?)?;
    // Ends the process if it hangs where the time limit cannot reach.
    alarm::set(TIME_LIMIT.as_secs() as u32 + 30);
    let base_url = &endpoint.base_url;
    let report = match side {
        Side::Ours => measure(sdk::client(base_url, &work)?, &work, &endpoint).await?,
        _ => measure(progenitor::Peer::new(side, base_url, API_KEY, &work)?, &work, &endpoint).await?,
    };
    println!("{}", serde_json::to_string(&report)?);
    Ok(())
}

async fn measure(api: impl Api, work: &Work, endpoint: &Endpoint) -> Result<Report> {
    let files_refused = setting::arrange(work.setting, &api, endpoint).await?;
    let stopwatch = Stopwatch::start(UsageWho::RUSAGE_SELF)?;
    let calls = stream::iter(0..work.calls).map(|number| call(&api, &work.task, number));
    let mut results = match work.task {
        Task::Batch => api.batch(work),
        _ => calls.buffer_unordered(work.at_once).boxed_local(),
    };
    let (mut failed, mut last_error) = (work.calls, String::new());
    let count = async {
        while let Some(result) = results.next().await {
            match result {
                Ok(()) => failed -= 1,
                Err(error) => last_error = format!("{error:#}"),
            }
        }
    };
    if tokio::time::timeout(TIME_LIMIT, count).await.is_err() {
        last_error = "the trial was cut off".into();
    }
    // The stopwatch reads a file.
    limit_files(u64::MAX)?;
    Ok(Report { failed, last_error, files_refused: files_refused.get(), usage: stopwatch.stop()? })
}

/// Each is boxed apart, so that no task pays to move the future of a larger one.
fn call<'a>(api: &'a impl Api, task: &'a Task, number: u64) -> LocalBoxFuture<'a, Result<()>> {
    match *task {
        Task::Create | Task::Batch => Box::pin(api.create(number)),
        Task::LargeCreate { bytes } => Box::pin(api.create_with(number, Some("x".repeat(bytes)))),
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

fn external_id(number: u64) -> String {
    format!("offer-{number}")
}

/// Addresses and names. The server reads the call's number from the first address.
fn recipients(number: u64) -> [(String, &'static str); 2] {
    [("ada", "Ada Example"), ("grace", "Grace Example")]
        .map(|(user, name)| (format!("{user}-{number}@example.com"), name))
}
