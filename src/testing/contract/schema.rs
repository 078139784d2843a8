//! What a JSON Schema says, with its references and `allOf` followed.

use std::collections::BTreeMap;
use std::sync::Mutex;

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::Value;

use super::Sampler;
use crate::lock;

/// A schema, as the parts that all apply to a value.
#[derive(Clone)]
pub struct Schema<'a> {
    document: &'a Value,
    parts: Vec<&'a Value>,
}

impl<'a> Schema<'a> {
    pub(super) fn new(document: &'a Value, nodes: impl IntoIterator<Item = &'a Value>) -> Self {
        nodes.into_iter().fold(Self { document, parts: Vec::new() }, Self::and)
    }

    fn and(mut self, node: &'a Value) -> Self {
        if self.includes(node) {
            return self;
        }
        self.parts.push(node);
        referent(self.document, node).into_iter().chain(list(&node["allOf"])).fold(self, Self::and)
    }

    fn includes(&self, node: &Value) -> bool {
        self.parts.iter().any(|part| std::ptr::eq(*part, node))
    }

    /// The schema once for each choice that its `oneOf` and `anyOf` offer, or else itself.
    pub fn variants(&self) -> Vec<Self> {
        let is_chosen = |option| {
            self.includes(option) || referent(self.document, option).is_some_and(|it| self.includes(it))
        };
        let choices = self.parts.iter().flat_map(|part| [list(&part["oneOf"]), list(&part["anyOf"])]);
        match choices.into_iter().find(|options| !options.is_empty() && !options.iter().any(is_chosen)) {
            Some(options) => options.iter().flat_map(|option| self.clone().and(option).variants()).collect(),
            None => vec![self.clone()],
        }
    }

    /// The variant that a value is closest to: it allows the value, and has the most of its fields.
    pub fn variant_for(&self, value: &Value) -> Self {
        let distance = |variant: &Self| {
            let fields = variant.fields();
            let given = || fields.iter().filter_map(|(name, field)| Some((field, value.get(name)?)));
            let wrong = given().filter(|(field, value)| !field.variants().iter().any(|it| it.allows(value)));
            let missing = variant.required().filter(|name| value.get(name).is_none());
            (!variant.allows(value), wrong.count(), usize::MAX - given().count(), missing.count())
        };
        let mut variants = self.variants();
        if variants.len() > 1 {
            variants.sort_by_cached_key(distance);
        }
        variants.swap_remove(0)
    }

    /// The first value that any part gives a keyword, or null.
    pub fn keyword(&self, name: &str) -> &'a Value {
        self.parts.iter().find_map(|part| part.get(name)).unwrap_or(&Value::Null)
    }

    /// The fields that it lists, without those that only a request has.
    pub fn response_fields(&self) -> BTreeMap<&'a str, Self> {
        let mut fields = self.fields();
        fields.retain(|_, field| field.keyword("writeOnly") != true);
        fields
    }

    pub(in crate::testing) fn fields(&self) -> BTreeMap<&'a str, Self> {
        let mut nodes = BTreeMap::<_, Vec<_>>::new();
        for (name, node) in self.parts.iter().filter_map(|part| part["properties"].as_object()).flatten() {
            nodes.entry(name.as_str()).or_default().push(node);
        }
        nodes.into_iter().map(|(name, nodes)| (name, Self::new(self.document, nodes))).collect()
    }

    /// The names of the fields that must be there.
    pub fn required(&self) -> impl Iterator<Item = &'a str> {
        self.parts.iter().flat_map(|part| list(&part["required"])).filter_map(Value::as_str)
    }

    /// The schema of an array's items.
    pub fn items(&self) -> Self {
        Self::new(self.document, self.parts.iter().filter_map(|part| part.get("items")))
    }

    /// The schema of a map's values, if it is a map, whose keys are data.
    pub fn map_values(&self) -> Option<Self> {
        let values = self.keyword("additionalProperties");
        let is_bare = values != false && self.types() == ["object"] && self.keyword("properties").is_null();
        (values.is_object() || is_bare).then(|| Self::new(self.document, [values]))
    }

    /// The JSON types that it names. None means any.
    pub fn types(&self) -> Vec<&'a str> {
        let mut types = match self.keyword("type") {
            Value::String(only) => vec![only.as_str()],
            Value::Array(several) => several.iter().filter_map(Value::as_str).collect(),
            _ if !self.keyword("properties").is_null() => vec!["object"],
            _ => return Vec::new(),
        };
        if self.keyword("nullable") == true {
            types.push("null");
        }
        types
    }

    /// The only values that it allows, if it lists them.
    pub fn choices(&self) -> &'a [Value] {
        let constant = self.parts.iter().find_map(|part| part.get("const")).map(std::slice::from_ref);
        let lists = self.parts.iter().filter_map(|part| part["enum"].as_array());
        constant.or(lists.map(Vec::as_slice).min_by_key(|values| values.len())).unwrap_or_default()
    }

    /// Whether a value is of one of its types.
    pub fn has_type_of(&self, value: &Value) -> bool {
        let is_of = |name: &&str| match *name {
            "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
            name => name == Self::type_of(value),
        };
        let types = self.types();
        types.is_empty() || types.iter().any(is_of)
    }

    /// The name of a value's JSON type.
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

    /// Whether a value has the right type, is among the choices and within the bounds. Fields and items are not read.
    pub(in crate::testing) fn allows(&self, value: &Value) -> bool {
        let within = |size: f64, least, most| {
            self.keyword(least).as_f64().is_none_or(|least| size >= least)
                && self.keyword(most).as_f64().is_none_or(|most| size <= most)
        };
        let is_in_bounds = match value {
            Value::String(text) => {
                within(text.chars().count() as f64, "minLength", "maxLength") && self.is_spelt_as(text)
            }
            Value::Number(number) => number.as_f64().is_some_and(|it| within(it, "minimum", "maximum")),
            Value::Array(items) => within(items.len() as f64, "minItems", "maxItems"),
            _ => true,
        };
        let choices = self.choices();
        self.has_type_of(value) && is_in_bounds && (choices.is_empty() || choices.contains(value))
    }

    /// A made-up value for the parameter or body that is called `name`.
    pub fn sample(&self, name: &str) -> Value {
        Sampler::request(self, name)
    }

    fn is_spelt_as(&self, text: &str) -> bool {
        let has_format = match self.keyword("format").as_str() {
            Some("date-time") => text.parse::<jiff::Timestamp>().is_ok(),
            Some("date") => text.parse::<jiff::civil::Date>().is_ok(),
            Some("email") => text.contains('@'),
            Some("uri") => url::Url::parse(text).is_ok(),
            Some("uuid") => uuid::Uuid::try_parse(text).is_ok(),
            _ => true,
        };
        has_format && self.keyword("pattern").as_str().is_none_or(|pattern| matches(pattern, text))
    }

    /// What is wrong with the part of a request that is called `name`. Null counts as absent.
    pub(in crate::testing) fn check_request(&self, name: &str, value: &Value) -> Result<(), String> {
        let schema = self.variant_for(value);
        if !schema.allows(value) {
            return Err(match schema.choices() {
                [] if schema.has_type_of(value) => {
                    format!("`{name}` is outside the document's bounds or format")
                }
                [] => format!("`{name}` must be of type {}", schema.types().join(" or ")),
                choices => format!("`{name}` must be one of {}", Value::from(choices)),
            });
        }
        for (field_name, field) in schema.fields().into_iter().filter(|_| value.is_object()) {
            let is_needed =
                || schema.required().any(|it| it == field_name) && field.keyword("readOnly") != true;
            match value.get(field_name) {
                None if is_needed() => return Err(format!("`{field_name}` is required")),
                Some(Value::Null) if !is_needed() => {}
                Some(given) => field.check_request(field_name, given)?,
                None => {}
            }
        }
        list(value).iter().try_for_each(|item| schema.items().check_request(name, item))
    }

    /// The field under which a response holds its resource, if the resource is not the response itself.
    pub fn wrapper(&self) -> Option<(&'a str, Self)> {
        let mut fields = self.fields();
        if fields.contains_key("id") {
            return None;
        }
        let is_id =
            |name: &str| matches!(name, "id" | "uuid") || name.ends_with("_id") || name.ends_with("Id");
        let others = fields.len().saturating_sub(1);
        fields.retain(|_, field| field.fields().keys().copied().any(is_id));
        // Many fields beside it make it a part of the resource, such as its owner.
        fields.pop_first().filter(|_| fields.is_empty() && others <= 2)
    }
}

/// Leaves out the document, which is large.
impl std::fmt::Debug for Schema<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Schema").field(&self.parts).finish()
    }
}

/// What the `$ref` of a node points at.
pub(super) fn referent<'a>(document: &'a Value, node: &Value) -> Option<&'a Value> {
    document.pointer(&percent_decode_str(node["$ref"].as_str()?.strip_prefix('#')?).decode_utf8().ok()?)
}

/// A pattern that `regex` cannot read, such as one that looks ahead, allows anything.
fn matches(pattern: &str, text: &str) -> bool {
    static COMPILED: Mutex<BTreeMap<String, Option<Regex>>> = Mutex::new(BTreeMap::new());
    let mut compiled = lock(&COMPILED);
    let regex = compiled.entry(pattern.to_owned()).or_insert_with(|| Regex::new(pattern).ok());
    regex.as_ref().is_none_or(|regex| regex.is_match(text))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
