//! A temporary file, which takes its destination's name when it is whole and is deleted otherwise.

use std::collections::BTreeSet;
use std::path::{self, Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::{fs, io};

use bytes::Bytes;
use tempfile::{NamedTempFile, TempPath};
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::task::spawn_blocking;
use xxhash_rust::xxh3::xxh3_64;

use crate::engine::sink::Sink;
use crate::lock;
use crate::result::failure::Failure;

const BUFFER_SIZE: usize = 512 << 10;
const PREFIX: &str = ".bonafide-";
const SUFFIX: &str = ".part";

pub(super) struct PartialFile {
    destination: Destination,
    /// Only from the first response on, since thousands of downloads may be queued.
    open: Option<(BufWriter<tokio::fs::File>, TempPath)>,
    /// That of the saved file.
    pub length: Arc<AtomicU64>,
}

impl PartialFile {
    pub fn beside(path: &Path) -> Result<Self, Failure> {
        let checked = Destination::at(path).and_then(|it| it.create_partial().map(|_| it));
        let destination = checked.map_err(|cause| Failure::file("write", path, cause))?;
        Ok(Self { destination, open: None, length: Arc::default() })
    }

    async fn keep(&mut self) -> io::Result<()> {
        let (mut writer, partial) = self.open.take().expect("an attempt begins before it finishes");
        writer.flush().await?;
        let file = writer.get_ref();
        if let Some(permissions) = &self.destination.permissions {
            file.set_permissions(permissions.clone()).await?;
        }
        // Or a crash could leave the name on a file that has no bytes yet.
        file.sync_data().await.or_else(|cause| if cannot_sync(&cause) { Ok(()) } else { Err(cause) })?;
        self.length.store(file.metadata().await?.len(), Relaxed);
        // Not tempfile's `persist`, which on Windows fails on a long path and clears the file's attributes.
        fs::rename(&partial, &self.destination.path)
    }

    fn unwritable(&self, cause: io::Error) -> Failure {
        Failure::file("write", &self.destination.path, cause)
    }
}

impl Sink for PartialFile {
    /// Each attempt has a file of its own, since a write of the one before may still be under way.
    async fn begin(&mut self, _: Option<u64>) -> Result<(), Failure> {
        self.open = None;
        let destination = self.destination.clone();
        let created = spawn_blocking(move || {
            remove_abandoned(&destination.folder);
            destination.create_partial()
        });
        let created = created.await.unwrap_or_else(|stopped| Err(stopped.into()));
        let (file, partial) = created.map_err(|cause| self.unwritable(cause))?.into_parts();
        self.open = Some((BufWriter::with_capacity(BUFFER_SIZE, file.into()), partial));
        Ok(())
    }

    async fn write(&mut self, chunk: Bytes) -> Result<(), Failure> {
        let (file, _) = self.open.as_mut().expect("an attempt begins before it writes");
        file.write_all(&chunk).await.map_err(|cause| self.unwritable(cause))
    }

    async fn finish(&mut self) -> Result<Bytes, Failure> {
        self.keep().await.map(|()| Bytes::new()).map_err(|cause| self.unwritable(cause))
    }
}

#[derive(Clone)]
struct Destination {
    path: PathBuf,
    folder: PathBuf,
    /// Those of the file that is there.
    permissions: Option<fs::Permissions>,
}

impl Destination {
    fn at(path: &Path) -> io::Result<Self> {
        // Through a symbolic link, as writing to the path would go.
        let path = fs::canonicalize(path).or_else(|_| path::absolute(path))?;
        let existing = fs::metadata(&path).ok();
        let names_a_folder = path.to_string_lossy().ends_with(path::is_separator);
        let is_file = !names_a_folder && existing.as_ref().is_none_or(fs::Metadata::is_file);
        let folder =
            path.parent().filter(|_| is_file).ok_or_else(|| io::Error::other("it is not a regular file"))?;
        Ok(Self { folder: folder.into(), path, permissions: existing.map(|old| old.permissions()) })
    }

    fn create_partial(&self) -> io::Result<NamedTempFile> {
        let mut options = fs::File::options();
        options.write(true).create_new(true);
        // A new file gets the usual permissions. One that replaces another is private until it has that one's.
        #[cfg(unix)]
        if self.permissions.is_some() {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        }
        let mut builder = tempfile::Builder::new();
        let file = builder.prefix(PREFIX).suffix(SUFFIX).make_in(&self.folder, |path| options.open(path))?;
        // The lock shows that its process is alive. Where there are no locks, nothing is taken for abandoned.
        _ = file.as_file().try_lock();
        Ok(file)
    }
}

/// Deletes what killed processes have left. Each folder is read once, or a batch would take quadratic time.
fn remove_abandoned(folder: &Path) {
    static SWEPT: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());
    // Held to the end, so that no file of this process is seen between its creation and its lock.
    let mut swept = lock(&SWEPT);
    if !swept.insert(xxh3_64(folder.as_os_str().as_encoded_bytes())) {
        return;
    }
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let is_partial =
            entry.file_name().to_str().is_some_and(|it| it.starts_with(PREFIX) && it.ends_with(SUFFIX));
        let is_unlocked =
            || fs::File::options().write(true).open(entry.path()).is_ok_and(|it| it.try_lock().is_ok());
        if is_partial && entry.file_type().is_ok_and(|kind| kind.is_file()) && is_unlocked() {
            _ = fs::remove_file(entry.path());
        }
    }
}

/// On macOS a sync is `F_FULLFSYNC`, which SMB and some FUSE mounts reject with `ENOTTY` or `ENOTSUP`.
fn cannot_sync(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::Unsupported | io::ErrorKind::InvalidInput)
        || cfg!(target_vendor = "apple") && matches!(cause.raw_os_error(), Some(25 | 45))
}
