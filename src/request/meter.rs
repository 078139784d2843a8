//! Where an attempt reports that its bytes are moving, so that its timeouts measure silence and not size.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use crate::lock;

/// The slowest body that is excused all of its time, in bytes a second.
const SLOWEST_BODY: f64 = 1024.0;

#[derive(Clone)]
pub(crate) struct Meter(Arc<Mutex<Reading>>);

#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub last_moved: Instant,
    /// When the bytes so far would have moved at the slowest speed. It is never in the future, or a fast start would
    /// pay for an endless trickle.
    pub excused_until: Instant,
    is_waiting: bool,
}

impl Meter {
    pub fn new(start: Instant) -> Self {
        Self(Arc::new(Mutex::new(Reading { last_moved: start, excused_until: start, is_waiting: false })))
    }

    pub fn moved(&self, bytes: usize) {
        self.update(|reading, now| {
            let earned = Duration::from_secs_f64(bytes as f64 / SLOWEST_BODY);
            (reading.last_moved, reading.excused_until) = (now, now.min(reading.excused_until + earned));
        });
    }

    /// While this is set, time is spent by the reader or the disk, and not by the server.
    pub fn set_waiting(&self, is_waiting: bool) {
        self.update(|reading, _| reading.is_waiting = is_waiting);
    }

    pub fn read(&self) -> Reading {
        self.update(|_, _| {})
    }

    fn update(&self, change: impl FnOnce(&mut Reading, Instant)) -> Reading {
        let (reading, now) = (&mut *lock(&self.0), Instant::now());
        if reading.is_waiting {
            reading.excused_until += now - reading.last_moved;
            reading.last_moved = now;
        }
        change(reading, now);
        *reading
    }
}
