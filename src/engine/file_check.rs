//! Keeping anything but the whole, expected file from being taken for a download.

use http::header::CONTENT_ENCODING;
use memchr::memmem;

use super::event::{Event, Failed};
use crate::report::failure::Failure;
use crate::report::head::Head;
use crate::report::kind::ErrorKind;

const PDF: &str = "application/pdf";
/// How far into a file readers look for the PDF header.
const EDGE: usize = 1024;

pub(super) struct FileCheck {
    /// The caller takes any response as it is.
    takes_anything: bool,
    expects_pdf: bool,
    is_labelled_pdf: bool,
    has_length: bool,
    start: Vec<u8>,
    end: Vec<u8>,
}

impl FileCheck {
    pub fn begin(accept: &str, head: &Head, length: Option<u64>) -> Result<Self, Failed> {
        let (takes_anything, media_type) = (accept.contains("*/*"), head.media_type());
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
            is_labelled_pdf: media_type == PDF,
            has_length: length.is_some(),
            start: Vec::new(),
            end: Vec::new(),
        })
    }

    pub fn chunk(&mut self, chunk: &[u8]) -> Result<(), Failed> {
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

    pub fn finish(&self) -> Result<(), Failed> {
        if self.start.is_empty() && !self.takes_anything {
            return Err(not_the_file("empty"));
        }
        if !self.expects_pdf {
            return Ok(());
        }
        let starts_well = memmem::find(&self.start, b"%PDF-").is_some();
        let is_text = self.start.iter().all(|byte| !byte.is_ascii_control() || byte.is_ascii_whitespace());
        if !starts_well && (!self.has_length || is_text && !self.is_labelled_pdf) {
            return Err(not_the_file("no PDF"));
        }
        // With no length, the end of the connection looks like the end of the file.
        let last = self.end.iter().rposition(|byte| *byte != 0 && !byte.is_ascii_whitespace());
        if !self.has_length && !last.is_some_and(|last| self.end[..=last].ends_with(b"%%EOF")) {
            return Err(Failed::new(
                Event::Lost,
                Failure::new(ErrorKind::Transport, "the PDF was cut short"),
            ));
        }
        Ok(())
    }
}

fn not_the_file(found: &str) -> Failed {
    let cause = format!("the response is {found}, and not the expected file; `bytes()` takes it as it is");
    Failed::new(Event::Unusable, Failure::new(ErrorKind::Decode, cause))
}
