//! One attempt: send the request, read the answer, and say how it went.

use std::mem;
use std::pin::pin;

use bytes::Bytes;
use http::Method;
use http::header::{CONTENT_TYPE, LOCATION};
use url::Url;

use crate::answer::{Answer, Head};
use crate::client::Client;
use crate::deadline::{Clock, Meter};
use crate::error::{Error, ErrorKind};
use crate::pacing::Ticket;
use crate::problem::Problem;
use crate::request::Request;
use crate::retry::Event;
use crate::sink::Sink;
use crate::transport::Failure;
use crate::upload_body::UploadBody;

const MAX_REDIRECTS: usize = 10;
const MAX_REFUSAL_SIZE: usize = 1 << 20;

/// On success the body is in `sink`.
pub(crate) async fn run(
    client: &Client,
    request: &Request,
    ticket: Ticket<'_>,
    clock: &mut Clock,
    sink: &mut impl Sink,
) -> Result<Head, Failure> {
    let mut attempt = Attempt { client, request, meter: clock.meter(), head: None, refusal: Vec::new() };
    let ended = clock.guard(pin!(attempt.exchange(ticket, sink))).await;
    let failure = ended.unwrap_or_else(|error| Err(Failure { event: Event::Lost, error })).err();

    let answer = |head| Answer::new(head, Bytes::from(attempt.refusal), client.api_key.as_ref());
    let mut failure = match (attempt.head, failure) {
        (Some(head), None) if head.status.is_success() => return Ok(head),
        (Some(head), None) => refusal(answer(head)),
        (Some(head), Some(Failure { event, error })) => {
            let event =
                if event == Event::Lost { Event::Cut { status: head.status.as_u16() } } else { event };
            Failure { event, error: error.with_answer(answer(head)) }
        }
        (None, failure) => failure.expect("an exchange ends well only after a head"),
    };
    if let Some(error) = request.upload().and_then(UploadBody::take_fault) {
        failure = Failure { event: Event::Withheld, error };
    }
    Err(failure)
}

pub(crate) fn refusal(answer: Answer) -> Failure {
    let event = Event::Refused {
        status: answer.head.status.as_u16(),
        problem: answer.problem.as_ref().map(Problem::kind),
        replayed: answer.head.replayed(),
    };
    Failure { event, error: Error::refusal(answer) }
}

/// Holds what has arrived so far, which a timeout must not take with it.
struct Attempt<'a> {
    client: &'a Client,
    request: &'a Request,
    meter: Meter,
    head: Option<Head>,
    refusal: Vec<u8>,
}

impl Attempt<'_> {
    async fn exchange(&mut self, ticket: Ticket<'_>, sink: &mut impl Sink) -> Result<(), Failure> {
        let sent = match self.request.to_http(&self.meter).await {
            Ok(http) => self.client.shared.transport.send(http).await,
            Err(error) => Err(Failure { event: Event::Withheld, error }),
        };
        let mut response = match sent {
            Ok(response) => response,
            Err(failure) if failure.event == Event::Lost => return Err(failure),
            Err(failure) => {
                ticket.never_left();
                return Err(failure);
            }
        };
        let mut head = take_head(&mut response);
        ticket.answered(&head);
        if self.request.is_download && head.status.is_redirection() {
            (head, response) = Box::pin(self.follow_redirects(head, response)).await?;
        }

        let head = self.head.insert(head);
        if head.status.is_success() {
            if self.request.is_download {
                check_is_file(head, self.request.operation.accept).map_err(unusable)?;
            }
            return self.read_success(response, sink).await;
        }
        while self.refusal.len() < MAX_REFUSAL_SIZE {
            let Some(chunk) = response.chunk().await? else { break };
            self.refusal.extend_from_slice(&chunk);
        }
        self.refusal.truncate(MAX_REFUSAL_SIZE);
        Ok(())
    }

    async fn read_success(
        &self,
        mut response: reqwest::Response,
        sink: &mut impl Sink,
    ) -> Result<(), Failure> {
        let (mut received, length) = (0, response.content_length());
        self.meter.moved(0);
        sink.begin(length).await.map_err(unusable)?;
        while let Some(chunk) = response.chunk().await? {
            received += chunk.len() as u64;
            self.meter.moved(chunk.len());
            sink.write(chunk).await.map_err(unusable)?;
            if self.request.is_download {
                self.request.progress.report(received, length);
            }
            self.meter.excuse();
        }
        sink.finish().await.map_err(unusable)
    }

    /// The hops carry none of the call's headers, so no credential goes with them.
    async fn follow_redirects(
        &self,
        mut head: Head,
        mut response: reqwest::Response,
    ) -> Result<(Head, reqwest::Response), Failure> {
        let mut url = self.request.url.clone();
        for _ in 0..MAX_REDIRECTS {
            let Some(target) = self.redirect_target(&head, &url) else { break };
            url = target;
            response =
                self.client.shared.transport.send(reqwest::Request::new(Method::GET, url.clone())).await?;
            head = take_head(&mut response);
        }
        Ok((head, response))
    }

    fn redirect_target(&self, head: &Head, from: &Url) -> Option<Url> {
        let redirects = matches!(head.status.as_u16(), 301..=303 | 307 | 308);
        let location = head.headers.get(LOCATION).filter(|_| redirects)?;
        let target = from.join(str::from_utf8(location.as_bytes()).ok()?).ok()?;
        // After a write, a failed hop would hide that the write itself went through.
        let allowed = self.request.operation.method == Method::GET;
        (allowed && self.client.shared.base_url.allows_redirect_to(&target)).then_some(target)
    }
}

fn take_head(response: &mut reqwest::Response) -> Head {
    Head { status: response.status(), headers: mem::take(response.headers_mut()) }
}

fn unusable(error: Error) -> Failure {
    Failure { event: Event::Unusable, error }
}

/// Keeps a login page, JSON about the file, or a "not ready yet" from being saved as the file.
fn check_is_file(head: &Head, accept: &str) -> Result<(), Error> {
    let content_type = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let media_type = content_type.unwrap_or_default().to_ascii_lowercase();
    let media_type = media_type.split(';').next().unwrap_or_default().trim();
    let suspect = matches!(media_type, "text/html" | "application/json" | "application/problem+json");
    let asked =
        accept.split(',').any(|asked| [media_type, "application/octet-stream"].contains(&asked.trim()));
    let found = match head.status.as_u16() {
        _ if accept.contains("*/*") => return Ok(()),
        202 | 204 => head.status.as_str(),
        _ if suspect && (!asked || media_type.contains("problem")) => media_type,
        _ => return Ok(()),
    };
    let cause = format!("the answer is {found}, and not the expected file; `bytes()` takes it as it is");
    Err(Error::new(ErrorKind::Decode, cause))
}
