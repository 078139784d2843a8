//! What a response proves. Gateways, firewalls and storage hosts respond too, and only the API's word is the API's.

use bytes::Bytes;
use http::StatusCode;

use super::failure_mode::{FailedAttempt, FailureMode};
use super::json_check;
use super::ledger::Ledger;
use crate::request::conflict::Found;
use crate::request::dedupe::Spelling;
use crate::request::operation::Operation;
use crate::request::prepared::Request;
use crate::result::api_key::ApiKey;
use crate::result::error_response::ErrorResponse;
use crate::result::failure::{ErrorKind, Failure};
use crate::result::head::Head;

/// A whole 2xx.
pub(super) fn of_success(
    request: &Request,
    ledger: &Ledger,
    head: Head,
    body: Bytes,
) -> Result<(Head, Bytes), FailedAttempt> {
    if request.is_download() {
        return Ok((head, body));
    }
    let api_key = request.api_key.as_ref();
    let (head, body) = check_is_genuine(&request.operation, api_key, head, body)?;
    let Some(failure) = conflict(request, ledger, &head, &body) else { return Ok((head, body)) };
    // The body is a resource, to be read as a success would be, so no key is taken out of it.
    let response = ErrorResponse { body, ..ErrorResponse::unusable(head, Bytes::new(), api_key) };
    Err(FailedAttempt::new(FailureMode::Conflict, failure.with_response(response)))
}

/// Gives a whole 2xx back, unless it carries an error or is not the API's.
pub(crate) fn check_is_genuine(
    operation: &Operation,
    api_key: Option<&ApiKey>,
    head: Head,
    body: Bytes,
) -> Result<(Head, Bytes), FailedAttempt> {
    match json_check::check(operation, &head, &body) {
        None => Ok((head, body)),
        Some(mode @ FailureMode::FalseSuccess) => {
            let response = ErrorResponse::with_problem(head, body, api_key);
            Err(FailedAttempt { mode, ..FailedAttempt::rejected(response, "") })
        }
        Some(mode) => {
            let what = if json_check::is_empty(operation, &head, &body) { "empty" } else { "not JSON" };
            let cause = format!(
                "the server answered {}, but the body is {what}, so it may be a firewall's or a proxy's \
                 response, and not the API's",
                head.status
            );
            let response = ErrorResponse::unusable(head, body, api_key);
            Err(FailedAttempt::new(mode, Failure::new(ErrorKind::Decode, cause).with_response(response)))
        }
    }
}

/// Whether a replay keeps `x-deduplicated` is not known. It does keep the 200.
fn is_existing(head: &Head) -> bool {
    head.deduplicated() || head.replayed() && head.status == StatusCode::OK
}

fn conflict(request: &Request, ledger: &Ledger, head: &Head, body: &[u8]) -> Option<Failure> {
    if !is_existing(head) || ledger.spelling() == Spelling::AsWritten {
        return None;
    }
    let is_expected = head.replayed() || ledger.is_in_doubt();
    request.conflict(&Found {
        body,
        date: head.date(),
        since_first_send: ledger.since_first_send(),
        is_expected,
    })
}

/// A whole response that reports an error, from the API's host or else from a download's `storage_host`.
pub(super) fn of_error(
    request: &Request,
    head: Head,
    body: Bytes,
    storage_host: Option<String>,
) -> FailedAttempt {
    // Most paths are guesses, so a 404 says which one was tried.
    let route =
        (head.status == 404).then(|| format!(", for {} {}", request.operation.method, request.url.path()));
    let response = ErrorResponse::with_problem(head, body, request.api_key.as_ref());
    match storage_host {
        Some(host) => FailedAttempt::rejected_by_storage(response, &host),
        None => FailedAttempt::rejected(response, &route.unwrap_or_default()),
    }
}

pub(super) fn is_not_ready(request: &Request, head: &Head) -> bool {
    matches!(head.status.as_u16(), 202 | 409 | 423 | 425)
        && !request.operation.is_write()
        && head.requested_wait().is_some()
}

pub(super) fn not_ready(request: &Request, head: Head, body: Bytes) -> FailedAttempt {
    let cause = format!("the server answered {}, so what was asked for is not ready yet", head.status);
    let response = ErrorResponse::with_problem(head, body, request.api_key.as_ref());
    FailedAttempt::new(FailureMode::NotReady, Failure::new(ErrorKind::Api, cause).with_response(response))
}

/// A response began, and then something failed.
pub(super) fn of_cut_response(
    request: &Request,
    head: Head,
    body: Bytes,
    FailedAttempt { mode, failure }: FailedAttempt,
) -> FailedAttempt {
    let is_foreign = head.status.is_success()
        && failure.kind != ErrorKind::File
        && !json_check::head_proves_success(&request.operation, &head);
    let mode = match mode {
        // A maintenance page in place of a file may pass, like any other.
        _ if is_foreign && (request.is_download() || mode != FailureMode::Unusable) => FailureMode::Foreign,
        // Without its body, it may be a conflict.
        FailureMode::Lost if is_existing(&head) && request.may_conflict() => mode,
        // A shutdown cancelled it, which a later run need not fear.
        FailureMode::Unusable if failure.kind != ErrorKind::Shutdown => mode,
        _ => FailureMode::Cut { status: head.status.as_u16() },
    };
    FailedAttempt::new(
        mode,
        failure.with_response(ErrorResponse::with_problem(head, body, request.api_key.as_ref())),
    )
}

pub(super) fn of_no_response(request: &Request, mut failed: FailedAttempt) -> FailedAttempt {
    if failed.mode == FailureMode::Lost
        && failed.failure.kind == ErrorKind::Transport
        && request.is_large_upload()
    {
        failed.mode = FailureMode::UploadCut;
        failed.failure.message += "; a server closes the connection on an upload that it refuses, so the file may \
                                   be too large (413), or the API key wrong (401)";
    }
    failed
}
