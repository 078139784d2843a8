//! The key that lets the server recognise a repeated request.

use std::fmt;
use std::str::FromStr;

use http::{HeaderName, HeaderValue};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use uuid::Uuid;

use crate::error::{Error, ErrorKind};

pub(crate) const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
const MAX_LENGTH: usize = 255;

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
    /// A new version 4 UUID.
    pub fn random() -> Self {
        let mut buffer = Uuid::encode_buffer();
        let text = Uuid::new_v4().hyphenated().encode_lower(&mut buffer);
        Self(HeaderValue::from_str(text).expect("a UUID is printable ASCII"))
    }

    /// A key of your own, such as `onboarding-8841`.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Input`] if the server would refuse the key, or HTTP would alter it.
    pub fn new(key: &str) -> Result<Self, Error> {
        Self::check(key).map_err(|why| Error::new(ErrorKind::Input, why))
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

/// Where a call's key comes from.
#[derive(Debug, Clone)]
pub(crate) enum KeySource {
    None,
    Automatic,
    /// An earlier call may have used this one.
    Caller(IdempotencyKey),
}
