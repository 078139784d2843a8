//! Lists as streams that fetch one page ahead of their reader.

use std::mem;
use std::panic::resume_unwind;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, future::Either, stream};
use http::StatusCode;
use serde::de::{DeserializeOwned, IgnoredAny};
use tokio::task::JoinSet;
use tracing::Instrument;
use tracing::instrument::WithSubscriber;

use crate::call::{Call, perform};
use crate::client::Client;
use crate::draft::Draft;
use crate::error::{Error, ErrorKind};
use crate::model::json::Unreadable;
use crate::next_page::Trail;
use crate::operation::{List, Paging};
use crate::outline::Outline;
use crate::read;
use crate::response::Response;
use crate::streaming::Streaming;

/// Lists. Awaiting one gives a single page.
impl<T: Send + 'static, P: 'static> Call<T, P> {
    /// Every item of the list, in order. The next page is fetched while you work through this one.
    ///
    /// The list is never silently short or endless. If it cannot be followed, the items in hand come
    /// first, and then an error of kind [`Paging`](ErrorKind::Paging). The deadline is per page.
    pub fn items(self) -> Streaming<P::Item>
    where
        P: List<Page = T>,
    {
        let read = self.read;
        let pages = self.walk(P::PAGING, move |status, items: Vec<P::Item>, outline| {
            // A page that lacks a required cursor is unreadable, and not the last one.
            read(status, &outline.emptied(&P::PAGING)).map(|_| items)
        });
        Streaming::new(pages.flat_map(|page| match page {
            Ok(items) => Either::Left(stream::iter(items.body).map(Ok)),
            Err(error) => Either::Right(stream::iter([Err(error)])),
        }))
    }

    /// Every page of the list, fetched as for [`items`](Self::items). Keep a page's cursor to resume there.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), bonafide_sdk::Error> {
    /// # let fake = bonafide_sdk::testing::FakeServer::start().await;
    /// # let client = fake.client();
    /// let mut pages = client.envelopes().list().limit(100).pages();
    /// while let Some(page) = pages.next().await {
    ///     let page = page?;
    ///     println!("{} envelopes; resume at {:?}", page.data.len(), page.next_cursor);
    /// }
    /// # Ok(()) }
    /// ```
    pub fn pages(self) -> Streaming<Response<T>>
    where
        P: List<Page = T>,
    {
        let read = self.read;
        Streaming::new(
            self.walk(P::PAGING, move |status, _: Vec<IgnoredAny>, outline| read(status, &outline.body)),
        )
    }

    /// `assemble` makes what the reader gets of a page, from its items read as `I`.
    fn walk<I: DeserializeOwned, U: Send + 'static>(
        self,
        paging: Paging,
        assemble: impl Fn(StatusCode, Vec<I>, &Outline) -> Result<U, Unreadable> + Send + Sync + 'static,
    ) -> impl Stream<Item = Result<Response<U>, Error>> + Send {
        // The outline goes first, so that a page without its items is a fault of paging, not of decoding.
        let read = move |status, bytes: &Bytes| {
            let Some((items, outline)) = Outline::split(bytes, &paging)? else { return Ok(None) };
            Ok(Some((assemble(status, items, &outline)?, outline)))
        };
        let walker = Walker {
            trail: Trail::new(paging, &self.draft.query),
            client: self.client,
            draft: self.draft,
            last_page: Bytes::new(),
            next: Step::First,
        };
        stream::unfold((walker, read), |(mut walker, read)| async move {
            let page = walker.take_answer().await?.and_then(|answer| walker.turn_page(answer, &read));
            Some((page, (walker, read)))
        })
    }
}

struct Walker {
    client: Client,
    draft: Draft,
    trail: Trail,
    last_page: Bytes,
    next: Step,
}

enum Step {
    First,
    /// A set of one, since a set aborts its tasks when it is dropped.
    Ahead(JoinSet<Result<Response<Bytes>, Error>>),
    Broken(Error),
    End,
}

impl Walker {
    async fn take_answer(&mut self) -> Option<Result<Response<Bytes>, Error>> {
        Some(match mem::replace(&mut self.next, Step::End) {
            Step::First => self.fetch().await,
            Step::Ahead(mut task) => match task.join_next().await? {
                Ok(answer) => answer,
                Err(stopped) if stopped.is_panic() => resume_unwind(stopped.into_panic()),
                Err(_) => Err(Error::new(ErrorKind::Paging, "the runtime shut down in the middle of a list")),
            },
            Step::Broken(error) => Err(error),
            Step::End => return None,
        })
    }

    /// Reads a page and sends for the next. A page waits as bytes, which take less room than its items.
    fn turn_page<T>(
        &mut self,
        Response { body: bytes, meta }: Response<Bytes>,
        read: impl Fn(StatusCode, &Bytes) -> Result<Option<(T, Outline)>, Unreadable>,
    ) -> Result<Response<T>, Error> {
        let Response { body: page, meta } = read::answer(meta, &bytes, read)?;
        let broken = |why: String| meta.clone().into_error(Error::new(ErrorKind::Paging, why), bytes.clone());
        let (body, outline) =
            page.ok_or_else(|| broken(format!("a page has no `{}` array", self.trail.paging.items)))?;

        self.next = match self.trail.follow(&outline, meta.headers(), &self.draft.query).map_err(broken) {
            Ok(Some(parameters)) => {
                self.draft.overlay_query(parameters);
                // A task of its own makes progress while the reader is busy, and not only while it waits.
                let mut task = JoinSet::new();
                task.spawn(self.fetch().in_current_span().with_current_subscriber());
                Step::Ahead(task)
            }
            Ok(None) => Step::End,
            // A server that ignores the paging parameter must not get its items to the reader twice.
            Err(error) if bytes == self.last_page => return Err(error),
            Err(error) => Step::Broken(error),
        };
        self.last_page = bytes;
        Ok(Response { body, meta })
    }

    fn fetch(&self) -> impl Future<Output = Result<Response<Bytes>, Error>> + use<> {
        perform(self.client.clone(), self.draft.clone(), read::bytes)
    }
}
