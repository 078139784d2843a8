//! Makes a value that a schema allows, out of as much of a given value as fits.

use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Map, Value, json};

use super::{Schema, letters};
use crate::lock;
use crate::testing::clock::Moment;

/// Only a schema that requires itself goes deeper, or needs more made-up values, than these.
const MAX_DEPTH: usize = 64;
const MAX_MADE_UP: usize = 100_000;

/// Optional fields that a real server would surely send, as `letters` gives them.
const EXPECTED: [&str; 4] = ["id", "createdat", "status", "url"];

pub(in crate::testing) struct Sampler<'a> {
    now: Moment,
    /// The number of the last id, so that no two are the same.
    serial: &'a mut u64,
    made_up: usize,
    is_for_request: bool,
}

impl<'a> Sampler<'a> {
    pub fn new(now: Moment, serial: &'a mut u64) -> Self {
        Self { now, serial, made_up: 0, is_for_request: false }
    }

    /// The least that a request may send for what is called `name`.
    pub fn request(schema: &Schema<'_>, name: &str) -> Value {
        // A request may choose its resource's id, and two must not choose the same.
        static SERIAL: Mutex<u64> = Mutex::new(0);
        let serial = &mut *lock(&SERIAL);
        let mut sampler = Sampler { now: Moment::default(), serial, made_up: 0, is_for_request: true };
        sampler.value(schema, name, name, None, 0)
    }

    /// `given` in the shape of `schema`. `noun` says what it is, and starts its id.
    pub fn shape(&mut self, schema: &Schema<'_>, noun: &str, given: &Value) -> Value {
        self.value(schema, noun, noun, Some(given), 0)
    }

    /// A new id that `schema` allows.
    pub fn id(&mut self, schema: Option<&Schema<'_>>, noun: &str) -> Value {
        match schema {
            Some(schema) => self.value(schema, noun, "id", None, 0),
            None => self.numbered(&prefix(noun), 8).into(),
        }
    }

    fn value(
        &mut self,
        schema: &Schema<'_>,
        noun: &str,
        name: &str,
        given: Option<&Value>,
        depth: usize,
    ) -> Value {
        self.made_up += usize::from(given.is_none());
        if depth > MAX_DEPTH || self.made_up > MAX_MADE_UP {
            return Value::Null;
        }
        let schema = match given {
            None if is_expected(name) => {
                let mut variants = schema.variants().into_iter();
                variants.find(|variant| variant.types() != ["null"]).unwrap_or(schema.clone())
            }
            _ => schema.variant_for(given.unwrap_or(&Value::Null)),
        };
        let types = schema.types();
        let kept = given.and_then(|given| fitting(&schema, given));
        match (&kept, types.iter().find(|name| **name != "null").copied()) {
            (Some(Value::Object(_)), Some(_)) | (None, Some("object"))
                if kept.is_some() || !may_be_null(&schema, name) =>
            {
                self.object(&schema, noun, kept.as_ref().unwrap_or(&Value::Null), depth)
            }
            (Some(Value::Array(items)), _) => {
                let schema = schema.items();
                items.iter().map(|item| self.value(&schema, noun, name, Some(item), depth + 1)).collect()
            }
            (Some(_), _) => kept.unwrap_or_default(),
            (None, _) if !schema.keyword("default").is_null() && schema.allows(schema.keyword("default")) => {
                schema.keyword("default").clone()
            }
            (None, _) if may_be_null(&schema, name) => Value::Null,
            (None, _) if !schema.choices().is_empty() => schema.choices()[0].clone(),
            (None, Some("array")) => {
                let (least, items) = (schema.keyword("minItems").as_u64().unwrap_or(0), schema.items());
                (0..least.min(100)).map(|_| self.value(&items, noun, name, None, depth + 1)).collect()
            }
            (None, Some("boolean")) => false.into(),
            (None, Some("integer" | "number")) if name == "id" => self.next_serial().into(),
            (None, Some("integer" | "number")) => number(&schema).into(),
            // What has no value and cannot be null, such as the last page's cursor, is empty.
            (None, Some(_))
                if given == Some(&Value::Null)
                    && schema.keyword("format").is_null()
                    && schema.allows(&json!("")) =>
            {
                json!("")
            }
            (None, Some(_)) => self.text(&schema, noun, name).into(),
            (None, None) if name == "id" => self.id(None, noun),
            (None, None) => json!({}),
        }
    }

    fn object(&mut self, schema: &Schema<'_>, noun: &str, given: &Value, depth: usize) -> Value {
        let mut object = Map::new();
        if let Some(values) = schema.map_values() {
            for (key, value) in given.as_object().into_iter().flatten() {
                object.insert(key.clone(), self.value(&values, noun, key, Some(value), depth + 1));
            }
        }
        let foreign = if self.is_for_request { "readOnly" } else { "writeOnly" };
        for (name, field) in schema.fields().into_iter().filter(|(_, field)| field.keyword(foreign) != true) {
            let given = given.get(name);
            let fits = given.is_some_and(|given| fitting(&field.variant_for(given), given).is_some());
            let is_due = given.is_none() && (is_expected(name) || !field.keyword("default").is_null());
            if fits || is_due && !self.is_for_request || schema.required().any(|required| required == name) {
                let inner = if name == "id" { noun } else { name };
                object.insert(name.to_owned(), self.value(&field, inner, name, given, depth + 1));
            } else {
                object.remove(name);
            }
        }
        object.into()
    }

    fn text(&mut self, schema: &Schema<'_>, noun: &str, name: &str) -> String {
        let example = schema.keyword("example").as_str().or(schema.keyword("examples")[0].as_str());
        let pattern = schema.keyword("pattern").as_str();
        let format = schema.keyword("format").as_str().unwrap_or_default();
        let is_later = letters(name).starts_with("expire");
        let time = self.now.plus(Duration::from_secs(if is_later { 3600 } else { 0 })).to_string();
        let text = match (format, example, pattern) {
            ("date-time", ..) => time,
            ("date", ..) => time[..10].to_owned(),
            ("time", ..) => time[11..].to_owned(),
            ("duration", ..) => "PT1H".to_owned(),
            _ if format == "email" || name == "email" => "someone@example.com".to_owned(),
            ("uuid", ..) => self.numbered("00000000-0000-4000-8000-", 12),
            (_, Some(example), _) if name == "id" => {
                // Digits fit wherever an id's random end does.
                let head = example.trim_end_matches(|letter: char| letter.is_ascii_alphanumeric());
                self.numbered(head, example.len() - head.len())
            }
            (_, Some(example), Some(_)) => example.to_owned(),
            (_, None, Some(pattern)) => {
                let literal = |letter: &char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');
                let head: String = pattern.trim_start_matches('^').chars().take_while(literal).collect();
                let length = pattern.split(['{', ',', '}']).nth(1).and_then(|count| count.parse().ok());
                self.numbered(&head, length.unwrap_or(8_u8).into())
            }
            _ if name == "id" => self.numbered(&prefix(noun), 8),
            _ if format.starts_with("ur") || letters(name).ends_with("url") => {
                self.numbered("https://fake.invalid/", 8)
            }
            _ if letters(name).ends_with("edat") || is_later => time,
            _ if self.is_for_request => self.numbered(name, 1),
            _ => name.to_owned(),
        };
        let bound = |keyword| schema.keyword(keyword).as_u64().and_then(|bound| u16::try_from(bound).ok());
        let text = format!("{text:x<0$}", bound("minLength").unwrap_or(0).into());
        // Its end is what makes an id fresh.
        let excess = text.chars().count().saturating_sub(bound("maxLength").map_or(usize::MAX, usize::from));
        text.chars().skip(excess).collect()
    }

    fn numbered(&mut self, head: &str, digits: usize) -> String {
        format!("{head}{:0digits$}", self.next_serial())
    }

    fn next_serial(&mut self) -> u64 {
        *self.serial += 1;
        *self.serial
    }
}

fn is_expected(name: &str) -> bool {
    EXPECTED.contains(&letters(name).as_str())
}

fn may_be_null(schema: &Schema<'_>, name: &str) -> bool {
    !is_expected(name) && schema.types().contains(&"null") && schema.allows(&Value::Null)
}

fn prefix(noun: &str) -> String {
    letters(noun).chars().take(3).chain(['_']).collect()
}

/// `given` as the schema allows it: unchanged, as a choice in another spelling, or as another type of scalar.
fn fitting(schema: &Schema<'_>, given: &Value) -> Option<Value> {
    if schema.allows(given) {
        return Some(given.clone());
    }
    let converted = match given {
        Value::String(text) => {
            let is_same = |choice: &&Value| choice.as_str().is_some_and(|it| letters(it) == letters(text));
            schema.choices().iter().find(is_same).cloned().or_else(|| serde_json::from_str(text).ok())
        }
        Value::Number(number) => Some(number.to_string().into()),
        _ => None,
    };
    converted.filter(|converted| schema.allows(converted))
}

/// The whole number nearest to zero within the bounds. OpenAPI 3.0 has flags where 3.1 has exclusive bounds.
fn number(schema: &Schema<'_>) -> i64 {
    let bound = |inclusive, exclusive, step: f64| match schema.keyword(exclusive) {
        Value::Bool(true) => schema.keyword(inclusive).as_f64().map(|bound| bound + step),
        exclusive => exclusive.as_f64().map(|bound| bound + step).or(schema.keyword(inclusive).as_f64()),
    };
    let least = bound("minimum", "exclusiveMinimum", 1.0).map_or(0.0, f64::ceil).max(0.0);
    bound("maximum", "exclusiveMaximum", -1.0).map_or(least, |most| least.min(most.floor())) as i64
}
