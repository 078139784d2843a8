//! Many calls as one job.

use std::fmt;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use futures_util::stream::{BoxStream, FuturesUnordered, Stream, StreamExt};
use tracing::Instrument;

use super::batch_report::Report;
use super::halt::{Halt, Opening};
use super::read::ReadBody;
use super::rows::ReadRow;
use crate::engine::Engine;
use crate::engine::lane::Lane;
use crate::engine::run::Invocation;
use crate::request::draft::Draft;
use crate::result::action::{Action, Advice};
use crate::result::error::{Assessment, Error, History};
use crate::result::failure::{ErrorKind, Failure};
use crate::result::response::Response;

/// Rows under way for each of the client's permits: enough that none is idle, and few enough that a bad API key
/// costs little.
const ROWS_A_PERMIT: usize = 2;
/// The same with the rows that are being retried, each of which may be there for minutes.
const MOST_ROWS_A_PERMIT: usize = 50;

type CallResult<T> = Result<Response<T>, Error>;
/// Gives the row's index, its id and its result.
type Running<'a, T> = BoxFuture<'a, (usize, String, CallResult<T>)>;

/// A batch: a [`Stream`] of each row's id and result, in the order in which they finish. It comes from
/// [`Client::batch`](crate::Client::batch) or `create_many`.
///
/// It takes rows only as it needs them, so its memory is bounded, and it rides out an outage of up to 15 minutes.
/// Bad rows among good ones do not stop it. It *halts*, taking no more rows and letting the others finish, if:
///
/// - a row ends in [`Action::Halt`], as with a bad API key;
/// - the server has shown no sign of life for 15 minutes;
/// - rows 1 to 100 all fail, as with a wrong base URL or template. A conflict or a 409 does not count as failing;
/// - a row is an `Err`, or the client is shut down.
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
/// assert_eq!(report.to_string(), "3 succeeded, 0 failed, 0 in doubt");
/// # }
/// ```
#[must_use = "a batch does nothing until it is read"]
pub struct Batch<'a, T> {
    /// `None` once it takes no more.
    rows: Option<BoxStream<'a, Result<Running<'a, T>, String>>>,
    taken: usize,
    running: FuturesUnordered<Running<'a, T>>,
    permits: usize,
    lane: Lane,
    opening: Opening,
    stopping: BoxFuture<'static, ()>,
    halt_reason: Option<String>,
}

impl<'a, T: Send + 'a> Batch<'a, T> {
    pub(crate) fn new<F>(engine: &Engine, rows: impl Stream<Item = ReadRow<F>> + Send + 'a) -> Self
    where
        F: Future<Output = CallResult<T>> + Send + 'a,
    {
        let rows = rows.enumerate().map(|(index, row)| {
            let (id, call) = row?;
            let call = call.instrument(tracing::info_span!("row", id));
            Ok(call.map(move |result| (index, id, result)).boxed())
        });
        Self {
            rows: Some(rows.boxed()),
            taken: 0,
            running: FuturesUnordered::new(),
            permits: engine.max_in_flight,
            lane: Lane::default(),
            opening: Opening::default(),
            stopping: engine.stopping.clone().cancelled_owned().boxed(),
            halt_reason: None,
        }
    }

    /// The batch of a `create_many`. `fill` writes a row into a copy of `template`'s draft.
    #[allow(dead_code, reason = "a document need not have a deduplicated operation")]
    pub(crate) fn from_template<Body: 'a>(
        template: Box<Invocation>,
        rows: BoxStream<'a, ReadRow<Body>>,
        decode: ReadBody<T>,
        fill: fn(&mut Draft, String, Body),
    ) -> Self {
        let engine = template.engine.clone();
        let calls = rows.map(move |row| {
            let ((id, body), mut invocation) = (row?, template.clone());
            fill(&mut invocation.draft, id.clone(), body);
            Ok((id, super::perform(invocation, decode)))
        });
        Self::new(&engine, calls)
    }
}

impl<T> Batch<'_, T> {
    /// The next row to finish, or `None` at the end. Cancelling the wait loses nothing.
    pub async fn next(&mut self) -> Option<(String, Result<Response<T>, Error>)> {
        StreamExt::next(self).await
    }

    /// Whether it has halted, and so takes no more rows.
    pub fn is_halted(&self) -> bool {
        self.halt_reason.is_some()
    }

    /// Why it has halted, if it has.
    pub fn halt_reason(&self) -> Option<&str> {
        self.halt_reason.as_deref()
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
        Report { halted: self.is_halted(), halt_reason: self.halt_reason, ..report }
    }

    fn poll_rows(&mut self, cx: &mut Context<'_>) -> Poll<Option<(String, CallResult<T>)>> {
        if self.rows.is_some() && self.stopping.poll_unpin(cx).is_ready() {
            self.halt(Halt::Shutdown);
        }
        while self.has_room(cx.waker())
            && let Some(rows) = &mut self.rows
            && let Poll::Ready(row) = rows.poll_next_unpin(cx)
        {
            self.taken += 1;
            match row {
                Some(Ok(call)) => self.running.push(call),
                Some(Err(why)) => {
                    let place = format!("row {}", self.taken);
                    self.halt(Halt::Unreadable(&place, &why));
                    return Poll::Ready(Some((place, Err(unreadable(&why)))));
                }
                None => self.rows = None,
            }
        }
        match self.running.poll_next_unpin(cx) {
            Poll::Ready(Some((index, id, result))) => {
                self.judge(index, &id, &result);
                Poll::Ready(Some((id, result)))
            }
            Poll::Ready(None) if self.rows.is_none() => Poll::Ready(None),
            _ => Poll::Pending,
        }
    }

    fn has_room(&self, waker: &Waker) -> bool {
        let [usual, most] = [ROWS_A_PERMIT, MOST_ROWS_A_PERMIT].map(|rows| self.permits.saturating_mul(rows));
        // Or rows that fail quickly would run through the whole input while one of the first fails slowly.
        if self.opening.is_undecided() && self.taken >= usual.max(Opening::ROWS) {
            return false;
        }
        self.running.len() < usual.saturating_add(self.lane.retrying(waker)).min(most)
    }

    fn judge(&mut self, index: usize, id: &str, result: &CallResult<T>) {
        let has_failed_from_the_start = self.opening.record(index, result.as_ref().err());
        match result {
            Err(error) if error.action() == Action::Halt => {
                self.halt(Halt::Row(id, error));
                self.lane.give_up();
            }
            Err(error) if self.lane.has_given_up() => self.halt(Halt::Outage(error)),
            Err(error) if has_failed_from_the_start => self.halt(Halt::Opening(id, error)),
            _ => {}
        }
    }

    fn halt(&mut self, halt: Halt<'_>) {
        self.rows = None;
        if self.halt_reason.is_none() {
            halt.warn();
            self.halt_reason = Some(halt.to_string());
        }
    }
}

impl<T> Stream for Batch<'_, T> {
    type Item = (String, Result<Response<T>, Error>);

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        // The source is in the lane too, so that a list which feeds the batch rides out the same outages.
        let lane = self.lane.clone();
        pin!(lane.scope(poll_fn(|cx| self.poll_rows(cx)))).poll(cx)
    }
}

/// A source that has failed may fail for ever, or skip rows, so the batch does not read on.
fn unreadable(why: &str) -> Error {
    let failure = Failure::new(ErrorKind::Input, format!("the batch's next row cannot be read: {why}"));
    let assessment =
        Assessment { advice: Advice::Plain(Action::Halt), ..Assessment::not_applied(failure.kind) };
    Error::new(failure, History::default(), assessment)
}

impl<T> fmt::Debug for Batch<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch").field("running", &self.running.len()).finish_non_exhaustive()
    }
}
