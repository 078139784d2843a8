//! A request body with files in it, which streams and can be sent any number of times.

use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, ready};
use std::{io, mem};

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use http_body::{Frame, SizeHint};

use super::meter::Meter;
use super::pinned_file::PinnedFile;
use super::upload::Source;
use crate::lock;
use crate::result::failure::{ErrorKind, Failure};
use crate::result::progress::Listener;

/// Small, so that even a slow link takes one often enough not to look silent.
const FRAME_SIZE: usize = 16 << 10;

#[derive(Clone)]
pub(crate) enum Piece {
    /// Bytes that belong to no file, and so are not progress.
    Framing(Bytes),
    Memory(Bytes),
    File(Arc<PinnedFile>),
}

impl Piece {
    pub async fn of(source: Source) -> Result<Self, Failure> {
        // An empty file is one that is not written yet, or whose export failed.
        match source {
            Source::Memory(bytes) if bytes.is_empty() => {
                Err(Failure::new(ErrorKind::Input, "the upload is empty"))
            }
            Source::Memory(bytes) => Ok(Self::Memory(bytes)),
            Source::Path(path) => Ok(Self::File(Arc::new(PinnedFile::pin(path).await?))),
        }
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::Framing(bytes) | Self::Memory(bytes) => bytes.len() as u64,
            Self::File(file) => file.len,
        }
    }

    fn is_content(&self) -> bool {
        !matches!(self, Self::Framing(_))
    }
}

pub(crate) struct UploadBody {
    pieces: Vec<Piece>,
    boundary: Option<Arc<str>>,
    /// Why the stream broke off. The HTTP stack would report only that it did.
    fault: Arc<Mutex<Option<Failure>>>,
}

impl UploadBody {
    pub fn new(pieces: Vec<Piece>, boundary: Option<Arc<str>>) -> Self {
        Self { pieces, boundary, fault: Arc::default() }
    }

    /// The body of one attempt.
    pub async fn open(&self, meter: Meter, progress: Listener) -> Result<reqwest::Body, Failure> {
        for piece in &self.pieces {
            if let Piece::File(file) = piece {
                file.check_unchanged().await?;
            }
        }
        let boundary = self.boundary.clone();
        let chunks = stream::iter(self.pieces.clone()).flat_map(move |piece| {
            let is_content = piece.is_content();
            let chunks = match piece {
                Piece::Framing(bytes) | Piece::Memory(bytes) => stream::iter([Ok(bytes)]).boxed(),
                Piece::File(file) => file.read(boundary.clone()).boxed(),
            };
            chunks.map_ok(move |bytes| Chunk { bytes, is_content })
        });
        Ok(reqwest::Body::wrap(Sending {
            chunks: Mutex::new(chunks.boxed()),
            chunk: Chunk::default(),
            left: self.len(),
            content_sent: 0,
            content_len: self.pieces.iter().filter(|piece| piece.is_content()).map(Piece::len).sum(),
            meter,
            progress,
            fault: self.fault.clone(),
        }))
    }

    pub fn len(&self) -> u64 {
        self.pieces.iter().map(Piece::len).sum()
    }

    pub fn take_fault(&self) -> Option<Failure> {
        lock(&self.fault).take()
    }
}

#[derive(Default)]
struct Chunk {
    bytes: Bytes,
    is_content: bool,
}

/// Counts as moved when the HTTP stack lets go of it, and not when it joins the stack's queue.
struct InTransit {
    frame: Bytes,
    meter: Meter,
}

impl AsRef<[u8]> for InTransit {
    fn as_ref(&self) -> &[u8] {
        &self.frame
    }
}

impl Drop for InTransit {
    fn drop(&mut self) {
        self.meter.moved(self.frame.len());
    }
}

struct Sending {
    /// Never locked: reqwest wants a body that is `Sync`.
    chunks: Mutex<BoxStream<'static, Result<Chunk, Failure>>>,
    chunk: Chunk,
    left: u64,
    content_sent: u64,
    content_len: u64,
    meter: Meter,
    progress: Listener,
    fault: Arc<Mutex<Option<Failure>>>,
}

impl http_body::Body for Sending {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let this = self.get_mut();
        while this.chunk.bytes.is_empty() {
            match ready!(this.chunks.get_mut().unwrap_or_else(PoisonError::into_inner).poll_next_unpin(cx)) {
                None => return Poll::Ready(None),
                Some(Ok(chunk)) => this.chunk = chunk,
                Some(Err(fault)) => {
                    *lock(&this.fault) = Some(fault);
                    return Poll::Ready(Some(Err(io::Error::other("the upload was withheld"))));
                }
            }
        }
        let bytes = &mut this.chunk.bytes;
        let frame = if bytes.len() > FRAME_SIZE { bytes.split_to(FRAME_SIZE) } else { mem::take(bytes) };
        this.left -= frame.len() as u64;
        if this.chunk.is_content {
            this.content_sent += frame.len() as u64;
            this.progress.report(this.content_sent, Some(this.content_len));
        }
        Poll::Ready(Some(Ok(Frame::data(Bytes::from_owner(InTransit { frame, meter: this.meter.clone() })))))
    }

    fn size_hint(&self) -> SizeHint {
        SizeHint::with_exact(self.left)
    }
}
