//! A file to send.

use std::fmt;
use std::path::{Path, PathBuf};

use bytes::Bytes;

/// A file to send, from a path or from memory.
///
/// A path is streamed in constant memory, and read again for each attempt. If the file changes in the
/// meantime, the call fails with [`ErrorKind::File`](crate::ErrorKind::File) rather than send other bytes
/// under the same key.
///
/// ```
/// use bonafide_sdk::Upload;
///
/// # #[tokio::main] async fn main() -> Result<(), bonafide_sdk::Error> {
/// # let fake = bonafide_sdk::testing::FakeServer::start().await;
/// # let client = fake.client();
/// let on_disk = Upload::from_path("/tmp/8841.tmp").file_name("offer.pdf");
/// let in_memory = Upload::from_bytes("offer.pdf", b"%PDF-1.7".to_vec());
///
/// let file = client.files().upload(in_memory).on_progress(|sent| println!("{}", sent.bytes)).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, PartialEq, Eq)]
#[must_use]
pub struct Upload {
    pub(crate) source: Source,
    pub(crate) file_name: String,
    pub(crate) content_type: Option<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Source {
    Path(PathBuf),
    Memory(Bytes),
}

impl Upload {
    /// The file at `path`, under its own name. It is not opened until the call is awaited.
    pub fn from_path(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        let file_name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self { source: Source::Path(path.to_owned()), file_name, content_type: None }
    }

    /// These bytes, as a file called `file_name`.
    pub fn from_bytes(file_name: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self { source: Source::Memory(bytes.into()), file_name: file_name.into(), content_type: None }
    }

    /// Sends it under another name.
    pub fn file_name(self, file_name: impl Into<String>) -> Self {
        Self { file_name: file_name.into(), ..self }
    }

    /// Sets the media type. Otherwise a name that ends in `.pdf` gives `application/pdf`, and any other
    /// `application/octet-stream`.
    pub fn content_type(self, content_type: impl Into<String>) -> Self {
        Self { content_type: Some(content_type.into()), ..self }
    }

    pub(crate) fn media_type(&self) -> &str {
        let is_pdf =
            Path::new(&self.file_name).extension().is_some_and(|end| end.eq_ignore_ascii_case("pdf"));
        let by_name = if is_pdf { "application/pdf" } else { "application/octet-stream" };
        self.content_type.as_deref().unwrap_or(by_name)
    }
}

impl fmt::Debug for Upload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut upload = f.debug_struct("Upload");
        match &self.source {
            Source::Path(path) => upload.field("path", path),
            Source::Memory(bytes) => upload.field("length", &bytes.len()),
        };
        upload.field("file_name", &self.file_name).field("content_type", &self.media_type()).finish()
    }
}
