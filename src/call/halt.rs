//! Why a batch halts.

use std::fmt;

use http::StatusCode;

use crate::result::action::Action;
use crate::result::error::Error;
use crate::result::failure::ErrorKind;

/// Each text that comes first is a row's id, or its place if it has none.
pub(super) enum Halt<'a> {
    /// No call can succeed, as this row has shown.
    Row(&'a str, &'a Error),
    Outage(&'a Error),
    /// This row was the last of the [`Opening`] to fail.
    Opening(&'a str, &'a Error),
    Unreadable(&'a str, &'a str),
    Shutdown,
}

impl Halt<'_> {
    /// A trace holds no body, so this leaves out the server's prose and the text of a row.
    pub fn warn(&self) {
        let (reason, row, error) = match *self {
            Self::Row(id, error) => ("no call can succeed", Some(id), Some(error)),
            Self::Outage(error) => ("the outage has lasted too long", None, Some(error)),
            Self::Opening(id, error) => ("its first rows have all failed", Some(id), Some(error)),
            Self::Unreadable(place, _) => ("a row cannot be read", Some(place), None),
            Self::Shutdown => ("the client was shut down", None, None),
        };
        let cause = error.map(|error| match (error.status(), error.problem()) {
            (Some(status), Some(problem)) => format!("{status}: {}", problem.kind().name()),
            (Some(status), None) if !status.is_success() => status.to_string(),
            _ => error.summary().to_owned(),
        });
        tracing::warn!(operation = error.map(Error::operation), row, cause, "the batch has halted: {reason}");
    }
}

impl fmt::Display for Halt<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Row(id, error) => write!(f, "no call can succeed, as {id} showed: {}", error.summary()),
            Self::Outage(error) => write!(f, "the outage has lasted too long: {}", error.summary()),
            Self::Opening(id, error) => {
                write!(f, "its first {} rows all failed, such as {id}: {}", Opening::ROWS, error.summary())
            }
            Self::Unreadable(place, why) => write!(f, "{place} cannot be read: {why}"),
            Self::Shutdown => f.write_str("the client was shut down"),
        }
    }
}

/// A batch's first rows. If they all fail, the fault is the job's and not theirs.
///
/// They go by input order, since failures tend to finish first.
#[derive(Default)]
pub(super) struct Opening {
    failed: usize,
    has_passed: bool,
}

impl Opening {
    pub const ROWS: usize = 100;

    pub fn is_undecided(&self) -> bool {
        !self.has_passed && self.failed < Self::ROWS
    }

    /// Records how a row ended, and says whether the first rows have now all failed.
    pub fn record(&mut self, index: usize, error: Option<&Error>) -> bool {
        // An earlier run's work leaves conflicts, and a rerun must get past them.
        let counts = |error: &Error| {
            error.action() != Action::Done
                && error.kind() != ErrorKind::Conflict
                && error.status() != Some(StatusCode::CONFLICT)
        };
        match error {
            _ if index >= Self::ROWS => {}
            Some(error) if counts(error) => self.failed += 1,
            _ => self.has_passed = true,
        }
        self.failed == Self::ROWS
    }
}
