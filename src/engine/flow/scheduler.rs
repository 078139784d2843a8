//! Sharing a client's permits among its groups.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tokio::time::Instant;

use super::feedback::Feedback;
use super::group::Group;
use super::health::{Blame, Health};
use super::memory::Memory;
use super::queue::{Claim, Turn, Waiter};
use super::responses::Responses;
use super::window::{self, Window};
use crate::engine::deadline::Downtime;
use crate::engine::failure_mode::Signal;
use crate::request::operation::Operation;

/// With this many permits or more, the last is kept for a group that has none. Another's may all be hanging.
const SPARE_FROM: usize = 20;

/// Digests of an operation's name, and of that with an API key.
#[derive(Debug, Clone, Copy)]
pub(super) struct Ids {
    pub operation: u64,
    pub group: u64,
}

/// A request that has been let through.
#[derive(Debug, Clone, Copy)]
pub(super) struct Ticket {
    pub ids: Ids,
    number: u64,
    number_in_group: u64,
    pub sent: window::Sent,
}

/// The lowest goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// Plain turns would leave a slow group with all the permits.
    in_flight: usize,
    /// Those of the call that would probe.
    attempts: u32,
    turn: u64,
    group: u64,
}

pub(super) struct Scheduler {
    permits: usize,
    in_flight: usize,
    endpoints: Memory<Endpoint>,
    /// Each group, and its rank if it is in `ready`.
    groups: Memory<(Group<Ticket>, Option<Rank>)>,
    /// For each operation, the groups whose rate limit lets a queued call go.
    ready: BTreeMap<u64, BTreeSet<Rank>>,
    responses: Responses,
    counter: u64,
}

/// What an operation's tenants share.
struct Endpoint {
    window: Window,
    health: Health,
    /// Holding a call until a final limit lifts would run it twice, so it waits only for a permit.
    limit_is_final: bool,
}

impl Endpoint {
    fn has_room(&self) -> bool {
        self.limit_is_final || self.window.has_room()
    }
}

impl Scheduler {
    pub fn new(permits: usize) -> Self {
        let (endpoints, groups, (ready, responses)) = (Memory::new(), Memory::new(), Default::default());
        Self { permits, in_flight: 0, endpoints, groups, ready, responses, counter: 0 }
    }

    pub fn group(&mut self, ids: Ids) -> &mut Group<Ticket> {
        &mut self.groups.get(ids.group).0
    }

    /// Gives the [`readings`](Self::readings).
    pub fn join(&mut self, ids: Ids, operation: &Operation) -> Downtime {
        let (now, limit_is_final) = (Instant::now(), operation.rate_limit_is_final);
        self.endpoints.join(ids.operation, now, || Endpoint {
            window: Window::new(self.permits, now),
            health: Health::default(),
            limit_is_final,
        });
        let is_limited = operation.limit_group.is_some() && !limit_is_final;
        self.groups.join(ids.group, now, || (Group::new(is_limited, now), None));
        self.readings(ids, now)
    }

    pub fn leave(&mut self, ids: Ids, queued: Option<(Turn, Arc<Waiter<Ticket>>)>) {
        let now = Instant::now();
        if let Some((turn, waiter)) = queued {
            if let Some(ticket) = waiter.granted.get() {
                self.report(ticket, &mut Claim::default(), Feedback::UNSENT, now);
                self.release(ids);
            } else {
                self.group(ids).queue.remove(turn);
                self.update(ids, now);
            }
        }
        self.endpoints.leave(ids.operation, now);
        self.groups.leave(ids.group, now);
    }

    /// All the downtime that there has been.
    pub fn readings(&mut self, ids: Ids, now: Instant) -> Downtime {
        let failing = self.endpoints.get(ids.operation).health.downtime.read(now);
        Downtime { failing, refusing: self.group(ids).downtime.read(now) }
    }

    /// The downtime since the last sign of life, but not from before the `earlier` readings.
    pub fn downtime(&mut self, ids: Ids, earlier: Downtime, now: Instant) -> Downtime {
        let failing = self.endpoints.get(ids.operation).health.downtime.since(earlier.failing, now);
        Downtime { failing, refusing: self.group(ids).downtime.since(earlier.refusing, now) }
    }

    pub fn queue_moved(&self, ticket: &Ticket) -> Option<Instant> {
        self.responses.last_before(ticket.number)
    }

    pub fn admit_at_once(&mut self, ids: Ids, claim: Claim, now: Instant) -> Option<Ticket> {
        let group = self.group(ids);
        let (in_flight, is_open) = (group.in_flight, group.queue.is_empty() && group.next(now) <= now);
        let has_room = self.has_permit_for(in_flight) && self.endpoints.get(ids.operation).has_room();
        (is_open && has_room && !self.ready.contains_key(&ids.operation)).then(|| self.admit(ids, claim, now))
    }

    pub fn enqueue(&mut self, ids: Ids, claim: Claim) -> (Turn, Arc<Waiter<Ticket>>) {
        self.group(ids).queue.push(claim)
    }

    pub fn report(
        &mut self,
        ticket: &Ticket,
        claim: &mut Claim,
        mut feedback: Feedback,
        now: Instant,
    ) -> Blame {
        let Ticket { ids, number, number_in_group, sent } = ticket;
        if feedback.is_response {
            self.responses.record(*number, now);
        }

        let Endpoint { window, health, limit_is_final } = self.endpoints.get(ids.operation);
        let mut blame = Blame::Own;
        window.settle(sent, feedback.is_response, now);
        match feedback.signal {
            Signal::Served => {
                health.succeed(*number, self.counter, claim.strikes, now);
                window.succeed(sent, now);
            }
            Signal::Failing | Signal::Unreachable => {
                let evidence;
                (blame, evidence) = health.fail(*number, &mut claim.strikes, sent.at, now);
                window.fail(sent, evidence, now);
            }
            Signal::RateLimited | Signal::InProgress => health.downtime.stop(now),
            Signal::Unsent => {}
        }
        if *limit_is_final {
            feedback = Feedback::UNSENT;
        }
        self.group(*ids).report((*number_in_group, sent.at), claim, feedback, now);
        self.update(*ids, now);
        blame
    }

    pub fn release(&mut self, ids: Ids) {
        self.in_flight -= 1;
        self.group(ids).in_flight -= 1;
        self.update(ids, Instant::now());
    }

    /// Takes in a change to one group, and hands out the permits that are free.
    pub fn update(&mut self, ids: Ids, now: Instant) {
        self.rank(ids, now, false);
        while let Some(ids) = self.next_group(now) {
            let has_room = self.endpoints.get(ids.operation).has_room();
            let group = self.group(ids);
            if group.next(now) <= now
                && let Some((claim, waiter)) = group.queue.pop(!has_room || group.is_paused(now))
            {
                _ = waiter.granted.set(self.admit(ids, claim, now));
                waiter.wake.notify_one();
            }
            self.rank(ids, now, true);
        }
    }

    /// The group that may send now. Those that wait for their operation's next probe get a timer.
    fn next_group(&mut self, now: Instant) -> Option<Ids> {
        let mut best: Option<(Rank, u64)> = None;
        for (&operation, ranks) in self.ready.iter().take_while(|_| self.in_flight < self.permits) {
            let (rank, endpoint) = (*ranks.first()?, self.endpoints.get(operation));
            let next =
                if endpoint.has_room() { now } else { endpoint.window.next_probe(rank.in_flight == 0) };
            if next > now {
                self.groups.get(rank.group).0.queue.set_alarm(next, now);
            } else if best.is_none_or(|(best, _)| rank < best) {
                best = Some((rank, operation));
            }
        }
        let (rank, operation) = best?;
        self.has_permit_for(rank.in_flight).then_some(Ids { operation, group: rank.group })
    }

    fn has_permit_for(&self, group_in_flight: usize) -> bool {
        self.in_flight + usize::from(group_in_flight > 0 && self.permits >= SPARE_FROM) < self.permits
    }

    fn admit(&mut self, ids: Ids, claim: Claim, now: Instant) -> Ticket {
        (self.in_flight, self.counter) = (self.in_flight + 1, self.counter + 1);
        let sent = self.endpoints.get(ids.operation).window.send(claim.weight, claim.strikes.are_many(), now);
        Ticket { ids, number: self.counter, number_in_group: self.group(ids).send(now), sent }
    }

    /// Puts a group in `ready` or takes it out. One that waits for its rate limit gets a timer.
    fn rank(&mut self, ids: Ids, now: Instant, had_its_turn: bool) {
        self.counter += 1;
        let (group, rank) = self.groups.get(ids.group);
        let next = (!group.queue.is_empty()).then(|| group.next(now));
        if let Some(next) = next.filter(|next| *next > now) {
            group.queue.set_alarm(next, now);
            group.wake_hopeless(now);
        }
        let new = next.filter(|next| *next <= now).map(|_| Rank {
            in_flight: group.in_flight,
            attempts: group.queue.best_probe().map_or(0, |(claim, _)| claim.attempts),
            turn: rank.filter(|_| !had_its_turn).map_or(self.counter, |rank| rank.turn),
            group: ids.group,
        });
        if new != *rank {
            let ranks = self.ready.entry(ids.operation).or_default();
            ranks.extend(new);
            if rank.is_some_and(|old| ranks.remove(&old)) && ranks.is_empty() {
                self.ready.remove(&ids.operation);
            }
            *rank = new;
        }
    }
}
