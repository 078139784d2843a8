//! Telling a list from its shape.
//!
//! A wrong guess could end a list early without a word, so whatever is in doubt stays a plain call.

use std::collections::HashSet;

use super::{Location, Operation, Payload, Style};
use crate::codegen::names::{letters, words};
use crate::codegen::schema::{Field, Ty, Types};

// Names as `letters` gives them, the likeliest first.
pub const ITEMS: &[&str] = &["data", "items", "results", "records", "entries", "value", "values"];
const ASIDES: &[&str] = &["errors", "warnings", "links", "included"];
const CURSOR_PARAMETERS: &[&str] = &[
    "cursor",
    "pagecursor",
    "nextcursor",
    "startcursor",
    "pagetoken",
    "nextpagetoken",
    "nexttoken",
    "continuationtoken",
    "paginationtoken",
    "startingafter",
    "after",
    "pageafter",
    "aftercursor",
    "marker",
];
const CURSORS: &[&str] = &[
    "nextcursor",
    "nextpagecursor",
    "nextpagetoken",
    "nexttoken",
    "nextcontinuationtoken",
    "nextmarker",
    "endcursor",
    "aftercursor",
    "cursorsafter",
    "cursornext",
    "cursorsnext",
    "continuationtoken",
];
const LINKS: &[&str] = &[
    "nexturl",
    "nexturi",
    "nextlink",
    "nexthref",
    "nextpageurl",
    "nextpageuri",
    "nextpagelink",
    "linksnext",
];
const OFFSET_PARAMETERS: &[&str] = &["offset", "pageoffset", "skip"];
const TOTAL_ITEMS: &[&str] =
    &["totalcount", "totalitems", "totalentries", "totalresults", "totalrecords", "total"];
const NUMBER_PARAMETERS: &[&str] = &["page", "pagenumber", "pagenum", "pageindex"];
const OWN_NUMBERS: &[&str] = &["currentpage", "pagenumber", "pageindex", "page"];
const TOTAL_PAGES: &[&str] = &["totalpages", "numpages", "pagecount"];
/// Parts of the names of objects that describe a page. A total anywhere else counts something else.
const HOLDERS: &[&str] = &["meta", "pag", "info"];

/// How far below the top of a page its cursor or total may be, as in `_links.next.href`.
const MAX_STEPS: usize = 3;

#[derive(Debug)]
pub struct Paging {
    pub items: Field,
    pub next: Next,
}

/// The engine's `Next`.
#[derive(Debug, PartialEq)]
pub enum Next {
    Cursor { parameter: String, at: Vec<String> },
    Link { at: Vec<String> },
    Offset { parameter: String, total_items: Option<Vec<String>> },
    Number { parameter: String, first: u64, total_pages: Option<Vec<String>> },
    Successor { parameter: String, at: Vec<String> },
}

impl Paging {
    pub fn of(operation: &Operation, types: &Types) -> Option<Self> {
        let ("GET", Payload::Json(page)) = (operation.method.as_str(), &operation.answer.payload) else {
            return None;
        };
        let items = items(operation, types.fields(page))?.clone();
        let (query, members) = (query(operation, types), members(page, types));

        let parameter = |names: &[&str], integer: bool| {
            let fits =
                |input: &&Input| if integer { is_integer(&input.ty) } else { types.is_textual(&input.ty) };
            names
                .iter()
                .find_map(|name| query.iter().filter(fits).find(|input| letters(&input.name) == *name))
        };
        let texts = || members.iter().filter(|member| types.is_textual(&member.field.ty));
        let count = |names: &[&str]| {
            let counts =
                members.iter().filter(|member| is_integer(&member.field.ty) && member.is_about_the_page());
            let ranked = counts.filter_map(|member| Some((member.path.len(), member.rank(names)?, member)));
            ranked.min_by_key(|(depth, rank, _)| (*depth, *rank)).map(|(.., member)| member.at())
        };
        let cursor = texts().filter(|member| member.is_cursor()).min_by_key(|member| {
            (member.rank(CURSORS).unwrap_or(CURSORS.len()), member.rank(&["next", "nextpage"]).is_none())
        });

        let cursor_parameter = parameter(CURSOR_PARAMETERS, false);
        let next = if let Some((input, cursor)) = cursor_parameter.zip(cursor) {
            Next::Cursor { parameter: input.name.clone(), at: cursor.at() }
        } else if let Some(link) = texts().find(|member| member.is_link()) {
            Next::Link { at: link.at() }
        } else if let Some(input) =
            parameter(OFFSET_PARAMETERS, true).filter(|input| input.start.unwrap_or(0) == 0)
        {
            Next::Offset { parameter: input.name.clone(), total_items: count(TOTAL_ITEMS) }
        } else {
            // Counting from the wrong number would skip a page, so the document or the page has to give it.
            let input = parameter(NUMBER_PARAMETERS, true)?;
            let parameter = input.name.clone();
            match input.start.filter(|first| *first <= 1) {
                Some(first) => Next::Number { parameter, first, total_pages: count(TOTAL_PAGES) },
                None => Next::Successor { parameter, at: count(OWN_NUMBERS)? },
            }
        };
        Some(Self { items, next })
    }
}

fn is_integer(ty: &Ty) -> bool {
    matches!(ty, Ty::Integer(_) | Ty::Number)
}

/// The only array of a page, or the one that is named as a page's items or as the path is.
fn items<'a>(operation: &Operation, page: &'a [Field]) -> Option<&'a Field> {
    let noun = letters(operation.path.rsplit('/').next().unwrap_or_default());
    let is_among = |field: &Field, names: &[&str]| names.contains(&&*letters(&field.name));
    let mut arrays: Vec<_> = page.iter().filter(|field| matches!(field.ty, Ty::List(_))).collect();
    arrays.retain(|field| !is_among(field, ASIDES) || is_among(field, &[&noun]));
    if arrays.len() > 1 {
        arrays.retain(|field| is_among(field, ITEMS) || is_among(field, &[&noun]));
    }
    if let [only] = arrays[..] { Some(only) } else { None }
}

/// A query parameter under the name that it is sent by.
struct Input {
    name: String,
    ty: Ty,
    start: Option<u64>,
}

fn query(operation: &Operation, types: &Types) -> Vec<Input> {
    let mut inputs = Vec::new();
    for parameter in &operation.parameters {
        let Location::Query(style) = parameter.location else { continue };
        inputs.push(Input { name: parameter.name.clone(), ty: parameter.ty.clone(), start: parameter.start });
        for field in types.fields(&parameter.ty) {
            let name = match style {
                Style::DeepObject => format!("{}[{}]", parameter.name, field.name),
                Style::Exploded => field.name.clone(),
                Style::Joined(_) | Style::Json => continue,
            };
            inputs.push(Input { name, ty: field.ty.clone(), start: field.start });
        }
    }
    inputs
}

/// A member of a page, or of an object in it.
struct Member<'a> {
    path: Vec<&'a str>,
    field: &'a Field,
}

/// The shallowest first. An object with an `id` is a resource, whose members say nothing of the page.
fn members<'a>(page: &Ty, types: &'a Types) -> Vec<Member<'a>> {
    let mut members: Vec<_> =
        types.fields(page).iter().map(|field| Member { path: vec![&field.name], field }).collect();
    let mut seen = HashSet::from([page]);
    let mut next = 0;
    while let Some(Member { path, field }) = members.get(next).filter(|member| member.path.len() < MAX_STEPS)
    {
        let (path, inner) = (path.clone(), types.fields(&field.ty));
        let is_new = letters(&field.name) == "next" || seen.insert(&field.ty);
        if is_new && inner.iter().all(|field| field.name != "id") {
            members.extend(
                inner.iter().map(|field| Member { path: [&path[..], &[&field.name]].concat(), field }),
            );
        }
        next += 1;
    }
    members
}

impl Member<'_> {
    fn at(&self) -> Vec<String> {
        self.path.iter().map(|step| (*step).to_owned()).collect()
    }

    /// The place among `names` of its name, alone or after its parent's.
    fn rank(&self, names: &[&str]) -> Option<usize> {
        let spellings: Vec<_> =
            (0..self.path.len()).map(|skipped| letters(&self.path[skipped..].concat())).collect();
        names.iter().position(|name| spellings.iter().any(|spelling| spelling == name))
    }

    fn is_called(&self, names: &[&str]) -> bool {
        self.rank(names).is_some()
    }

    fn is_about_the_page(&self) -> bool {
        let mut parents = self.path.iter().rev().skip(1);
        parents.all(|parent| HOLDERS.iter().any(|holder| letters(parent).contains(holder)))
    }

    fn mentions(&self, wanted: &[&str]) -> bool {
        words(&self.field.about.description).iter().any(|word| wanted.contains(&word.as_str()))
    }

    fn is_link(&self) -> bool {
        let is_url = self.field.url || self.mentions(&["url", "uri", "link"]);
        self.is_called(LINKS) || self.is_called(&["next", "nextpage"]) && is_url
    }

    fn is_cursor(&self) -> bool {
        // A bare `cursor` may only echo the request's.
        let is_next = self.is_called(&["cursor", "after"]) && self.mentions(&["next"]);
        self.is_called(CURSORS) || is_next || self.is_called(&["next", "nextpage"]) && !self.is_link()
    }
}
