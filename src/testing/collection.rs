//! Resources of one kind: their ids, their owners and their order.

use std::collections::HashMap;

use serde_json::{Value, json};
use wiremock::Request;

use super::accounts::{Caller, Organisation};
use super::input::query;
use super::responses::{FakeResponse, Refusal};

const DEFAULT_PAGE: usize = 20;
const LARGEST_PAGE: usize = 100;

/// An id holds its item's position, so it is unique across organisations and a look-up needs no search. A
/// caller sees only the items of its own organisation.
#[derive(Debug)]
pub(super) struct Collection<T> {
    noun: &'static str,
    prefix: &'static str,
    items: Vec<(Organisation, T)>,
    positions_by_owner: HashMap<Organisation, Vec<usize>>,
}

impl<T> Collection<T> {
    pub fn new(noun: &'static str, prefix: &'static str) -> Self {
        Self { noun, prefix, items: Vec::new(), positions_by_owner: HashMap::new() }
    }

    /// The items of every organisation, oldest first.
    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.items.iter().map(|(_, item)| item)
    }

    /// The caller's items, oldest first.
    pub fn of(&self, caller: &Caller) -> impl Iterator<Item = &T> {
        self.positions(caller).iter().map(|&position| &self.items[position].1)
    }

    /// Stores what `make` builds from the new id.
    pub fn add(&mut self, caller: &Caller, make: impl FnOnce(String) -> T) -> &T {
        let position = self.items.len();
        self.items.push((caller.organisation.clone(), make(self.id_at(position))));
        self.positions_by_owner.entry(caller.organisation.clone()).or_default().push(position);
        &self.items[position].1
    }

    pub fn owner(&self, id: &str) -> Result<Organisation, Refusal> {
        self.position(id).map(|position| self.items[position].0.clone())
    }

    pub fn get(&self, caller: &Caller, id: &str) -> Result<&T, Refusal> {
        self.own_position(caller, id).map(|position| &self.items[position].1)
    }

    pub fn get_mut(&mut self, caller: &Caller, id: &str) -> Result<&mut T, Refusal> {
        self.own_position(caller, id).map(|position| &mut self.items[position].1)
    }

    /// One page, oldest first. A cursor is the id of the page's first item.
    pub fn page(
        &self,
        caller: &Caller,
        request: &Request,
        show: impl Fn(&T) -> Value,
    ) -> Result<FakeResponse, Refusal> {
        let limit = match query(request, "limit").map(|limit| limit.parse::<usize>()) {
            None => DEFAULT_PAGE,
            Some(Ok(limit @ 1..)) => limit.min(LARGEST_PAGE),
            Some(_) => return Err(Refusal::invalid("`limit` must be a positive integer")),
        };
        let first = query(request, "cursor")
            .map_or(Ok(0), |cursor| self.own_position(caller, &cursor))
            .map_err(|_| Refusal::invalid("`cursor` is not from this list"))?;
        let own = self.positions(caller);
        let rest = &own[own.partition_point(|&position| position < first)..];
        let data: Vec<_> = rest.iter().take(limit).map(|&position| show(&self.items[position].1)).collect();
        let next = rest.get(limit).map(|&position| self.id_at(position));
        Ok(FakeResponse::ok(json!({ "data": data, "nextCursor": next })))
    }

    /// Padded, so that it never meets an id that a test makes up, such as `tpl_1`.
    fn id_at(&self, position: usize) -> String {
        format!("{}_{:08}", self.prefix, position + 1)
    }

    fn positions(&self, caller: &Caller) -> &[usize] {
        self.positions_by_owner.get(&caller.organisation).map_or(&[], Vec::as_slice)
    }

    fn position(&self, id: &str) -> Result<usize, Refusal> {
        id.rsplit_once('_')
            .and_then(|(_, number)| number.parse::<usize>().ok()?.checked_sub(1))
            .filter(|&position| position < self.items.len() && self.id_at(position) == id)
            .ok_or_else(|| Refusal::not_found(self.noun, id))
    }

    fn own_position(&self, caller: &Caller, id: &str) -> Result<usize, Refusal> {
        let position = self.position(id)?;
        let is_own = self.items[position].0 == caller.organisation;
        is_own.then_some(position).ok_or_else(|| Refusal::not_found(self.noun, id))
    }
}
