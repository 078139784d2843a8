//! A world: a server, its troubles and a workload, all drawn from one seed. Times are in seconds.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use fastrand::Rng;

/// What every client is allowed.
const IN_FLIGHT: usize = 100;
const ATTEMPT_TIMEOUT: f64 = 30.0;

pub const REJECTION: f64 = 0.005;

pub const FAMILIES: &[&str] = &[
    "clean", "shed", "queue", "noise", "poison", "outage", "fixed", "sliding", "bucket", "freeze", "clients",
    "tenants", "mixed", "slow", "flapping", "shifting",
];

#[derive(Debug, Clone, Default)]
pub struct World {
    pub seed: u64,
    pub family: &'static str,
    pub workload: Workload,
    pub calls: usize,
    /// Each has an equal share of the calls, and starts within a second of the first.
    pub clients: usize,
    pub tenants: usize,
    /// Give or take 30%.
    pub latency: f64,
    /// Requests beyond this many at a time get a 503.
    pub capacity: Option<usize>,
    pub queue: Option<Queue>,
    pub noise: Noise,
    pub poison: Option<Poison>,
    pub outage: Option<Outage>,
    pub limit: Option<Limit>,
    /// When the client's process stops for three minutes.
    pub freeze: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Workload {
    #[default]
    Creates,
    Reads,
    Batch,
}

/// It does abandoned work too.
#[derive(Debug, Clone, Copy)]
pub struct Queue {
    pub workers: usize,
    /// A gateway gives a 504 after this long.
    pub gateway: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Noise {
    pub share: f64,
    pub status: u16,
    pub is_slow: bool,
}

/// Calls that always fail. With no status, they hang.
#[derive(Debug, Clone, Copy)]
pub struct Poison {
    pub share: f64,
    pub status: Option<u16>,
}

#[derive(Debug, Clone)]
pub struct Outage {
    pub during: Range<f64>,
    pub repeats_every: Option<f64>,
    pub status: u16,
}

impl Outage {
    /// How long it will last from `now`, if the server is down.
    pub fn time_left(&self, now: f64) -> Option<f64> {
        let (Range { start, end }, every) = (&self.during, self.repeats_every.unwrap_or(f64::INFINITY));
        Some(end - start - (now - start) % every).filter(|left| now >= *start && *left > 0.0)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Limit {
    pub kind: Limiter,
    pub per_second: f64,
    pub names_a_wait: bool,
    /// When the rate changes, and by what factor.
    pub shift: Option<(f64, f64)>,
}

impl Limit {
    pub fn per_second_at(&self, now: f64) -> f64 {
        self.per_second * self.shift.filter(|(at, _)| now >= *at).map_or(1.0, |(_, factor)| factor)
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Limiter {
    Fixed { period: f64, phase: f64 },
    Sliding { period: f64 },
    Bucket { burst: f64 },
}

impl World {
    /// Consecutive seeds go through the families in turn.
    pub fn draw(seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let family = FAMILIES[seed as usize % FAMILIES.len()];
        let workload = pick(rng, [Workload::Creates, Workload::Reads, Workload::Batch]);
        let latency = size(rng, 0.05, 2.0);
        let mut world = Self { seed, family, workload, latency, clients: 1, tenants: 1, ..Self::default() };
        let troubles = match family {
            "clients" => vec![pick(rng, ["shed", "queue", "fixed", "sliding", "bucket"]), "clients"],
            "tenants" => vec!["shed", "tenants"],
            "mixed" => vec![pick(rng, ["fixed", "sliding", "bucket"]), "noise", "poison", "outage"],
            "shifting" => vec!["bucket", "shift"],
            _ => vec![family],
        };
        for trouble in troubles {
            world.add(trouble, rng);
        }
        world
    }

    fn add(&mut self, trouble: &str, rng: &mut Rng) {
        let count = |rng: &mut Rng, least, most| size(rng, least, most).round() as usize;
        // A moment in the first half of the work.
        let moment = rng.f64() * 0.5 * self.calls_for_its_size() as f64 / self.calls_a_second();
        match trouble {
            "clean" => {}
            "shed" => self.capacity = Some(count(rng, 3.0, 80.0)),
            "queue" => {
                let gateway = pick(rng, [None, Some(60.0), Some(100.0)]);
                self.queue = Some(Queue { workers: count(rng, 1.0, 12.0), gateway });
                self.latency = size(rng, 0.3, 3.0);
            }
            "noise" => {
                let (share, status) = (0.05 + 0.5 * rng.f64(), pick(rng, [500, 502, 503]));
                self.noise = Noise { share, status, is_slow: rng.bool() };
            }
            "poison" => {
                let status = pick(rng, [Some(500), Some(503), Some(429), None]);
                self.poison = Some(Poison { share: size(rng, 0.01, 0.1), status });
            }
            "outage" => {
                let (start, status) = (pick(rng, [0.0, moment, moment]), pick(rng, [500, 502, 503, 521]));
                self.outage =
                    Some(Outage { during: start..start + size(rng, 3.0, 90.0), repeats_every: None, status });
            }
            "fixed" | "sliding" => {
                let period = pick(rng, [1.0, 5.0, 10.0, 60.0]);
                let kind = match trouble {
                    "fixed" => Limiter::Fixed { period, phase: rng.f64() * period },
                    _ => Limiter::Sliding { period },
                };
                let per_second = size(rng, 3.0, 800.0).round() / period;
                self.limit = Some(Limit { kind, per_second, names_a_wait: rng.u8(..4) > 0, shift: None });
            }
            "bucket" => {
                let kind = Limiter::Bucket { burst: size(rng, 1.0, 50.0).round() };
                let per_second = size(rng, 3.0, 100.0);
                self.limit = Some(Limit { kind, per_second, names_a_wait: rng.u8(..4) > 0, shift: None });
            }
            "slow" => self.latency = size(rng, 2.0, 20.0),
            "flapping" => {
                let (down, status) = (size(rng, 0.5, 10.0), pick(rng, [500, 502, 503, 521]));
                let repeats_every = Some(down + size(rng, 3.0, 20.0));
                self.outage = Some(Outage { during: moment..moment + down, repeats_every, status });
            }
            "shift" => {
                self.limit.iter_mut().for_each(|limit| limit.shift = Some((moment, size(rng, 0.1, 10.0))))
            }
            "freeze" => self.freeze = Some(moment),
            "clients" => self.clients = count(rng, 2.0, 10.0),
            "tenants" => self.tenants = count(rng, 5.0, 200.0),
            _ => unreachable!("no trouble is named {trouble}"),
        }
        self.calls = self.calls_for_its_size();
    }

    /// Enough for 40 s or 20 rounds of work, or four periods of a limit, or 150 s of a queue.
    fn calls_for_its_size(&self) -> usize {
        let seconds = match self.limit.map(|limit| limit.kind) {
            Some(Limiter::Fixed { period, .. } | Limiter::Sliding { period }) => f64::max(40.0, 4.0 * period),
            _ if self.queue.is_some() => 150.0,
            _ => f64::max(40.0, 20.0 * self.latency),
        };
        ((seconds * self.calls_a_second()) as usize).clamp(150, 5000)
    }

    fn calls_a_second(&self) -> f64 {
        f64::min(self.at_once() as f64 / self.seconds_a_call(), self.calls_allowed_a_second(0.0))
    }

    fn at_once(&self) -> usize {
        let served = self.capacity.or(self.queue.map(|queue| queue.workers));
        served.unwrap_or(usize::MAX).min(IN_FLIGHT * self.clients)
    }

    /// With the failures that noise forces.
    fn seconds_a_call(&self) -> f64 {
        let Noise { share, is_slow, .. } = self.noise;
        self.latency + share / (1.0 - share) * if is_slow { self.latency } else { REJECTION }
    }

    fn calls_allowed_a_second(&self, now: f64) -> f64 {
        self.limit.map_or(f64::INFINITY, |limit| limit.per_second_at(now) * (1.0 - self.noise.share))
    }

    /// How the call always fails, if it does.
    pub fn poison_of(&self, call: usize) -> Option<Poison> {
        let draw = Rng::with_seed(self.seed << 20 | call as u64).f64();
        self.poison.filter(|poison| call < self.calls && draw < poison.share)
    }

    /// The time in which a client that knew the world, and sent evenly, would finish the healthy calls. It cannot
    /// tell a poisoned call from outside, so it sends each of them once.
    pub fn floor(&self) -> f64 {
        let (micros, seconds) =
            (|seconds: f64| (seconds * 1e6).ceil() as u64, |micros: u64| micros as f64 / 1e6);
        let mut free_at: BinaryHeap<_> = (0..self.at_once()).map(|_| Reverse(0)).collect();
        let (mut next, mut end) = (0, 0);
        for call in 0..self.calls {
            let ready = free_at.pop().expect("there is room for a request").0.max(next);
            let down_for = self.outage.as_ref().and_then(|outage| outage.time_left(seconds(ready)));
            let start = ready + down_for.map_or(0, micros);
            next = start + micros(1.0 / self.calls_allowed_a_second(seconds(start)));
            let takes = match self.poison_of(call) {
                Some(Poison { status: None, .. }) => ATTEMPT_TIMEOUT,
                Some(_) => REJECTION,
                None => {
                    end = start + micros(self.seconds_a_call());
                    self.seconds_a_call()
                }
            };
            free_at.push(Reverse(start + micros(takes)));
        }
        seconds(end)
    }
}

/// Even on a log scale.
fn size(rng: &mut Rng, least: f64, most: f64) -> f64 {
    least * (most / least).powf(rng.f64())
}

fn pick<T: Copy, const N: usize>(rng: &mut Rng, choices: [T; N]) -> T {
    choices[rng.usize(..N)]
}
