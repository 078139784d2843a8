//! Lists as streams that fetch one page ahead of their reader.

use bytes::Bytes;
use futures_util::future::{BoxFuture, Either};
use futures_util::{FutureExt, Stream, StreamExt, future, stream};
use http::StatusCode;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::next_page::Trail;
use super::page_parts::PageParts;
use super::streaming::Streaming;
use super::{Call, State, perform, read};
use crate::engine::run::Invocation;
use crate::model::json::Unreadable;
use crate::request::operation::{List, Paging};
use crate::result::error::Error;
use crate::result::failure::{ErrorKind, Failure};
use crate::result::response::Response;

/// Lists. Awaiting one gives a single page.
impl<T: Send + 'static, P: 'static> Call<T, P> {
    /// Every item of the list, in order. The next page is fetched while you work through this one.
    ///
    /// The list is never silently short or endless, and never gives a page twice. If it cannot be followed, the items in hand come
    /// first, and then an error of kind [`Paging`](ErrorKind::Paging). The deadline is per page.
    pub fn items(self) -> Streaming<P::Item>
    where
        P: List<Page = T>,
    {
        let read = self.decode;
        let pages = walk(self.state, P::PAGING, move |status, items: Vec<P::Item>, parts| {
            // A page that lacks a required cursor is unreadable, and not the last one.
            read(status, &parts.emptied(&P::PAGING)).map(|_| items)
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
        let read = self.decode;
        Streaming::new(walk(self.state, P::PAGING, move |status, _: Vec<IgnoredAny>, parts| {
            read(status, &parts.body)
        }))
    }
}

/// `assemble` makes what the reader gets of a page, from its items read as `I`.
fn walk<T, I: DeserializeOwned, U: Send + 'static>(
    call: State<T>,
    paging: Paging,
    assemble: impl Fn(StatusCode, Vec<I>, &PageParts) -> Result<U, Unreadable> + Send + Sync + 'static,
) -> impl Stream<Item = Result<Response<U>, Error>> + Send {
    // It is taken apart first, so that a page without its items is a fault of paging, not of decoding.
    let read = move |status, bytes: &Bytes| {
        let Some((items, parts)) = PageParts::split(bytes, &paging)? else { return Ok(None) };
        Ok(Some((assemble(status, items, &parts)?, parts)))
    };
    let invocation = match call.into_invocation() {
        Ok(invocation) => invocation,
        Err(error) => return Either::Right(stream::iter([Err(error)])),
    };
    let walker = Walker {
        trail: Trail::new(paging, &invocation.draft.query),
        next: Some(perform(invocation.clone(), read::bytes).boxed()),
        invocation,
    };
    Either::Left(stream::unfold((walker, read), |(mut walker, read)| async move {
        let page = walker.next.take()?.await.and_then(|response| walker.turn_page(response, &read));
        Some((page, (walker, read)))
    }))
}

struct Walker {
    invocation: Box<Invocation>,
    trail: Trail,
    /// `None` at the end.
    next: Option<BoxFuture<'static, Result<Response<Bytes>, Error>>>,
}

impl Walker {
    /// Reads a page and sends for the next. A page waits as bytes, which take less room than its items.
    fn turn_page<T>(
        &mut self,
        Response { body: bytes, meta }: Response<Bytes>,
        read: impl Fn(StatusCode, &Bytes) -> Result<Option<(T, PageParts)>, Unreadable>,
    ) -> Result<Response<T>, Error> {
        let Response { body: page, meta } = read::response(meta, &bytes, read)?;
        let broken =
            |why: String| meta.clone().into_error(Failure::new(ErrorKind::Paging, why), bytes.clone());
        let (body, parts) =
            page.ok_or_else(|| broken(format!("a page has no `{}` array", self.trail.paging.items)))?;
        self.trail.check_new(&parts).map_err(broken)?;

        self.next =
            match self.trail.follow(&parts, meta.headers(), &self.invocation.draft.query).map_err(broken) {
                Ok(Some(parameters)) => {
                    self.invocation.draft.overlay_query(parameters);
                    // One poll starts the call's task, which then makes progress while the reader is busy.
                    let mut ahead = perform(self.invocation.clone(), read::bytes).boxed();
                    Some((&mut ahead).now_or_never().map_or(ahead, |result| future::ready(result).boxed()))
                }
                Ok(None) => None,
                Err(error) => Some(future::ready(Err(error)).boxed()),
            };
        Ok(Response { body, meta })
    }
}
