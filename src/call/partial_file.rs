//! A temporary file, which takes its destination's name when it is whole and is deleted otherwise.

use std::path::{self, Path, PathBuf};
use std::{fs, io};

use bytes::Bytes;
use tempfile::TempPath;
use tokio::io::{AsyncWriteExt, BufWriter};

use crate::engine::sink::Sink;
use crate::report::failure::Failure;

const BUFFER_SIZE: usize = 512 << 10;

/// It holds no descriptor, since thousands of downloads may be queued.
pub(super) struct PartialFile {
    temporary: TempPath,
    destination: PathBuf,
    /// Those of the file that it replaces.
    permissions: Option<fs::Permissions>,
}

impl PartialFile {
    /// Not through tokio, or a cancelled call could leave the file with nothing to delete it.
    pub fn beside(destination: &Path) -> Result<Self, Failure> {
        Self::create(destination).map_err(|cause| Failure::file("write", destination, cause))
    }

    fn create(destination: &Path) -> io::Result<Self> {
        // Through a symbolic link, as writing to the path would go.
        let destination = fs::canonicalize(destination).or_else(|_| path::absolute(destination))?;
        let existing = fs::metadata(&destination).ok();
        let names_a_folder = destination.to_string_lossy().ends_with(path::is_separator);
        let is_file = !names_a_folder && existing.as_ref().is_none_or(fs::Metadata::is_file);
        let folder = destination.parent().filter(|_| is_file);
        let folder = folder.ok_or_else(|| io::Error::other("it is not a regular file"))?;
        // A new file gets the usual permissions. One that replaces another is private until it has that one's.
        let mut builder = tempfile::Builder::new();
        let file = match builder.prefix(".bonafide-") {
            builder if existing.is_some() => builder.tempfile_in(folder)?,
            builder => builder.make_in(folder, |path| fs::File::create_new(path))?,
        };
        Ok(Self {
            temporary: file.into_temp_path(),
            destination,
            permissions: existing.map(|old| old.permissions()),
        })
    }

    pub fn writer(&self) -> Writer {
        Writer { temporary: self.temporary.to_path_buf(), destination: self.destination.clone(), file: None }
    }

    /// Gives the file's length.
    pub fn keep(self) -> Result<u64, Failure> {
        let Self { temporary, destination, permissions } = self;
        let rename = || {
            permissions.map(|permissions| fs::set_permissions(&temporary, permissions)).transpose()?;
            let length = fs::metadata(&temporary)?.len();
            temporary.persist(&destination).map(|()| length).map_err(io::Error::from)
        };
        rename().map_err(|cause| Failure::file("write", &destination, cause))
    }
}

pub(super) struct Writer {
    temporary: PathBuf,
    destination: PathBuf,
    /// Open only while an attempt is writing.
    file: Option<BufWriter<tokio::fs::File>>,
}

impl Writer {
    fn unwritable(&self, cause: io::Error) -> Failure {
        Failure::file("write", &self.destination, cause)
    }
}

impl Sink for Writer {
    async fn begin(&mut self, _: Option<u64>) -> Result<(), Failure> {
        // A write of the attempt before may still be under way, and must not land in the new content.
        if let Some(old) = self.file.take() {
            _ = old.into_inner().flush().await;
        }
        let opened = tokio::fs::File::options().write(true).truncate(true).open(&self.temporary).await;
        self.file =
            Some(BufWriter::with_capacity(BUFFER_SIZE, opened.map_err(|cause| self.unwritable(cause))?));
        Ok(())
    }

    async fn write(&mut self, chunk: Bytes) -> Result<(), Failure> {
        let file = self.file.as_mut().expect("an attempt begins before it writes");
        file.write_all(&chunk).await.map_err(|cause| self.unwritable(cause))
    }

    async fn finish(&mut self) -> Result<Bytes, Failure> {
        let mut file = self.file.take().expect("an attempt begins before it finishes");
        file.flush().await.map_err(|cause| self.unwritable(cause))?;
        // Or a crash could leave the name on a file that has no bytes yet.
        file.get_ref().sync_data().await.map_err(|cause| self.unwritable(cause))?;
        Ok(Bytes::new())
    }
}
