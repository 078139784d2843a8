//! Whether the envelope that the server found under an external id can stand for the one that was asked for.

use std::time::{Duration, SystemTime};

use serde_json::Value;

use super::dedupe::{DEDUPE_ON, Dedupe, EXTERNAL_ID, ExternalId};
use super::differences::{self, Differences};
use crate::model::names::letters;
use crate::model::{Timestamp, json};
use crate::result::error_response::excerpt;
use crate::result::failure::{ErrorKind, Failure};

/// How long the server remembers a key. After that, the same key may well name another job.
const KEY_LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// `Date`, and perhaps `createdAt`, are in whole seconds.
const CLOCK_PRECISION: Duration = Duration::from_secs(1);

/// A response that is an existing envelope, and what the call knew when it came.
pub(crate) struct Found<'a> {
    pub body: &'a [u8],
    /// The server's time.
    pub date: Option<SystemTime>,
    pub since_first_send: Duration,
    /// It is a replay, or follows an attempt that may have run.
    pub is_expected: bool,
}

pub(super) fn check(dedupe: &Dedupe, whose: ExternalId, request: &[u8], found: &Found) -> Option<Failure> {
    let response: Value = json::decode(found.body).unwrap_or_default();
    let existing = unwrapped(&response);
    let differences: Vec<_> = match whose {
        // The id comes from the body, so no other body has it.
        ExternalId::Derived => Vec::new(),
        _ => compare(dedupe, json::decode(request).ok()?, &response).into_iter().collect(),
    };
    let withdrawn = dedupe.withdrawn.iter().find(|(path, state)| {
        at(&response, path).iter().filter_map(Value::as_str).any(|it| it.eq_ignore_ascii_case(state))
    });
    let age =
        found.date.zip(created_at(existing)).map(|(now, then)| now.duration_since(then).unwrap_or_default());
    let why = match (withdrawn, whose, age) {
        _ if !differences.is_empty() => {
            format!("it differs from this request in `{}`", excerpt(&differences.join("`, `")))
        }
        (Some((path, state)), ..) => format!("its `{}` is {state}", path.join(".")),
        (_, ExternalId::Derived, Some(age)) if age >= KEY_LIFETIME => {
            "that was over 24 hours ago; if this is another job, it needs a key of its own".into()
        }
        (_, ExternalId::Shared, Some(age)) if age > found.since_first_send + CLOCK_PRECISION => {
            "it is older than this call".into()
        }
        (_, ExternalId::Derived, None) if found.is_expected => return None,
        (_, ExternalId::Derived | ExternalId::Shared, None) => "the response does not say when".into(),
        _ => return None,
    };
    let name = match whose {
        ExternalId::Automatic => "this idempotency key",
        ExternalId::Derived => "this idempotency key with the same body",
        _ => "this external id",
    };
    let id = match &existing["id"] {
        Value::Null => String::new(),
        id => format!(" ({})", excerpt(id.to_string().trim_matches('"'))),
    };
    let message = format!("an envelope{id} was sent under {name}, and {why}");
    Some(Failure { differences: differences.into(), ..Failure::new(ErrorKind::Conflict, message) })
}

fn compare(dedupe: &Dedupe, mut request: Value, response: &Value) -> Differences {
    if let Value::Object(fields) = &mut request {
        fields.retain(|name, _| name != EXTERNAL_ID && name != DEDUPE_ON);
    }
    let mut found = differences::between(&request, unwrapped(response), "");
    for (sent, stored) in dedupe.compare.iter().filter(|(sent, stored)| sent != stored) {
        let (wanted, has) = (at(&request, sent), at(response, stored));
        let is_met = |one: &Value| has.iter().any(|other| differences::between(one, other, "").is_empty());
        found.extend((!has.is_empty() && !wanted.iter().all(is_met)).then(|| sent.join(".")));
    }
    found
}

/// The resource, also where the response only wraps it, as in `{ "data": { "id": .. } }`.
fn unwrapped(response: &Value) -> &Value {
    let inner = response.as_object().into_iter().flat_map(|fields| fields.values());
    [response].into_iter().chain(inner).find(|value| value.get("id").is_some()).unwrap_or(response)
}

fn created_at(resource: &Value) -> Option<SystemTime> {
    let (_, time) = resource.as_object()?.iter().find(|(name, _)| letters(name) == "createdat")?;
    Some(time.as_str()?.parse::<Timestamp>().ok()?.to_system_time())
}

/// The values at `path`, through any lists on the way.
fn at(value: &Value, path: &[&str]) -> Vec<Value> {
    match (value, path) {
        (Value::Array(items), _) => items.iter().flat_map(|item| at(item, path)).collect(),
        (_, [name, rest @ ..]) => value.get(name).map_or(Vec::new(), |inner| at(inner, rest)),
        (_, []) => vec![value.clone()],
    }
}
