//! What has happened to a client, or goes on around it, when its clock starts.

use std::cell::Cell;
use std::fs::File;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::task::spawn_local;
use tokio::time::sleep;

use super::Api;
use crate::server::{Endpoint, FIRST_UNCOUNTED, Tally};

/// Long enough for what runs in the background to reach the server and get stuck.
const SETTLING: Duration = Duration::from_secs(1);

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub enum Setting {
    /// After this many creates at once, the relay kills the connections that they opened.
    DeadConnections(u64),
    UnreadDownloads(u64),
    /// Another API key has started this many creates.
    BusyTenant(u64),
    FileLimit(u64),
}

impl Setting {
    /// Whether the server saw it come about. If not, the trial measured something easier.
    pub fn is_seen_in(self, tally: &Tally) -> bool {
        match self {
            Self::DeadConnections(_) => tally.dead_connections_used > 0,
            Self::UnreadDownloads(downloads) => tally.downloads >= downloads,
            Self::BusyTenant(_) => tally.windows_used_up > 0,
            Self::FileLimit(_) => true,
        }
    }
}

/// Gives the running count of files that could not be opened.
pub async fn arrange(setting: Option<Setting>, api: &impl Api, endpoint: &Endpoint) -> Result<Rc<Cell<u64>>> {
    let files_refused = Rc::new(Cell::new(0));
    let uncounted = |calls| FIRST_UNCOUNTED..FIRST_UNCOUNTED + calls;
    match setting {
        None => {}
        Some(Setting::DeadConnections(calls)) => {
            try_join_all(uncounted(calls).map(|number| api.create(number))).await?;
            sleep(SETTLING).await;
            let mut switch = TcpStream::connect(endpoint.kill_switch.context("there is no relay")?).await?;
            switch.read_to_end(&mut Vec::new()).await?;
        }
        Some(Setting::UnreadDownloads(downloads)) => {
            // The downloads then share one connection, where the client lets them.
            api.create(FIRST_UNCOUNTED).await?;
            for (number, api) in uncounted(downloads).map(|number| (number, api.clone())) {
                spawn_local(async move { api.stall_download(number).await });
            }
            sleep(SETTLING).await;
        }
        Some(Setting::BusyTenant(calls)) => {
            let tenant = api.for_tenant("made_up_key_of_a_busy_tenant")?;
            for (number, tenant) in uncounted(calls).map(|number| (number, tenant.clone())) {
                spawn_local(async move { tenant.create(number).await });
            }
            sleep(SETTLING).await;
        }
        Some(Setting::FileLimit(files)) => {
            limit_files(files)?;
            spawn_local(keep_opening_a_file(files_refused.clone()));
        }
    }
    Ok(files_refused)
}

async fn keep_opening_a_file(refused: Rc<Cell<u64>>) {
    loop {
        refused.update(|count| count + u64::from(File::open("/dev/null").is_err()));
        sleep(Duration::from_millis(5)).await;
    }
}

/// Allows this many open files, or as many as the system does.
pub fn limit_files(files: u64) -> Result<()> {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    Ok(setrlimit(Resource::RLIMIT_NOFILE, files.min(most), most)?)
}
