//! The sum of a batch.

use std::fmt;

use crate::report::error::Error;
use crate::report::outcome::Outcome;
use crate::report::response::Response;

/// What became of a [`Batch`](crate::Batch)'s rows. It prints as one line.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Rows that this run sent.
    pub created: usize,
    /// Rows that the server had already: from an earlier run, or from an attempt that failed after its work.
    pub already_sent: usize,
    /// Rows that were not sent, each with its id.
    pub failed: Vec<(String, Error)>,
    /// Rows that this run or an earlier one may have sent. Another run settles them, once
    /// the cause has passed.
    pub in_doubt: Vec<(String, Error)>,
    /// An [`Action::Halt`](crate::Action::Halt) or a shutdown stopped the batch from taking rows. Those that it
    /// had not taken are in none of the counts.
    pub halted: bool,
}

impl Report {
    pub(super) fn add<T>(&mut self, id: String, result: Result<Response<T>, Error>) {
        match result {
            Ok(response) if response.meta().deduplicated() => self.already_sent += 1,
            Ok(_) => self.created += 1,
            Err(error) => match error.outcome() {
                Outcome::Applied if error.deduplicated() => self.already_sent += 1,
                Outcome::Applied => self.created += 1,
                Outcome::NotApplied => self.failed.push((id, error)),
                Outcome::Unknown => self.in_doubt.push((id, error)),
            },
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { created, already_sent, failed, in_doubt, halted } = self;
        let (failed, in_doubt, halted) =
            (failed.len(), in_doubt.len(), if *halted { "; halted" } else { "" });
        write!(
            f,
            "{created} created, {already_sent} already sent, {failed} failed, {in_doubt} in doubt{halted}"
        )
    }
}
