//! One queue per limit group: first come, first served, as fast as its [`Allowance`] permits.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::StatusCode;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::answer::Head;
use crate::window::{Allowance, Gate, Lesson};
use crate::{lock, rate_limit, stand_in, trace};

#[derive(Default)]
pub(crate) struct Pacer(Mutex<Groups>);

#[derive(Default)]
struct Groups {
    by_name: HashMap<Box<str>, Arc<Mutex<Group>>>,
    sweep_at: usize,
    calls: u64,
}

/// A call's number, and a serial one, since a call may queue again before its last place is given up.
type Position = (u64, u64);

struct Group {
    allowance: Allowance,
    line: BTreeMap<Position, Arc<Notify>>,
    /// The same places by their cutoffs, to find those for which a window opens too late.
    cutoffs: BTreeSet<(Instant, Position)>,
    places: u64,
}

/// What a call is to do now.
enum Turn {
    Go { probe: bool },
    WaitUntil(Instant),
    GiveUp(TooLate),
}

impl Pacer {
    /// A call's number in the named group. It keeps the number, and so its place, over its retries.
    pub fn enter(&self, name: &str, known_to_be_limited: bool) -> Lane {
        let mut groups = lock(&self.0);
        let group =
            groups.by_name.get(name).cloned().unwrap_or_else(|| groups.add(name, known_to_be_limited));
        groups.calls += 1;
        Lane { group, number: groups.calls }
    }
}

impl Groups {
    fn add(&mut self, name: &str, known_to_be_limited: bool) -> Arc<Mutex<Group>> {
        // Every path given to `Client::request` is a group, and paths hold ids.
        if self.by_name.len() >= self.sweep_at {
            let now = Instant::now();
            self.by_name
                .retain(|_, group| Arc::strong_count(group) > 1 || lock(group).allowance.holds_a_window(now));
            self.sweep_at = 2 * self.by_name.len() + 256;
        }
        let allowance = Allowance::new(known_to_be_limited);
        let group = Arc::new(Mutex::new(Group {
            allowance,
            line: BTreeMap::new(),
            cutoffs: BTreeSet::new(),
            places: 0,
        }));
        self.by_name.insert(name.into(), group.clone());
        group
    }
}

impl Group {
    fn turn(&self, number: u64, now: Instant, cutoff: Instant) -> Turn {
        let is_first = self.line.first_key_value().is_none_or(|((first, _), _)| *first >= number);
        match self.allowance.gate(now) {
            Gate::Closed { until, resets } if until >= cutoff => {
                Turn::GiveUp(TooLate { retry_after: Some(resets - now) })
            }
            _ if now >= cutoff => Turn::GiveUp(TooLate { retry_after: None }),
            _ if !is_first => Turn::WaitUntil(cutoff),
            Gate::Open => Turn::Go { probe: false },
            Gate::Probe => Turn::Go { probe: true },
            Gate::Busy { until } | Gate::Closed { until, .. } => Turn::WaitUntil(until.min(cutoff)),
        }
    }

    /// Wakes only the calls that a change concerns, so that a long line costs no more per call.
    fn wake(&mut self) {
        let Some((_, first)) = self.line.first_key_value() else { return };
        first.notify_one();
        if let Gate::Closed { until, .. } = self.allowance.gate(Instant::now()) {
            while let Some(&(_, position)) = self.cutoffs.first().filter(|(cutoff, _)| *cutoff <= until) {
                self.cutoffs.pop_first();
                self.line[&position].notify_one();
            }
        }
    }
}

/// One call's way into its group.
pub(crate) struct Lane {
    group: Arc<Mutex<Group>>,
    number: u64,
}

/// The call cannot be sent in time.
pub(crate) struct TooLate {
    pub retry_after: Option<Duration>,
}

impl Lane {
    /// Waits for the call's turn.
    pub async fn admit(&self, cutoff: Instant) -> Result<Ticket<'_>, TooLate> {
        let start = Instant::now();
        let mut now = start;
        let mut _stand_in;
        loop {
            let place = {
                let mut group = lock(&self.group);
                match group.turn(self.number, now, cutoff) {
                    Turn::GiveUp(too_late) => return Err(too_late),
                    Turn::WaitUntil(_) => self.join(&mut group, cutoff),
                    Turn::Go { probe } => {
                        let ticket = self.issue(&mut group, now, probe);
                        drop(group);
                        trace::waited("rate limit", now - start);
                        return Ok(ticket);
                    }
                }
            };
            _stand_in = stand_in::wait_for(place.until_its_turn()).await;
            now = Instant::now();
        }
    }

    /// Goes at once, for a call that pacing must not hold.
    pub fn skip_line(&self) -> Ticket<'_> {
        self.issue(&mut lock(&self.group), Instant::now(), false)
    }

    fn join(&self, group: &mut Group, cutoff: Instant) -> Place {
        group.places += 1;
        let position = (self.number, group.places);
        group.cutoffs.insert((cutoff, position));
        let bell = group.line.entry(position).or_default().clone();
        Place { group: self.group.clone(), position, cutoff, bell }
    }

    fn issue(&self, group: &mut Group, sent: Instant, probe: bool) -> Ticket<'_> {
        group.allowance.send(sent, probe);
        Ticket { lane: self, sent, probe, lesson: Lesson::MaybeCounted }
    }
}

/// A place in the line, given up on drop so that a cancelled call holds nobody back.
struct Place {
    group: Arc<Mutex<Group>>,
    position: Position,
    cutoff: Instant,
    bell: Arc<Notify>,
}

impl Place {
    async fn until_its_turn(self) -> Self {
        loop {
            let turn = lock(&self.group).turn(self.position.0, Instant::now(), self.cutoff);
            let Turn::WaitUntil(look_again) = turn else { return self };
            _ = timeout_at(look_again, self.bell.notified()).await;
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut group = lock(&self.group);
        group.line.remove(&self.position);
        group.cutoffs.remove(&(self.cutoff, self.position));
        group.wake();
    }
}

/// Leave to send one request. If it is dropped unanswered, the server is taken to have counted it.
pub(crate) struct Ticket<'a> {
    lane: &'a Lane,
    sent: Instant,
    probe: bool,
    lesson: Lesson,
}

impl Ticket<'_> {
    pub fn never_left(mut self) {
        self.lesson = Lesson::NotCounted;
    }

    pub fn answered(mut self, head: &Head) {
        self.lesson = match head.rate_limit() {
            // A replay brings the headers of the day that it was stored.
            _ if head.replayed() => Lesson::MaybeCounted,
            Some(window) if window.remaining == 0 => {
                let reset = rate_limit::retry_after(&head.headers).unwrap_or(window.reset);
                Lesson::Window { remaining: 0, reset }
            }
            Some(window) => Lesson::Window { remaining: window.remaining, reset: window.reset },
            None if head.status.is_success() => Lesson::Unlimited,
            None if head.status == StatusCode::TOO_MANY_REQUESTS => Lesson::NotCounted,
            None => Lesson::MaybeCounted,
        };
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let mut group = lock(&self.lane.group);
        group.allowance.learn(self.lesson, self.sent, self.probe);
        group.wake();
    }
}
