//! A file on disk that must give the same bytes each time that it is read.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use bytes::Bytes;
use futures_util::{Stream, stream};
use memchr::memmem;
use tokio::task::spawn_blocking;
use xxhash_rust::xxh3::Xxh3;

use crate::result::failure::{ErrorKind, Failure};

/// Large enough that the hop to a blocking thread costs little.
const READ_SIZE: u64 = 512 << 10;

pub(crate) struct PinnedFile {
    path: PathBuf,
    pub len: u64,
    modified: Option<SystemTime>,
    /// Of the first whole reading. It catches a change that kept the length and the time.
    digest: OnceLock<u128>,
}

impl PinnedFile {
    pub async fn pin(path: PathBuf) -> Result<Self, Failure> {
        let opened = path.clone();
        // In one step, so that thousands of queued uploads do not each hold their file open.
        let inspect = move || match std::fs::metadata(&opened)? {
            metadata if metadata.is_file() && metadata.len() == 0 => Err(io::Error::other("it is empty")),
            metadata if metadata.is_file() => File::open(&opened).map(|_| metadata),
            // A pipe could not be read again for a retry.
            _ => Err(io::Error::other("it is not a regular file")),
        };
        let metadata = spawn_blocking(inspect).await.unwrap_or_else(|stopped| Err(stopped.into()));
        let metadata = metadata.map_err(|cause| Failure::file("upload", &path, cause))?;
        Ok(Self { path, len: metadata.len(), modified: metadata.modified().ok(), digest: OnceLock::new() })
    }

    pub async fn check_unchanged(&self) -> Result<(), Failure> {
        self.compare(tokio::fs::metadata(&self.path).await)
    }

    /// The file's bytes. The last are held back until the whole is known to be unchanged, so that the
    /// server never receives a complete request with other bytes.
    pub fn read(self: Arc<Self>, boundary: Option<Arc<str>>) -> impl Stream<Item = Result<Bytes, Failure>> {
        let reader = FileReader {
            left: self.len,
            pinned: self,
            file: None,
            digest: Xxh3::new(),
            boundary,
            seam: vec![],
        };
        stream::try_unfold(Some(Box::new(reader)), |reader| async move {
            let Some(mut reader) = reader else { return Ok(None) };
            let pinned = reader.pinned.clone();
            // Made here, or the allocator would keep one for each thread of the blocking pool.
            let buffer = Vec::with_capacity(reader.left.min(READ_SIZE) as usize + 1);
            let (chunk, reader) = spawn_blocking(move || (reader.next_chunk(buffer), reader))
                .await
                .map_err(|stopped| pinned.unreadable(stopped.into()))?;
            Ok(Some((chunk?, Some(reader).filter(|reader| reader.left > 0))))
        })
    }

    fn compare(&self, now: io::Result<Metadata>) -> Result<(), Failure> {
        let now = now.map_err(|cause| self.unreadable(cause))?;
        if (now.len(), now.modified().ok()) == (self.len, self.modified) {
            Ok(())
        } else {
            Err(self.changed())
        }
    }

    fn unreadable(&self, cause: io::Error) -> Failure {
        Failure::file("read", &self.path, cause)
    }

    fn changed(&self) -> Failure {
        Failure::new(ErrorKind::File, format!("{} changed while it was being uploaded", self.path.display()))
    }
}

struct FileReader {
    pinned: Arc<PinnedFile>,
    file: Option<File>,
    left: u64,
    digest: Xxh3,
    boundary: Option<Arc<str>>,
    /// The end of the chunk before, since a boundary may lie across two.
    seam: Vec<u8>,
}

impl FileReader {
    fn next_chunk(&mut self, mut chunk: Vec<u8>) -> Result<Bytes, Failure> {
        let pinned = &*self.pinned;
        let file = match &mut self.file {
            Some(file) => file,
            unopened => unopened.insert(File::open(&pinned.path).map_err(|cause| pinned.unreadable(cause))?),
        };
        let wanted = self.left.min(READ_SIZE);
        self.left -= wanted;
        // At the end, one byte more shows whether the file really ends there.
        let asked = wanted + u64::from(self.left == 0);
        file.take(asked).read_to_end(&mut chunk).map_err(|cause| pinned.unreadable(cause))?;
        if chunk.len() as u64 != wanted {
            return Err(pinned.changed());
        }

        if let Some(boundary) = &self.boundary {
            self.seam.extend(chunk.iter().take(boundary.len()));
            refuse_boundary(&self.seam, boundary)?;
            refuse_boundary(&chunk, boundary)?;
            self.seam = chunk[chunk.len().saturating_sub(boundary.len())..].to_vec();
        }
        self.digest.update(&chunk);
        if self.left == 0 {
            pinned.compare(file.metadata())?;
            let digest = self.digest.digest128();
            if *pinned.digest.get_or_init(|| digest) != digest {
                return Err(pinned.changed());
            }
        }
        Ok(chunk.into())
    }
}

pub(super) fn refuse_boundary(content: &[u8], boundary: &str) -> Result<(), Failure> {
    match memmem::find(content, boundary.as_bytes()) {
        None => Ok(()),
        Some(_) => {
            let cause = "the upload contains its own multipart boundary; send it under another file name";
            Err(Failure::new(ErrorKind::File, cause))
        }
    }
}
