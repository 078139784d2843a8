//! The second promise, on servers that nobody chose. `WORLDS` sets how many, and `FIRST_SEED` where to start.

mod ours;
mod server;
mod trial;
mod world;

use std::env;

use bonafide_sdk::Client;

use self::trial::{Trial, percentile};
use self::world::{FAMILIES, Limit, Limiter, Noise, Outage, Poison, Queue, Workload, World};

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

    let has_failed = |trial: &&Trial| trial.lost > 0 || trial.times_the_floor > 3.0;
    let failed: Vec<_> =
        trials.iter().filter(has_failed).filter(|it| !is_past_the_promise(&it.world)).collect();
    assert!(failed.is_empty(), "{failed:#?}");
    assert!(time[0] <= 1.15 && requests[0] <= 1.4);
    // A small sample says little about its tail, or about one family.
    assert!(count < 300 || time[1] <= 1.5 && most_requests <= 2.2 && beside_a_batch <= 2.0);
}

/// The README's exception: the clients' first five requests each fill the server's queue for over 30 s.
fn is_past_the_promise(world: &World) -> bool {
    world.queue.is_some_and(|queue| (5 * world.clients) as f64 * world.latency / queue.workers as f64 > 30.0)
}

/// Each of these has cost a client calls, or many times the floor.
#[test]
fn known_troubles_cost_no_call_and_little_time() {
    let healthy = World { calls: 1000, clients: 1, tenants: 1, latency: 0.2, ..World::default() };
    let with = |change: &dyn Fn(&mut World)| {
        let mut world = healthy.clone();
        change(&mut world);
        world
    };
    let poison = |share, status| with(&|it| it.poison = Some(Poison { share, status }));
    let outage = |seconds: f64, status| {
        with(&|it| it.outage = Some(Outage { during: 1.0..1.0 + seconds, repeats_every: None, status }))
    };
    let bucket = Limiter::Bucket { burst: 5.0 };
    let worlds = [
        with(&|it| (it.calls, it.latency, it.queue) = (150, 2.0, Some(Queue { workers: 2, gateway: None }))),
        with(&|it| (it.latency, it.noise) = (2.0, Noise { share: 0.4, status: 502, is_slow: false })),
        with(&|it| {
            it.limit = Some(Limit { kind: bucket, per_second: 50.0, names_a_wait: true, shift: None })
        }),
        poison(0.05, Some(503)),
        poison(0.02, None),
        outage(30.0, 521),
        outage(30.0, 522),
        outage(60.0, 500),
        with(&|it| it.freeze = Some(1.0)),
        with(&|it| (it.tenants, it.capacity) = (500, Some(20))),
    ];
    for workload in [Workload::Reads, Workload::Batch] {
        for world in &worlds {
            let trial = Trial::run::<Client>(World { workload, ..world.clone() });
            assert!(
                trial.lost == 0 && trial.times_the_floor < 1.5 && trial.requests_a_call < 2.5,
                "{trial:#?}"
            );
        }
    }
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
