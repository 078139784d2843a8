//! Visits each GET operation, with ids from the lists that came before it.

use std::collections::{BTreeSet, HashMap};

use bonafide_sdk::testing::contract::{Contract, Operation, Role, Sampler, Schema, as_text};
use bonafide_sdk::{Client, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::fields::Differences;
use crate::names::Names;
use crate::paging;
use crate::probe::{Observed, download, get, observe};

const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'-');

pub struct Row {
    pub operation: String,
    pub check: &'static str,
    pub result: String,
}

#[derive(Default)]
pub struct Report {
    pub rows: Vec<Row>,
    pub writes: Vec<String>,
    pub key_was_rejected: bool,
}

/// Where an operation is reached. This holds ids, and is never printed.
pub struct Address {
    pub path: String,
    pub query: Vec<(String, String)>,
}

pub struct Checks<'a> {
    client: &'a Client,
    contract: &'a Contract,
    names: Names,
    /// The first resource that was seen at each path, with its ids in it.
    resources: HashMap<String, Value>,
}

impl<'a> Checks<'a> {
    pub fn new(client: &'a Client, contract: &'a Contract) -> Self {
        Self { client, contract, names: Names::new(contract), resources: HashMap::new() }
    }

    pub async fn run(mut self) -> Report {
        let (mut reads, writes): (Vec<_>, Vec<_>) =
            self.contract.operations.iter().partition(|it| it.method == "GET");
        let mut report =
            Report { writes: writes.iter().map(|it| it.name.clone()).collect(), ..Report::default() };
        reads.sort_by_key(|it| (it.name.split('.').next(), it.path.matches('/').count()));
        // A list goes before whatever needs one of its ids, in whichever resource that is.
        let mut order: Vec<_> = reads.into_iter().enumerate().collect();
        order.sort_by_key(|(_, operation)| operation.path.matches('/').count());

        let (mut visited, mut statuses) = (Vec::new(), BTreeSet::new());
        for (place, operation) in order {
            let (status, rows) = self.visit(operation).await;
            statuses.extend(status.filter(|_| !operation.public));
            visited.push((place, operation, rows));
        }
        visited.sort_by_key(|(place, ..)| *place);
        for (_, operation, rows) in visited {
            let row = |(check, result)| Row { operation: operation.name.clone(), check, result };
            report.rows.extend(rows.into_iter().map(row));
        }
        report.key_was_rejected =
            statuses.contains(&StatusCode::UNAUTHORIZED) && !statuses.iter().any(StatusCode::is_success);
        report
    }

    async fn visit(&mut self, operation: &Operation) -> (Option<StatusCode>, Vec<(&'static str, String)>) {
        let path_row = |result: &str| ("path", format!("`GET {}` {result}", operation.path));
        let Some(address) = self.address(operation) else {
            return (None, vec![path_row("was not tried: no list gave a value for its path")]);
        };
        let success = operation.successes.first();
        let (media_type, schema) =
            success.map_or((None, None), |success| (success.media_type.as_deref(), success.json));
        let call = get(self.client, &address.path, &address.query);
        let observed = match if schema.is_some() { observe(call).await } else { download(call).await } {
            Ok(observed) => observed,
            // The error's message may hold an id.
            Err(error) => return (None, vec![path_row(&format!("got no response ({:?})", error.kind()))]),
        };
        let json = observed.json();
        json.iter().for_each(|json| self.names.remember_values(json));

        let status = observed.status;
        let is_web_page = observed.media_type() == "text/html" && media_type != Some("text/html");
        let mut rows = vec![path_row(&match status.as_u16() {
            200..300 if is_web_page => format!("gives a web page, so it may not exist ({status})"),
            200..300 => format!("exists ({status}, {})", observed.media_type()),
            300..400 => format!("redirects, which the client does not follow ({status})"),
            404 | 405 | 410 => format!("was not found ({status})"),
            _ => format!("may exist, but fails ({status})"),
        })];

        match (schema, json) {
            _ if status.is_client_error() || status.is_server_error() => rows.push(self.problem(&observed)),
            _ if !status.is_success() || is_web_page => {}
            (Some(schema), Some(json)) => rows.extend(self.body(operation, &address, &schema, &json).await),
            (Some(_), None) => rows.push(("different", "the body is not JSON".into())),
            (None, _) => {
                let other =
                    media_type.filter(|it| !it.contains('*') && !it.starts_with(&observed.media_type()));
                rows.extend(other.map(|expected| ("different", format!("the body is not {expected}"))));
            }
        }
        // An id that cannot exist shows what a problem looks like.
        if status.is_success() && operation.path.ends_with('}') {
            let parent = address.path.rsplit_once('/').map_or("", |(parent, _)| parent);
            let absent = observe(get(self.client, &format!("{parent}/no-such-id"), &address.query)).await;
            rows.extend(absent.ok().map(|absent| self.problem(&absent)));
        }
        rows.push(("rate limit", rate_limit(&observed)));
        (Some(status), rows)
    }

    fn address(&self, operation: &Operation) -> Option<Address> {
        let mut path = String::new();
        for part in operation.path.split('/').skip(1) {
            let Some(((before, _), (placeholder, after))) = part.split_once('{').zip(part.rsplit_once('}'))
            else {
                path = format!("{path}/{part}");
                continue;
            };
            let resource = self.resources.get(&path)?;
            let id = as_text(&resource["id"]).or(as_text(&resource[&placeholder[before.len() + 1..]]))?;
            path = format!("{path}/{before}{}{after}", utf8_percent_encode(&id, ESCAPED_IN_PATH));
        }
        let required = operation.query.iter().filter(|parameter| parameter.is_required);
        let query = required.map(|it| {
            let sample = Sampler::default().make_up(&it.schema);
            (it.name.clone(), as_text(&sample).unwrap_or(sample.to_string()))
        });
        Some(Address { path, query: query.collect() })
    }

    async fn body(
        &mut self,
        operation: &Operation,
        address: &Address,
        schema: &Schema,
        json: &Value,
    ) -> Vec<(&'static str, String)> {
        let mut differences = Differences::default();
        differences.compare("", schema, json, &self.names);

        let expected = operation.pages.as_ref().map(|layout| &layout.items);
        let items = items(json, expected);
        if let Some((expected, (field, items))) = expected.zip(items)
            && field != Some(expected)
            && let Some(item_schema) = schema.fields.get(expected).and_then(|array| array.schema.items)
        {
            // The items are elsewhere, but can still be compared.
            let name =
                field.zip(json.as_object()).map_or("", |(key, page)| self.names.show(key, page, false));
            items
                .iter()
                .for_each(|item| differences.compare(&format!("{name}[]"), &item_schema, item, &self.names));
        }
        let path = address.path.trim_end_matches('/');
        if let Some(first) = items.and_then(|(_, items)| items.first()) {
            self.resources.insert(path.to_owned(), first.clone());
        }
        for (name, field) in json.as_object().into_iter().flatten().filter(|(_, field)| field[0].is_object())
        {
            self.resources.entry(format!("{path}/{name}")).or_insert(field[0].clone());
        }

        let mut rows = differences.rows();
        if let Some(layout) = &operation.pages {
            let count = items.map(|(_, items)| items.len());
            if count == Some(0) {
                rows.push(("items", "not compared: the list is empty".into()));
            }
            let size =
                operation.query.iter().find(|it| matches!(it.role, Role::Size { .. })).map(|it| &*it.name);
            let (Ok(result) | Err(result)) =
                paging::check(self.client, address, layout, size, count.unwrap_or(0)).await;
            rows.push(("paging", result));
        }
        rows
    }

    /// The shape of an error response. Its `type` is given only by its form, as it may hold an id.
    fn problem(&mut self, observed: &Observed) -> (&'static str, String) {
        let mut said = format!("{}, {}", observed.status, observed.media_type());
        if observed.status.is_success() {
            return ("problem", format!("none: an id that does not exist gets {said}"));
        }
        if let Some(json @ Value::Object(object)) = &observed.json() {
            self.names.remember_values(json);
            let is_struct =
                ["type", "title", "detail", "code", "message"].iter().any(|it| object.contains_key(*it));
            for (key, value) in object {
                let form = match value.as_str().filter(|_| key == "type") {
                    Some("about:blank") => "a blank URI",
                    Some(uri) if uri.contains("://") => "a URL",
                    Some(uri) if uri.contains(':') => "a URN",
                    Some(uri) if uri.contains('/') => "a relative URL",
                    Some(_) => "a bare name",
                    None => Schema::type_of(value),
                };
                said += &format!("; `{}`: {form}", self.names.show(key, object, is_struct));
            }
        }
        let name = if observed.names_a_problem { "finds its name" } else { "finds no name in it" };
        ("problem", format!("{said}; the client {name}"))
    }
}

/// A page's items and their field: the expected one, or else the only array, or the body itself.
fn items<'a>(json: &'a Value, expected: Option<&String>) -> Option<(Option<&'a String>, &'a Vec<Value>)> {
    let fields = json.as_object().into_iter().flatten();
    let arrays: Vec<_> = fields.filter_map(|(name, field)| Some((Some(name), field.as_array()?))).collect();
    let only = arrays.first().filter(|_| arrays.len() == 1);
    let found = arrays.iter().find(|(name, _)| *name == expected).or(only).copied();
    found.or(json.as_array().map(|items| (None, items)))
}

/// The names of the headers about limits, and the form of each.
fn rate_limit(observed: &Observed) -> String {
    let about_limits = |name: &str| name.replace('-', "").contains("ratelimit") || name == "retry-after";
    let headers = observed.headers.iter().filter(|(name, _)| about_limits(name.as_str()));
    let forms = headers.map(|(name, value)| {
        let form = match value.to_str().ok().and_then(|value| value.trim().parse::<f64>().ok()) {
            Some(1e9..) => "a Unix time",
            Some(_) => "number",
            None => "text",
        };
        format!("`{name}`: {form}")
    });
    let forms: Vec<_> = forms.collect();
    if forms.is_empty() { "no headers".into() } else { forms.join("; ") }
}
