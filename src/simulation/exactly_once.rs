//! Seeded schedules of callers and faults, each checked against what the server really did.

use std::collections::BTreeMap;
use std::env;
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use tokio::time::{Instant, sleep, timeout};

use super::flaky_server::{Effect, FlakyServer, JOB, RUN};
use super::{client, millis, offer, secs};
use crate::{Client, Method, Outcome};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Way {
    Once,
    AutomaticKey,
    OwnKey,
    NoKey,
}

/// One call. A job's later runs are restarts, and may overlap the earlier ones.
#[derive(Debug, Clone, Copy)]
struct Plan {
    job: u32,
    run: u32,
    way: Way,
    start: Duration,
    deadline: Duration,
    cancel_after: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum End {
    Succeeded { may_have_repeated: bool },
    Failed { outcome: Outcome, may_have_repeated: bool },
    Cancelled,
}

/// `SCHEDULES` sets how many to run, and `FIRST_SEED` where to start.
#[test]
fn every_call_takes_effect_once_or_says_what_is_in_doubt() {
    let setting = |name, default| env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let (first, schedules) = (setting("FIRST_SEED", 0), setting("SCHEDULES", 3000));
    let mut tally = BTreeMap::<&str, u64>::new();
    for seed in first..first + schedules {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
        for case in runtime.unwrap().block_on(schedule(seed)) {
            *tally.entry(case).or_default() += 1;
        }
    }
    println!("{schedules} schedules, {} calls: {tally:#?}", tally.values().sum::<u64>());
    // A model that stopped producing the hard cases would prove nothing.
    assert!(schedules < 1000 || tally.len() == 6, "some kind of ending never came up");
}

async fn schedule(seed: u64) -> Vec<&'static str> {
    let mut rng = Rng::with_seed(seed);
    // The engine's jitter.
    fastrand::seed(rng.u64(..));
    let server = FlakyServer::new(rng.fork());
    let client = client({
        let server = server.clone();
        move |request| server.clone().carry(request)
    });

    let plans = plans(&mut rng);
    let ends = join_all(plans.iter().map(|plan| run(&client, *plan))).await;
    // Requests that their callers gave up on are still on their way.
    sleep(secs(3600)).await;

    let effects = server.effects();
    assert!(server.requests_after_refusal() == 0, "seed {seed}: a 422 was retried");
    let check = |(plan, (end, took))| match check(plan, end, took, &effects) {
        Ok(case) => case,
        Err(broken) => panic!("seed {seed}: {broken}\n{plan:?}\n{end:?}\n{effects:?}"),
    };
    plans.into_iter().zip(ends).map(check).collect()
}

fn plans(rng: &mut Rng) -> Vec<Plan> {
    let mut plans = Vec::new();
    for job in 0..rng.u32(1..=3) {
        let way = [Way::Once, Way::AutomaticKey, Way::OwnKey, Way::NoKey][rng.usize(..4)];
        let runs = if matches!(way, Way::Once | Way::OwnKey) { rng.u32(1..=3) } else { 1 };
        for _ in 0..runs {
            let mut up_to = |choices: [u64; 3]| {
                let longest = choices[rng.usize(..3)];
                millis(rng.u64(1..longest))
            };
            let (start, deadline) = (up_to([50, 5_000, 200_000]), up_to([2_000, 120_000, 600_000]));
            let cancel_after = if rng.u8(..5) == 0 { millis(rng.u64(..400)) } else { Duration::MAX };
            plans.push(Plan { job, run: plans.len() as u32, way, start, deadline, cancel_after });
        }
    }
    plans
}

async fn run(client: &Client, plan: Plan) -> (End, Duration) {
    sleep(plan.start).await;
    let name = format!("job-{}", plan.job);
    let call = match plan.way {
        Way::Once => client.envelopes().create_once(name, offer()).decode(),
        Way::AutomaticKey => client.envelopes().create(offer()).decode(),
        Way::OwnKey => client.envelopes().create(offer()).idempotency_key(name).decode(),
        Way::NoKey => client.request(Method::POST, "/v1/other").json(&offer()),
    };
    let call = call.header(JOB, plan.job).header(RUN, plan.run).deadline(plan.deadline);
    let start = Instant::now();
    let end = match timeout(plan.cancel_after, call).await {
        Ok(Ok(sent)) => End::Succeeded { may_have_repeated: sent.meta().may_have_repeated() },
        Ok(Err(error)) => {
            End::Failed { outcome: error.outcome(), may_have_repeated: error.may_have_repeated() }
        }
        Err(_) => End::Cancelled,
    };
    (end, start.elapsed())
}

/// Gives the kind of ending, or the promise that was broken.
fn check(plan: Plan, end: End, took: Duration, effects: &[Effect]) -> Result<&'static str, &'static str> {
    let of_job = effects.iter().filter(|effect| effect.job == plan.job);
    let (by_job, answered_well) = (of_job.clone().count(), of_job.filter(|one| !one.followed_by_5xx).count());
    let by_call = effects.iter().filter(|effect| effect.run == plan.run).count();
    let (outcome, warned) = match end {
        End::Succeeded { may_have_repeated } => (Outcome::Applied, may_have_repeated),
        End::Failed { outcome, may_have_repeated } => (outcome, may_have_repeated),
        End::Cancelled => (Outcome::Unknown, false),
    };
    let broken = [
        (plan.way == Way::Once && by_job > 1, "create_once made two envelopes"),
        (plan.way == Way::Once && warned, "create_once said that it may have repeated"),
        (plan.way == Way::NoKey && by_job > 1, "an unkeyed call ran twice"),
        (answered_well > 1, "two envelopes were made with no 5xx after the work"),
        (by_call > 1 && !warned && end != End::Cancelled, "a call made two envelopes and did not say so"),
        (outcome == Outcome::NotApplied && by_call > 0, "NotApplied was said of a call that took effect"),
        (
            outcome == Outcome::NotApplied && plan.way == Way::OwnKey && answered_well > 0,
            "NotApplied was said of a key that took effect",
        ),
        (outcome == Outcome::Applied && by_job == 0, "Applied was said of a call that took no effect"),
        (took > plan.deadline, "a call outlived its deadline"),
    ];
    if let Some((_, promise)) = broken.into_iter().find(|(is_broken, _)| *is_broken) {
        return Err(promise);
    }
    Ok(match end {
        _ if by_call > 1 => "doubled after a 5xx that followed the work",
        End::Succeeded { .. } => "succeeded",
        End::Failed { outcome: Outcome::Applied, .. } => "failed, applied",
        End::Failed { outcome: Outcome::NotApplied, .. } => "failed, not applied",
        End::Failed { outcome: Outcome::Unknown, .. } => "failed, unknown",
        End::Cancelled => "cancelled",
    })
}
