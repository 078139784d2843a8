//! The fake's time: that of its front, plus however far a test has moved it.

use std::fmt;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use jiff::Timestamp;

/// A day late in the year 9999, past which dates cannot be written.
const LAST_DATE: Duration = Duration::from_secs(253_400_000_000);

#[derive(Debug)]
pub(super) struct FakeClock {
    read: fn() -> Instant,
    started: Instant,
    origin: Moment,
}

impl FakeClock {
    pub fn start(read: fn() -> Instant) -> Self {
        let origin = Moment(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default());
        Self { read, started: read(), origin }
    }

    pub fn now(&self) -> Moment {
        self.origin.plus((self.read)().saturating_duration_since(self.started))
    }

    pub fn advance(&mut self, by: Duration) {
        self.origin = self.origin.plus(by);
    }
}

/// Time since the Unix epoch. Its arithmetic saturates, since a test may pass any duration.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Moment(Duration);

impl Moment {
    pub fn plus(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration))
    }

    pub fn milliseconds(self) -> u128 {
        self.0.as_millis()
    }

    pub fn until(self, later: Self) -> Duration {
        later.0.saturating_sub(self.0)
    }

    pub fn http_date(self) -> String {
        httpdate::fmt_http_date(UNIX_EPOCH + self.0.min(LAST_DATE))
    }
}

/// RFC 3339, to the millisecond.
impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3}", Timestamp::UNIX_EPOCH.checked_add(self.0.min(LAST_DATE)).map_err(|_| fmt::Error)?)
    }
}
