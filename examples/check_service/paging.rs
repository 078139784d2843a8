//! Tries a list's paging, with pages of one item.

use bonafide_sdk::Client;
use bonafide_sdk::testing::contract::{PageLayout, PagedBy, as_text};
use serde_json::Value;

use crate::checks::Address;
use crate::probe::{get, observe};

/// `items` is how many the list's first page had when no size was asked for.
pub async fn check(
    client: &Client,
    address: &Address,
    layout: &PageLayout,
    size_parameter: Option<&str>,
    items: usize,
) -> Result<String, String> {
    let page = async |query: &[(String, String)], which: &str| {
        let observed = observe(get(client, &address.path, query)).await;
        let observed = observed.map_err(|_| format!("not tested: no response for the {which} page"))?;
        if !observed.status.is_success() {
            return Err(format!("differs: asking for the {which} page gets {}", observed.status));
        }
        let json = observed.json().unwrap_or_default();
        let items = json[&layout.items].as_array().cloned();
        Ok((items.ok_or(format!("differs: a page has no array `{}`", layout.items))?, json))
    };

    let mut query = address.query.clone();
    query.extend(size_parameter.map(|name| (name.to_owned(), "1".to_owned())));
    let (first, json) = page(&query, "first").await?;
    let at = |place: &Option<Vec<String>>| place.as_ref()?.iter().try_fold(&json, |it, name| it.get(name));
    let ignored = size_parameter.filter(|_| first.len() > 1).map(|name| format!("`{name}` is ignored"));
    let finish = |verdict: &str, said: String| match &ignored {
        Some(ignored) => format!("differs: {ignored}; {said}"),
        None => format!("{verdict}: {said}"),
    };

    let next = match layout.by {
        _ if at(&layout.has_more) == Some(&Value::Bool(false)) => None,
        PagedBy::Cursor | PagedBy::Link => at(&layout.next).and_then(as_text).filter(|next| !next.is_empty()),
        PagedBy::LastId => first.last().and_then(|last| as_text(&last["id"])),
        PagedBy::Offset => Some(first.len().to_string()),
        PagedBy::Number(first) => Some((first + 1).to_string()),
    };
    let has_more = items > first.len();
    let Some(next) = next else {
        return Ok(match has_more {
            true => finish("differs", "there are more items, but the page does not lead to them".into()),
            false => finish("not tested", "there is only one page".into()),
        });
    };
    match &layout.parameter {
        Some(parameter) => query.push((parameter.clone(), next)),
        // Only a link's query is used, so that the API key goes nowhere else.
        None => {
            let linked = next.split_once('?').map_or("", |(_, query)| query);
            query = url::form_urlencoded::parse(linked.as_bytes()).into_owned().collect();
        }
    }

    let (second, _) = page(&query, "second").await?;
    let way = layout.parameter.as_ref().map_or("the link".into(), |name| format!("`{name}`"));
    // An item's other fields may change between two requests.
    let identity = |item: &Value| item.get("id").unwrap_or(item).clone();
    Ok(match second.first().map(identity) {
        None if has_more => {
            finish("differs", format!("{way} gives an empty page, though there are more items"))
        }
        None => finish("not tested", "there is only one page".into()),
        Some(item) if first.iter().any(|seen| identity(seen) == item) => {
            finish("differs", format!("{way} gives the first page's items again"))
        }
        Some(_) => finish("as expected", format!("{way} gives the next page")),
    })
}
