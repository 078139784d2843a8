//! Sharing a client's permits fairly among its groups.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use tokio::time::Instant;

use super::feedback::{Feedback, Load};
use super::group::{Group, Health, Sent, Waiter};
use crate::engine::deadline::Clock;
use crate::request::operation::Operation;

/// A digest of the API key and the group's name.
pub(super) type GroupId = u64;

/// The group with the fewest requests in flight goes first, and of those the one that has waited longest.
/// Taking plain turns would leave a slow group with all the permits.
type Rank = (usize, u64, GroupId);

pub(super) struct Scheduler {
    permits: usize,
    in_flight: usize,
    /// Each group, and its rank if it is in `ready`.
    groups: HashMap<GroupId, (Group, Option<Rank>)>,
    /// The groups that wait for nothing but a permit.
    ready: BTreeSet<Rank>,
    health: Health,
    counter: u64,
    sweep_at: usize,
}

impl Scheduler {
    pub fn new(permits: usize) -> Self {
        let (groups, ready, health) = Default::default();
        Self { permits, in_flight: 0, groups, ready, health, counter: 0, sweep_at: 0 }
    }

    pub fn group(&mut self, id: GroupId) -> &mut Group {
        &mut self.groups.get_mut(&id).expect("a group outlives its calls").0
    }

    pub fn next_number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    /// Gives the call's number in the queue.
    pub fn join(&mut self, id: GroupId, operation: &Operation) -> u64 {
        // Every tenant has groups of its own, and there may be any number of tenants.
        if self.groups.len() >= self.sweep_at {
            let now = Instant::now();
            self.groups.retain(|_, (group, _)| group.calls > 0 || group.closed(now).is_some());
            self.sweep_at = 2 * self.groups.len() + 256;
        }
        self.groups.entry(id).or_insert_with(|| (Group::new(operation, self.permits), None)).0.calls += 1;
        self.next_number()
    }

    pub fn leave(&mut self, id: GroupId, number: u64, waiter: Option<Arc<Waiter>>) {
        self.group(id).calls -= 1;
        let Some(waiter) = waiter else { return };
        if let Some(&sent) = waiter.granted.get() {
            self.report(id, sent, Feedback::UNSENT);
            self.release(id);
        } else {
            self.group(id).dequeue(number);
            self.update(id, Instant::now());
        }
    }

    /// A queue was being served until its last success. While nothing fails, it still is.
    pub fn excuse_queueing(&self, id: GroupId, clock: &mut Clock, now: Instant) {
        let failing = [&self.groups[&id].0.health, &self.health].into_iter().find(|health| health.is_failing);
        if let Some(moment) = failing.map_or(Some(now), |health| health.last_served) {
            clock.excuse_queueing_until(moment);
        }
    }

    pub fn note_progress(&mut self, id: GroupId) {
        let now = Instant::now();
        self.health.record(Load::Served, now);
        self.group(id).health.record(Load::Served, now);
    }

    pub fn admit_at_once(&mut self, id: GroupId, now: Instant) -> Option<Sent> {
        let has_permit = self.in_flight < self.permits;
        let sent = Some(self.group(id)).filter(|group| has_permit && !group.has_queue())?.admit(now)?;
        self.in_flight += 1;
        Some(sent)
    }

    /// Gives whether the request was a probe that was shed.
    pub fn report(&mut self, id: GroupId, sent: Sent, feedback: Feedback) -> bool {
        let now = Instant::now();
        self.health.record(feedback.load, now);
        let was_shed_probe = self.group(id).report(sent, feedback, now);
        self.update(id, now);
        was_shed_probe
    }

    pub fn release(&mut self, id: GroupId) {
        self.in_flight -= 1;
        self.group(id).in_flight -= 1;
        self.update(id, Instant::now());
    }

    /// Takes in a change to one group, and hands out the permits that are free.
    pub fn update(&mut self, id: GroupId, now: Instant) {
        self.rank(id, now, false);
        while let Some(&(.., id)) = self.ready.first().filter(|_| self.in_flight < self.permits) {
            self.in_flight += usize::from(self.group(id).admit_first(now).is_some());
            self.rank(id, now, true);
        }
    }

    fn rank(&mut self, id: GroupId, now: Instant, had_its_turn: bool) {
        let next_turn = self.next_number();
        let (group, rank) = self.groups.get_mut(&id).expect("a group outlives its calls");
        let turn = rank.filter(|_| !had_its_turn).map_or(next_turn, |(_, turn, _)| turn);
        let new = group.is_ready(now).then_some((group.in_flight, turn, id));
        if new != *rank {
            rank.inspect(|old| _ = self.ready.remove(old));
            self.ready.extend(new);
            *rank = new;
        }
    }
}
