//! Lists, filtered and paged as the document says.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::payload::overlay;
use super::{Generic, Visit};
use crate::testing::collection::{Collection, DEFAULT_PAGE};
use crate::testing::contract::{PageLayout, PagedBy, Schema, Success, as_text, is_page_size};
use crate::testing::input::query;
use crate::testing::responses::Refusal;

/// The parameter in the links of a list that has none of its own.
const LINK_PARAMETER: &str = "fakeCursor";

impl Generic {
    /// The page that a `GET` asks for, or `None` if its response is no list.
    pub(super) fn list(&self, visit: &Visit<'_>, success: &Success<'_>) -> Result<Option<Value>, Refusal> {
        let layout = visit.operation.pages.as_ref();
        let Some((field, item)) = success.json.as_ref().and_then(|page| items_of(page, layout)) else {
            return Ok(None);
        };
        // A list such as an envelope's signers may have come with its parent.
        let mut embedded = Collection::new("resource", "");
        for item in visit.subject[visit.noun()].as_array().into_iter().flatten() {
            embedded.insert(visit.caller, as_text(&item["id"]).unwrap_or_default(), item.clone());
        }
        let all = self.collections.get(&visit.segments.join("/")).unwrap_or(&embedded);

        let mut positions = Cow::Borrowed(all.positions(visit.caller));
        for (name, wanted) in filters(visit, &item)? {
            let is_wanted = |value: &Value| wanted.contains(&as_text(value).unwrap_or(value.to_string()));
            positions.to_mut().retain(|&position| is_wanted(&all.at(position)[&name]));
        }
        let Some(layout) = layout else {
            let items: Value = positions.iter().map(|&position| all.at(position).clone()).collect();
            return Ok(Some(field.map_or(items.clone(), |field| json!({ field: items }))));
        };
        self.page(visit, layout, all, &positions).map(Some)
    }

    fn page(
        &self,
        visit: &Visit<'_>,
        layout: &PageLayout,
        all: &Collection<Value>,
        positions: &[usize],
    ) -> Result<Value, Refusal> {
        let (size, total) = (page_size(visit)?, positions.len());
        let parameter = layout.parameter.as_deref().unwrap_or(LINK_PARAMETER);
        let foreign = || Refusal::invalid(format!("`{parameter}` is not from this list"));
        let start = match query(visit.request, parameter) {
            None => 0,
            Some(asked) => {
                let number = || asked.parse::<usize>().map_err(|_| foreign());
                let after = |last: usize| positions.partition_point(|&position| position <= last);
                match layout.by {
                    PagedBy::LastId => after(all.last_position(visit.caller, &asked).ok_or_else(foreign)?),
                    // A cursor is one more than the last item's position, since a cursor of 0 may mean none.
                    PagedBy::Cursor | PagedBy::Link => number()?.checked_sub(1).map_or(0, after),
                    PagedBy::Offset => number()?,
                    PagedBy::Number(first) => {
                        number()?.checked_sub(first as usize).ok_or_else(foreign)?.saturating_mul(size)
                    }
                }
            }
        };
        let rest = positions.get(start..).unwrap_or_default();
        let (shown, has_more) = (&rest[..size.min(rest.len())], rest.len() > size);

        let next = shown.last().filter(|_| has_more).map(|&last| match layout.by {
            PagedBy::LastId => all.at(last)["id"].clone(),
            PagedBy::Link => self.link(visit, last + 1).into(),
            _ => (last + 1).into(),
        });
        let first = if let PagedBy::Number(first) = layout.by { first as usize } else { 0 };
        let items: Value = shown.iter().map(|&position| all.at(position).clone()).collect();
        // A page may have these although its paging needs none of them.
        let mut page = json!({ "total": total, "totalCount": total, "hasMore": has_more, "limit": size });
        page[&layout.items] = items;
        for (place, value) in [
            (&layout.next, next.into()),
            (&layout.has_more, has_more.into()),
            (&layout.own_number, (start / size + first).into()),
            (&layout.total_items, total.into()),
            (&layout.total_pages, total.div_ceil(size).into()),
        ] {
            if let Some(place) = place {
                overlay(&mut page, nested(place, value));
            }
        }
        Ok(page)
    }

    fn link(&self, visit: &Visit<'_>, cursor: usize) -> String {
        let url = &visit.request.url;
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(url.query_pairs().filter(|(name, _)| name != LINK_PARAMETER));
        format!(
            "{}{}?{}",
            self.uri,
            url.path(),
            query.append_pair(LINK_PARAMETER, &cursor.to_string()).finish()
        )
    }
}

/// The field that holds a list's items, unless the response is a bare array, and their schema.
fn items_of<'a>(page: &Schema<'a>, layout: Option<&PageLayout>) -> Option<(Option<&'a str>, Schema<'a>)> {
    let array = |schema: &Schema<'a>| schema.variants().into_iter().find(|it| it.types().contains(&"array"));
    if let Some(bare) = array(page) {
        return Some((None, bare.items()));
    }
    let fields = page.fields();
    let is_items = |name: &str| layout.map_or(!fields.contains_key("id"), |layout| layout.items == name);
    let mut arrays = fields
        .iter()
        .filter(|(name, _)| is_items(name))
        .filter_map(|(name, field)| Some((Some(*name), array(field)?.items())));
    arrays.next().filter(|_| arrays.next().is_none())
}

/// The values that the query wants each field to have. Ignoring a parameter would give the wrong rows unnoticed,
/// so one that names no field is an error, unless the document leaves no way to do without it.
fn filters(visit: &Visit<'_>, item: &Schema<'_>) -> Result<BTreeMap<String, Vec<String>>, Refusal> {
    let paging =
        visit.operation.pages.as_ref().map(|layout| layout.parameter.as_deref().unwrap_or(LINK_PARAMETER));
    let parameters = visit.contract.query(visit.operation);
    let mut filters = BTreeMap::<_, Vec<_>>::new();
    for (name, value) in visit.request.url.query_pairs() {
        let parameter = parameters.iter().find(|parameter| parameter.name == name);
        if paging == Some(&name) || is_page_size(&name) {
            continue;
        } else if item.variants().iter().any(|variant| variant.fields().contains_key(&*name)) {
            let is_list = parameter.is_some_and(|it| it.schema.types().contains(&"array"));
            let values = value.split(|letter| is_list && letter == ',').map(str::to_owned);
            filters.entry(name.into_owned()).or_default().extend(values);
        } else if !parameter.is_some_and(|parameter| parameter.required) {
            return Err(Refusal::not_modelled(&format!("the parameter `{name}`")));
        }
    }
    Ok(filters)
}

fn page_size(visit: &Visit<'_>) -> Result<usize, Refusal> {
    let declared = visit.contract.query(visit.operation).into_iter().find(|it| is_page_size(it.name));
    let keyword =
        |name| declared.as_ref()?.schema.keyword(name).as_u64()?.try_into().ok().filter(|&it| it > 0);
    match visit.request.url.query_pairs().find(|(name, _)| is_page_size(name)) {
        None => Ok(keyword("default").unwrap_or(DEFAULT_PAGE)),
        Some((name, size)) => match size.parse::<usize>() {
            Ok(size @ 1..) => Ok(size.min(keyword("maximum").unwrap_or(usize::MAX))),
            _ => Err(Refusal::invalid(format!("`{name}` must be a positive integer"))),
        },
    }
}

/// An object that has only this value, at this JSON pointer.
fn nested(place: &str, value: Value) -> Value {
    let steps = place.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"));
    steps.collect::<Vec<_>>().into_iter().rev().fold(value, |inner, name| json!({ name: inner }))
}
