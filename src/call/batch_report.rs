//! The sum of a batch.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::result::action::{Action, Outcome};
use crate::result::error::Error;
use crate::result::failure::ErrorKind;
use crate::result::idempotency_key::IdempotencyKey;
use crate::result::response::Response;

/// What became of a [`Batch`](crate::Batch)'s rows.
///
/// It prints as one line, such as `4996 succeeded (800 already sent), 2 failed, 1 in doubt, 1 in conflict`.
///
/// It serialises under its fields' names. Each row of `failed` and `in_doubt` becomes an object with its `id`, and its
/// error's `kind`, `outcome`, `action`, `status`, `request_id`, `idempotency_key` and `message`.
///
/// A batch has no other way to tell of a failure, so the compiler warns of a report that is dropped unread:
///
/// ```compile_fail
/// # #![deny(unused_must_use)]
/// # async fn void(client: bonafide_sdk::Client) {
/// client.batch([("offer", client.envelopes().void("env_1"))]).report().await;
/// # }
/// ```
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
#[must_use = "only the report tells of rows that failed or are in doubt, and of a halt"]
pub struct Report {
    /// Rows that this run carried out: for `create_many`, the envelopes that it sent.
    pub created: usize,
    /// Creates that the server had already: from an earlier run, or from an attempt that failed after its work.
    pub already_sent: usize,
    /// Writes that certainly took no effect, and reads that gave no result, each with its id.
    #[serde(serialize_with = "serialize_rows")]
    pub failed: Vec<(String, Error)>,
    /// Writes that this run or an earlier one may have carried out. Each error's [`action`](Error::action) says
    /// how to settle it. A [`Conflict`](ErrorKind::Conflict) is here too, since something was sent under its id.
    #[serde(serialize_with = "serialize_rows")]
    pub in_doubt: Vec<(String, Error)>,
    /// The batch stopped taking rows. Those that it had not taken are in none of the counts.
    pub halted: bool,
    /// Why it halted, in words.
    pub halt_reason: Option<String>,
}

impl Report {
    /// How many rows are done: `created` and `already_sent` together.
    pub fn succeeded(&self) -> usize {
        self.created + self.already_sent
    }

    pub(super) fn add<T>(&mut self, id: String, result: Result<Response<T>, Error>) {
        match result.map_err(Error::shrunk) {
            Ok(response) if response.meta().deduplicated() => self.already_sent += 1,
            Ok(_) => self.created += 1,
            Err(error) => match error.outcome() {
                _ if is_conflict(&error) => self.in_doubt.push((id, error)),
                // A read is made for its result, so one that the server served has failed all the same.
                _ if !error.is_write() => self.failed.push((id, error)),
                Outcome::Applied if error.deduplicated() => self.already_sent += 1,
                Outcome::Applied => self.created += 1,
                Outcome::NotApplied => self.failed.push((id, error)),
                Outcome::Unknown => self.in_doubt.push((id, error)),
            },
        }
    }
}

fn is_conflict(error: &Error) -> bool {
    error.kind() == ErrorKind::Conflict
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} succeeded", self.succeeded())?;
        if self.already_sent > 0 {
            write!(f, " ({} already sent)", self.already_sent)?;
        }
        let conflicts = self.in_doubt.iter().filter(|(_, error)| is_conflict(error)).count();
        write!(f, ", {} failed, {} in doubt", self.failed.len(), self.in_doubt.len() - conflicts)?;
        if conflicts > 0 {
            write!(f, ", {conflicts} in conflict")?;
        }
        self.halt_reason.as_ref().map_or(Ok(()), |why| write!(f, "; halted: {why}"))
    }
}

fn serialize_rows<S: Serializer>(rows: &[(String, Error)], serializer: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct SerializedRow<'a> {
        id: &'a str,
        kind: ErrorKind,
        outcome: Outcome,
        action: Action,
        status: Option<u16>,
        request_id: Option<&'a str>,
        idempotency_key: Option<&'a IdempotencyKey>,
        message: String,
    }

    serializer.collect_seq(rows.iter().map(|(id, error)| SerializedRow {
        id,
        kind: error.kind(),
        outcome: error.outcome(),
        action: error.action(),
        status: error.status().map(|status| status.as_u16()),
        request_id: error.request_id(),
        idempotency_key: error.idempotency_key(),
        message: error.to_string(),
    }))
}
