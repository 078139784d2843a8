//! The fields in which a resource differs from the request for it.
//!
//! What a response holds is a guess, and a server tidies what it stores. So a field counts only if both have it
//! in the same shape, and values are compared by what they mean.

use std::collections::BTreeSet;

use icu_normalizer::ComposingNormalizerBorrowed;
use serde_json::{Map, Value};
use url::Host;

use crate::model::Timestamp;

/// The caller's own entries, to which the server adds none and from which it drops none.
const METADATA: &str = "metadata";
const MASKS: [char; 2] = ['*', '•'];

/// Dotted paths, without a list's indices.
pub(super) type Differences = BTreeSet<String>;

pub(super) fn between(sent: &Value, stored: &Value, path: &str) -> Differences {
    let is_same = match (sent, stored) {
        (Value::Object(sent), Value::Object(stored)) => return in_fields(sent, stored, path),
        (Value::Array(sent), Value::Array(stored)) => return in_items(sent, stored, path),
        (Value::String(sent), Value::String(stored)) => is_same_text(sent, stored),
        (Value::Bool(sent), Value::Bool(stored)) => sent == stored,
        (Value::Number(sent), Value::Number(stored)) if !sent.is_f64() && !stored.is_f64() => sent == stored,
        _ => number(sent).zip(number(stored)).is_none_or(|(sent, stored)| sent == stored),
    };
    (!is_same).then(|| path.to_owned()).into_iter().collect()
}

fn in_fields(sent: &Map<String, Value>, stored: &Map<String, Value>, path: &str) -> Differences {
    let inner = |name: &String| if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
    let shared =
        sent.iter().filter_map(|(name, value)| Some(between(value, stored.get(name)?, &inner(name))));
    let mut found: Differences = shared.flatten().collect();
    if path == METADATA {
        // Some servers take an empty value for none.
        let has =
            |fields: &Map<_, _>, name| fields.get(name).is_some_and(|it: &Value| !it.is_null() && it != "");
        let names = sent.keys().chain(stored.keys());
        found.extend(names.filter(|name| has(sent, *name) != has(stored, *name)).map(inner));
    }
    found
}

/// Items may come in any order. Further objects are no difference, since a template may add its own recipients.
fn in_items(sent: &[Value], stored: &[Value], path: &str) -> Differences {
    let whole = || Differences::from([path.to_owned()]);
    if sent.iter().any(|item| !item.is_object()) && stored.len() > sent.len() {
        return whole();
    }
    let from_nearest = |(index, item): (usize, &Value)| {
        // From its own place on, so that a list in the same order takes one pass.
        let (before, after) = stored.split_at(index.min(stored.len()));
        if after.iter().chain(before).any(|other| between(item, other, path).is_empty()) {
            return Differences::new();
        }
        // The item with the same address is the same person, whatever else has changed.
        let distance = |found: &Differences| (found.iter().any(|it| it.ends_with("email")), found.len());
        stored.iter().map(|other| between(item, other, path)).min_by_key(distance).unwrap_or_else(whole)
    };
    sent.iter().enumerate().flat_map(from_nearest).collect()
}

/// A server may keep a number as text, or the other way round.
fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
}

fn is_same_text(sent: &str, stored: &str) -> bool {
    let [sent, stored] =
        [sent, stored].map(|text| ComposingNormalizerBorrowed::new_nfc().normalize(text.trim()));
    let is_same_time = || matches!((sent.parse::<Timestamp>(), stored.parse()), (Ok(a), Ok(b)) if a == b);
    let is_same_address = || Some(Address::of(&sent)?.is_echoed_as(&Address::of(&stored)?));
    sent == stored || is_same_time() || is_same_address() == Some(true)
}

/// An email address, as in `Ada <ada@example.com>`.
struct Address<'a> {
    display_name: &'a str,
    /// In lower case.
    mailbox: String,
}

impl<'a> Address<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let (name, mailbox) = text.strip_suffix('>').and_then(|it| it.rsplit_once('<')).unwrap_or(("", text));
        let is_mailbox =
            mailbox.contains(['@', MASKS[0], MASKS[1]]) && !mailbox.contains(char::is_whitespace);
        is_mailbox
            .then(|| Self { display_name: name.trim().trim_matches('"'), mailbox: mailbox.to_lowercase() })
    }

    fn is_echoed_as(&self, stored: &Self) -> bool {
        let names = [self.display_name, stored.display_name];
        let Some((user, domain)) = self.mailbox.rsplit_once('@') else { return false };
        let is_same_mailbox = match stored.mailbox.rsplit_once('@') {
            Some((stored_user, stored_domain)) => {
                // Not as IP addresses, by which `100@1.5` would be `100@1.05`.
                let is_same_host = Host::parse(domain).is_ok_and(|host| {
                    matches!(host, Host::Domain(_)) && Host::parse(stored_domain) == Ok(host)
                });
                fits_mask(user, stored_user) && (is_same_host || fits_mask(domain, stored_domain))
            }
            None => fits_mask(&self.mailbox, &stored.mailbox),
        };
        is_same_mailbox && (names.contains(&"") || names[0] == names[1])
    }
}

/// Whether `masked` is `text`, perhaps with its middle hidden.
fn fits_mask(text: &str, masked: &str) -> bool {
    match masked.split_once(MASKS).zip(masked.rsplit_once(MASKS)) {
        Some(((start, _), (_, end))) => text.starts_with(start) && text.ends_with(end),
        None => text == masked,
    }
}
