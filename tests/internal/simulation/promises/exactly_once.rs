//! A call takes effect once, or says exactly what is in doubt: checked against what the server really did.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join_all;
use tokio::time::{Instant, sleep, timeout};

use super::super::{client, millis, offer, secs};
use super::flaky_server::{Effect, FlakyServer, JOB, RUN};
use super::{seeds, simulate};
use crate::{Action, Client, IdempotencyKey, Method, Outcome};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Way {
    Once,
    /// `create` with nothing set.
    Plain,
    /// `create` under an `IdempotencyKey::random()` that the job has stored.
    StoredKey,
    OwnKey,
    /// Under the caller's key, and rejected by the server once it has had its effect.
    Void,
    NoKey,
}

/// One call. A job's later runs are restarts, and may overlap the earlier ones.
#[derive(Debug, Clone)]
struct Plan {
    job: u32,
    run: u32,
    way: Way,
    key: Option<IdempotencyKey>,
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

#[test]
fn every_call_takes_effect_once_or_says_what_is_in_doubt() {
    let (schedules, mut tally) = (seeds().count(), BTreeMap::<&str, u64>::new());
    for case in seeds().flat_map(|seed| simulate(seed, async |rng| schedule(seed, rng).await)) {
        *tally.entry(case).or_default() += 1;
    }
    println!("{schedules} schedules, {} calls: {tally:#?}", tally.values().sum::<u64>());
    // A model that stopped producing the hard cases would prove nothing.
    assert!(schedules < 1000 || tally.len() == 6, "some kind of ending never came up");
}

async fn schedule(seed: u64, mut rng: Rng) -> Vec<&'static str> {
    let server = FlakyServer::new(rng.fork());
    let client = client({
        let server = server.clone();
        move |request| server.clone().carry(request)
    });

    let runs = join_all(plans(&mut rng).into_iter().map(|plan| follow_actions(&client, plan))).await;
    // Requests that their callers gave up on are still on their way.
    sleep(secs(3600)).await;

    let effects = server.effects();
    assert!(server.requests_after_422() == 0, "\nseed {seed}: a 422 was retried");
    let check = |(plan, end, took)| match check(&plan, end, took, &effects) {
        Ok(case) => case,
        Err(broken) => panic!("\nseed {seed}: {broken}\n{plan:?}\n{end:?}\n{effects:?}"),
    };
    runs.into_iter().flatten().map(check).collect()
}

fn plans(rng: &mut Rng) -> Vec<Plan> {
    let mut plans = Vec::new();
    for job in 0..rng.u32(1..=3) {
        let way = [Way::Once, Way::Plain, Way::StoredKey, Way::OwnKey, Way::Void, Way::NoKey][rng.usize(..6)];
        let key = match way {
            Way::StoredKey => Some(IdempotencyKey::random()),
            Way::OwnKey | Way::Void => IdempotencyKey::new(&format!("job-{job}")).ok(),
            Way::Once | Way::Plain | Way::NoKey => None,
        };
        let runs = if matches!(way, Way::Plain | Way::NoKey) { 1 } else { rng.u32(1..=3) };
        for _ in 0..runs {
            let mut up_to = |choices: [u64; 3]| {
                let longest = choices[rng.usize(..3)];
                millis(rng.u64(1..longest))
            };
            let (start, deadline) = (up_to([50, 5_000, 200_000]), up_to([2_000, 120_000, 600_000]));
            let cancel_after = if rng.u8(..5) == 0 { millis(rng.u64(..400)) } else { Duration::MAX };
            let run = 10 * plans.len() as u32;
            plans.push(Plan { job, run, way, key: key.clone(), start, deadline, cancel_after });
        }
    }
    plans
}

/// Runs the job as a queue would: up to three times, for as long as `action()` allows.
async fn follow_actions(client: &Client, mut plan: Plan) -> Vec<(Plan, End, Duration)> {
    let (mut runs, own_key) = (Vec::new(), plan.key.clone());
    while runs.len() < 3 {
        sleep(plan.start).await;
        let call = match plan.way {
            Way::Once => client.envelopes().create_once(format!("job-{}", plan.job), offer()).decode(),
            Way::Plain | Way::StoredKey | Way::OwnKey => client.envelopes().create(offer()).decode(),
            Way::Void => client.envelopes().void("env_1").decode(),
            Way::NoKey => client.request(Method::POST, "/v1/other").json(&offer()),
        };
        let call = plan.key.iter().fold(call, |call, key| call.idempotency_key(key));
        let call = call.header(JOB, plan.job).header(RUN, plan.run).deadline(plan.deadline);
        let start = Instant::now();
        let result = timeout(plan.cancel_after, call).await;
        let end = match &result {
            Ok(Ok(sent)) => End::Succeeded { may_have_repeated: sent.meta().may_have_repeated() },
            Ok(Err(error)) => {
                End::Failed { outcome: error.outcome(), may_have_repeated: error.may_have_repeated() }
            }
            Err(_) => End::Cancelled,
        };
        runs.push((plan.clone(), end, start.elapsed()));
        match result.ok().and_then(Result::err) {
            Some(error) if error.action() == Action::Resume => plan.key = error.idempotency_key().cloned(),
            // A worker that looks only at the last action would forget a key that it was given earlier.
            Some(error) if error.action() == Action::RetryLater => plan.key.clone_from(&own_key),
            Some(error) if error.action() == Action::Halt => {}
            _ => break,
        }
        plan.run += 1;
    }
    runs
}

/// Gives the kind of ending, or the promise that was broken.
fn check(plan: &Plan, end: End, took: Duration, effects: &[Effect]) -> Result<&'static str, &'static str> {
    let of_job = effects.iter().filter(|effect| effect.job == plan.job);
    let (by_job, stored) = (of_job.clone().count(), of_job.filter(|one| !one.followed_by_5xx).count());
    let by_call = effects.iter().filter(|effect| effect.run == plan.run).count();
    let (outcome, warned) = match end {
        End::Succeeded { may_have_repeated } => (Outcome::Applied, may_have_repeated),
        End::Failed { outcome, may_have_repeated } => (outcome, may_have_repeated),
        End::Cancelled => (Outcome::Unknown, false),
    };
    let is_deduplicated = matches!(plan.way, Way::Once | Way::Plain | Way::StoredKey);
    let names_its_job = plan.way == Way::Once || plan.key.is_some();
    let broken = [
        (is_deduplicated && by_job > 1, "a deduplicated create made two envelopes"),
        (is_deduplicated && warned, "a deduplicated create said that it may have repeated"),
        (plan.way == Way::NoKey && by_job > 1, "an unkeyed job ran twice"),
        (stored > 1, "two envelopes were made with no 5xx after the work"),
        (by_call > 1 && !warned && end != End::Cancelled, "a call made two envelopes and did not say so"),
        (outcome == Outcome::NotApplied && by_call > 0, "NotApplied was said of a call that took effect"),
        (
            outcome == Outcome::NotApplied && names_its_job && by_job > 0,
            "NotApplied was said of a job that ran",
        ),
        (outcome == Outcome::Applied && by_job == 0, "Applied was said of a call that took no effect"),
        (took > plan.deadline, "a call outlived its deadline"),
    ];
    if let Some((_, promise)) = broken.into_iter().find(|(is_broken, _)| *is_broken) {
        return Err(promise);
    }
    Ok(match end {
        _ if by_call > 1 => "doubled under the caller's own key, after a 5xx that followed the work",
        End::Succeeded { .. } => "succeeded",
        End::Failed { outcome: Outcome::Applied, .. } => "failed, applied",
        End::Failed { outcome: Outcome::NotApplied, .. } => "failed, not applied",
        End::Failed { outcome: Outcome::Unknown, .. } => "failed, unknown",
        End::Cancelled => "cancelled",
    })
}
