//! Keeping anything but the whole, expected file from being taken for a download.

use http::Version;
use http::header::{CONTENT_ENCODING, TRANSFER_ENCODING};
use memchr::memmem;

use super::failure_mode::{FailedAttempt, FailureMode};
use crate::result::failure::{ErrorKind, Failure};
use crate::result::head::Head;

const PDF: &str = "application/pdf";
/// How far into a file readers look for the PDF header.
const EDGE: usize = 1024;

/// How the end of a body is known.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Framing {
    Length,
    /// Chunks or frames, which a proxy may end in good order although its own source broke off.
    Marked,
    /// Only by the end of the connection.
    None,
}

impl Framing {
    pub fn of(response: &reqwest::Response, head: &Head) -> Self {
        match response.content_length() {
            Some(_) => Self::Length,
            None if response.version() >= Version::HTTP_2 || head.headers.contains_key(TRANSFER_ENCODING) => {
                Self::Marked
            }
            None => Self::None,
        }
    }
}

pub(super) struct FileCheck {
    /// The caller takes any response as it is.
    takes_anything: bool,
    expects_pdf: bool,
    framing: Framing,
    start: Vec<u8>,
    end: Vec<u8>,
}

impl FileCheck {
    pub fn begin(accept: &str, head: &Head, framing: Framing) -> Result<Self, FailedAttempt> {
        let (takes_anything, media_type) = (accept.contains("*/*"), head.media_type().to_ascii_lowercase());
        let wanted: Vec<_> =
            accept.split(',').map(str::trim).filter(|name| !name.contains("problem")).collect();
        let is_text =
            media_type.starts_with("text/") || ["json", "xml"].iter().any(|end| media_type.ends_with(end));
        let is_wanted = |name: &&str| {
            let family = name.strip_suffix('*').is_some_and(|family| media_type.starts_with(family));
            family
                || *name == media_type
                || *name == "application/octet-stream" && !media_type.contains("problem")
        };
        let encoding = head.headers.get(CONTENT_ENCODING).filter(|encoding| *encoding != "identity");
        match head.status.as_u16() {
            _ if takes_anything => {}
            202 | 204..=206 => return Err(not_the_file(&format!("a {}", head.status.as_u16()))),
            _ if is_text && !wanted.iter().any(is_wanted) => return Err(not_the_file(&media_type)),
            _ if encoding.is_some() => {
                return Err(not_the_file("compressed in a way that was not asked for"));
            }
            _ => {}
        }
        let may_be_pdf =
            matches!(&*media_type, PDF | "" | "application/octet-stream" | "binary/octet-stream");
        Ok(Self {
            takes_anything,
            expects_pdf: wanted == [PDF] && (may_be_pdf || media_type.contains("gzip")),
            framing,
            start: Vec::new(),
            end: Vec::new(),
        })
    }

    pub fn chunk(&mut self, chunk: &[u8]) -> Result<(), FailedAttempt> {
        if !self.expects_pdf {
            self.start.extend(chunk.first().filter(|_| self.start.is_empty()));
            return Ok(());
        }
        self.start.extend(chunk.iter().take(EDGE - self.start.len()));
        self.end.extend(&chunk[chunk.len().saturating_sub(EDGE)..]);
        self.end.drain(..self.end.len().saturating_sub(EDGE));
        match self.start.trim_ascii_start() {
            [0x1f, 0x8b, ..] => Err(not_the_file("gzip")),
            [b'<' | b'{', ..] => Err(not_the_file("markup or JSON")),
            _ => Ok(()),
        }
    }

    pub fn finish(&self) -> Result<(), FailedAttempt> {
        if self.start.is_empty() && !self.takes_anything {
            return Err(not_the_file("empty"));
        }
        if !self.expects_pdf {
            return Ok(());
        }
        let starts_well = memmem::find(&self.start, b"%PDF-").is_some();
        let is_text = self.start.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace());
        if !starts_well && (is_text || self.framing != Framing::Length) {
            return Err(not_the_file("no PDF"));
        }
        // An amended PDF has several ends, so where a cut is likeliest only the very last bytes count.
        let is_padding = |byte: &&u8| **byte == 0 || byte.is_ascii_whitespace();
        let unpadded = &self.end[..self.end.len() - self.end.iter().rev().take_while(is_padding).count()];
        let ends_well = match self.framing {
            Framing::Length => true,
            Framing::Marked => memmem::find(unpadded, b"%%EOF").is_some(),
            Framing::None => unpadded.ends_with(b"%%EOF"),
        };
        if !ends_well {
            return Err(FailedAttempt::new(
                FailureMode::Lost,
                Failure::new(ErrorKind::Transport, "the PDF was cut short"),
            ));
        }
        Ok(())
    }
}

fn not_the_file(found: &str) -> FailedAttempt {
    let cause = format!("the response is {found}, and not the expected file; `bytes()` takes it as it is");
    FailedAttempt::new(FailureMode::Unusable, Failure::new(ErrorKind::Decode, cause))
}
