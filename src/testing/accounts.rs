//! API keys, and the organisations that they belong to.

use std::collections::{HashMap, HashSet};

use http::StatusCode;
use http::header::AUTHORIZATION;
use wiremock::Request;

use super::clock::Moment;
use super::responses::Refusal;

/// The name that a test gave an organisation, or `None` for the one that all other keys share.
pub(super) type Organisation = Option<String>;

/// For whom and when a piece of work is done.
#[derive(Debug)]
pub(super) struct Caller {
    pub organisation: Organisation,
    pub now: Moment,
}

#[derive(Debug, Default)]
pub(super) struct Accounts {
    pub organisations_by_key: HashMap<String, String>,
    pub revoked_keys: HashSet<String>,
}

impl Accounts {
    /// The request's API key, and whose it is.
    pub fn authenticate<'a>(&self, request: &'a Request) -> Result<(&'a str, Organisation), Refusal> {
        let unauthorized = |detail| Refusal::new(StatusCode::UNAUTHORIZED, "unauthorized", detail);
        let key = api_key(request)
            .ok_or_else(|| unauthorized("send `Authorization: Bearer <key>`; the fake takes any key"))?;
        if self.revoked_keys.contains(key) {
            return Err(unauthorized("this API key has been revoked"));
        }
        Ok((key, self.organisations_by_key.get(key).cloned()))
    }
}

pub(super) fn api_key(request: &Request) -> Option<&str> {
    let (scheme, key) = request.headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    Some(key.trim()).filter(|key| scheme.eq_ignore_ascii_case("bearer") && !key.is_empty())
}
