//! Downloads to a file or a stream, in constant memory.

use std::io::{self, SeekFrom};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use futures_util::stream::{self, PollNext};
use futures_util::{StreamExt, future};
use tokio::fs::{self, File};
use tokio::io::{AsyncSeekExt, AsyncWriteExt, BufWriter};
use tokio::sync::mpsc;
use tracing::Instrument;
use uuid::Uuid;
use xxhash_rust::xxh3::Xxh3;

use crate::call::Call;
use crate::client::Client;
use crate::draft::Draft;
use crate::error::{Error, ErrorKind};
use crate::response::{Meta, Response};
use crate::sink::Sink;
use crate::streaming::Streaming;
use crate::{engine, read, trace};

/// Downloads. Awaiting one gives its bytes in memory, up to
/// [`max_response_size`](crate::ClientBuilder::max_response_size).
impl<P> Call<Bytes, P> {
    #[allow(dead_code, reason = "a document need not have a download")]
    pub(crate) fn download(client: &Client, draft: Draft) -> Self {
        Self::new(client, Draft { is_download: true, ..draft }, read::bytes)
    }

    /// Saves the download at `path`, and gives its length.
    ///
    /// The file appears whole or not at all. One that is already there is replaced only on success.
    ///
    /// ```
    /// # use bonafide_sdk::{Client, Error, types::EnvelopeId};
    /// # async fn save(client: Client, id: EnvelopeId) -> Result<(), Error> {
    /// let length = client.envelopes().download(&id).save_to("signed.pdf").await?;
    /// println!("{} bytes", *length);
    /// # Ok(()) }
    /// ```
    pub fn save_to<D: AsRef<Path>>(
        self,
        path: D,
    ) -> impl Future<Output = Result<Response<u64>, Error>> + Send + use<P, D> {
        let (client, draft, path) = (self.client, self.draft, path.as_ref().to_owned());
        async move {
            let created = PartialFile::beside(&path).await;
            let mut file =
                created.map_err(|cause| unwritable(&path, cause).in_operation(draft.label.clone()))?;
            let meta = transfer(&client, draft, &mut file).await?;
            Ok(Response { body: file.length, meta })
        }
    }

    /// The download as a stream of chunks.
    ///
    /// If it breaks off, it is fetched again and carries on where you were, after checking that the bytes
    /// up to there are the same. The time that you spend on a chunk does not count as silence.
    ///
    /// ```
    /// # use bonafide_sdk::{Client, Error, types::EnvelopeId};
    /// # async fn copy(client: Client, id: EnvelopeId) -> Result<(), Error> {
    /// let mut chunks = client.envelopes().download(&id).stream();
    /// while let Some(chunk) = chunks.next().await {
    ///     println!("{} bytes", chunk?.len());
    /// }
    /// # Ok(()) }
    /// ```
    pub fn stream(self) -> Streaming<Bytes> {
        let (client, draft) = (self.client, self.draft);
        let (reader, mut chunks) = mpsc::channel(1);
        let download = stream::once(async move {
            let mut relay = Relay { reader, delivered: Prefix::default(), repeated: Prefix::default() };
            transfer(&client, draft, &mut relay).await.err()
        });
        let chunks = stream::poll_fn(move |cx| chunks.poll_recv(cx)).map(Ok);
        let failure = download.filter_map(future::ready).map(Err);
        Streaming::new(stream::select_with_strategy(chunks, failure, |(): &mut ()| PollNext::Left))
    }
}

async fn transfer(client: &Client, draft: Draft, sink: &mut impl Sink) -> Result<Meta, Error> {
    let span = trace::call(&draft.operation, client.shared.base_url.url());
    let result =
        engine::run(client, Draft { is_download: true, ..draft }, sink).instrument(span.clone()).await;
    trace::finish(&span, result.as_ref());
    result
}

/// A temporary file, which takes the destination's name when it is whole and is deleted otherwise.
struct PartialFile {
    // Declared before `temporary`, since Windows cannot delete an open file.
    file: BufWriter<File>,
    temporary: Temporary,
    destination: PathBuf,
    length: u64,
}

struct Temporary(PathBuf);

impl Drop for Temporary {
    fn drop(&mut self) {
        // After the rename there is nothing by this name.
        _ = std::fs::remove_file(&self.0);
    }
}

impl PartialFile {
    async fn beside(destination: &Path) -> io::Result<Self> {
        // Through a symbolic link, as writing to the path would go.
        let destination =
            fs::canonicalize(destination).await.or_else(|_| std::path::absolute(destination))?;
        let existing = fs::metadata(&destination).await.ok();
        let names_a_folder = destination.to_string_lossy().ends_with(std::path::is_separator);
        let is_file = !names_a_folder && existing.as_ref().is_none_or(|old| old.is_file());
        let folder = destination.parent().filter(|_| is_file);
        let folder = folder.ok_or_else(|| io::Error::other("it is not a regular file"))?;
        let path = folder.join(format!(".bonafide-{}", Uuid::new_v4().simple()));
        // Not through tokio, or a cancelled call could leave the file with nothing to delete it.
        let (file, temporary) = (std::fs::File::create_new(&path)?, Temporary(path));
        if let Some(old) = existing {
            file.set_permissions(old.permissions())?;
        }
        let file = BufWriter::with_capacity(512 << 10, File::from_std(file));
        Ok(Self { file, temporary, destination, length: 0 })
    }

    async fn rewind(&mut self) -> io::Result<()> {
        self.length = self.file.seek(SeekFrom::Start(0)).await?;
        self.file.get_ref().set_len(0).await
    }

    async fn keep(&mut self) -> io::Result<()> {
        self.file.flush().await?;
        // Or a crash could leave the name on a file that has no bytes yet.
        self.file.get_ref().sync_data().await?;
        std::fs::rename(&self.temporary.0, &self.destination)
    }
}

impl Sink for PartialFile {
    async fn begin(&mut self, _: Option<u64>) -> Result<(), Error> {
        self.rewind().await.map_err(|cause| unwritable(&self.destination, cause))
    }

    async fn write(&mut self, chunk: Bytes) -> Result<(), Error> {
        self.length += chunk.len() as u64;
        self.file.write_all(&chunk).await.map_err(|cause| unwritable(&self.destination, cause))
    }

    async fn finish(&mut self) -> Result<(), Error> {
        self.keep().await.map_err(|cause| unwritable(&self.destination, cause))
    }
}

fn unwritable(path: &Path, cause: io::Error) -> Error {
    Error::file("write", path, cause)
}

/// Hands each byte to a stream's reader once, however many attempts bring it.
struct Relay {
    reader: mpsc::Sender<Bytes>,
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

impl Relay {
    fn changed() -> Error {
        Error::new(ErrorKind::File, "the download changed on the server between two attempts")
    }
}

impl Sink for Relay {
    async fn begin(&mut self, _: Option<u64>) -> Result<(), Error> {
        self.repeated = Prefix::default();
        Ok(())
    }

    async fn write(&mut self, mut chunk: Bytes) -> Result<(), Error> {
        let behind = self.delivered.length - self.repeated.length;
        if behind > 0 {
            self.repeated.extend(&chunk.split_to(behind.min(chunk.len() as u64) as usize));
            let caught_up = self.repeated.length == self.delivered.length;
            if caught_up && self.repeated.digest.digest128() != self.delivered.digest.digest128() {
                return Err(Self::changed());
            }
        }
        if chunk.is_empty() {
            return Ok(());
        }
        // The receiver lives in the stream that polls this, so it is never gone.
        if let Ok(slot) = self.reader.reserve().await {
            self.delivered.extend(&chunk);
            self.repeated.length = self.delivered.length;
            slot.send(chunk);
        }
        // Returns when the reader is back for more, so that its time is not put down to the server.
        _ = self.reader.reserve().await;
        Ok(())
    }

    async fn finish(&mut self) -> Result<(), Error> {
        if self.repeated.length < self.delivered.length { Err(Self::changed()) } else { Ok(()) }
    }
}
