//! RFC 9457 problem details.

use std::fmt;

use serde_json::{Map, Value};

use crate::model::json;

pub(crate) const STANDARD_FIELDS: [&str; 5] = ["type", "title", "status", "detail", "instance"];

/// The server's account of an error response, from an `application/problem+json` body.
///
/// A field of the wrong type counts as absent, as RFC 9457 asks.
///
/// ```
/// use bonafide_sdk::{Error, ProblemKind};
///
/// fn reused_a_key(error: &Error) -> bool {
///     error.problem().map(|problem| problem.kind()) == Some(ProblemKind::IdempotencyKeyReused)
/// }
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Problem {
    kind: ProblemKind,
    fields: Map<String, Value>,
}

/// Which problem it is.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ProblemKind {
    /// 422: the key was used for a different request, which may have taken effect. Look for the bug
    /// that gave two requests one key, or changed the request between two runs.
    IdempotencyKeyReused,
    /// 409: the first request with this key is still running. Resume later with the same key.
    IdempotencyInProgress,
    /// 429: too many requests. Come back after [`Error::retry_after`](crate::Error::retry_after).
    RateLimited,
    /// Any other, by its name. The name is empty if the server gave none.
    Other(String),
}

impl ProblemKind {
    fn named(name: &str) -> Self {
        // The form of `type` is not documented, and a `code` is often written `RATE_LIMITED`.
        let plain = name.to_ascii_lowercase().replace('_', "-");
        [Self::IdempotencyKeyReused, Self::IdempotencyInProgress, Self::RateLimited]
            .into_iter()
            .find(|known| known.name() == plain)
            .unwrap_or_else(|| Self::Other(name.to_owned()))
    }

    /// The server's name for it, such as `rate-limited`.
    pub fn name(&self) -> &str {
        match self {
            Self::IdempotencyKeyReused => "idempotency-key-reused",
            Self::IdempotencyInProgress => "idempotency-in-progress",
            Self::RateLimited => "rate-limited",
            Self::Other(name) => name,
        }
    }
}

impl fmt::Display for ProblemKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Problem {
    /// Goes by shape, since servers and proxies often mislabel a problem as plain JSON.
    pub(crate) fn parse(body: &[u8]) -> Option<Self> {
        let fields: Map<String, Value> = json::decode(body).ok()?;
        let text = |name: &str| fields.get(name).and_then(Value::as_str);
        ["type", "title", "detail", "code"].into_iter().find_map(text)?;
        let name = text("type").filter(|uri| *uri != "about:blank").and_then(last_part).or(text("code"));
        Some(Self { kind: ProblemKind::named(name.unwrap_or_default()), fields })
    }

    /// Which problem it is: the last part of `type`, or `code` where `type` is absent or `about:blank`.
    pub fn kind(&self) -> ProblemKind {
        self.kind.clone()
    }

    /// The whole `type` field.
    pub fn type_uri(&self) -> Option<&str> {
        self.text("type")
    }

    /// A summary of this kind of problem.
    pub fn title(&self) -> Option<&str> {
        self.text("title")
    }

    /// An explanation of this occurrence.
    pub fn detail(&self) -> Option<&str> {
        self.text("detail")
    }

    /// An identifier of this occurrence.
    pub fn instance(&self) -> Option<&str> {
        self.text("instance")
    }

    /// The `status` field. [`Error::status`](crate::Error::status) is the one that the client acts on.
    pub fn status(&self) -> Option<u16> {
        self.fields.get("status")?.as_u64()?.try_into().ok()
    }

    /// The field called `name`, such as a list of invalid fields.
    pub fn extension(&self, name: &str) -> Option<&Value> {
        self.fields.get(name)
    }

    /// Every field beyond the five that the RFC defines.
    pub fn extensions(&self) -> impl Iterator<Item = (&str, &Value)> {
        let fields = self.fields.iter().map(|(name, value)| (name.as_str(), value));
        fields.filter(|(name, _)| !STANDARD_FIELDS.contains(name))
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.fields.get(name)?.as_str()
    }
}

impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Problem")
            .field("kind", &self.kind)
            .field("title", &self.title())
            .field("detail", &self.detail())
            .field("extensions", &self.extensions().map(|(name, _)| name).collect::<Vec<_>>())
            .finish()
    }
}

/// The name at the end of a URL, a URN, a fragment or a bare word.
fn last_part(uri: &str) -> Option<&str> {
    let (address, fragment) = uri.split_once('#').unwrap_or((uri, ""));
    let path = address.split_once('?').map_or(address, |(path, _query)| path);
    [fragment, path].into_iter().flat_map(|text| text.rsplit(['/', ':', '#'])).find(|part| !part.is_empty())
}
