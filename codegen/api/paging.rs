//! Telling a list from its shape.
//!
//! A wrong guess could end a list early without a word, so whatever is in doubt stays a plain call.

use std::collections::HashSet;

use super::{Location, Operation, Parameter, Payload, Style};
use crate::codegen::conventions;
use crate::codegen::names::{is_has_more, letters, words};
use crate::codegen::schema::{About, Field, Ty, Types};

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
const LAST_ID_PARAMETERS: &[&str] = &["startingafter", "startafter", "afterid", "after"];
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
/// What the description of a count says if it counts the items at hand.
const THIS_PAGE: &[&str] = &["thispage", "thisresponse", "currentpage"];

/// How far below the top of a page its cursor or total may be, as in `_links.next.href`.
const MAX_STEPS: usize = 3;

pub type Next = conventions::Next<String, Vec<String>>;

#[derive(Debug)]
pub struct Paging {
    pub items: Field,
    pub next: Next,
    /// The flag that says whether more pages follow.
    pub has_more: Option<Vec<String>>,
}

impl Paging {
    /// Sets the operation's paging, or warns if it only seems to have one.
    pub fn find(operation: &mut Operation, types: &Types) {
        let ("GET", Some(page)) = (operation.method.as_str(), operation.response.payload.ty()) else {
            return;
        };
        let (query, fields) = (query(operation, types), page_fields(page, types));
        let is_json = matches!(operation.response.payload, Payload::Json(_));
        let items = items(operation, types.fields(page)).filter(|_| is_json);
        let paging = items.and_then(|items| Self::of(items, &query, &fields, types));

        let names = [CURSOR_PARAMETERS, LAST_ID_PARAMETERS, OFFSET_PARAMETERS, NUMBER_PARAMETERS].concat();
        let is_list =
            matches!(page, Ty::List(_)) || fields.iter().any(|it| matches!(it.field.ty, Ty::List(_)));
        let seems_paged = query.iter().any(|input| !input.is_date && names.contains(&&*letters(&input.name)))
            || fields.iter().any(|field| field.is_has_more() || field.is_called(CURSORS));
        if paging.is_none() && is_list && seems_paged {
            operation
                .warnings
                .push("it gives one page and has no `items()`, since its paging is not certain".into());
        }
        operation.paging = paging;
    }

    fn of(items: &Field, query: &[Input], fields: &[PageField], types: &Types) -> Option<Self> {
        let parameter = |names: &[&str], fits: &dyn Fn(&Input) -> bool| {
            let inputs = || query.iter().filter(|input| !input.is_date && fits(input));
            names.iter().find_map(|name| inputs().find(|input| letters(&input.name) == *name))
        };
        let (text, integer) =
            (|input: &Input| types.is_textual(&input.ty), |input: &Input| is_integer(&input.ty));
        let count = |names: &[&str]| {
            let counts =
                fields.iter().filter(|field| is_integer(&field.field.ty) && field.is_about_the_list());
            let ranked = counts.filter_map(|field| Some((field.path.len(), field.rank(names)?, field)));
            ranked.min_by_key(|(depth, rank, _)| (*depth, *rank)).map(|(.., field)| field.at())
        };
        let has_more = fields.iter().find(|field| field.is_has_more()).map(PageField::at);

        let by_cursor = |is_kind: &dyn Fn(&Ty) -> bool| {
            let cursors = fields.iter().filter(|field| is_kind(&field.field.ty) && field.is_cursor());
            let cursor = cursors.min_by_key(|field| {
                (field.rank(CURSORS).unwrap_or(CURSORS.len()), field.rank(&["next", "nextpage"]).is_none())
            })?;
            let by_prose = || query.iter().find(|input| is_kind(&input.ty) && input.is_said_to_be(cursor));
            let input = parameter(CURSOR_PARAMETERS, &|input| is_kind(&input.ty)).or_else(by_prose)?;
            Some(Next::Cursor { parameter: input.name.clone(), at: cursor.at() })
        };
        let by_link = || {
            let link = fields.iter().find(|field| types.is_textual(&field.field.ty) && field.is_link())?;
            Some(Next::Link { at: link.at() })
        };
        let by_last_id = || {
            let Ty::List(item) = &items.ty else { return None };
            let has_id = |ty: &Ty| types.fields(ty).iter().any(|field| field.name == "id");
            has_more.as_ref().filter(|_| types.variants(item).iter().all(has_id))?;
            // A bare `after` could as well take a time.
            let takes_id =
                |input: &Input| letters(&input.name) != "after" || mentions(&input.description, &["id"]);
            let input =
                parameter(LAST_ID_PARAMETERS, &|input| (text(input) || integer(input)) && takes_id(input))?;
            Some(Next::LastId { parameter: input.name.clone() })
        };
        let by_offset = || {
            let input =
                parameter(OFFSET_PARAMETERS, &integer).filter(|input| input.start.unwrap_or(0) == 0)?;
            Some(Next::Offset { parameter: input.name.clone(), total_items: count(TOTAL_ITEMS) })
        };
        let by_number = || {
            // Counting from the wrong number would skip a page, so the document or the page has to give it.
            let input = parameter(NUMBER_PARAMETERS, &integer)?;
            let parameter = input.name.clone();
            Some(match input.start.filter(|first| *first <= 1) {
                Some(first) => Next::Number { parameter, first, total_pages: count(TOTAL_PAGES) },
                None => Next::Successor { parameter, at: count(OWN_NUMBERS)? },
            })
        };
        let next =
            by_cursor(&|ty| types.is_textual(ty)).or_else(by_link).or_else(by_offset).or_else(by_number);
        let next = next.or_else(|| by_cursor(&is_integer)).or_else(by_last_id)?;
        Some(Self { items: items.clone(), next, has_more })
    }
}

fn mentions(prose: &str, wanted: &[&str]) -> bool {
    words(prose).iter().any(|word| wanted.contains(&word.as_str()))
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
    description: String,
    is_date: bool,
}

impl Input {
    fn new(name: String, ty: &Ty, start: Option<u64>, about: &About, is_date: bool) -> Self {
        let description = about.description.clone();
        let speaks_of_time = mentions(&description, &["date", "day", "time", "timestamp"])
            && !mentions(&description, &["cursor", "id", "token", "page"]);
        let is_date = is_date || letters(&name) == "after" && speaks_of_time;
        Self { name, ty: ty.clone(), start, description, is_date }
    }

    /// As in "The `nextCursor` of the page before."
    fn is_said_to_be(&self, cursor: &PageField) -> bool {
        let prose = letters(&self.description);
        cursor.is_called(CURSORS) && prose.trim_start_matches("the").starts_with(&letters(&cursor.field.name))
    }
}

fn query(operation: &Operation, types: &Types) -> Vec<Input> {
    let mut inputs = Vec::new();
    for parameter in &operation.parameters {
        let Location::Query(style) = parameter.location else { continue };
        let Parameter { name, ty, start, about, is_date, .. } = parameter;
        inputs.push(Input::new(name.clone(), ty, *start, about, *is_date));
        for field in types.fields(&parameter.ty) {
            let name = match style {
                Style::DeepObject => format!("{}[{}]", parameter.name, field.name),
                Style::Exploded => field.name.clone(),
                Style::Joined(_) | Style::Json => continue,
            };
            inputs.push(Input::new(name, &field.ty, field.start, &field.about, false));
        }
    }
    inputs
}

/// A field of a page, or of an object in it.
struct PageField<'a> {
    path: Vec<&'a str>,
    field: &'a Field,
}

/// The shallowest first. An object with an `id` is a resource, whose fields say nothing of the page.
fn page_fields<'a>(page: &Ty, types: &'a Types) -> Vec<PageField<'a>> {
    let mut found: Vec<_> =
        types.fields(page).iter().map(|field| PageField { path: vec![&field.name], field }).collect();
    let mut seen = HashSet::from([page]);
    let mut next = 0;
    while let Some(PageField { path, field }) = found.get(next).filter(|it| it.path.len() < MAX_STEPS) {
        let (path, inner) = (path.clone(), types.fields(&field.ty));
        let is_new = letters(&field.name) == "next" || seen.insert(&field.ty);
        if is_new && inner.iter().all(|field| field.name != "id") {
            found.extend(
                inner.iter().map(|field| PageField { path: [&path[..], &[&field.name]].concat(), field }),
            );
        }
        next += 1;
    }
    found
}

impl PageField<'_> {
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

    /// Whether it describes the whole list, and neither some other thing nor only this page's items.
    fn is_about_the_list(&self) -> bool {
        let mut parents = self.path.iter().rev().skip(1);
        let prose = letters(&self.field.about.description);
        parents.all(|parent| HOLDERS.iter().any(|holder| letters(parent).contains(holder)))
            && (self.is_called(OWN_NUMBERS)
                || self.field.ty == Ty::Bool
                || !THIS_PAGE.iter().any(|it| prose.contains(it)))
    }

    fn is_has_more(&self) -> bool {
        self.field.ty == Ty::Bool && is_has_more(&self.field.name) && self.is_about_the_list()
    }

    fn is_link(&self) -> bool {
        let is_url = self.field.url || mentions(&self.field.about.description, &["url", "uri", "link"]);
        self.is_called(LINKS) || self.is_called(&["next", "nextpage"]) && is_url
    }

    fn is_cursor(&self) -> bool {
        // A bare `cursor` may only echo the request's.
        let is_next =
            self.is_called(&["cursor", "after"]) && mentions(&self.field.about.description, &["next"]);
        self.is_called(CURSORS) || is_next || self.is_called(&["next", "nextpage"]) && !self.is_link()
    }
}
