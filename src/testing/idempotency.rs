//! The responses stored under idempotency keys.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use wiremock::Request;

use super::clock::Moment;
use super::responses::{FakeResponse, Refusal};

const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// A request's idempotency key, whose it is, and what it was sent with.
pub(super) struct KeyClaim {
    key: ScopedKey,
    fingerprint: u64,
}

/// An API key, and an idempotency key that it sent.
type ScopedKey = (String, Vec<u8>);

impl KeyClaim {
    pub fn of(request: &Request, api_key: &str) -> Result<Option<Self>, Refusal> {
        let mut keys = request.headers.get_all("idempotency-key").iter().map(|key| key.as_bytes());
        let Some(key) = keys.next() else { return Ok(None) };
        let is_printable = key.iter().all(|byte| matches!(byte, b' '..=b'~'));
        if !is_printable || !(1..=255).contains(&key.len()) || keys.next().is_some() {
            return Err(Refusal::invalid(
                "send one `Idempotency-Key` of 1 to 255 printable ASCII characters",
            ));
        }
        let mut hasher = DefaultHasher::new();
        (&request.method, request.url.path(), request.url.query(), &request.body).hash(&mut hasher);
        Ok(Some(Self { key: (api_key.into(), key.into()), fingerprint: hasher.finish() }))
    }
}

#[derive(Debug)]
struct KeyUse {
    fingerprint: u64,
    finishes: Moment,
    expires: Moment,
    response: Option<FakeResponse>,
}

#[derive(Debug, Default)]
pub(super) struct IdempotencyStore {
    entries: HashMap<ScopedKey, KeyUse>,
    /// The size at which expired entries are next removed. It doubles, so that costs a request little.
    sweep_at: usize,
}

impl IdempotencyStore {
    /// The stored response, or `None` if the request is to run.
    pub fn replay(&self, claim: &KeyClaim, now: Moment) -> Result<Option<FakeResponse>, Refusal> {
        let Some(entry) = self.entries.get(&claim.key).filter(|entry| now < entry.expires) else {
            return Ok(None);
        };
        if entry.fingerprint != claim.fingerprint {
            let detail = "this key was used for a different request";
            return Err(Refusal::new(422, "idempotency-key-reused", detail));
        }
        if now < entry.finishes {
            let detail = "the first request with this key is still running";
            return Err(Refusal::new(409, "idempotency-in-progress", detail));
        }
        Ok(entry.response.clone().map(|response| response.header("idempotent-replayed", true)))
    }

    /// Holds the key while the request `runs`, and after that only if there is a response to replay.
    pub fn record(&mut self, claim: KeyClaim, now: Moment, runs: Duration, response: Option<FakeResponse>) {
        if self.entries.len() >= self.sweep_at {
            self.entries.retain(|_, entry| now < entry.expires);
            self.sweep_at = self.entries.len() * 2;
        }
        let finishes = now.plus(runs);
        let expires = if response.is_some() { finishes.plus(LIFETIME) } else { finishes };
        self.entries
            .insert(claim.key, KeyUse { fingerprint: claim.fingerprint, finishes, expires, response });
    }
}
