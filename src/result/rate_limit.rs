//! What a response's headers say about when to come back.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use http::header::{DATE, RETRY_AFTER};
use http::{HeaderMap, HeaderName, StatusCode};

static LIMIT: HeaderName = HeaderName::from_static("ratelimit-limit");
static REMAINING: HeaderName = HeaderName::from_static("ratelimit-remaining");
static RESET: HeaderName = HeaderName::from_static("ratelimit-reset");

/// A response's `RateLimit-Limit`, `RateLimit-Remaining` and `RateLimit-Reset` headers.
///
/// The client already paces itself by these. They are here for your dashboards.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), bonafide_sdk::Error> {
/// # let fake = bonafide_sdk::testing::FakeServer::start().await;
/// # let client = fake.client();
/// let found = client.sso().discover("ada@example.com").await?;
/// if let Some(window) = found.meta().rate_limit() {
///     println!("{} of {} left, for {:?}", window.remaining, window.limit, window.reset);
/// }
/// # Ok(()) }
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct RateLimit {
    /// How many calls a window allows.
    pub limit: u64,
    /// How many of them were left when the server responded.
    pub remaining: u64,
    /// How long the window had still to run.
    pub reset: Duration,
}

impl RateLimit {
    /// `None` unless all three headers make sense.
    pub(crate) fn parse(headers: &HeaderMap) -> Option<Self> {
        let limit = count(first_item(headers, &LIMIT)?)?;
        let remaining = count(first_item(headers, &REMAINING)?)?;
        let reset = reset(headers)?;
        (remaining <= limit).then_some(Self { limit, remaining, reset })
    }
}

/// The wait that the server asks for: `Retry-After`, else a 429's `RateLimit-Reset`.
pub(crate) fn requested_wait(status: StatusCode, headers: &HeaderMap) -> Option<Duration> {
    retry_after(headers).or_else(|| reset(headers).filter(|_| status == StatusCode::TOO_MANY_REQUESTS))
}

pub(crate) fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    seconds(text(headers, &RETRY_AFTER)?).or_else(|| Some(until(date(headers, &RETRY_AFTER)?, headers)))
}

/// The vendor documents seconds from now. Gateways also send a Unix time, in seconds or milliseconds.
fn reset(headers: &HeaderMap) -> Option<Duration> {
    let reset = seconds(first_item(headers, &RESET)?)?;
    Some(match reset.as_secs() {
        1_000_000_000..10_000_000_000 => until(UNIX_EPOCH + reset, headers),
        1_000_000_000_000..10_000_000_000_000 => until(UNIX_EPOCH + reset / 1000, headers),
        _ => reset,
    })
}

/// The server's own clock is the only one that its times are right against.
fn until(time: SystemTime, headers: &HeaderMap) -> Duration {
    time.duration_since(date(headers, &DATE).unwrap_or_else(SystemTime::now)).unwrap_or_default()
}

pub(super) fn date(headers: &HeaderMap, name: &HeaderName) -> Option<SystemTime> {
    httpdate::parse_http_date(text(headers, name)?).ok()
}

fn text<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// The `30` of the older form `30, 30;w=60`.
fn first_item<'a>(headers: &'a HeaderMap, name: &HeaderName) -> Option<&'a str> {
    text(headers, name)?.split([',', ';']).next().map(str::trim)
}

fn count(text: &str) -> Option<u64> {
    let digits = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    digits.then(|| text.parse().unwrap_or(u64::MAX))
}

fn seconds(text: &str) -> Option<Duration> {
    let decimal = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let seconds = text.parse().ok().filter(|_| decimal)?;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}
