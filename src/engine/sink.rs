//! Where the body of a successful response goes.

use std::mem;

use bytes::Bytes;

use crate::result::failure::{ErrorKind, Failure};

/// Each attempt that succeeds calls `begin`, then `write` for each chunk, then `finish` if all arrived.
pub(crate) trait Sink: Send + 'static {
    /// Whether a write may wait for the user without end. Such a download must hold no permit.
    const WAITS_FOR_READER: bool = false;

    fn begin(&mut self, length: Option<u64>) -> impl Future<Output = Result<(), Failure>> + Send;
    fn write(&mut self, chunk: Bytes) -> impl Future<Output = Result<(), Failure>> + Send;
    /// Gives the body, if it was kept in memory.
    fn finish(&mut self) -> impl Future<Output = Result<Bytes, Failure>> + Send;
}

/// Keeps a body in memory, up to a cap.
pub(crate) struct Buffer {
    cap: usize,
    expected: usize,
    /// Most bodies come in one chunk, which then needs no copy.
    only: Bytes,
    joined: Vec<u8>,
}

impl Buffer {
    pub fn new(cap: usize) -> Self {
        Self { cap, expected: 0, only: Bytes::new(), joined: Vec::new() }
    }

    fn check(&self, length: u64) -> Result<(), Failure> {
        if length <= self.cap as u64 {
            return Ok(());
        }
        let cause = format!(
            "the response is larger than {} bytes: raise `max_response_size`, or use `save_to` for a file",
            self.cap
        );
        Err(Failure::new(ErrorKind::Decode, cause))
    }
}

impl Sink for Buffer {
    async fn begin(&mut self, length: Option<u64>) -> Result<(), Failure> {
        let length = length.unwrap_or_default();
        // A raised cap is no reason to take the server's word for an allocation of any size.
        *self = Self { expected: length.min(32 << 20) as usize, ..Self::new(self.cap) };
        self.check(length)
    }

    async fn write(&mut self, chunk: Bytes) -> Result<(), Failure> {
        let held = self.only.len() + self.joined.len();
        self.check((held + chunk.len()) as u64)?;
        if held == 0 {
            self.only = chunk;
        } else {
            self.joined.reserve(self.expected.saturating_sub(self.joined.len()));
            self.joined.extend_from_slice(&mem::take(&mut self.only));
            self.joined.extend_from_slice(&chunk);
        }
        Ok(())
    }

    async fn finish(&mut self) -> Result<Bytes, Failure> {
        Ok(if self.joined.is_empty() {
            mem::take(&mut self.only)
        } else {
            mem::take(&mut self.joined).into()
        })
    }
}
