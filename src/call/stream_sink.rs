//! Hands each byte of a download to a stream's reader once, however many attempts bring it.

use std::time::Duration;

use bytes::Bytes;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use xxhash_rust::xxh3::Xxh3;

use crate::engine::Engine;
use crate::engine::sink::Sink;
use crate::result::failure::{ErrorKind, Failure};

/// During a shutdown, a reader that takes no chunk for this long is idle.
const IDLE: Duration = Duration::from_secs(1);

pub(super) struct StreamSink {
    reader: mpsc::Sender<Bytes>,
    stopping: CancellationToken,
    delivered: Prefix,
    /// What this attempt has brought of the bytes that the reader had before it.
    repeated: Prefix,
}

#[derive(Default)]
struct Prefix {
    length: u64,
    digest: Xxh3,
}

impl Prefix {
    fn extend(&mut self, bytes: &[u8]) {
        self.length += bytes.len() as u64;
        self.digest.update(bytes);
    }
}

impl StreamSink {
    pub fn new(reader: mpsc::Sender<Bytes>, engine: &Engine) -> Self {
        Self {
            reader,
            stopping: engine.stopping.clone(),
            delivered: Prefix::default(),
            repeated: Prefix::default(),
        }
    }
}

fn changed() -> Failure {
    Failure::new(ErrorKind::File, "the download changed on the server between two attempts")
}

impl Sink for StreamSink {
    const WAITS_FOR_READER: bool = true;

    async fn begin(&mut self, _: Option<u64>) -> Result<(), Failure> {
        self.repeated = Prefix::default();
        Ok(())
    }

    async fn write(&mut self, mut chunk: Bytes) -> Result<(), Failure> {
        let behind = self.delivered.length - self.repeated.length;
        if behind > 0 {
            self.repeated.extend(&chunk.split_to(behind.min(chunk.len() as u64) as usize));
            let caught_up = self.repeated.length == self.delivered.length;
            if caught_up && self.repeated.digest.digest128() != self.delivered.digest.digest128() {
                return Err(changed());
            }
        }
        if chunk.is_empty() {
            return Ok(());
        }
        let slot = match self.stopping.run_until_cancelled(self.reader.reserve()).await {
            Some(slot) => slot,
            None => timeout(IDLE, self.reader.reserve()).await.map_err(|_| Failure::shutdown())?,
        };
        // With no reader left, this task is about to be aborted.
        if let Ok(slot) = slot {
            self.delivered.extend(&chunk);
            self.repeated.length = self.delivered.length;
            slot.send(chunk);
        }
        Ok(())
    }

    async fn finish(&mut self) -> Result<Bytes, Failure> {
        if self.repeated.length < self.delivered.length { Err(changed()) } else { Ok(Bytes::new()) }
    }
}
