//! A call takes effect once, or says exactly what is in doubt: checked against what the server really did.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use fastrand::Rng;
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::super::{client, millis, offer, secs};
use super::flaky_server::{DAY, Effect, FlakyServer, JOB, RUN};
use super::{seeds, simulate};
use crate::types::CreateEnvelope;
use crate::{Action, Call, Client, ErrorKind, IdempotencyKey, Method, Outcome};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Way {
    Once,
    /// `create` with nothing set.
    Plain,
    /// `create` with `"externalId": null`.
    NullId,
    /// `create` under an `IdempotencyKey::random()` that the job has stored.
    StoredKey,
    OwnKey,
    /// Under the caller's key, with which an earlier release has sent the body as written.
    UpgradedKey,
    /// The caller's `externalId` with no `dedupeOn`. Another job's envelope may have it too.
    OwnId,
    /// Under the caller's key, with `auto_external_id(false)`.
    OptedOut,
    /// Under the caller's key, and rejected by the server once it has had its effect.
    Void,
    NoKey,
}
use Way::*;

const WAYS: [Way; 10] = [Once, Plain, NullId, StoredKey, OwnKey, UpgradedKey, OwnId, OptedOut, Void, NoKey];

/// One call. A job's later runs are restarts, and may overlap the earlier ones.
#[derive(Debug, Clone)]
struct Plan {
    job: u32,
    run: u32,
    way: Way,
    key: Option<IdempotencyKey>,
    /// A later run may correct the contract.
    salary: &'static str,
    start: Duration,
    deadline: Duration,
    cancel_after: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum End {
    Succeeded { envelope: Option<u64>, may_have_repeated: bool },
    Failed { outcome: Outcome, is_conflict: bool, may_have_repeated: bool },
    Cancelled,
}

#[derive(Debug)]
struct Run {
    plan: Plan,
    end: End,
    began: SystemTime,
    took: Duration,
}

#[test]
fn every_call_takes_effect_once_or_says_what_is_in_doubt() {
    let (schedules, mut tally) = (seeds().count(), BTreeMap::<&str, u64>::new());
    for case in seeds().flat_map(|seed| simulate(seed, async |rng| schedule(seed, rng).await)) {
        *tally.entry(case).or_default() += 1;
    }
    println!("{schedules} schedules, {} calls: {tally:#?}", tally.values().sum::<u64>());
    // A model that stopped producing the hard cases would prove nothing. The two races are too rare to ask for.
    let common = tally.keys().filter(|case| !case.contains("race")).count();
    assert!(schedules < 3000 || common == 8, "some kind of ending never came up");
}

async fn schedule(seed: u64, mut rng: Rng) -> Vec<&'static str> {
    let server = FlakyServer::new(rng.fork());
    let client = client({
        let server = server.clone();
        move |request| server.clone().carry(request)
    });

    let plans = plans(&mut rng, &server);
    let runs = join_all(plans.into_iter().map(|plan| follow_actions(&client, &server, plan))).await;
    // Requests that their callers gave up on are still on their way.
    sleep(secs(3600)).await;

    let effects = server.effects();
    assert!(server.retries_of_invalid() == 0, "\nseed {seed}: an invalid request was retried");
    let check = |run| {
        check(&run, &effects).unwrap_or_else(|broken| panic!("\nseed {seed}: {broken}\n{run:?}\n{effects:?}"))
    };
    runs.into_iter().flatten().map(check).collect()
}

fn contract(salary: &str) -> CreateEnvelope {
    offer().metadata([("salary", salary)])
}

fn plans(rng: &mut Rng, server: &FlakyServer) -> Vec<Plan> {
    let mut plans = Vec::new();
    for job in 0..rng.u32(1..=3) {
        let (way, name) = (WAYS[rng.usize(..WAYS.len())], format!("job-{job}"));
        let key = match way {
            StoredKey => Some(IdempotencyKey::random()),
            OwnKey | UpgradedKey | OptedOut | Void => IdempotencyKey::new(&name).ok(),
            Once | OwnId => IdempotencyKey::new(&name).ok().filter(|_| rng.u8(..4) == 0),
            Plain | NullId | NoKey => None,
        };
        match way {
            UpgradedKey => server.sent_earlier(job, Some(name), json!(contract("5000"))),
            OwnId if rng.u8(..4) == 0 => {
                server.sent_earlier(u32::MAX, None, json!(contract("5000").external_id(name)))
            }
            _ => {}
        }
        // These name no job, so only `action()` may repeat them.
        let runs = if matches!(way, Plain | NullId | OwnId | NoKey) { 1 } else { rng.u32(1..=3) };
        for _ in 0..runs {
            let mut up_to = |choices: [u64; 3]| {
                let longest = choices[rng.usize(..3)];
                millis(rng.u64(1..longest))
            };
            let (start, deadline) = (up_to([50, 5_000, 200_000]), up_to([2_000, 120_000, 600_000]));
            let days_later = u32::from(matches!(way, Once | StoredKey | OwnKey) && rng.u8(..5) == 0) * 2;
            let salary = if matches!(way, Once | StoredKey) && rng.u8(..5) == 0 { "6000" } else { "5000" };
            let cancel_after = if rng.u8(..5) == 0 { millis(rng.u64(..400)) } else { Duration::MAX };
            let (run, start) = (10 * plans.len() as u32, start + DAY * days_later);
            plans.push(Plan { job, run, way, key: key.clone(), salary, start, deadline, cancel_after });
        }
    }
    plans
}

fn call(client: &Client, plan: &Plan) -> Call<Value> {
    let (envelopes, body, name) = (client.envelopes(), contract(plan.salary), format!("job-{}", plan.job));
    let call = match plan.way {
        Once => envelopes.create_once(name, body).decode(),
        Plain | StoredKey | OwnKey | UpgradedKey => envelopes.create(body).decode(),
        NullId => envelopes.create(body.extra("externalId", Value::Null)).decode(),
        OwnId => envelopes.create(body.external_id(name)).decode(),
        OptedOut => envelopes.create(body).auto_external_id(false).decode(),
        Void => envelopes.void("env_1").decode(),
        NoKey => client.request(Method::POST, "/v1/envelopes").json(&body),
    };
    let call = plan.key.iter().fold(call, |call, key| call.idempotency_key(key));
    call.header(JOB, plan.job).header(RUN, plan.run).deadline(plan.deadline)
}

/// Runs the job as a queue would: up to three times, for as long as `action()` allows.
async fn follow_actions(client: &Client, server: &FlakyServer, mut plan: Plan) -> Vec<Run> {
    let (mut runs, own_key) = (Vec::new(), plan.key.clone());
    while runs.len() < 3 {
        sleep(plan.start).await;
        let began = server.now();
        let result = timeout(plan.cancel_after, call(client, &plan)).await;
        let end = match &result {
            Ok(Ok(sent)) => End::Succeeded {
                envelope: sent["id"].as_u64(),
                may_have_repeated: sent.meta().may_have_repeated(),
            },
            Ok(Err(error)) => End::Failed {
                outcome: error.outcome(),
                is_conflict: error.kind() == ErrorKind::Conflict,
                may_have_repeated: error.may_have_repeated(),
            },
            Err(_) => End::Cancelled,
        };
        runs.push(Run { plan: plan.clone(), end, began, took: server.now().duration_since(began).unwrap() });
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
fn check(Run { plan, end, began, took }: &Run, effects: &[Effect]) -> Result<&'static str, &'static str> {
    let of_job: Vec<_> = effects.iter().filter(|effect| effect.request.job == plan.job).collect();
    let by_call = of_job.iter().filter(|effect| effect.request.run == plan.run).count();
    let (outcome, warned) = match *end {
        End::Succeeded { may_have_repeated, .. } => (Outcome::Applied, may_have_repeated),
        End::Failed { outcome, may_have_repeated, .. } => (outcome, may_have_repeated),
        End::Cancelled => (Outcome::Unknown, false),
    };
    let is_conflict = matches!(end, End::Failed { is_conflict: true, .. });
    // Whether an envelope is the one that this call asked for.
    let stands_for_it = |effect: &Effect| {
        effect.request.job == plan.job
            && (plan.way == Void || effect.request.body["metadata"]["salary"] == plan.salary)
            && (plan.way != OwnKey || *began < effect.made_at + DAY)
    };
    let is_wrong_envelope = match *end {
        End::Succeeded { envelope, .. } => !envelope.is_some_and(|id| stands_for_it(&effects[id as usize])),
        _ => outcome == Outcome::Applied && !effects.iter().any(stands_for_it),
    };
    let doubled: Option<Vec<_>> = of_job.windows(2).map(|pair| excuse(plan.way, pair[0], pair[1])).collect();
    let doubled = doubled.ok_or("a job made two envelopes")?.pop();
    let is_protected = matches!(plan.way, Once | Plain | NullId | StoredKey | OwnKey);
    let is_silent = !warned && *end != End::Cancelled;
    let names_its_job = plan.way == Once || plan.key.is_some();
    let broken = [
        (is_protected && warned, "a deduplicated create said that it may have repeated"),
        (by_call > 1 && is_silent, "a call made two envelopes and did not say so"),
        (outcome == Outcome::NotApplied && by_call > 0, "NotApplied was said of a call that took effect"),
        (
            outcome == Outcome::NotApplied && names_its_job && !of_job.is_empty(),
            "NotApplied was said of a job that ran",
        ),
        (is_wrong_envelope, "a call succeeded, and what it asked for was not sent"),
        (is_conflict && plan.way != OwnId && of_job.iter().all(|it| stands_for_it(it)), "a false conflict"),
        (is_conflict && plan.way == OwnId && effects.iter().all(stands_for_it), "a false conflict"),
        (*took > plan.deadline, "a call outlived its deadline"),
    ];
    if let Some((_, promise)) = broken.into_iter().find(|(is_broken, _)| *is_broken) {
        return Err(promise);
    }
    Ok(doubled.unwrap_or(match end {
        End::Succeeded { .. } => "succeeded",
        End::Failed { is_conflict: true, .. } => "failed, conflict",
        End::Failed { outcome: Outcome::Applied, .. } => "failed, applied",
        End::Failed { outcome: Outcome::NotApplied, .. } => "failed, not applied",
        End::Failed { outcome: Outcome::Unknown, .. } => "failed, unknown",
        End::Cancelled => "cancelled",
    }))
}

/// The only ways in which a job may make a second envelope. Each begins with a 5xx that followed the work.
fn excuse(way: Way, first: &Effect, second: &Effect) -> Option<&'static str> {
    match (way, first.followed_by_5xx?) {
        (OptedOut, _) => Some("doubled under auto_external_id(false)"),
        (OwnId, _) if second.request.number < first.request.number => {
            Some("doubled under the caller's externalId, in a race with a request that was overtaken")
        }
        (OwnId, 503) => Some("doubled under the caller's externalId, after a 503"),
        // The server has no way to ask for a replay that does not run the request if the key has just come free.
        (OwnId, _) if second.request.asks_for_a_replay => {
            Some("doubled under the caller's externalId, in a race with the request for a replay")
        }
        _ => None,
    }
}
