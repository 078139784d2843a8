//! A response as an error keeps it. A batch may keep a million, and few are ever looked into.

use std::sync::OnceLock;

use http::{HeaderName, HeaderValue, StatusCode};
use serde::de::IgnoredAny;

use super::error_response::ErrorResponse;
use super::head::Head;
use super::problem::Problem;
use crate::model::json;

/// Enough of a page to tell whose it is.
const START_OF_A_PAGE: usize = 256;

/// All of it is copied, since a slice of what was received would keep the connection's whole buffer.
pub(super) struct KeptResponse {
    pub status: StatusCode,
    pub request_id: Option<Box<str>>,
    pub body: Box<[u8]>,
    /// Names and values in turn, each on a line.
    headers: Box<[u8]>,
    has_problem: bool,
    head: OnceLock<Box<Head>>,
    problem: OnceLock<Option<Box<Problem>>>,
}

impl KeptResponse {
    pub fn of(ErrorResponse { head, body, problem }: &ErrorResponse) -> Self {
        let lines = head.headers.iter().flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]);
        Self {
            status: head.status,
            request_id: head.request_id().map(Box::from),
            body: body[..].into(),
            headers: lines.collect::<Vec<_>>().join(&b'\n').into(),
            has_problem: problem.is_some(),
            head: OnceLock::new(),
            problem: OnceLock::new(),
        }
    }

    pub fn head(&self) -> &Head {
        self.head.get_or_init(|| {
            let lines: Vec<_> = self.headers.split(|byte| *byte == b'\n').collect();
            let header = |pair: &[&[u8]]| {
                HeaderName::from_bytes(pair[0]).ok().zip(HeaderValue::from_bytes(pair[1]).ok())
            };
            Box::new(Head {
                status: self.status,
                headers: lines.chunks_exact(2).filter_map(header).collect(),
            })
        })
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.problem
            .get_or_init(|| self.has_problem.then(|| Problem::parse(&self.body))?.map(Box::new))
            .as_deref()
    }

    /// Drops what can be had again, and all but the start of a body that is not JSON.
    pub fn shrink(&mut self) {
        (self.head, self.problem) = (OnceLock::new(), OnceLock::new());
        if self.body.len() > START_OF_A_PAGE && json::decode::<IgnoredAny>(&self.body).is_err() {
            self.body = self.body[..START_OF_A_PAGE].into();
        }
    }
}
