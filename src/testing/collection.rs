//! Resources of one kind: their ids, their owners and their order.

use std::collections::HashMap;

use serde_json::{Value, json};
use wiremock::Request;

use super::accounts::{Caller, Organisation};
use super::input::query;
use super::responses::{FakeResponse, Refusal};

pub(super) const DEFAULT_PAGE: usize = 20;
const LARGEST_PAGE: usize = 100;

/// A caller sees only the items of its own organisation. An item's position never changes, so a page needs no
/// search.
#[derive(Debug)]
pub(super) struct Collection<T> {
    noun: &'static str,
    prefix: &'static str,
    items: Vec<(String, T)>,
    by_owner: HashMap<Organisation, Holdings>,
}

/// The positions of one organisation's items.
#[derive(Debug, Default)]
struct Holdings {
    in_order: Vec<usize>,
    /// Also of removed items, after which a list may still be continued.
    by_id: HashMap<String, usize>,
}

impl<T> Collection<T> {
    pub fn new(noun: &'static str, prefix: &'static str) -> Self {
        Self { noun, prefix, items: Vec::new(), by_owner: HashMap::new() }
    }

    /// The items of every organisation, oldest first.
    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.items.iter().map(|(_, item)| item)
    }

    /// The caller's items, oldest first.
    pub fn of(&self, caller: &Caller) -> impl Iterator<Item = &T> {
        self.positions(caller).iter().map(|&position| self.at(position))
    }

    /// The id for the next item. It is padded, so that it never meets one that a test makes up, such as `tpl_1`.
    pub fn next_id(&self) -> String {
        format!("{}_{:08}", self.prefix, self.items.len() + 1)
    }

    /// Stores what `make` builds from a new id.
    pub fn add(&mut self, caller: &Caller, make: impl FnOnce(String) -> T) -> &T {
        let id = self.next_id();
        self.insert(caller, id.clone(), make(id))
    }

    pub fn insert(&mut self, caller: &Caller, id: String, item: T) -> &T {
        let (position, holdings) =
            (self.items.len(), self.by_owner.entry(caller.organisation.clone()).or_default());
        holdings.in_order.push(position);
        holdings.by_id.insert(id.clone(), position);
        self.items.push((id, item));
        self.at(position)
    }

    pub fn remove(&mut self, caller: &Caller, id: &str) -> Result<T, Refusal>
    where
        T: Default,
    {
        let position = self.own_position(caller, id)?;
        let holdings = self.by_owner.entry(caller.organisation.clone()).or_default();
        holdings.in_order.remove(holdings.in_order.partition_point(|&earlier| earlier < position));
        Ok(std::mem::take(&mut self.items[position].1))
    }

    pub fn owner(&self, id: &str) -> Result<Organisation, Refusal> {
        let owner = self.by_owner.iter().find(|(_, holdings)| holdings.by_id.contains_key(id));
        owner.map(|(owner, _)| owner.clone()).ok_or_else(|| Refusal::not_found(self.noun, id))
    }

    pub fn get(&self, caller: &Caller, id: &str) -> Result<&T, Refusal> {
        self.own_position(caller, id).map(|position| self.at(position))
    }

    pub fn get_mut(&mut self, caller: &Caller, id: &str) -> Result<&mut T, Refusal> {
        self.own_position(caller, id).map(|position| &mut self.items[position].1)
    }

    pub fn at(&self, position: usize) -> &T {
        &self.items[position].1
    }

    /// Where the caller's items are, in rising order.
    pub fn positions(&self, caller: &Caller) -> &[usize] {
        self.by_owner.get(&caller.organisation).map_or(&[], |holdings| &holdings.in_order)
    }

    /// Where the caller's item is, or was until it was removed.
    pub fn last_position(&self, caller: &Caller, id: &str) -> Option<usize> {
        self.by_owner.get(&caller.organisation)?.by_id.get(id).copied()
    }

    fn own_position(&self, caller: &Caller, id: &str) -> Result<usize, Refusal> {
        let is_present = |position: &usize| self.positions(caller).binary_search(position).is_ok();
        self.last_position(caller, id).filter(is_present).ok_or_else(|| Refusal::not_found(self.noun, id))
    }

    /// One page of the bundled document, oldest first. A cursor is the id of the page's first item.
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
        let data: Vec<_> = rest.iter().take(limit).map(|&position| show(self.at(position))).collect();
        let next = rest.get(limit).map(|&position| &self.items[position].0);
        Ok(FakeResponse::ok(json!({ "data": data, "nextCursor": next })))
    }
}
