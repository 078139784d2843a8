//! Finding the page after this one, and noticing when a list would be short, endless or repeat itself.

use std::collections::HashSet;

use http::HeaderMap;
use http::header::LINK;
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_128;

use super::page_parts::{PageParts, id_of};
use crate::model::names::{is_has_more, letters};
use crate::request::conventions::Next;
use crate::request::dedupe::FieldPath;
use crate::request::operation::Paging;
use crate::request::parameters::{self, Pairs};

const MAX_EMPTY_PAGES: u32 = 1000;

/// How many items in a row identify a page. One might be pinned to the top of every page.
const RUN: usize = 2;

/// Where a list has been.
pub(crate) struct Trail {
    pub paging: Paging,
    /// A digest of each cursor.
    cursors: HashSet<u128>,
    /// A digest of how each page began.
    beginnings: HashSet<u128>,
    empty_in_a_row: u32,
    pages: u64,
}

impl Trail {
    pub fn new(paging: Paging, query: &Pairs) -> Self {
        let start = match paging.next {
            Next::Cursor { parameter, .. } => sent(query, parameter),
            _ => None,
        };
        let cursors = start.map(|cursor| xxh3_128(cursor.as_bytes())).into_iter().collect();
        Self { paging, cursors, beginnings: HashSet::new(), empty_in_a_row: 0, pages: 0 }
    }

    /// Fails for a page that repeats an earlier one, whose items must not reach the reader.
    ///
    /// It goes by ids where there are any, since a URL or a status may differ each time that an item is sent.
    pub fn check_new(&mut self, page: &PageParts) -> Result<(), String> {
        if page.count == 0 {
            return Ok(());
        }
        // A server that ignores paging shows it on the second page, where new items may have come on top.
        let items = page.raw_items().take(if self.pages == 1 { usize::MAX } else { RUN });
        let ids = items.map(id_of).collect::<Option<Vec<_>>>();
        let digest = |texts: &[&str]| xxh3_128(texts.join(",").as_bytes());
        let runs: Vec<_> = match ids.filter(|ids| ids.first() != ids.get(1)) {
            Some(ids) => ids.windows(ids.len().min(RUN)).map(digest).collect(),
            None => vec![digest(&page.raw_items().map(|item| item.get()).collect::<Vec<_>>())],
        };
        if runs.iter().any(|run| self.beginnings.contains(run)) {
            return Err("the server sent the same page twice, so it may page in another way".into());
        }
        self.beginnings.extend(runs.first());
        Ok(())
    }

    /// The parameters that ask for the next page, or `None` at the end.
    pub fn follow(
        &mut self,
        page: &PageParts,
        headers: &HeaderMap,
        query: &Pairs,
    ) -> Result<Option<Pairs>, String> {
        let (count, has_more) = (page.count as u64, self.has_more(page));
        let only = |name: &str, value: String| vec![(name.to_owned(), value)];
        let position = |parameter| sent(query, parameter).and_then(|text| text.parse::<u64>().ok());
        let number = |path: Option<FieldPath>| page.at(path?)?.as_u64();
        // The page's own word goes before a total, which may count something else.
        let goes_on = |by_total: Option<bool>| has_more.or(by_total).unwrap_or(count > 0);
        let stuck = || "a page is empty, though it says that there are more items".to_owned();
        let next = match self.paging.next {
            _ if has_more == Some(false) => None,
            Next::Cursor { parameter, at } => {
                self.cursor(page, at, headers)?.map(|cursor| only(parameter, cursor))
            }
            Next::Link { at } => self.cursor(page, at, headers)?.map(|link| query_of(&link)).transpose()?,
            Next::LastId { .. } | Next::Successor { .. } if !goes_on(None) => None,
            Next::LastId { parameter } => {
                let last = page.raw_items().last().ok_or_else(stuck)?;
                let id = id_of(last).and_then(|id| serde_json::from_str(id).ok());
                Some(only(parameter, parameters::text(id.ok_or("a page's last item has no `id`")?)))
            }
            Next::Offset { parameter, total_items } => {
                let next = position(parameter).unwrap_or(0).saturating_add(count);
                let more = goes_on(number(total_items).map(|total| next < total));
                if more && count == 0 {
                    return Err(stuck());
                }
                more.then(|| only(parameter, next.to_string()))
            }
            Next::Number { parameter, first, total_pages } => {
                let next = position(parameter).unwrap_or(first).saturating_add(1);
                let more = goes_on(number(total_pages).map(|total| next.saturating_sub(first) < total));
                more.then(|| only(parameter, next.to_string()))
            }
            Next::Successor { parameter, at } => {
                let own = number(Some(at)).ok_or(format!("a page has no number in `{}`", at.join(".")))?;
                Some(only(parameter, own.saturating_add(1).to_string()))
            }
        };
        self.pages += 1;
        self.empty_in_a_row = if count == 0 { self.empty_in_a_row + 1 } else { 0 };
        if next.is_some() && self.empty_in_a_row >= MAX_EMPTY_PAGES {
            return Err(format!("{MAX_EMPTY_PAGES} pages in a row were empty"));
        }
        Ok(next)
    }

    /// The document's flag, or else one at the top of the page or beside its cursor.
    fn has_more(&self, page: &PageParts) -> Option<bool> {
        let beside = match self.paging.next {
            Next::Cursor { at: [holder @ .., _], .. } | Next::Link { at: [holder @ .., _] } => {
                page.at(holder)
            }
            _ => None,
        };
        let fields = page.fields.iter().chain(beside.and_then(Value::as_object).into_iter().flatten());
        let flags = fields.filter_map(|(name, flag)| flag.as_bool().filter(|_| is_has_more(name)));
        self.paging.has_more.and_then(|at| page.at(at)?.as_bool()).or_else(|| flags.max())
    }

    fn cursor(
        &mut self,
        page: &PageParts,
        at: FieldPath,
        headers: &HeaderMap,
    ) -> Result<Option<String>, String> {
        let given = page.at(at);
        let cursor = match given {
            None | Some(Value::Null) => String::new(),
            Some(value @ (Value::String(_) | Value::Number(_))) => parameters::text(value.clone()),
            Some(_) => return Err(format!("a page's `{}` is not text", at.join("."))),
        };
        if cursor.is_empty() {
            if self.has_more(page) == Some(true) {
                return Err("a page says that there are more, but gives no cursor".into());
            }
            if given.is_none() && self.pages == 0 {
                self.check_guess(page, at, headers)?;
            }
            return Ok(None);
        }
        if !self.cursors.insert(xxh3_128(cursor.as_bytes())) {
            return Err(
                "the server gave a cursor that it had given before, so the list would never end".into()
            );
        }
        Ok(Some(cursor))
    }

    /// A first page with no cursor is the whole list, unless something suggests another way of paging.
    fn check_guess(&self, page: &PageParts, at: FieldPath, headers: &HeaderMap) -> Result<(), String> {
        let is_total =
            |name| matches!(&*letters(name), "total" | "totalcount" | "totalitems" | "totalresults");
        let is_whole = page.fields.iter().any(|(name, value)| is_total(name) && *value == page.count);
        let is_a_sign = |value: &Value| match value {
            Value::Null | Value::Bool(false) => false,
            Value::Number(_) => !is_whole,
            _ => true,
        };
        let mut unknown = page.fields.iter().filter(|(name, _)| !self.paging.fields.contains(&name.as_str()));
        let sign = match unknown.find(|(_, value)| is_a_sign(value)) {
            Some((name, _)) => format!("an unknown field {:?}", name.chars().take(40).collect::<String>()),
            None if links_to_next(headers) => "a Link header to a next page".into(),
            None => return Ok(()),
        };
        let cursor = at.join(".");
        Err(format!("the first page has no `{cursor}` but has {sign}, so the server may page in another way"))
    }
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
