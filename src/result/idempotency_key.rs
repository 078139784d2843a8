//! The key that lets the server recognise a repeated request.

use std::fmt;
use std::str::FromStr;

use http::HeaderValue;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use uuid::Uuid;
use xxhash_rust::xxh3::{xxh3_64_with_seed, xxh3_128};

use super::error::Error;
use super::failure::{ErrorKind, Failure};

const MAX_LENGTH: usize = 255;

// A key that this crate makes is a version 4 UUID of three parts: a random stem, a count of renewals, and a
// checksum of both. Callers store such keys, so none of this may change.
const RENEWALS: usize = 11;
const CHECKSUM: usize = 12;
const CHECKSUM_SEED: u64 = u64::from_be_bytes(*b"bonafide");

/// A valid `Idempotency-Key`: 1 to 255 printable ASCII characters, with no space at either end.
///
/// A call makes its own key. Make one yourself when the call might be cancelled, or the process might
/// stop, and you want to resume it. A key holds for 24 hours, and for the same API key.
///
/// ```
/// use bonafide_sdk::{IdempotencyKey, testing::FakeServer, types::CreateEnvelope};
///
/// # #[tokio::main] async fn main() -> Result<(), bonafide_sdk::Error> {
/// # let fake = FakeServer::start().await;
/// # let client = fake.client();
/// let key = IdempotencyKey::random(); // Store it with the job, before the call.
/// let body = CreateEnvelope::new("tpl_123");
///
/// let first = client.envelopes().create(body.clone()).idempotency_key(&key).await?;
/// let again = client.envelopes().create(body).idempotency_key(&key).await?;
/// assert_eq!(again.id, first.id);
/// # Ok(()) }
/// ```
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct IdempotencyKey(HeaderValue);

impl IdempotencyKey {
    /// A new version 4 UUID, with a checksum by which any process knows that this crate made it.
    ///
    /// A `create` under such a key makes one envelope, on any day and under any API key.
    pub fn random() -> Self {
        Self::with_checksum(Uuid::new_v4().into_bytes())
    }

    fn with_checksum(mut bytes: [u8; 16]) -> Self {
        let checksum = checksum(&bytes);
        bytes[CHECKSUM..].copy_from_slice(&checksum);
        let mut buffer = Uuid::encode_buffer();
        let text = Uuid::from_bytes(bytes).hyphenated().encode_lower(&mut buffer);
        Self(HeaderValue::from_str(text).expect("a UUID is printable ASCII"))
    }

    /// The key's bytes, if this crate made it.
    fn generated(&self) -> Option<[u8; 16]> {
        let bytes = Uuid::try_parse_ascii(self.0.as_bytes()).ok()?.into_bytes();
        (bytes[CHECKSUM..] == checksum(&bytes)).then_some(bytes)
    }

    pub(crate) fn is_generated(&self) -> bool {
        self.generated().is_some()
    }

    /// The external id of a create under this key or any renewal of it, if this crate made the key.
    pub(crate) fn external_id(&self) -> Option<String> {
        let mut buffer = Uuid::encode_buffer();
        let digits = Uuid::from_bytes(self.generated()?).simple().encode_lower(&mut buffer);
        Some(["auto-", &digits[..2 * RENEWALS]].concat())
    }

    /// The external id of a create with this body, under a key of the caller's own. The server keeps it for
    /// good, so this may not change.
    pub(crate) fn external_id_with(&self, body: &[u8]) -> String {
        // No key has a line feed in it.
        format!("auto-{:032x}", xxh3_128(&[self.0.as_bytes(), b"\n", body].concat()))
    }

    /// Another key with the same external id, if this crate made the key.
    pub(crate) fn renewed(&self) -> Option<Self> {
        let mut bytes = self.generated()?;
        bytes[RENEWALS] = bytes[RENEWALS].wrapping_add(1);
        Some(Self::with_checksum(bytes))
    }

    /// A key of your own, such as `onboarding-8841`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Input`] if the server would refuse the key, or HTTP would alter it.
    pub fn new(key: &str) -> Result<Self, Error> {
        Self::check(key).map_err(|why| Error::standalone(Failure::new(ErrorKind::Input, why)))
    }

    pub(crate) fn check(key: &str) -> Result<Self, String> {
        let printable = key.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        let why = match HeaderValue::from_str(key) {
            Ok(_) if key.is_empty() => "is empty",
            Ok(_) if printable && key.len() > MAX_LENGTH => "is longer than 255 characters",
            Ok(_) if key.starts_with(' ') || key.ends_with(' ') => "starts or ends with a space",
            Ok(header) if printable => return Ok(Self(header)),
            _ => "has a character that is not printable ASCII",
        };
        Err(format!("the idempotency key {why}"))
    }

    /// The key as it is sent.
    pub fn as_str(&self) -> &str {
        self.0.to_str().expect("a key is printable ASCII")
    }

    pub(crate) fn header(&self) -> HeaderValue {
        self.0.clone()
    }
}

fn checksum(key: &[u8; 16]) -> [u8; 4] {
    (xxh3_64_with_seed(&key[..CHECKSUM], CHECKSUM_SEED) as u32).to_be_bytes()
}

impl fmt::Display for IdempotencyKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl fmt::Debug for IdempotencyKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("IdempotencyKey").field(&self.as_str()).finish()
    }
}

impl AsRef<str> for IdempotencyKey {
    fn as_ref(&self) -> &str {
        self.as_str()
    }
}

impl FromStr for IdempotencyKey {
    type Err = Error;

    fn from_str(key: &str) -> Result<Self, Error> {
        Self::new(key)
    }
}

impl Serialize for IdempotencyKey {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for IdempotencyKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::check(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
