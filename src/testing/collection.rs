//! Resources of one kind: their ids, and their pages.

use serde_json::{Value, json};
use wiremock::Request;

use super::answer::{Answer, Refusal};
use super::input::query;

const DEFAULT_PAGE: usize = 20;
const LARGEST_PAGE: usize = 100;

/// An id holds its item's position, so neither a look-up nor a page needs a search.
#[derive(Debug)]
pub(super) struct Collection<T> {
    noun: &'static str,
    prefix: &'static str,
    items: Vec<T>,
}

impl<T> Collection<T> {
    pub fn new(noun: &'static str, prefix: &'static str) -> Self {
        Self { noun, prefix, items: Vec::new() }
    }

    pub fn all(&self) -> &[T] {
        &self.items
    }

    /// Stores what `make` builds from the new id.
    pub fn add(&mut self, make: impl FnOnce(String) -> T) -> &T {
        let position = self.items.len();
        self.items.push(make(self.id_at(position)));
        &self.items[position]
    }

    pub fn get(&self, id: &str) -> Result<&T, Refusal> {
        self.position(id).map(|position| &self.items[position])
    }

    pub fn get_mut(&mut self, id: &str) -> Result<&mut T, Refusal> {
        self.position(id).map(|position| &mut self.items[position])
    }

    /// One page, oldest first. A cursor is the id of the page's first item.
    pub fn page(&self, request: &Request, show: impl Fn(&T) -> Value) -> Result<Answer, Refusal> {
        let limit = match query(request, "limit").map(|limit| limit.parse::<usize>()) {
            None => DEFAULT_PAGE,
            Some(Ok(limit @ 1..)) => limit.min(LARGEST_PAGE),
            Some(_) => return Err(Refusal::invalid("`limit` must be a positive integer")),
        };
        let start = query(request, "cursor")
            .map_or(Ok(0), |cursor| self.position(&cursor))
            .map_err(|_| Refusal::invalid("`cursor` is not from this list"))?;
        let data: Vec<_> = self.items[start..].iter().take(limit).map(show).collect();
        let end = start + data.len();
        let next = (end < self.items.len()).then(|| self.id_at(end));
        Ok(Answer::ok(json!({ "data": data, "nextCursor": next })))
    }

    /// Padded, so that it never meets an id that a test makes up, such as `tpl_1`.
    fn id_at(&self, position: usize) -> String {
        format!("{}_{:08}", self.prefix, position + 1)
    }

    fn position(&self, id: &str) -> Result<usize, Refusal> {
        id.rsplit_once('_')
            .and_then(|(_, number)| number.parse::<usize>().ok()?.checked_sub(1))
            .filter(|&position| position < self.items.len() && self.id_at(position) == id)
            .ok_or_else(|| Refusal::not_found(self.noun, id))
    }
}
