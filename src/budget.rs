//! The retry budget: a token bucket that keeps a client from burying a server that is down.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Mutex as Line, Notify};
use tokio::time::{Instant, timeout};

use crate::{lock, stand_in, trace};

const CAPACITY: f64 = 100.0;
const PER_SECOND: f64 = 10.0;
const PER_SUCCESS: f64 = 0.5;

pub(crate) struct Budget {
    bucket: Mutex<Bucket>,
    /// Only the first in line watches the bucket, so a token wakes one retry and not all of them.
    line: Line<()>,
    refilled: Notify,
}

struct Bucket {
    tokens: f64,
    counted_at: Instant,
}

impl Budget {
    pub fn full() -> Self {
        let bucket = Bucket { tokens: CAPACITY, counted_at: Instant::now() };
        Self { bucket: Mutex::new(bucket), line: Line::new(()), refilled: Notify::new() }
    }

    /// Takes a token, waiting for one if need be.
    pub async fn spend(self: Arc<Self>) {
        if self.line.try_lock().is_ok_and(|_nobody_waits| self.take().is_ok()) {
            return;
        }
        let start = Instant::now();
        stand_in::wait_for(async move {
            let _first_in_line = self.line.lock().await;
            while let Err(wait) = self.take() {
                _ = timeout(wait, self.refilled.notified()).await;
            }
        })
        .await;
        trace::waited("retry budget", start.elapsed());
    }

    pub fn reward_success(&self) {
        let mut bucket = lock(&self.bucket);
        if bucket.tokens < 1.0 {
            self.refilled.notify_one();
        }
        bucket.tokens = (bucket.tokens + PER_SUCCESS).min(CAPACITY);
    }

    /// Fails with the time that the next token needs to grow.
    fn take(&self) -> Result<(), Duration> {
        let mut bucket = lock(&self.bucket);
        let now = Instant::now();
        let tokens = (bucket.tokens + (now - bucket.counted_at).as_secs_f64() * PER_SECOND).min(CAPACITY);
        *bucket = Bucket { tokens, counted_at: now };
        if tokens < 1.0 {
            // Never zero, or a rounding error would spin here.
            return Err(Duration::from_secs_f64((1.0 - tokens) / PER_SECOND).max(Duration::from_millis(1)));
        }
        bucket.tokens -= 1.0;
        Ok(())
    }
}
