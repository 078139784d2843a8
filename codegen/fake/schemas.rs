//! Schemas as a flat table, with no reference, `allOf` or nested choice left to follow.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::filler::{Place, Side, filler, is_expected, listed, number, range};
use crate::codegen::api::counterparts::meaning;
use crate::codegen::document::Document;
use crate::codegen::json::{Address, Json};
use crate::codegen::schema::Parts;

/// Choices within choices multiply.
const MAX_VARIANTS: usize = 256;

/// The final states of an envelope or a recipient, and the events, that the rules of signing give.
pub const CLOSED: [&str; 5] = ["completed", "voided", "declined", "expired", "signed"];
pub const EVENTS: [&str; 6] = [
    "envelope.sent",
    "recipient.signed",
    "envelope.completed",
    "envelope.voided",
    "envelope.declined",
    "envelope.expired",
];

pub struct Schemas<'a> {
    pub document: &'a Document,
    table: IndexMap<(Vec<Address>, Place<'a>), Parts<'a>>,
}

impl<'a> Schemas<'a> {
    pub fn new(document: &'a Document) -> Self {
        Self { document, table: IndexMap::new() }
    }

    /// A broken reference that the client needs has failed the build already. Any other allows anything.
    pub fn parts(&self, schema: &'a Json) -> Parts<'a> {
        Parts::of(self.document, schema).unwrap_or_default()
    }

    pub fn resolve(&self, node: &'a Json) -> &'a Json {
        self.document.resolve(node).unwrap_or(&Json::Null)
    }

    /// Each field, with all that any part says of it.
    pub fn fields(&self, parts: &Parts<'a>) -> IndexMap<&'a str, Parts<'a>> {
        let mut fields = IndexMap::<_, Parts>::new();
        for (name, schema) in parts.iter().flat_map(|part| part["properties"].fields()) {
            let field = fields.entry(name).or_default();
            *field = field.and(&self.parts(schema));
        }
        fields
    }

    /// The fields of each of its variants.
    pub fn any_fields(&self, parts: &Parts<'a>) -> Vec<(&'a str, Parts<'a>)> {
        self.variants(parts).iter().flat_map(|variant| self.fields(variant)).collect()
    }

    /// The schema of its items, if it can be an array.
    pub fn items(&self, parts: &Parts<'a>) -> Option<Parts<'a>> {
        let array = self.variants(parts).into_iter().find(|variant| variant.kinds().contains(&"array"))?;
        let items = array.iter().filter_map(|part| part.get("items"));
        Some(items.fold(Parts::default(), |all, items| all.and(&self.parts(items))))
    }

    /// The strings that its variants list as their only values.
    pub fn choices(&self, parts: &Parts<'a>) -> Vec<&'a str> {
        self.variants(parts).iter().flat_map(listed).filter_map(Json::text).collect()
    }

    /// The schema once for each choice that its `oneOf` and `anyOf` offer, or else itself.
    pub fn variants(&self, parts: &Parts<'a>) -> Vec<Parts<'a>> {
        let (mut variants, mut undecided) = (Vec::new(), vec![parts.clone()]);
        while let Some(parts) = undecided.pop().filter(|_| variants.len() < MAX_VARIANTS) {
            let is_chosen = |option| parts.contains(option) || parts.contains(self.resolve(option));
            let mut offers = parts.iter().flat_map(|part| [part["oneOf"].items(), part["anyOf"].items()]);
            let Some(options) = offers.find(|it| !it.is_empty() && !it.iter().any(is_chosen)) else {
                variants.push(parts.clone());
                continue;
            };
            let options = options.iter().rev().filter_map(|option| Parts::of(self.document, option).ok());
            undecided.extend(options.map(|option| parts.and(&option)));
        }
        variants
    }

    /// The position in the table of the schema for what is called `name`.
    pub fn link(&mut self, parts: &Parts<'a>, name: &'a str, side: Side) -> usize {
        self.link_at(parts, Place { name, id_of: None, side })
    }

    pub fn link_at(&mut self, parts: &Parts<'a>, place: Place<'a>) -> usize {
        self.table.insert_full((parts.iter().map(Json::address).collect(), place), parts.clone()).0
    }

    /// Writing a schema adds those within it to the end of the table, so recursion needs no special case.
    pub fn finish(mut self) -> Vec<Value> {
        let mut written = Vec::new();
        while let Some((&(_, place), parts)) = self.table.get_index(written.len()) {
            let mut schema = self.write(&parts.clone(), place);
            schema.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));
            written.push(schema);
        }
        written
    }

    fn write(&mut self, parts: &Parts<'a>, place: Place<'a>) -> Value {
        let mut variants = self.variants(parts);
        if variants.iter().any(|variant| variant.iter().count() > parts.iter().count()) {
            // The first is the one to make up.
            variants.sort_by_key(|it| (it.is_only_null() == is_expected(place.name), it.required().len()));
            return json!({ "variants": Vec::from_iter(variants.iter().map(|it| self.link_at(it, place))) });
        }
        let mut types = parts.kinds();
        if parts.is_only_null() || parts.allows_null() && !types.is_empty() {
            types.push("null");
        }
        let values = parts.get("additionalProperties");
        let is_bare = types.contains(&"object") && !parts.has_properties() && values.flag() != Some(false);
        let is_map = is_bare || matches!(values, Json::Object(_));
        let unlisted = match (&*meaning(place.name), place.side) {
            ("status", Side::Response) => &CLOSED[..],
            ("type", Side::Response) => &EVENTS,
            _ => &[],
        };
        json!({
            "types": types,
            "choices": Vec::from_iter(listed(parts).iter().map(Json::to_value)),
            "unlisted": unlisted,
            "bounds": bounds(parts),
            "format": parts.get("format").text(),
            "pattern": parts.get("pattern").text(),
            "fields": self.write_fields(parts, place),
            "items": self.items(parts).map(|items| self.link_at(&items, place)),
            "values": is_map.then(|| self.link(&self.parts(values), "value", place.side)),
            "default": parts.get("default").to_value(),
            "filler": filler(parts, place),
        })
    }

    fn write_fields(&mut self, parts: &Parts<'a>, Place { name: owner, side, .. }: Place<'a>) -> Value {
        let foreign = if side == Side::Request { "readOnly" } else { "writeOnly" };
        let (required, mut written) = (parts.required(), Map::new());
        for (name, field) in self.fields(parts).into_iter().filter(|(_, it)| !it.get(foreign).is_true()) {
            let field = json!({
                "schema": self.link_at(&field, Place { name, id_of: (name == "id").then_some(owner), side }),
                "is_required": required.contains(name),
                "is_expected": side == Side::Response && (is_expected(name) || field.has("default")),
            });
            written.insert(name.to_owned(), field);
        }
        written.into()
    }
}

/// The least and the most, for each JSON type whose size it limits.
fn bounds(parts: &Parts<'_>) -> Value {
    let sizes = |least, most| [least, most].map(|keyword| number(parts, keyword));
    let bounds = [
        ("string", sizes("minLength", "maxLength")),
        ("array", sizes("minItems", "maxItems")),
        ("number", range(parts)),
    ];
    bounds
        .into_iter()
        .filter(|(_, both)| *both != [None; 2])
        .map(|(kind, both)| (kind, json!(both)))
        .collect()
}
