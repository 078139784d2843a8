//! One use of each feature that the peers lack, checked against what the server sends.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bonafide_sdk::testing::{FakeServer, Fault};
use bonafide_sdk::types::{Envelope, EnvelopeStatus};
use bonafide_sdk::{Client, ClientBuilder, Outcome, Report, block_on};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use super::{API_KEY, external_id, sdk};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Feature {
    Save {
        bytes: u64,
    },
    Stream {
        bytes: u64,
    },
    CreateOnce {
        recipients: usize,
    },
    Poll,
    ErrorResponse,
    LenientPage {
        page_size: usize,
    },
    BuildClient,
    /// A create on a client that [`with_hooks`] made.
    Hooks,
    Voids {
        rows: u64,
    },
    Archive {
        rows: u64,
    },
    BlockOn {
        threads: u64,
        calls: u64,
    },
    Fake {
        envelopes: u64,
    },
    InMemory {
        rows: u64,
        outage: Duration,
    },
}

impl Feature {
    pub async fn exercise(&self, client: &Client, number: u64) -> Result<()> {
        let (envelopes, id) = (client.envelopes(), external_id(number));
        match *self {
            Self::Save { bytes } => {
                let folder = tempfile::tempdir()?;
                let path = folder.path().join("signed.pdf");
                envelopes.download(id).save_to(&path).await?;
                ensure!(path.metadata()?.len() == bytes, "the file has another length");
            }
            Self::Stream { bytes } => {
                let chunks = envelopes.download(id).stream();
                let length = chunks.try_fold(0, async |sum, chunk| Ok(sum + chunk.len() as u64)).await?;
                ensure!(length == bytes, "the stream had {length} bytes");
            }
            Self::CreateOnce { recipients } => {
                envelopes.create_once(id, sdk::envelope_to(number, recipients)).await?;
            }
            Self::Poll => {
                let completed = |envelope: &Envelope| envelope.status == Some(EnvelopeStatus::Completed);
                envelopes.get(id).poll_until(Duration::from_secs(30), completed).await?;
            }
            Self::ErrorResponse => {
                let result = envelopes.create(sdk::envelope(number)).await;
                let error = result.err().context("the create succeeded")?;
                ensure!(error.problem().is_some() && error.outcome() == Outcome::NotApplied, error);
                black_box(error.to_string());
            }
            Self::LenientPage { page_size } => {
                let page = envelopes.list().await?;
                let salvaged = page.data.iter().filter(|envelope| envelope.extra.contains_key("createdAt"));
                ensure!(salvaged.count() == page_size, "not every misshapen field was kept");
            }
            Self::BuildClient => {
                black_box(ours::client("https://127.0.0.1:1", API_KEY)?);
            }
            Self::Hooks => {
                envelopes.create(sdk::envelope(number)).await?;
                let calls = [&REQUESTS_SEEN, &ATTEMPTS_SEEN].map(|seen| seen.load(Relaxed));
                let ended = 1 + CREATES_ENDED.fetch_add(1, Relaxed);
                ensure!(calls.iter().all(|&calls| calls >= ended), "a hook was not called");
            }
            Self::Voids { rows } => {
                let voids = (0..rows).map(external_id).map(|id| (id.clone(), envelopes.void(id)));
                ensure_all(client.batch(voids).report().await, rows)?;
            }
            Self::Archive { rows } => {
                let folder = tempfile::tempdir()?;
                let save = |id: String| (id.clone(), envelopes.download(&id).save_to(folder.path().join(id)));
                ensure_all(client.batch((0..rows).map(external_id).map(save)).report().await, rows)?;
            }
            Self::BlockOn { threads, calls } => create_from_threads(client, threads, calls)?,
            Self::Fake { envelopes } => fill_and_list_a_fake(envelopes).await?,
            Self::InMemory { rows, outage } => {
                spawn_blocking(move || batch_on_a_paused_clock(rows, outage)).await??;
            }
        }
        Ok(())
    }
}

static REQUESTS_SEEN: AtomicU64 = AtomicU64::new(0);
static ATTEMPTS_SEEN: AtomicU64 = AtomicU64::new(0);
static CREATES_ENDED: AtomicU64 = AtomicU64::new(0);

/// One hook propagates a trace, and the other counts.
pub fn with_hooks(client: ClientBuilder) -> ClientBuilder {
    client
        .on_request(|headers| {
            let span = REQUESTS_SEEN.fetch_add(1, Relaxed);
            let parent = format!("00-{span:032x}-{span:016x}-01");
            headers.insert("traceparent", parent.try_into().expect("digits are valid in a header"));
        })
        .on_attempt(|_| {
            ATTEMPTS_SEEN.fetch_add(1, Relaxed);
        })
}

fn ensure_all(report: Report, rows: u64) -> Result<()> {
    ensure!(report.succeeded() as u64 == rows, "{report}");
    Ok(())
}

fn create_from_threads(client: &Client, threads: u64, calls: u64) -> Result<()> {
    let create = |number| block_on(client.envelopes().create(sdk::envelope(number))).map(drop);
    thread::scope(|scope| {
        let share =
            |first| scope.spawn(move || (first..calls).step_by(threads as usize).try_for_each(create));
        let running: Vec<_> = (0..threads).map(share).collect();
        running.into_iter().try_for_each(|thread| Ok(thread.join().expect("no call panics")?))
    })
}

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn batch_on_a_paused_clock(rows: u64, outage: Duration) -> Result<()> {
    let (fake, start) = (FakeServer::in_memory(), Instant::now());
    fake.inject(Fault::status(503).at_rate(1.0));
    let recover = async {
        sleep(outage).await;
        fake.clear_faults();
    };
    let bodies = (0..rows).map(|number| (external_id(number), sdk::envelope(number)));
    let batch = async { (fake.client().envelopes().create_many(bodies).report().await, start.elapsed()) };
    let ((), (report, took)) = tokio::join!(recover, batch);
    ensure!(took >= outage, "the batch met no outage");
    ensure_all(report, rows)
}

async fn fill_and_list_a_fake(envelopes: u64) -> Result<()> {
    let fake = FakeServer::start().await;
    let client = fake.client();
    let create = |number| client.envelopes().create_once(external_id(number), sdk::envelope(number));
    stream::iter(0..envelopes).map(create).buffer_unordered(32).try_for_each(async |_| Ok(())).await?;
    let listed = client.envelopes().list().limit(100).items().try_fold(0, async |sum, _| Ok(sum + 1)).await?;
    ensure!(listed == envelopes, "the fake listed {listed} envelopes");
    Ok(())
}
