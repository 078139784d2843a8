//! One use of each feature that the peers lack, checked against what the server sends.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bonafide_sdk::testing::FakeServer;
use bonafide_sdk::types::{Envelope, EnvelopeStatus};
use bonafide_sdk::{Client, ClientBuilder, Outcome};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::{Deserialize, Serialize};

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
    Fake {
        envelopes: u64,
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
            Self::Fake { envelopes } => fill_and_list_a_fake(envelopes).await?,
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

async fn fill_and_list_a_fake(envelopes: u64) -> Result<()> {
    let fake = FakeServer::start().await;
    let client = fake.client();
    let create = |number| client.envelopes().create_once(external_id(number), sdk::envelope(number));
    stream::iter(0..envelopes).map(create).buffer_unordered(32).try_for_each(async |_| Ok(())).await?;
    let listed = client.envelopes().list().limit(100).items().try_fold(0, async |sum, _| Ok(sum + 1)).await?;
    ensure!(listed == envelopes, "the fake listed {listed} envelopes");
    Ok(())
}
