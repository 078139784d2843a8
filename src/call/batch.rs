//! Many deduplicated writes as one job.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::stream::{BoxStream, FuturesUnordered, Stream, StreamExt};

use super::batch_report::Report;
use super::read::Decode;
use super::rows::ReadRow;
use crate::engine::lane::Lane;
use crate::engine::run::Invocation;
use crate::report::action::{Action, Advice};
use crate::report::error::{Assessment, Error};
use crate::report::failure::Failure;
use crate::report::history::History;
use crate::report::kind::ErrorKind;
use crate::report::response::Response;
use crate::request::draft::Draft;

type Finished<T> = (String, Result<Response<T>, Error>);
type Running<T> = BoxFuture<'static, Finished<T>>;
/// A row that could not be read has only its place, and the error.
type Started<T> = Result<Running<T>, (String, Error)>;

/// A batch: a [`Stream`] of each row's id and result, in the order in which they finish.
///
/// It takes rows only as it needs them, and has at most twice
/// [`max_in_flight`](crate::ClientBuilder::max_in_flight) under way. At the first [`Action::Halt`], a row that
/// is an `Err`, or a shutdown, it takes no more and lets those finish. Run again, it sends nothing twice.
///
/// ```
/// use bonafide_sdk::types::CreateEnvelope;
///
/// # #[tokio::main] async fn main() {
/// # let fake = bonafide_sdk::testing::FakeServer::start().await;
/// # let client = fake.client();
/// let rows = (1..=3).map(|number| {
///     let person = format!("employee{number}@example.com");
///     (format!("handbook-v7-{number}"), CreateEnvelope::new("tpl_handbook").recipients([person]))
/// });
/// let report = client.envelopes().create_many(rows).report().await;
/// assert_eq!(report.to_string(), "3 created, 0 already sent, 0 failed, 0 in doubt");
/// # }
/// ```
#[must_use = "a batch does nothing until it is read"]
pub struct Batch<'a, T> {
    /// `None` once it takes no more.
    rows: Option<BoxStream<'a, Started<T>>>,
    running: FuturesUnordered<Running<T>>,
    most_running: usize,
    stopping: BoxFuture<'static, ()>,
    is_halted: bool,
}

impl<'a, T: Send + 'static> Batch<'a, T> {
    /// `fill` writes a row into a copy of `template`'s draft.
    #[allow(dead_code, reason = "a document need not have a deduplicated operation")]
    pub(crate) fn new<Body: 'a>(
        template: Box<Invocation>,
        rows: BoxStream<'a, ReadRow<Body>>,
        decode: Decode<T>,
        fill: fn(&mut Draft, String, Body),
    ) -> Self {
        let engine = template.engine.clone();
        let lane = Lane::default();
        let calls = rows.enumerate().map(move |(index, row)| {
            let (id, body) = row.map_err(|why| (format!("row {}", index + 1), unreadable(&why)))?;
            let mut invocation = template.clone();
            fill(&mut invocation.draft, id.clone(), body);
            Ok(lane.scope(super::perform(invocation, decode)).map(|result| (id, result)).boxed())
        });
        Self {
            rows: Some(calls.boxed()),
            running: FuturesUnordered::new(),
            // Enough that a row which backs off leaves no permit idle, and few enough to leave room in the queue.
            most_running: engine.max_in_flight.saturating_mul(2),
            stopping: engine.stopping.clone().cancelled_owned().boxed(),
            is_halted: false,
        }
    }

    /// The next row to finish, or `None` at the end. Cancelling the wait loses nothing.
    pub async fn next(&mut self) -> Option<(String, Result<Response<T>, Error>)> {
        StreamExt::next(self).await
    }

    /// Whether an [`Action::Halt`] or a shutdown has stopped it from taking rows.
    pub fn is_halted(&self) -> bool {
        self.is_halted
    }

    /// Runs the batch to its end, and sums it up.
    pub async fn report(self) -> Report {
        self.report_with(|_, _| {}).await
    }

    /// As [`report`](Self::report), and shows each row to `inspect` as it finishes: to move a progress bar, or
    /// to store an envelope's id.
    pub async fn report_with(mut self, mut inspect: impl FnMut(&str, &Result<Response<T>, Error>)) -> Report {
        let mut report = Report::default();
        while let Some((id, result)) = self.next().await {
            inspect(&id, &result);
            report.add(id, result);
        }
        Report { halted: self.is_halted, ..report }
    }
}

/// A source that has failed may fail for ever, or skip rows, so the batch does not read on.
fn unreadable(why: &str) -> Error {
    let failure = Failure::new(ErrorKind::Input, format!("the batch's next row cannot be read: {why}"));
    let assessment =
        Assessment { advice: Advice::Plain(Action::Halt), ..Assessment::not_applied(failure.kind) };
    Error::new(failure, History::default(), assessment)
}

impl<T> Batch<'_, T> {
    fn halt(&mut self) {
        (self.rows, self.is_halted) = (None, true);
    }
}

impl<T> Stream for Batch<'_, T> {
    type Item = Finished<T>;

    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Finished<T>>> {
        let this = self.get_mut();
        if this.rows.is_some() && this.stopping.poll_unpin(cx).is_ready() {
            this.halt();
        }
        while let Some(rows) = this.rows.as_mut().filter(|_| this.running.len() < this.most_running) {
            match rows.poll_next_unpin(cx) {
                Poll::Ready(Some(Ok(call))) => this.running.push(call),
                Poll::Ready(Some(Err((place, error)))) => {
                    this.halt();
                    return Poll::Ready(Some((place, Err(error))));
                }
                Poll::Ready(None) => this.rows = None,
                Poll::Pending => break,
            }
        }
        let next = this.running.poll_next_unpin(cx);
        match &next {
            Poll::Ready(Some((_, Err(error)))) if error.action() == Action::Halt => this.halt(),
            Poll::Ready(None) if this.rows.is_some() => return Poll::Pending,
            _ => {}
        }
        next
    }
}

impl<T> fmt::Debug for Batch<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch").field("running", &self.running.len()).finish_non_exhaustive()
    }
}
