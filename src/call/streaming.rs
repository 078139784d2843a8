//! The stream that lists and downloads return.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_util::stream::{BoxStream, Stream, StreamExt};

use crate::result::error::Error;

/// A [`Stream`] of items, pages or chunks. It ends after its first error, and stops fetching when dropped.
///
/// It works with any stream-combinator crate, and [`next`](Self::next) needs none.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), bonafide_sdk::Error> {
/// # let fake = bonafide_sdk::testing::FakeServer::start().await;
/// # let client = fake.client();
/// let mut envelopes = client.envelopes().list().items();
/// while let Some(envelope) = envelopes.next().await {
///     println!("{}", envelope?.id);
/// }
/// # Ok(()) }
/// ```
#[must_use = "a stream does nothing until it is read"]
pub struct Streaming<T>(Option<BoxStream<'static, Result<T, Error>>>);

impl<T> Streaming<T> {
    pub(crate) fn new(stream: impl Stream<Item = Result<T, Error>> + Send + 'static) -> Self {
        Self(Some(stream.boxed()))
    }

    /// The next value, or `None` at the end. Cancelling the wait loses nothing.
    pub async fn next(&mut self) -> Option<Result<T, Error>> {
        StreamExt::next(self).await
    }
}

impl<T> Stream for Streaming<T> {
    type Item = Result<T, Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let Some(stream) = &mut self.0 else { return Poll::Ready(None) };
        let next = stream.poll_next_unpin(cx);
        if let Poll::Ready(None | Some(Err(_))) = next {
            self.0 = None;
        }
        next
    }
}

impl<T> fmt::Debug for Streaming<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Streaming").finish_non_exhaustive()
    }
}
