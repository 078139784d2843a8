//! Repeating a GET until its answer is the one wanted.

use std::time::Duration;

use http::Method;
use tokio::time::{Instant, sleep_until, timeout_at};

use crate::call::{Call, perform};
use crate::deadline::after;
use crate::error::{Error, ErrorKind};
use crate::response::Response;
use crate::trace;

const FIRST_INTERVAL: Duration = Duration::from_millis(250);
const LONGEST_INTERVAL: Duration = Duration::from_secs(30);
/// The last look is taken this long before the timeout, to leave time for its answer.
const LAST_LOOK: Duration = Duration::from_secs(1);

/// Polling.
impl<T: Send + Sync + 'static, P> Call<T, P> {
    /// Repeats this GET until `done` accepts the answer.
    ///
    /// The interval starts at 250 ms and grows by half each time, up to 30 s. An outage does not end the
    /// wait; an error that will not pass, such as a 404, does. After `timeout` the error is of kind
    /// [`Timeout`](ErrorKind::Timeout), and [`Error::last_seen`] has the last answer.
    ///
    /// ```
    /// use std::time::Duration;
    /// use bonafide_sdk::types::{EnvelopeId, EnvelopeStatus};
    ///
    /// # async fn wait(client: bonafide_sdk::Client, id: EnvelopeId) -> Result<(), bonafide_sdk::Error> {
    /// let settled = client.envelopes().get(&id).poll_until(Duration::from_secs(600), |envelope| {
    ///     matches!(envelope.status, Some(EnvelopeStatus::Completed | EnvelopeStatus::Voided))
    /// });
    /// println!("{:?}", settled.await?.status);
    /// # Ok(()) }
    /// ```
    pub async fn poll_until(
        self,
        timeout: Duration,
        mut done: impl FnMut(&T) -> bool,
    ) -> Result<Response<T>, Error> {
        let Self { client, draft, read, .. } = self;
        if draft.operation.method != Method::GET {
            let error = Error::new(ErrorKind::Input, "only a GET can be polled");
            return Err(error.in_operation(draft.label));
        }
        let end = after(Instant::now(), timeout);
        let mut interval = FIRST_INTERVAL;
        let (mut last_seen, mut last_failure, mut attempts) = (None, None::<Error>, 0u32);

        let mut error = loop {
            let Ok(look) = timeout_at(end, perform(client.clone(), draft.clone(), read)).await else {
                break timed_out(timeout, last_failure, attempts.saturating_add(1));
            };
            attempts = attempts
                .saturating_add(look.as_ref().map_or_else(Error::attempts, |seen| seen.meta.attempts));
            match look {
                Ok(response) if done(&response) => return Ok(response),
                Ok(response) => (last_seen, last_failure) = (Some(response), None),
                Err(error) if error.is_transient() => last_failure = Some(error),
                Err(error) => break error,
            }

            let now = Instant::now();
            let asked = last_failure.as_ref().and_then(Error::retry_after).unwrap_or_default();
            let until_last_look = (end - now).checked_sub(LAST_LOOK).filter(|wait| *wait >= FIRST_INTERVAL);
            let wait = until_last_look.map_or(interval, |wait| wait.min(interval)).max(asked);
            trace::polling(wait);
            sleep_until(after(now, wait).min(end)).await;
            if Instant::now() >= end {
                break timed_out(timeout, last_failure, attempts);
            }
            interval = interval.mul_f64(1.5).min(LONGEST_INTERVAL);
        };
        error.0.last_seen = last_seen.map(|response| Box::new(response.body) as _);
        Err(error.in_operation(draft.label))
    }
}

fn timed_out(timeout: Duration, last_failure: Option<Error>, attempts: u32) -> Error {
    let mut error = Error::new(ErrorKind::Timeout, format!("the condition was not met within {timeout:?}"));
    error.0.attempts = attempts;
    match last_failure {
        Some(failure) => {
            error.0.gave_up = Some(format!("the last look failed: {}", failure.0.cause).into());
            error.0.retry_after = failure.retry_after();
            error.with_source(failure)
        }
        None => error,
    }
}
