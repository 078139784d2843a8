//! One client's run through one world, on a paused clock.

use std::time::Duration;

use fastrand::Rng;
use futures_util::stream::{self, FuturesUnordered, LocalBoxStream};
use futures_util::{StreamExt, future};
use tokio::time::{Instant, advance, sleep};

use super::server::Server;
use super::world::{Workload, World};

const FREEZE: Duration = Duration::from_secs(180);
/// A call that has not ended by then is lost.
const CUT_OFF: Duration = Duration::from_secs(24 * 3600);

/// A client under test. Each method names its calls as [`CALL`](super::server::CALL) says, and gives whether they
/// succeeded.
pub trait Contender: Clone + 'static {
    fn connect(server: Server) -> Self;
    fn for_tenant(&self, api_key: &str) -> Self;
    async fn create(&self, call: usize) -> bool;
    async fn read(&self, call: usize) -> bool;
    fn batch(self, calls: Vec<usize>) -> LocalBoxStream<'static, (usize, bool)>;
}

#[derive(Debug, Clone)]
pub struct Trial {
    pub world: World,
    /// Healthy calls that did not succeed.
    pub lost: usize,
    /// Until the last healthy call ended, and without the freeze.
    pub times_the_floor: f64,
    /// Until every call ended, and beyond what noise forces.
    pub requests_a_call: f64,
    /// The seconds that one create took, made a third of the way through a batch.
    pub beside_a_batch: Option<f64>,
}

impl Trial {
    pub fn run<C: Contender>(world: World) -> Self {
        // The client's jitter.
        fastrand::seed(world.seed);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
        runtime.unwrap().block_on(Self::measure::<C>(world))
    }

    async fn measure<C: Contender>(world: World) -> Self {
        let (server, start, floor) = (Server::new(&world), Instant::now(), world.floor());
        let clients: Vec<_> = (0..world.clients).map(|_| C::connect(server.clone())).collect();
        let is_healthy = |call: &usize| world.poison_of(*call).is_none();

        let results = clients.iter().enumerate().map(|(index, client)| work(&world, index, client));
        let healthy = stream::select_all(results)
            .take_until(sleep(CUT_OFF))
            .filter(|(call, _)| future::ready(is_healthy(call)))
            .fold((0, start), async |(done, _), (_, is_ok)| (done + usize::from(is_ok), Instant::now()));
        let freeze = async {
            sleep(Duration::from_secs_f64(world.freeze?)).await;
            advance(FREEZE).await;
            Some(FREEZE)
        };
        let beside = async {
            if world.workload != Workload::Batch || world.freeze.is_some() {
                return None;
            }
            sleep(Duration::from_secs_f64(floor / 3.0)).await;
            let start = Instant::now();
            Some((clients[0].create(world.calls).await, start.elapsed().as_secs_f64()))
        };
        let ((done, end), frozen, beside) = tokio::join!(healthy, freeze, beside);

        let lost_beside = beside.is_some_and(|(is_ok, _)| !is_ok);
        Self {
            lost: (0..world.calls).filter(is_healthy).count() - done + usize::from(lost_beside),
            times_the_floor: (end - start - frozen.unwrap_or_default()).as_secs_f64() / floor,
            requests_a_call: server.requests() as f64 * (1.0 - world.noise.share) / world.calls as f64,
            beside_a_batch: beside.map(|(_, took)| took),
            world,
        }
    }
}

/// The results of one client's share of the calls.
fn work<C: Contender>(world: &World, index: usize, client: &C) -> LocalBoxStream<'static, (usize, bool)> {
    let (workload, calls) = (world.workload, (index..world.calls).step_by(world.clients).collect::<Vec<_>>());
    let tenants: Vec<_> = match world.tenants {
        1 => vec![client.clone()],
        count => (0..count).map(|tenant| client.for_tenant(&format!("key_{tenant}"))).collect(),
    };
    let delay = if index == 0 { 0 } else { Rng::with_seed(world.seed << 8 | index as u64).u64(..1000) };
    let begin = async move {
        sleep(Duration::from_millis(delay)).await;
        if workload == Workload::Batch {
            let share = |tenant| calls.iter().copied().skip(tenant).step_by(tenants.len()).collect();
            let batches =
                tenants.iter().enumerate().map(|(tenant, client)| client.clone().batch(share(tenant)));
            return stream::select_all(batches).boxed_local();
        }
        let start = |(call, client): (usize, C)| async move {
            (
                call,
                if workload == Workload::Reads { client.read(call).await } else { client.create(call).await },
            )
        };
        calls
            .into_iter()
            .zip(tenants.into_iter().cycle())
            .map(start)
            .collect::<FuturesUnordered<_>>()
            .boxed_local()
    };
    stream::once(begin).flatten().boxed_local()
}

/// The value that this share of `values` does not exceed.
pub fn percentile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    let rank = (share * values.len() as f64).ceil() as usize;
    values.get(rank.saturating_sub(1)).copied().unwrap_or(f64::NAN)
}
