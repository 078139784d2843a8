//! Compares JSON with a schema, in names and types.

use std::collections::{BTreeMap, BTreeSet};

use bonafide_sdk::Timestamp;
use bonafide_sdk::testing::contract::Schema;
use serde_json::Value;

use crate::names::Names;

/// What differs, over all the values of one operation. A place is written as `data[].recipients[].email`.
#[derive(Default)]
pub struct Differences {
    /// Each field that was expected, and whether it ever came.
    came: BTreeMap<String, bool>,
    lacking_required: BTreeSet<String>,
    unknown: BTreeSet<String>,
    changed: BTreeSet<String>,
}

impl Differences {
    pub fn compare(&mut self, place: &str, schema: &Schema, value: &Value, names: &Names) {
        let schema = schema.variant_for(value);
        let shown = if place.is_empty() { "the body" } else { place };
        if !schema.has_type_of(value) {
            let (found, expected) = (Schema::type_of(value), schema.types.join(" or "));
            self.changed.insert(format!("`{shown}` is {found}, not {expected}"));
            return;
        }
        match value {
            Value::Array(items) => {
                let Some(schema) = schema.items else { return };
                items.iter().for_each(|item| self.compare(&format!("{place}[]"), &schema, item, names));
            }
            Value::Object(_) => self.compare_object(place, schema, value, names),
            Value::Null => {}
            _ if !schema.choices.is_empty() && !schema.choices.contains(value) => {
                self.changed.insert(format!("`{shown}` has a value that is not listed"));
            }
            Value::String(text) if schema.format == "date-time" && text.parse::<Timestamp>().is_err() => {
                self.changed.insert(format!("`{shown}` is not a timestamp that the client reads"));
            }
            _ => {}
        }
    }

    fn compare_object(&mut self, place: &str, schema: &Schema, value: &Value, names: &Names) {
        let Some(object) = value.as_object() else { return };
        let inner = |name: &str| if place.is_empty() { name.to_owned() } else { format!("{place}.{name}") };
        let expected = &schema.fields;
        for (name, field) in expected {
            let is_required = field.is_required;
            *self.came.entry(inner(name)).or_default() |= object.contains_key(name);
            match object.get(name) {
                // The client reads null in an optional field as absent.
                Some(Value::Null) if !is_required => {}
                Some(found) => self.compare(&inner(name), &field.schema, found, names),
                None if is_required => _ = self.lacking_required.insert(inner(name)),
                None => {}
            }
        }

        let is_struct = expected.keys().any(|name| object.contains_key(name));
        for (key, found) in object.iter().filter(|(key, _)| !expected.contains_key(key.as_str())) {
            match schema.values {
                Some(values) => self.compare(&inner("*"), &values, found, names),
                // Below a field that may be anything, every key may be data.
                None if expected.is_empty() && !place.is_empty() => {}
                None => {
                    let name = inner(names.show(key, object, is_struct));
                    self.unknown.insert(format!("`{name}`: {}", Schema::type_of(found)));
                }
            }
        }
    }

    /// The name and text of each row that has something to say.
    pub fn rows(self) -> Vec<(&'static str, String)> {
        let missing =
            self.came.iter().filter_map(|(place, came)| match self.lacking_required.contains(place) {
                true => Some(format!("`{place}` (required)")),
                false => (!came).then(|| format!("`{place}`")),
            });
        let lists: [(_, Vec<_>); 3] = [
            ("missing", missing.collect()),
            ("unknown", self.unknown.into_iter().collect()),
            ("different", self.changed.into_iter().collect()),
        ];
        let found = lists.into_iter().filter(|(_, list)| !list.is_empty());
        let rows: Vec<_> = found.map(|(check, list)| (check, list.join("; "))).collect();
        if rows.is_empty() { vec![("fields", "as expected".into())] } else { rows }
    }
}
