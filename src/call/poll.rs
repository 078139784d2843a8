//! Repeating a GET until its response is the one wanted.

use std::time::Duration;

use http::Method;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::{Call, perform};
use crate::engine::deadline::after;
use crate::engine::trace;
use crate::result::error::{Error, History};
use crate::result::failure::{ErrorKind, Failure};
use crate::result::response::Response;

const FIRST_INTERVAL: Duration = Duration::from_millis(250);
const LONGEST_INTERVAL: Duration = Duration::from_secs(30);
/// The last look is taken this long before the timeout, to leave time for its response.
const LAST_LOOK: Duration = Duration::from_secs(1);

/// Polling.
impl<T: Send + Sync + 'static, P> Call<T, P> {
    /// Repeats this GET until `done` accepts the response.
    ///
    /// The interval starts at 250 ms and grows by half each time, up to 30 s. An outage does not end the
    /// wait; an error that will not pass, such as a 404, does. After `timeout` the error is of kind
    /// [`Timeout`](ErrorKind::Timeout), and [`Error::last_seen`] has the last response.
    ///
    /// ```
    /// use std::time::Duration;
    /// use bonafide_sdk::types::{Envelope, EnvelopeId};
    ///
    /// # async fn wait(client: bonafide_sdk::Client, id: EnvelopeId) -> Result<(), bonafide_sdk::Error> {
    /// let settled = client.envelopes().get(&id).poll_until(Duration::from_secs(600), Envelope::is_closed);
    /// println!("{:?}", settled.await?.status);
    /// # Ok(()) }
    /// ```
    pub async fn poll_until(
        self,
        timeout: Duration,
        mut done: impl FnMut(&T) -> bool,
    ) -> Result<Response<T>, Error> {
        let invocation = self.state.into_invocation()?;
        let (history, stopping) = (invocation.draft.history(), &invocation.engine.stopping);
        if invocation.draft.operation.method != Method::GET {
            return Err(Error::not_applied(
                Failure::new(ErrorKind::Input, "only a GET can be polled"),
                history,
            ));
        }
        let end = after(Instant::now(), timeout);
        let mut interval = FIRST_INTERVAL;
        let (mut last_seen, mut last_failure, mut attempts) = (None, None::<Error>, 0u32);

        let error = loop {
            let Ok(look) = timeout_at(end, perform(invocation.clone(), self.decode)).await else {
                break timed_out(
                    timeout,
                    last_failure,
                    History { attempts: attempts.saturating_add(1), ..history },
                );
            };
            attempts = attempts
                .saturating_add(look.as_ref().map_or_else(Error::attempts, |seen| seen.meta.attempts()));
            match look {
                Ok(response) if done(&response) => return Ok(response),
                Ok(response) => (last_seen, last_failure) = (Some(response), None),
                Err(error) if error.is_transient() && !stopping.is_cancelled() => last_failure = Some(error),
                Err(error) => break error,
            }

            let now = Instant::now();
            let asked = last_failure.as_ref().and_then(Error::retry_after).unwrap_or_default();
            let until_last_look = (end - now).checked_sub(LAST_LOOK).filter(|wait| *wait >= FIRST_INTERVAL);
            let wait = until_last_look.map_or(interval, |wait| wait.min(interval)).max(asked);
            trace::polling(wait);
            // After a shutdown the next look fails at once, and so ends the loop.
            stopping.run_until_cancelled(sleep_until(after(now, wait).min(end))).await;
            if Instant::now() >= end {
                break timed_out(timeout, last_failure, History { attempts, ..history });
            }
            interval = interval.mul_f64(1.5).min(LONGEST_INTERVAL);
        };
        Err(error.after_seeing(last_seen.map(Response::into_inner)))
    }
}

fn timed_out(timeout: Duration, last_failure: Option<Error>, history: History) -> Error {
    let failure = Failure::new(ErrorKind::Timeout, format!("the condition was not met within {timeout:?}"));
    let failure = match last_failure {
        Some(last) => Failure { retry_after: last.retry_after(), ..failure }
            .giving_up(format!("the last look failed: {}", last.summary()))
            .with_source(last),
        None => failure,
    };
    Error::not_applied(failure, history)
}
