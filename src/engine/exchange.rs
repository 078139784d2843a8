//! Sending a request, reading its response, and judging that.

use std::mem;

use bytes::Bytes;
use http::Method;
use http::header::LOCATION;
use url::Url;

use super::event::{Event, Failed};
use super::file_check::{FileCheck, Framing};
use super::flow::{Feedback, Permit};
use super::ledger::Ledger;
use super::sink::Sink;
use super::transport::Lease;
use super::{Engine, json_check};
use crate::report::error_response::ErrorResponse;
use crate::report::failure::Failure;
use crate::report::head::Head;
use crate::report::kind::ErrorKind;
use crate::request::meter::Meter;
use crate::request::prepared::Request;

const MAX_REDIRECTS: usize = 10;
const MAX_ERROR_BODY: usize = 1 << 20;

fn check_success(request: &Request, head: Head, body: Bytes) -> Result<(Head, Bytes), Failed> {
    if request.is_download() {
        return Ok((head, body));
    }
    let api_key = request.api_key.as_ref();
    let (event, kind, message) = match json_check::check(&request.operation, &head, &body) {
        Some(Event::FalseSuccess) => {
            let Failed { failure, .. } =
                Failed::rejected(ErrorResponse::with_problem(head, body, api_key), "");
            return Err(Failed::new(Event::FalseSuccess, failure));
        }
        Some(event) => {
            let status = head.status;
            let cause = "but the body is not JSON, so it may be a proxy's sign-in or maintenance page";
            (event, ErrorKind::Decode, format!("the server answered {status}, {cause}"))
        }
        None => match request.conflict(&head, &body) {
            Some(why) => (Event::Conflict, ErrorKind::Conflict, why),
            None => return Ok((head, body)),
        },
    };
    Err(Failed::new(
        event,
        Failure::new(kind, message).with_response(ErrorResponse::unusable(head, body, api_key)),
    ))
}

fn rejected(request: &Request, head: Head, body: Bytes) -> Failed {
    // Most paths are guesses, so a 404 says which one was tried.
    let route =
        (head.status == 404).then(|| format!(", for {} {}", request.operation.method, request.url.path()));
    Failed::rejected(
        ErrorResponse::with_problem(head, body, request.api_key.as_ref()),
        &route.unwrap_or_default(),
    )
}

/// A response began, and then something failed.
fn interrupted(request: &Request, head: Head, body: Bytes, Failed { event, failure }: Failed) -> Failed {
    let is_foreign = head.status.is_success()
        && failure.kind != ErrorKind::File
        && json_check::is_unwanted_html(&request.operation, &head);
    let event = match event {
        // A maintenance page in place of a file may pass, like any other.
        _ if is_foreign && (request.is_download() || event != Event::Unusable) => Event::Foreign,
        // A shutdown cancelled it, which a later run need not fear.
        Event::Unusable if failure.kind != ErrorKind::Shutdown => event,
        _ => Event::Cut { status: head.status.as_u16() },
    };
    Failed::new(
        event,
        failure.with_response(ErrorResponse::with_problem(head, body, request.api_key.as_ref())),
    )
}

/// Holds what has arrived so far, which a timeout must not take with it.
pub(super) struct Exchange<'a> {
    engine: &'a Engine,
    request: &'a Request,
    lease: &'a Lease<'a>,
    meter: &'a Meter,
    #[allow(dead_code)]
    ledger: &'a Ledger,
    permit: Option<Permit<'a>>,
    head: Option<Head>,
    error_body: Vec<u8>,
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
        Self { engine, request, ledger, lease, meter, permit, head: None, error_body }
    }

    /// Says how it went, to flow control too. `ended` is what `run` gave, or the timeout that cut it short.
    /// On success, gives the head and what the sink has kept in memory.
    pub fn judge(self, ended: Result<Bytes, Failed>) -> Result<(Head, Bytes), Failed> {
        let Self { request, permit, head, error_body, .. } = self;
        let result = match (head, ended) {
            (Some(head), Ok(body)) if head.status.is_success() => check_success(request, head, body),
            (Some(head), Ok(_)) => Err(rejected(request, head, error_body.into())),
            (Some(head), Err(failed)) => Err(interrupted(request, head, error_body.into(), failed)),
            (None, ended) => Err(ended.expect_err("an exchange ends well only after a head")),
        };
        let result = result.map_err(|failed| {
            request.take_upload_fault().map_or(failed, |failure| Failed::new(Event::Withheld, failure))
        });
        if let Some(mut permit) = permit {
            permit.report(
                result.as_ref().map_or_else(Feedback::of_failure, |(head, _)| Feedback::of_success(head)),
            );
        }
        result
    }

    pub async fn run<S: Sink>(&mut self, sink: &mut S) -> Result<Bytes, Failed> {
        let mut headers = self.request.open_headers();
        self.engine.hooks.before(&mut headers);
        let http = self.request.to_http(headers, self.meter).await;
        let mut response =
            self.lease.send(http.map_err(|failure| Failed::new(Event::Withheld, failure))?).await?;
        let mut head = take_head(&mut response);
        if self.request.is_download() && head.status.as_u16() < 400 {
            // The API has done its part, and the file may take long.
            self.permit.iter_mut().for_each(|permit| permit.report(Feedback::of_success(&head)));
            (head, response) = Box::pin(self.follow_redirects(head, response)).await?;
        }

        if !self.head.insert(head).status.is_success() {
            while self.error_body.len() < MAX_ERROR_BODY {
                let Some(chunk) = response.chunk().await? else { break };
                self.error_body.extend_from_slice(&chunk);
            }
            self.error_body.truncate(MAX_ERROR_BODY);
            return Ok(Bytes::new());
        }
        if S::WAITS_FOR_READER {
            self.permit = None;
        }
        self.read_success(response, sink).await
    }

    async fn read_success(
        &self,
        mut response: reqwest::Response,
        sink: &mut impl Sink,
    ) -> Result<Bytes, Failed> {
        let unusable = |failure| Failed::new(Event::Unusable, failure);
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
            return Err(Failed::new(
                Event::Lost,
                Failure::new(ErrorKind::Transport, "the response was cut short"),
            ));
        }
        file.as_ref().map(FileCheck::finish).transpose()?;
        self.meter.set_waiting(true);
        sink.finish().await.map_err(unusable)
    }

    /// The hops carry none of the call's headers, so no credential goes with them.
    async fn follow_redirects(
        &self,
        mut head: Head,
        mut response: reqwest::Response,
    ) -> Result<(Head, reqwest::Response), Failed> {
        let mut url = self.request.url.clone();
        for _ in 0..MAX_REDIRECTS {
            let Some(target) = self.redirect_target(&head, &url) else { break };
            url = target;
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
