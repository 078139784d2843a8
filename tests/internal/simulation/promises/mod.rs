//! The crate's two promises, each over seeded schedules. `SCHEDULES` sets how many, and `FIRST_SEED` where to start.

mod exactly_once;
mod flaky_server;
mod no_loss;

use std::env;
use std::ops::Range;

use fastrand::Rng;

fn seeds() -> Range<u64> {
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    setting("FIRST_SEED", 0)..setting("FIRST_SEED", 0) + setting("SCHEDULES", 3000)
}

/// Runs one schedule on a paused clock of its own.
fn simulate<T>(seed: u64, schedule: impl AsyncFnOnce(Rng) -> T) -> T {
    let mut rng = Rng::with_seed(seed);
    // The engine's jitter.
    fastrand::seed(rng.u64(..));
    super::paused_runtime().block_on(schedule(rng))
}
