//! What the document allows a value to be.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::{fmt, ops};

use regex::Regex;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Schema {
    /// If there are any, nothing else is set. The first is the one to make up.
    pub(super) variants: Vec<Link>,
    /// None means any.
    pub types: Vec<String>,
    /// If there are any, the only values that it lists.
    pub choices: Vec<Value>,
    /// States and events to show even if it does not list them, since any that it lists would be untrue.
    pub(super) unlisted: Vec<Value>,
    /// The least and the most for a value of each type: its length, or itself.
    pub(super) bounds: BTreeMap<String, [Option<f64>; 2]>,
    pub format: String,
    pattern: Option<String>,
    #[serde(skip)]
    regex: OnceLock<Option<Regex>>,
    pub fields: BTreeMap<String, Field>,
    pub items: Option<Link>,
    /// The schema of a map's values, if it is a map, whose keys are data.
    pub values: Option<Link>,
    pub(super) default: Option<Value>,
    pub(super) filler: Option<Filler>,
}

#[derive(Debug, Deserialize)]
pub struct Field {
    pub schema: Link,
    pub is_required: bool,
    /// A real server would surely send it.
    pub(super) is_expected: bool,
}

/// What to make up for a value that nobody gave.
#[derive(Debug, Deserialize)]
pub(super) enum Filler {
    Fixed(Value),
    /// This many seconds from now.
    Time(u64),
    /// This text, and then a new number of this many digits.
    Serial(String, usize),
}

/// A schema in the contract's table. Schemas hold each other, and themselves, by these.
#[derive(Clone, Copy, Deserialize)]
#[serde(from = "usize")]
pub struct Link(&'static OnceLock<Schema>);

thread_local!(static TABLE: Cell<&'static [OnceLock<Schema>]> = const { Cell::new(&[]) });

impl Link {
    /// Reads the schemas that links point to from now on.
    pub(super) fn load_table(schemas: &[&RawValue]) -> serde_json::Result<()> {
        TABLE.set(Vec::leak(schemas.iter().map(|_| OnceLock::new()).collect()));
        for (slot, schema) in TABLE.get().iter().zip(schemas) {
            _ = slot.set(serde_json::from_str(schema.get())?);
        }
        Ok(())
    }
}

impl From<usize> for Link {
    fn from(position: usize) -> Self {
        Self(&TABLE.get()[position])
    }
}

impl ops::Deref for Link {
    type Target = Schema;

    fn deref(&self) -> &Schema {
        self.0.get().expect("the whole table is loaded before any link is followed")
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.types.fmt(f)
    }
}

impl Schema {
    /// The variant that a value is closest to: it allows the value, and has the most of its fields.
    pub fn variant_for(&self, value: &Value) -> &Self {
        let distance = |variant: &&Link| {
            let given = || variant.fields.iter().filter_map(|(name, it)| Some((it.schema, value.get(name)?)));
            let wrong = given().filter(|(schema, value)| !schema.allows(value));
            let missing =
                variant.fields.iter().filter(|(name, it)| it.is_required && value.get(name).is_none());
            (!variant.allows(value), wrong.count(), usize::MAX - given().count(), missing.count())
        };
        self.variants.iter().min_by_key(distance).map_or(self, |variant| variant)
    }

    pub fn has_type_of(&self, value: &Value) -> bool {
        let is_whole = value.as_f64().is_some_and(|number| number.fract() == 0.0);
        let is_of = |name: &String| name == Self::type_of(value) || name == "integer" && is_whole;
        self.types.is_empty() || self.types.iter().any(is_of)
    }

    pub fn type_of(value: &Value) -> &'static str {
        match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(_) => "array",
            Value::Object(_) => "object",
        }
    }

    /// Whether a value has the right type, is among the choices and within the bounds. Its insides are not read.
    pub(super) fn allows(&self, value: &Value) -> bool {
        if !self.variants.is_empty() {
            return self.variants.iter().any(|variant| variant.allows(value));
        }
        let is_in_bounds = self.bounds.get(Self::type_of(value)).is_none_or(|[least, most]| {
            let length = value.as_str().map(|text| text.chars().count()).or(value.as_array().map(Vec::len));
            let size = length.map(|length| length as f64).or(value.as_f64());
            size >= *least && (most.is_none() || size <= *most)
        });
        self.has_type_of(value)
            && is_in_bounds
            && (self.choices.is_empty() || self.choices.contains(value))
            && value.as_str().is_none_or(|text| self.is_spelt_as(text))
    }

    fn is_spelt_as(&self, text: &str) -> bool {
        let has_format = match &*self.format {
            "date-time" => text.parse::<jiff::Timestamp>().is_ok(),
            "date" => text.parse::<jiff::civil::Date>().is_ok(),
            "email" => text.contains('@'),
            "uri" => url::Url::parse(text).is_ok(),
            "uuid" => uuid::Uuid::try_parse(text).is_ok(),
            _ => true,
        };
        // A pattern that `regex` cannot read, such as one that looks ahead, allows anything.
        let regex = self.regex.get_or_init(|| Regex::new(self.pattern.as_ref()?).ok());
        has_format && regex.as_ref().is_none_or(|regex| regex.is_match(text))
    }

    /// Says what is wrong with the part of a request that is called `name`.
    ///
    /// It drops the fields that the document does not list, since the real API may have more. Null counts as absent.
    pub(super) fn admit(&self, name: &str, value: &mut Value) -> Result<(), String> {
        let schema = self.variant_for(value);
        if !schema.allows(value) {
            return Err(match &schema.choices[..] {
                [] if schema.has_type_of(value) => {
                    format!("`{name}` is outside the document's bounds or format")
                }
                [] => format!("`{name}` must be of type {}", schema.types.join(" or ")),
                choices => format!("`{name}` must be one of {}", Value::from(choices)),
            });
        }
        if let Some((items, schema)) = value.as_array_mut().zip(schema.items) {
            return items.iter_mut().try_for_each(|item| schema.admit(&format!("{name}[]"), item));
        }
        let Some(object) = value.as_object_mut() else { return Ok(()) };
        let inner = |key: &str| schema.fields.get(key).map(|field| field.schema).or(schema.values);
        object.retain(|key, value| match inner(key) {
            Some(inner) => !value.is_null() || inner.allows(value),
            None => schema.fields.is_empty(),
        });
        if let Some((absent, _)) =
            schema.fields.iter().find(|(key, it)| it.is_required && !object.contains_key(*key))
        {
            return Err(format!("`{absent}` is required"));
        }
        object.iter_mut().try_for_each(|(key, value)| inner(key).map_or(Ok(()), |it| it.admit(key, value)))
    }
}

/// A string or a number, as it would stand in a URL.
pub fn as_text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or(value.as_number().map(ToString::to_string))
}
