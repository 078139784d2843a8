//! Where a transfer reports that it is alive, so that its timeouts measure silence and not size.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::Instant;

use crate::lock;

/// The slowest transfer that earns all of its time, in bytes a second.
const SLOWEST_TRANSFER: f64 = 1024.0;

/// It does nothing on calls that are no transfer.
#[derive(Clone)]
pub(crate) struct Meter(Option<Arc<Mutex<Reading>>>);

#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub last_moved: Instant,
    /// Time in which bytes moved fast enough, or in which the transfer waited for this side.
    pub earned: Duration,
    /// Time in this attempt for which too few bytes have moved.
    unearned: Duration,
    pub is_waiting: bool,
}

impl Meter {
    pub fn new(is_transfer: bool) -> Self {
        let zero = Duration::ZERO;
        let start =
            || Reading { last_moved: Instant::now(), earned: zero, unearned: zero, is_waiting: false };
        Self(is_transfer.then(|| Arc::new(Mutex::new(start()))))
    }

    pub fn start_attempt(&self) {
        self.update(|reading, now| {
            *reading = Reading { last_moved: now, unearned: Duration::ZERO, is_waiting: false, ..*reading }
        });
    }

    pub fn moved(&self, bytes: usize) {
        self.update(|reading, now| {
            let owed = reading.unearned + (now - reading.last_moved);
            // Surplus speed is not saved up, or a fast start would pay for an endless trickle.
            let earned = owed.min(Duration::from_secs_f64(bytes as f64 / SLOWEST_TRANSFER));
            (reading.last_moved, reading.unearned) = (now, owed - earned);
            reading.earned += earned;
        });
    }

    /// While this is set, time is spent by the reader or the disk, and not by the server.
    pub fn set_waiting(&self, is_waiting: bool) {
        self.update(|reading, _| reading.is_waiting = is_waiting);
    }

    pub fn read(&self) -> Option<Reading> {
        self.update(|_, _| {})
    }

    fn update(&self, change: impl FnOnce(&mut Reading, Instant)) -> Option<Reading> {
        let reading = &mut *lock(self.0.as_deref()?);
        let now = Instant::now();
        if reading.is_waiting {
            reading.earned += now - reading.last_moved;
            reading.last_moved = now;
        }
        change(reading, now);
        Some(*reading)
    }
}
