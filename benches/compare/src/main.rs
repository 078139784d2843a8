//! Measures bonafide-sdk beside three clients made with progenitor, and writes the tables and the plot of
//! `docs/performance.md`.
//!
//! Each trial on sockets starts this program twice more, as a server and as a client, so that the client's CPU
//! time and peak memory are its own. It runs on Linux.

mod client;
mod server;
mod tables;
mod trial;
mod usage;
mod worlds;

use std::env;

use anyhow::Result;
use tokio::task::LocalSet;

fn main() -> Result<()> {
    // Some trials hold more sockets than the usual soft limit allows.
    client::limit_files(u64::MAX)?;

    let arguments: Vec<String> = env::args().skip(1).collect();
    // One thread each, so that the client and the server do not compete even on two cores.
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
    match &arguments[..] {
        [role, behaviour] if role == "--server" => {
            runtime()?.block_on(server::run(serde_json::from_str(behaviour)?))
        }
        [role, job] if role == "--client" => {
            LocalSet::new().block_on(&runtime()?, client::run(serde_json::from_str(job)?))
        }
        names => tables::run(names),
    }
}
