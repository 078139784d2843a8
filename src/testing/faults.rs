//! The ways in which a test can make the fake misbehave.

use std::collections::VecDeque;
use std::time::Duration;

use super::contract::Operation;
use super::responses::Refusal;
use super::route::Route;

/// Something that goes wrong with a request. Hand it to [`FakeServer::inject`](super::FakeServer::inject).
///
/// Unless told otherwise, a fault strikes once, at the next request, and before the work is done.
///
/// ```
/// use bonafide_sdk::testing::{FakeServer, Fault, Route};
///
/// # #[tokio::main] async fn main() {
/// let fake = FakeServer::start().await;
/// fake.inject(Fault::status(503).times(2));
/// fake.inject(Fault::status(500).after_work().on(Route::CreateEnvelope));
/// fake.inject(Fault::lost_answer().at_rate(0.05));
/// # }
/// ```
#[derive(Debug, Clone)]
#[must_use = "a fault does nothing until it is injected"]
pub struct Fault {
    effect: Effect,
    pub(super) aim: Aim,
    api_key: Option<String>,
    schedule: Schedule,
}

/// Which requests a fault may strike.
#[derive(Debug, Clone)]
pub(super) enum Aim {
    Any,
    Route(Route),
    Operation(String),
}

impl Aim {
    pub fn covers(&self, operation: Option<&Operation>) -> bool {
        match self {
            Self::Any => true,
            Self::Route(route) => operation.is_some_and(|operation| operation.route() == Some(*route)),
            Self::Operation(name) => operation.is_some_and(|operation| operation.name == *name),
        }
    }
}

/// What a fault does to one request. The default does nothing.
#[derive(Debug, Clone, Default)]
pub(super) struct Effect {
    pub skips_work: bool,
    pub delay: Duration,
    pub ending: Ending,
}

/// What the caller gets.
#[derive(Debug, Clone, Default)]
pub(super) enum Ending {
    #[default]
    Genuine,
    Replaced(Refusal),
    Dropped,
}

impl Effect {
    pub fn is_server_error(&self) -> bool {
        matches!(&self.ending, Ending::Replaced(error) if error.status >= 500)
    }
}

#[derive(Debug, Clone, Copy)]
enum Schedule {
    Times(u32),
    Rate(f64),
}

impl Fault {
    /// Responds with this status, and a problem named `injected-fault`.
    ///
    /// A number outside 200 to 599 gives 500.
    pub fn status(status: u16) -> Self {
        Self::problem(status, "injected-fault")
    }

    /// Responds with this status, and a problem of this name.
    ///
    /// A number outside 200 to 599 gives 500.
    pub fn problem(status: u16, name: impl Into<String>) -> Self {
        let status = if (200..600).contains(&status) { status } else { 500 };
        Self::instead_of_work(Ending::Replaced(Refusal::new(status, name, "the fake was told to fail")))
    }

    /// Responds with 429 `rate-limited`, with this `Retry-After` rounded up to whole seconds.
    pub fn rate_limited(retry_after: Duration) -> Self {
        Self::instead_of_work(Ending::Replaced(Refusal::rate_limited(retry_after)))
    }

    /// Closes the connection without a response.
    pub fn disconnect() -> Self {
        Self::instead_of_work(Ending::Dropped)
    }

    /// Does the work and stores the response, then closes the connection: `disconnect().after_work()`.
    pub fn lost_answer() -> Self {
        Self::disconnect().after_work()
    }

    /// Stays silent for this long, then responds with 504.
    pub fn stall(duration: Duration) -> Self {
        let mut fault = Self::status(504);
        fault.effect.delay = duration;
        fault
    }

    /// Does the work at once, but responds only after this long.
    ///
    /// Meanwhile a request with the same key gets 409 `idempotency-in-progress`. Moving the fake's clock
    /// ends that early, though the late response itself comes no sooner.
    pub fn delay(duration: Duration) -> Self {
        Self::new(Effect { delay: duration, ..Effect::default() })
    }

    /// Strikes once the work is done, so that the request takes effect but its caller is not told.
    ///
    /// After a 5xx nothing is stored under the request's key, and a retry does the work again. After any
    /// other fault a retry gets the true response, as a replay.
    pub fn after_work(mut self) -> Self {
        self.effect.skips_work = false;
        self
    }

    /// Strikes only requests for this operation.
    pub fn on(self, route: Route) -> Self {
        Self { aim: Aim::Route(route), ..self }
    }

    /// Strikes only requests for the operation of this name: `envelopes.void` is `client.envelopes().void(..)`.
    ///
    /// This also reaches the operations of another OpenAPI document that have no [`Route`].
    pub fn on_operation(self, name: impl Into<String>) -> Self {
        Self { aim: Aim::Operation(name.into()), ..self }
    }

    /// Strikes only requests with this API key, such as one tenant's.
    pub fn for_key(self, api_key: impl Into<String>) -> Self {
        Self { api_key: Some(api_key.into()), ..self }
    }

    /// Strikes this many requests in a row.
    pub fn times(self, times: u32) -> Self {
        Self { schedule: Schedule::Times(times), ..self }
    }

    /// Strikes each request with this chance, from 0 to 1, until the faults are
    /// [cleared](super::FakeServer::clear_faults).
    ///
    /// The draws are [seeded](super::FakeServer::seed_faults), so requests that arrive in the same order
    /// meet the same faults.
    pub fn at_rate(self, chance: f64) -> Self {
        Self { schedule: Schedule::Rate(chance), ..self }
    }

    fn instead_of_work(ending: Ending) -> Self {
        Self::new(Effect { skips_work: true, delay: Duration::ZERO, ending })
    }

    fn new(effect: Effect) -> Self {
        Self { effect, aim: Aim::Any, api_key: None, schedule: Schedule::Times(1) }
    }
}

#[derive(Debug)]
pub(super) struct Faults {
    waiting: VecDeque<Fault>,
    dice: fastrand::Rng,
}

impl Faults {
    pub fn new() -> Self {
        Self { waiting: VecDeque::new(), dice: fastrand::Rng::with_seed(0) }
    }

    pub fn push(&mut self, fault: Fault) {
        if !matches!(fault.schedule, Schedule::Times(0)) {
            self.waiting.push_back(fault);
        }
    }

    pub fn seed(&mut self, seed: u64) {
        self.dice.seed(seed);
    }

    pub fn clear(&mut self) {
        self.waiting.clear();
    }

    /// The effect of the oldest fault that strikes this request.
    pub fn draw(&mut self, operation: Option<&Operation>, api_key: Option<&str>) -> Option<Effect> {
        let position = self.waiting.iter().position(|fault| {
            fault.aim.covers(operation)
                && fault.api_key.as_deref().is_none_or(|aimed_at| Some(aimed_at) == api_key)
                && match fault.schedule {
                    Schedule::Times(_) => true,
                    Schedule::Rate(chance) => self.dice.f64() < chance,
                }
        })?;
        let fault = &mut self.waiting[position];
        let effect = fault.effect.clone();
        match &mut fault.schedule {
            Schedule::Times(1) => drop(self.waiting.remove(position)),
            Schedule::Times(left) => *left -= 1,
            Schedule::Rate(_) => {}
        }
        Some(effect)
    }
}
