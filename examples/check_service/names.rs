//! Tells a field's name, which may be printed, from a map's key, which is someone's data.

use std::collections::HashSet;

use bonafide_sdk::testing::contract::Contract;
use serde_json::{Map, Value};

/// Names that APIs give to the parts of a page or a problem.
const USUAL: &str = "data items results records entries result meta pagination links next cursor nextCursor \
    next_cursor hasMore has_more total id type title status detail instance code error errors issues message";

pub struct Names {
    /// Those that are public already.
    known: HashSet<String>,
    /// Every string that the service has sent as a value.
    values: HashSet<String>,
}

impl Names {
    pub fn new(contract: &Contract) -> Self {
        let nouns = contract.operations.iter().flat_map(|operation| operation.path.split('/'));
        let known = nouns.flat_map(|noun| [noun, noun.trim_end_matches('s')]).chain(USUAL.split_whitespace());
        Self { known: known.map(str::to_owned).collect(), values: HashSet::new() }
    }

    pub fn remember_values(&mut self, json: &Value) {
        match json {
            Value::String(text) => _ = self.values.insert(text.clone()),
            Value::Array(items) => items.iter().for_each(|item| self.remember_values(item)),
            Value::Object(fields) => fields.values().for_each(|field| self.remember_values(field)),
            _ => {}
        }
    }

    /// `key`, or a mask if it may be data. `is_struct` says that its object has a field that was expected.
    pub fn show<'a>(&self, key: &'a str, object: &Map<String, Value>, is_struct: bool) -> &'a str {
        // A map's values are all of one type.
        let mut types = object.values().filter(|value| !value.is_null()).map(std::mem::discriminant);
        let is_mixed = types.next().is_some_and(|first| types.any(|other| other != first));
        let is_name = (is_struct || is_mixed) && is_identifier(key) && !self.values.contains(key);
        if is_name || self.known.contains(key) { key } else { "(hidden)" }
    }
}

/// Whether it is spelt as `signedAt`, `signed_at` or `sha256` is, and not as an id, an address or a person.
fn is_identifier(key: &str) -> bool {
    let stem = key.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let is_snake = stem.chars().all(|letter| matches!(letter, 'a'..='z' | '_' | '-'));
    let is_camel = stem.starts_with(char::is_lowercase) && stem.chars().all(|it| it.is_ascii_alphabetic());
    (is_snake || is_camel)
        && stem.ends_with(char::is_alphabetic)
        && key.len() - stem.len() <= 3
        && key.len() <= 40
}
