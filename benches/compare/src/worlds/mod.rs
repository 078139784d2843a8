//! The simulation's worlds, with the experts in them beside this crate.

mod experts;
#[path = "../../../../tests/worlds/ours.rs"]
mod ours;
#[path = "../../../../tests/worlds/server.rs"]
mod server;
#[path = "../../../../tests/worlds/trial.rs"]
mod trial;
#[path = "../../../../tests/worlds/world.rs"]
mod world;

use std::ops::Range;

use self::experts::{Adaptive, Tuned};
pub use self::trial::{Trial, percentile};
pub use self::world::{FAMILIES, World};

pub const CLIENTS: [&str; 3] = ["Ours", "Tuned", "Adaptive"];

/// Each client's trials, in the order of [`CLIENTS`].
pub fn run(seeds: Range<u64>) -> [Vec<Trial>; 3] {
    [Trial::run::<bonafide_sdk::Client>, Trial::run::<Tuned>, Trial::run::<Adaptive>]
        .map(|run| seeds.clone().map(World::draw).map(run).collect())
}
