//! Downloads to a file or a stream, in constant memory.

use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use futures_util::stream::{self, PollNext};
use futures_util::{StreamExt, future};
use tokio::sync::mpsc;

use super::partial_file::PartialFile;
use super::stream_sink::StreamSink;
use super::streaming::Streaming;
use super::{Call, run_traced};
use crate::result::error::Error;
use crate::result::response::Response;

/// Downloads. Awaiting one gives its bytes in memory, up to
/// [`max_response_size`](crate::ClientBuilder::max_response_size).
impl<P> Call<Bytes, P> {
    /// Saves the download at `path`, and gives its length.
    ///
    /// The file appears whole or not at all. One that is already there is replaced only on success.
    ///
    /// ```
    /// # use bonafide_sdk::{Client, Error, types::EnvelopeId};
    /// # async fn save(client: Client, id: EnvelopeId) -> Result<(), Error> {
    /// let length = client.envelopes().download(&id).save_to("signed.pdf").await?;
    /// println!("{} bytes", *length);
    /// # Ok(()) }
    /// ```
    pub fn save_to<D: AsRef<Path>>(
        self,
        path: D,
    ) -> impl Future<Output = Result<Response<u64>, Error>> + Send + use<P, D> {
        let (invocation, path) = (self.state.into_invocation(), path.as_ref().to_owned());
        async move {
            let invocation = invocation?;
            let history = invocation.draft.history();
            let file = PartialFile::beside(&path).map_err(|failure| Error::not_applied(failure, history))?;
            let length = file.length.clone();
            run_traced(invocation, file, |Response { meta, .. }| {
                Ok(Response { body: length.load(Relaxed), meta })
            })
            .await
        }
    }

    /// The download as a stream of chunks.
    ///
    /// If it breaks off, it is fetched again and carries on where you were, after checking that the bytes
    /// up to there are the same. The time that you spend on a chunk does not count as silence. The file is
    /// whole only if the stream ends with no error.
    ///
    /// ```
    /// # use bonafide_sdk::{Client, Error, types::EnvelopeId};
    /// # async fn copy(client: Client, id: EnvelopeId) -> Result<(), Error> {
    /// let mut chunks = client.envelopes().download(&id).stream();
    /// while let Some(chunk) = chunks.next().await {
    ///     println!("{} bytes", chunk?.len());
    /// }
    /// # Ok(()) }
    /// ```
    pub fn stream(self) -> Streaming<Bytes> {
        let invocation = self.state.into_invocation();
        let (reader, mut chunks) = mpsc::channel(1);
        let download = stream::once(async move {
            let invocation = invocation?;
            let sink = StreamSink::new(reader, &invocation.engine);
            run_traced(invocation, sink, Ok).await
        });
        let chunks = stream::poll_fn(move |cx| chunks.poll_recv(cx)).map(Ok);
        let failure = download.filter_map(|result| future::ready(result.err())).map(Err);
        Streaming::new(stream::select_with_strategy(chunks, failure, |(): &mut ()| PollNext::Left))
    }
}
