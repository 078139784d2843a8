//! How long flow control remembers what it has learned of an operation or a group.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;

const LAPSES_AFTER: Duration = Duration::from_secs(120);

/// Keeps each value while it has calls, and for [`LAPSES_AFTER`] after. There may be any number of tenants.
pub(super) struct Memory<T> {
    /// With the number of its calls, and when the last one left.
    entries: BTreeMap<u64, (T, usize, Instant)>,
    sweep_at: usize,
}

impl<T> Memory<T> {
    pub fn new() -> Self {
        Self { entries: BTreeMap::new(), sweep_at: 0 }
    }

    pub fn get(&mut self, id: u64) -> &mut T {
        &mut self.entries.get_mut(&id).expect("an entry outlives its calls").0
    }

    pub fn join(&mut self, id: u64, now: Instant, new: impl Fn() -> T) {
        let has_lapsed = |(_, calls, left): &(T, usize, Instant)| *calls == 0 && now - *left >= LAPSES_AFTER;
        if self.entries.len() >= self.sweep_at {
            self.entries.retain(|_, entry| !has_lapsed(entry));
            self.sweep_at = 2 * self.entries.len() + 256;
        }
        let entry = self.entries.entry(id).or_insert_with(|| (new(), 0, now));
        if has_lapsed(entry) {
            entry.0 = new();
        }
        entry.1 += 1;
    }

    pub fn leave(&mut self, id: u64, now: Instant) {
        self.entries.entry(id).and_modify(|(_, calls, left)| (*calls, *left) = (*calls - 1, now));
    }
}
