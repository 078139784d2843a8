//! Sending a request, and reading its response.

use std::mem;

use bytes::Bytes;
use http::header::LOCATION;
use http::{Method, StatusCode};
use url::Url;

use super::failure_mode::{FailedAttempt, FailureMode};
use super::file_check::{FileCheck, Framing};
use super::flow::{Feedback, Permit};
use super::ledger::Ledger;
use super::sink::Sink;
use super::transport::Lease;
use super::{Engine, verdict};
use crate::request::meter::Meter;
use crate::request::prepared::Request;
use crate::result::failure::{ErrorKind, Failure};
use crate::result::head::Head;
use crate::result::problem::{Problem, ProblemKind};

const MAX_REDIRECTS: usize = 10;
const MAX_ERROR_BODY: usize = 1 << 20;

/// Holds what has arrived so far, which a timeout must not take with it.
pub(super) struct Exchange<'a> {
    engine: &'a Engine,
    request: &'a Request,
    lease: &'a Lease<'a>,
    meter: &'a Meter,
    ledger: &'a Ledger,
    permit: Option<Permit<'a>>,
    head: Option<Head>,
    error_body: Vec<u8>,
    /// Where a download was redirected to.
    storage_host: Option<String>,
}

impl<'a> Exchange<'a> {
    pub fn new(
        engine: &'a Engine,
        request: &'a Request,
        ledger: &'a Ledger,
        lease: &'a Lease<'a>,
        meter: &'a Meter,
        permit: Permit<'a>,
    ) -> Self {
        let (permit, error_body) = (Some(permit), Vec::new());
        Self { engine, request, ledger, lease, meter, permit, head: None, error_body, storage_host: None }
    }

    /// Says how it went, to flow control too. `ended` is what `run` gave, or the timeout that cut it short.
    /// On success, gives the head and what the sink has kept in memory.
    pub fn judge(self, ended: Result<Bytes, FailedAttempt>) -> Result<(Head, Bytes), FailedAttempt> {
        let Self { request, ledger, permit, head, error_body, storage_host, .. } = self;
        let result = match (head, ended) {
            (Some(head), Ok(_)) if verdict::is_not_ready(request, &head) => {
                Err(verdict::not_ready(request, head, error_body.into()))
            }
            (Some(head), Ok(body)) if head.status.is_success() => {
                verdict::of_success(request, ledger, head, body)
            }
            (Some(head), Ok(_)) => Err(verdict::of_error(request, head, error_body.into(), storage_host)),
            (Some(head), Err(failed)) => {
                Err(verdict::of_cut_response(request, head, error_body.into(), failed))
            }
            (None, ended) => Err(verdict::of_no_response(
                request,
                ended.expect_err("an exchange ends well only after a head"),
            )),
        };
        let result = result.map_err(|failed| {
            request
                .take_upload_fault()
                .map_or(failed, |failure| FailedAttempt::new(FailureMode::Withheld, failure))
        });
        if let Some(mut permit) = permit {
            permit.report(
                result.as_ref().map_or_else(Feedback::of_failure, |(head, _)| Feedback::of_success(head)),
            );
        }
        result
    }

    pub async fn run<S: Sink>(&mut self, sink: &mut S) -> Result<Bytes, FailedAttempt> {
        let mut success = self.send().await?;
        if self.request.has_two_spellings() && self.is_key_reused() {
            // At once, since a request that holds the key may yet fail, and this one would then run.
            self.ledger.respell();
            (self.head, self.error_body) = (None, Vec::new());
            success = Box::pin(self.send()).await?;
        }
        let Some(response) = success else { return Ok(Bytes::new()) };
        if S::WAITS_FOR_READER {
            self.permit = None;
        }
        self.read_success(response, sink).await
    }

    /// Gives a success with its body still to be read. Any other response is kept in `self`.
    async fn send(&mut self) -> Result<Option<reqwest::Response>, FailedAttempt> {
        let mut headers = self.request.open_headers();
        self.engine.hooks.before(&mut headers);
        let http = self.request.to_http(headers, self.ledger.spelling(), self.meter).await;
        let mut response = self
            .lease
            .send(http.map_err(|failure| FailedAttempt::new(FailureMode::Withheld, failure))?)
            .await?;
        let mut head = take_head(&mut response);
        if self.request.is_download() && head.status.as_u16() < 400 {
            // The API has done its part, and the file may take long.
            self.permit.iter_mut().for_each(|permit| permit.report(Feedback::of_success(&head)));
            (head, response) = Box::pin(self.follow_redirects(head, response)).await?;
        }
        if head.status == StatusCode::MISDIRECTED_REQUEST {
            // It is the connection that leads to the wrong server (RFC 9110, 15.5.20).
            self.lease.retire();
        }

        let head = self.head.insert(head);
        if head.status.is_success() && !verdict::is_not_ready(self.request, head) {
            return Ok(Some(response));
        }
        while self.error_body.len() < MAX_ERROR_BODY {
            let Some(chunk) = response.chunk().await? else { break };
            self.error_body.extend_from_slice(&chunk);
        }
        self.error_body.truncate(MAX_ERROR_BODY);
        Ok(None)
    }

    fn is_key_reused(&self) -> bool {
        self.head.as_ref().is_some_and(|head| head.status.is_client_error())
            && Problem::parse(&self.error_body)
                .is_some_and(|it| it.kind() == ProblemKind::IdempotencyKeyReused)
    }

    async fn read_success(
        &self,
        mut response: reqwest::Response,
        sink: &mut impl Sink,
    ) -> Result<Bytes, FailedAttempt> {
        let unusable = |failure| FailedAttempt::new(FailureMode::Unusable, failure);
        let (mut received, length) = (0, response.content_length());
        let head = self.head.as_ref().filter(|_| self.request.is_download());
        let mut file = head
            .map(|head| FileCheck::begin(self.request.operation.accept, head, Framing::of(&response, head)))
            .transpose()?;
        self.meter.moved(0);
        sink.begin(length).await.map_err(unusable)?;
        while let Some(chunk) = response.chunk().await? {
            received += chunk.len() as u64;
            self.meter.moved(chunk.len());
            self.meter.set_waiting(true);
            if let Some(file) = &mut file {
                file.chunk(&chunk)?;
                self.request.progress.report(received, length);
            }
            sink.write(chunk).await.map_err(unusable)?;
            self.meter.set_waiting(false);
        }
        // Some versions of hyper take an HTTP/2 reset in mid-body for a clean end.
        if length.is_some_and(|length| received < length) && self.request.operation.method != Method::HEAD {
            return Err(FailedAttempt::new(
                FailureMode::Lost,
                Failure::new(ErrorKind::Transport, "the response was cut short"),
            ));
        }
        file.as_ref().map(FileCheck::finish).transpose()?;
        self.meter.set_waiting(true);
        sink.finish().await.map_err(unusable)
    }

    /// The hops carry none of the call's headers, so no credential goes with them.
    async fn follow_redirects(
        &mut self,
        mut head: Head,
        mut response: reqwest::Response,
    ) -> Result<(Head, reqwest::Response), FailedAttempt> {
        let mut url = self.request.url.clone();
        for _ in 0..MAX_REDIRECTS {
            let Some(target) = self.redirect_target(&head, &url) else { break };
            url = target;
            self.storage_host = url.host_str().map(str::to_owned);
            response = self.lease.follow(url.clone(), &self.request.url).await?;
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
        (allowed && self.engine.base_url.allows_redirect_to(&target)).then_some(target)
    }
}

fn take_head(response: &mut reqwest::Response) -> Head {
    Head { status: response.status(), headers: mem::take(response.headers_mut()) }
}
