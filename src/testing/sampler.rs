//! Makes a value that a schema allows, out of as much of a given value as fits.

use std::borrow::Cow;
use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::clock::Moment;
use super::schema::{Filler, Schema};

#[derive(Debug, Default)]
pub struct Sampler {
    pub(super) now: Moment,
    /// The last number that followed each text, so that no two ids are the same.
    serials: HashMap<String, u64>,
    /// The addresses of the schemas that are being made up, since one may require itself.
    unfinished: Vec<usize>,
}

impl Sampler {
    /// The least that the schema allows.
    pub fn make_up(&mut self, schema: &Schema) -> Value {
        let schema = schema.variants.first().map_or(schema, |variant| variant);
        let address = std::ptr::from_ref(schema).addr();
        let value = match (schema.default.as_ref().filter(|it| schema.allows(it)), &schema.filler) {
            _ if self.unfinished.contains(&address) => return Value::Null,
            (Some(value), _) | (_, Some(Filler::Fixed(value))) => value.clone(),
            (_, Some(Filler::Time(later))) => self.now.plus(Duration::from_secs(*later)).to_string().into(),
            (_, Some(Filler::Serial(head, digits))) => {
                let serial = self.serials.entry(head.clone()).and_modify(|last| *last += 1).or_insert(1);
                format!("{head}{serial:0digits$}").into()
            }
            (None, None) => Value::Null,
        };
        self.unfinished.push(address);
        let value = self.complete(schema, &fitting(schema, &value).unwrap_or(Cow::Borrowed(&value)));
        self.unfinished.pop();
        value
    }

    /// `given` without the fields that the schema lacks, and with those that it needs.
    pub(super) fn shape(&mut self, schema: &Schema, given: &Value) -> Value {
        self.keep(schema, given).unwrap_or_else(|| {
            // What has no value and cannot be null, such as the last page's cursor, is empty.
            let empty = Some(json!("")).filter(|empty| given.is_null() && schema.allows(empty));
            empty.unwrap_or_else(|| self.make_up(schema))
        })
    }

    fn keep(&mut self, schema: &Schema, given: &Value) -> Option<Value> {
        let schema = schema.variant_for(given);
        Some(self.complete(schema, &*fitting(schema, given)?))
    }

    fn complete(&mut self, schema: &Schema, value: &Value) -> Value {
        match (value, schema.items) {
            (Value::Array(items), Some(item)) => {
                let least =
                    schema.bounds.get("array").and_then(|[least, _]| *least).unwrap_or(0.0).min(100.0);
                let mut items: Vec<_> = items.iter().map(|given| self.shape(&item, given)).collect();
                items.resize_with(items.len().max(least as usize), || self.make_up(&item));
                items.into()
            }
            (Value::Object(given), _) if !schema.types.is_empty() => {
                let mut object = Map::new();
                for (name, field) in &schema.fields {
                    let value = match given.get(name) {
                        Some(given) if field.is_required => Some(self.shape(&field.schema, given)),
                        Some(given) => self.keep(&field.schema, given),
                        None => (field.is_required || field.is_expected).then(|| self.make_up(&field.schema)),
                    };
                    object.extend(value.map(|value| (name.clone(), value)));
                }
                for (key, given) in given.iter().filter(|(key, _)| !schema.fields.contains_key(*key)) {
                    object.extend(schema.values.map(|values| (key.clone(), self.shape(&values, given))));
                }
                object.into()
            }
            _ => value.clone(),
        }
    }
}

/// `given` as the schema allows it: unchanged, in another case, as another scalar, or as the id of an object.
fn fitting<'a>(schema: &Schema, given: &'a Value) -> Option<Cow<'a, Value>> {
    let converted = match given {
        _ if schema.allows(given) => return Some(Cow::Borrowed(given)),
        Value::String(_) | Value::Number(_) if schema.fields.contains_key("id") => {
            Some(json!({ "id": given }))
        }
        Value::String(text) => {
            let is_same = |choice: &&Value| choice.as_str().is_some_and(|it| it.eq_ignore_ascii_case(text));
            schema.choices.iter().find(is_same).cloned().or_else(|| serde_json::from_str(text).ok())
        }
        Value::Number(number) => Some(number.to_string().into()),
        _ => None,
    };
    let unlisted =
        (schema.unlisted.contains(given) && schema.has_type_of(given)).then_some(Cow::Borrowed(given));
    converted.filter(|converted| schema.allows(converted)).map(Cow::Owned).or(unlisted)
}

/// Adds to `value` whatever only `more` has, at any depth.
pub(super) fn fill(value: &mut Value, more: Value) {
    match (value, more) {
        (Value::Object(fields), Value::Object(more)) => {
            for (name, more) in more {
                match fields.get_mut(&name) {
                    Some(field) => fill(field, more),
                    None => _ = fields.insert(name, more),
                }
            }
        }
        (Value::Array(items), Value::Array(more)) => {
            items.iter_mut().zip(more).for_each(|(it, more)| fill(it, more))
        }
        _ => {}
    }
}
