//! A `date-time`.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;
use std::time::SystemTime;

use compact_str::{CompactString, ToCompactString};
use jiff::fmt::temporal::{Pieces, TimeZoneAnnotationKind as Zone};
use jiff::tz::Offset;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::json::Borrowed;

/// An instant, as the API wrote it.
///
/// It compares as an instant and converts to and from [`SystemTime`], which every date library takes.
/// It also keeps its text, so it encodes back unchanged. Text with no zone is read as UTC. A zone
/// in brackets needs an offset before it, since this crate has no table of zones.
///
/// ```
/// use std::time::{Duration, SystemTime};
///
/// use bonafide_sdk::Timestamp;
///
/// let signed: Timestamp = "1970-01-01T02:01:00+02:00".parse()?;
/// assert_eq!(signed.to_system_time(), SystemTime::UNIX_EPOCH + Duration::from_secs(60));
/// assert_eq!(signed.as_str(), "1970-01-01T02:01:00+02:00");
/// assert!(signed < SystemTime::now().into());
/// # Ok::<(), bonafide_sdk::InvalidTimestamp>(())
/// ```
#[derive(Clone)]
pub struct Timestamp {
    instant: jiff::Timestamp,
    text: CompactString,
}

impl Timestamp {
    /// The text as it is sent.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The instant.
    pub fn to_system_time(&self) -> SystemTime {
        // Windows cannot count back to the year 1, which some servers write for "never".
        let since_epoch = self.instant.as_duration();
        let shift = if since_epoch.is_negative() { SystemTime::checked_sub } else { SystemTime::checked_add };
        shift(&SystemTime::UNIX_EPOCH, since_epoch.unsigned_abs()).unwrap_or(SystemTime::UNIX_EPOCH)
    }
}

/// Text that is not a [`Timestamp`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct InvalidTimestamp;

impl fmt::Display for InvalidTimestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("expected an RFC 3339 date and time, such as 2026-01-31T09:30:00Z")
    }
}

impl std::error::Error for InvalidTimestamp {}

impl FromStr for Timestamp {
    type Err = InvalidTimestamp;

    fn from_str(text: &str) -> Result<Self, InvalidTimestamp> {
        let pieces = Pieces::parse(text).map_err(|_| InvalidTimestamp)?;
        let local = pieces.date().to_datetime(pieces.time().unwrap_or_default());
        let offset = match (pieces.to_numeric_offset(), pieces.time_zone_annotation().map(|zone| zone.kind()))
        {
            (Some(offset), _) | (None, Some(&Zone::Offset(offset))) => offset,
            (None, None) => Offset::UTC,
            (None, Some(Zone::Named(name))) if name.as_str() == "UTC" => Offset::UTC,
            (None, Some(_)) => return Err(InvalidTimestamp),
        };
        let instant = offset.to_timestamp(local);
        // jiff's range ends a day short of 9999-12-31, which some servers write for "forever".
        let nearest = if local.year() < 0 { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX };
        Ok(Self { instant: instant.unwrap_or(nearest), text: text.into() })
    }
}

/// A time outside the years -9999 to 9999 becomes the nearest one inside.
impl From<SystemTime> for Timestamp {
    fn from(time: SystemTime) -> Self {
        let nearest = if time < SystemTime::UNIX_EPOCH { jiff::Timestamp::MIN } else { jiff::Timestamp::MAX };
        let instant = time.try_into().unwrap_or(nearest);
        Self { instant, text: instant.to_compact_string() }
    }
}

impl From<&Timestamp> for Timestamp {
    fn from(other: &Self) -> Self {
        other.clone()
    }
}

impl From<Timestamp> for SystemTime {
    fn from(timestamp: Timestamp) -> Self {
        timestamp.to_system_time()
    }
}

impl PartialEq for Timestamp {
    fn eq(&self, other: &Self) -> bool {
        self.instant == other.instant
    }
}

impl Eq for Timestamp {}

impl PartialOrd for Timestamp {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Timestamp {
    fn cmp(&self, other: &Self) -> Ordering {
        self.instant.cmp(&other.instant)
    }
}

impl Hash for Timestamp {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.instant.hash(hasher);
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.text)
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.text)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text)
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Borrowed::deserialize(deserializer)?.0.parse().map_err(D::Error::custom)
    }
}
