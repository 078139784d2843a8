//! When earlier requests were answered, which shows that a server's queue is moving.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use crate::engine::monitor::HANGING;

const PRECISION: Duration = Duration::from_millis(100);
/// An attempt looks twice in this time.
const KEPT_FOR: Duration = HANGING.saturating_mul(2);

/// Requests' numbers, and the times of their responses. Both rise, since a later response to an earlier request tells
/// all that the other did.
#[derive(Default)]
pub(super) struct Responses(VecDeque<(u64, Instant)>);

impl Responses {
    pub fn record(&mut self, number: u64, now: Instant) {
        self.0.truncate(self.count_before(number));
        self.0.drain(..self.0.partition_point(|(_, at)| now - *at > KEPT_FOR));
        if self.0.back().is_none_or(|(_, at)| now - *at >= PRECISION) {
            self.0.push_back((number, now));
        }
    }

    pub fn last_before(&self, number: u64) -> Option<Instant> {
        Some(self.0[self.count_before(number).checked_sub(1)?].1)
    }

    fn count_before(&self, number: u64) -> usize {
        self.0.partition_point(|(earlier, _)| *earlier < number)
    }
}
