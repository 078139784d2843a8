//! The second promise, on servers that nobody chose. `WORLDS` sets how many, and `FIRST_SEED` where to start.

mod ours;
mod server;
mod trial;
mod world;

use std::env;

use bonafide_sdk::Client;

use self::trial::{Trial, percentile};
use self::world::{FAMILIES, World};

#[test]
fn no_call_is_lost_and_little_time_is_wasted() {
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let (first, count) = (setting("FIRST_SEED", 0), setting("WORLDS", 2 * FAMILIES.len() as u64));
    let trials: Vec<_> = (first..first + count).map(|seed| Trial::run::<Client>(World::draw(seed))).collect();

    println!(
        "family    worlds  losing  time: median  95th   worst  requests: median   worst  beside a batch"
    );
    let mut most_requests = 0.0_f64;
    for family in FAMILIES {
        let trials: Vec<_> = trials.iter().filter(|trial| trial.world.family == *family).cloned().collect();
        most_requests = most_requests.max(Summary::print(family, &trials).requests[0]);
    }
    let Summary { time, requests, beside_a_batch } = Summary::print("all", &trials);

    let failed: Vec<_> =
        trials.iter().filter(|trial| trial.lost > 0 || trial.times_the_floor > 3.0).collect();
    assert!(failed.is_empty(), "{failed:#?}");
    assert!(time[0] <= 1.15 && requests[0] <= 1.4);
    // A small sample says little about its tail, or about one family.
    assert!(count < 300 || time[1] <= 1.5 && most_requests <= 2.2 && beside_a_batch <= 2.0);
}

struct Summary {
    /// The median, the 95th percentile and the worst.
    time: [f64; 3],
    /// The median and the worst.
    requests: [f64; 2],
    beside_a_batch: f64,
}

impl Summary {
    fn print(name: &str, trials: &[Trial]) -> Self {
        let time =
            [0.5, 0.95, 1.0].map(|share| percentile(trials.iter().map(|it| it.times_the_floor), share));
        let requests = [0.5, 1.0].map(|share| percentile(trials.iter().map(|it| it.requests_a_call), share));
        let beside_a_batch = percentile(trials.iter().filter_map(|it| it.beside_a_batch), 0.5);
        let (worlds, losing) = (trials.len(), trials.iter().filter(|it| it.lost > 0).count());
        println!(
            "{name:10}{worlds:6}{losing:8}{:14.2}{:6.2}{:8.2}{:18.2}{:8.2}{beside_a_batch:14.1} s",
            time[0], time[1], time[2], requests[0], requests[1]
        );
        Self { time, requests, beside_a_batch }
    }
}
