//! Finding the page after this one, and noticing when a list would be short or endless.

use std::collections::HashSet;

use http::HeaderMap;
use http::header::LINK;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_128;

use super::outline::Outline;
use crate::request::operation::{MemberPath, Next, Paging};
use crate::request::parameters::{self, Pairs};

const MAX_EMPTY_PAGES: u32 = 1000;
/// How often a list with cursors is checked for a server that ignores them, yet gives a new one each time.
const REPEAT_CHECK_PAGES: u64 = 1000;

/// Where a list has been.
pub(crate) struct Trail {
    pub paging: Paging,
    /// Digests of the cursors, or of the pages where there are none.
    seen: HashSet<u128>,
    empty_in_a_row: u32,
    pages: u64,
}

impl Trail {
    pub fn new(paging: Paging, query: &Pairs) -> Self {
        let start = match paging.next {
            Next::Cursor { parameter, .. } => sent(query, parameter),
            _ => None,
        };
        let seen = start.map(|cursor| xxh3_128(cursor.as_bytes())).into_iter().collect();
        Self { paging, seen, empty_in_a_row: 0, pages: 0 }
    }

    /// The parameters that ask for the next page, or `None` at the end.
    pub fn follow(
        &mut self,
        page: &Outline,
        headers: &HeaderMap,
        query: &Pairs,
    ) -> Result<Option<Pairs>, String> {
        let count = page.count as u64;
        let only = |name: &str, value: String| vec![(name.to_owned(), value)];
        let position = |parameter| sent(query, parameter).and_then(|text| text.parse::<u64>().ok());
        let total = |path: Option<MemberPath>| page.at(path?)?.as_u64();
        let next = match self.paging.next {
            Next::Cursor { parameter, at } => {
                self.cursor(page, at, headers)?.map(|cursor| only(parameter, cursor))
            }
            Next::Link { at } => self.cursor(page, at, headers)?.map(|link| query_of(&link)).transpose()?,
            Next::Offset { parameter, total_items } => {
                self.check_new(page)?;
                let next = position(parameter).unwrap_or(0).saturating_add(count);
                let more = total(total_items).map_or(count > 0, |total| next < total);
                if more && count == 0 {
                    return Err("a page is empty, though the total says that there are more items".into());
                }
                more.then(|| only(parameter, next.to_string()))
            }
            Next::Number { parameter, first, total_pages } => {
                self.check_new(page)?;
                let next = position(parameter).unwrap_or(first).saturating_add(1);
                let more = total(total_pages).map_or(count > 0, |total| next.saturating_sub(first) < total);
                more.then(|| only(parameter, next.to_string()))
            }
            Next::Successor { parameter, at } if count > 0 => {
                self.check_new(page)?;
                let number = total(Some(at)).ok_or(format!("a page has no number in `{}`", at.join(".")))?;
                Some(only(parameter, number.saturating_add(1).to_string()))
            }
            Next::Successor { .. } => None,
        };
        self.pages += 1;
        self.empty_in_a_row = if count == 0 { self.empty_in_a_row + 1 } else { 0 };
        if next.is_some() && self.empty_in_a_row >= MAX_EMPTY_PAGES {
            return Err(format!("{MAX_EMPTY_PAGES} pages in a row were empty"));
        }
        Ok(next)
    }

    fn cursor(
        &mut self,
        page: &Outline,
        at: MemberPath,
        headers: &HeaderMap,
    ) -> Result<Option<String>, String> {
        let given = page.at(at);
        let cursor = match given {
            None | Some(Value::Null) => String::new(),
            Some(value @ (Value::String(_) | Value::Number(_))) => parameters::text(value.clone()),
            Some(_) => return Err(format!("a page's `{}` is not text", at.join("."))),
        };
        if cursor.is_empty() {
            if says_it_has_more(page, at) {
                return Err("a page says that there are more, but gives no cursor".into());
            }
            if given.is_none() && self.pages == 0 {
                self.check_guess(page, at, headers)?;
            }
            return Ok(None);
        }
        if !self.seen.insert(xxh3_128(cursor.as_bytes())) {
            return Err(
                "the server gave a cursor that it had given before, so the list would never end".into()
            );
        }
        if self.pages.is_multiple_of(REPEAT_CHECK_PAGES) {
            self.check_new(page)?;
        }
        Ok(Some(cursor))
    }

    /// A first page with no cursor is the whole list, unless something suggests another way of paging.
    fn check_guess(&self, page: &Outline, at: MemberPath, headers: &HeaderMap) -> Result<(), String> {
        let unknown = page.members.iter().find(|(name, value)| {
            !self.paging.fields.contains(&name.as_str()) && !matches!(value, Value::Null | Value::Bool(false))
        });
        let sign = match unknown {
            Some((name, _)) => format!("an unknown member {:?}", name.chars().take(40).collect::<String>()),
            None if links_to_next(headers) => "a Link header to a next page".into(),
            None => return Ok(()),
        };
        let cursor = at.join(".");
        Err(format!("the first page has no `{cursor}` but has {sign}, so the server may page in another way"))
    }

    fn check_new(&mut self, page: &Outline) -> Result<(), String> {
        if page.count > 0 && !self.seen.insert(page.items_digest(&self.paging)) {
            return Err("the server sent the same page twice, so the list would never end".into());
        }
        Ok(())
    }
}

/// Looks at the top of the page, and beside the cursor.
fn says_it_has_more(page: &Outline, cursor: MemberPath) -> bool {
    let beside = cursor.split_last().and_then(|(_, holder)| page.at(holder)?.as_object());
    let mut flags =
        page.members.iter().chain(beside.into_iter().flatten()).filter(|(_, value)| **value == true);
    flags.any(|(name, _)| {
        matches!(&*name.to_lowercase().replace('_', ""), "hasmore" | "hasnext" | "hasnextpage")
    })
}

fn sent<'a>(query: &'a Pairs, parameter: &str) -> Option<&'a str> {
    query.iter().rfind(|(name, _)| name == parameter).map(|(_, value)| value.as_str())
}

/// Only the query is taken, so that a link cannot lead the API key to another host.
fn query_of(link: &str) -> Result<Pairs, String> {
    let link = link.split_once('#').map_or(link, |(link, _fragment)| link);
    let (_, query) = link.split_once('?').ok_or("the link to the next page has no query")?;
    Ok(parameters::decode(query))
}

fn links_to_next(headers: &HeaderMap) -> bool {
    let links = headers.get_all(LINK).iter().filter_map(|links| links.to_str().ok());
    let parameters = links.flat_map(|links| links.split([';', ','])).filter_map(|part| part.split_once('='));
    parameters.filter(|(name, _)| name.trim().eq_ignore_ascii_case("rel")).any(|(_, relations)| {
        relations.split([' ', '"']).any(|relation| relation.eq_ignore_ascii_case("next"))
    })
}
