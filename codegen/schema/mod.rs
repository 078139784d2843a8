//! Normalising: every schema becomes a [`Ty`], and every struct, enum and union gets a name.
//!
//! Each schema is read once, however often it is referred to. The insides of structs and unions wait
//! in a queue, so recursion needs no special case and a long chain of them no deep stack.

mod choices;
mod parts;
mod sharing;
mod structs;
mod types;
mod unions;

use std::collections::{HashMap, VecDeque};

use choices::Choice;
pub use parts::Parts;
use parts::detail;
use sharing::Shared;
pub use sharing::outline;
pub use types::{About, Constant, Definition, Field, Shape, Ty, Types, Union, Variant};

use crate::codegen::document::Document;
use crate::codegen::json::{Address, Json};
use crate::codegen::names::{Namespace, pascal, singular};
use crate::codegen::{MAX_DEPTH, Result};

/// Names that the generated code needs, or that would hurt whoever writes `use types::*`.
const RESERVED: &[&str] = &[
    "AsRef",
    "BuiltinTimestamp",
    "BuiltinValue",
    "Box",
    "Clone",
    "Default",
    "Err",
    "From",
    "Into",
    "IntoIterator",
    "None",
    "Ok",
    "Option",
    "PartialEq",
    "Result",
    "Some",
    "String",
    "Vec",
];

/// What to call a type, should its schema need one.
#[derive(Clone)]
pub enum Name {
    /// A component's name, set aside for it.
    Own(String),
    /// A name made from where an inline schema stands.
    Suggested(String),
}

impl Name {
    fn as_str(&self) -> &str {
        let (Self::Own(name) | Self::Suggested(name)) = self;
        name
    }

    fn with(&self, suffix: &str) -> Self {
        Self::Suggested(format!("{}{}", self.as_str(), pascal(suffix)))
    }

    fn of_item(&self) -> Self {
        match singular(self.as_str()) {
            same if same == self.as_str() => self.with("item"),
            one => Self::Suggested(one),
        }
    }
}

/// A named type whose inside is still to be read.
enum Pending<'a> {
    Struct(Parts<'a>),
    Union(Parts<'a>, Choice<'a>),
}

/// Turns schemas into types.
pub struct Normaliser<'a> {
    document: &'a Document,
    pub types: Types,
    pub shared: Shared,
    names: Namespace,
    /// Each component's name in the document, and in Rust.
    components: HashMap<Address, (&'a str, String)>,
    /// The components that name a schema in their `allOf`.
    children: HashMap<Address, Vec<&'a Json>>,
    /// The schemas that are being read, outermost first.
    trail: Vec<Address>,
    pending: VecDeque<(usize, Pending<'a>)>,
    untyped: Vec<(&'a Json, &'static str)>,
}

impl<'a> Normaliser<'a> {
    /// Starts with all of the document's components, since a webhook's payload may be in no operation.
    pub fn new(document: &'a Document) -> Result<Self> {
        let mut this = Self {
            document,
            types: Types::default(),
            shared: Shared::default(),
            names: Namespace::reserving(RESERVED, "Type"),
            components: HashMap::new(),
            children: HashMap::new(),
            trail: Vec::new(),
            pending: VecDeque::new(),
            untyped: Vec::new(),
        };
        let components = &document.root["components"]["schemas"];
        for (key, schema) in components.fields() {
            // Fastify numbers its components, and keeps their names as titles.
            let name = schema["title"].text().filter(|_| key.starts_with("def-")).unwrap_or(key);
            this.components.insert(schema.address(), (key, this.names.claim(pascal(name))));
            for base in schema["allOf"].items() {
                this.children.entry(document.resolve(base)?.address()).or_default().push(schema);
            }
        }
        for (_, schema) in components.fields() {
            this.read_component(schema)?;
        }
        this.read_pending()?;
        Ok(this)
    }

    /// The type of `schema`, complete with all that it refers to.
    pub fn read(&mut self, schema: &'a Json, suggested_name: &str) -> Result<Ty> {
        let is_first_use = !self.types.of_schema.contains_key(&schema.address()) && !schema.has("$ref");
        let ty = self.ty(schema, &Name::Suggested(suggested_name.to_owned()))?;
        self.read_pending()?;
        // A type that several operations share can still be found under the name of each.
        let (named, alias) = (ty.clone().without_null(), pascal(suggested_name));
        if is_first_use
            && matches!(named, Ty::Named(_))
            && self.names.is_free(&alias)
            && !self.is_component(&named)
        {
            self.define(&Name::Suggested(alias), About::default(), Shape::Alias(named));
        }
        Ok(ty)
    }

    /// The types, and a line for each schema that could not be given one.
    pub fn finish(mut self) -> (Types, Vec<String>) {
        unions::drop_circular_variants(&mut self.types);
        unions::fix_tags(&mut self.types);
        let mut places = self.document.places(self.untyped.iter().map(|(schema, _)| *schema));
        let line =
            |(schema, why): (&Json, &str)| Some(format!("{} ({why})", places.remove(&schema.address())?));
        (self.types, self.untyped.into_iter().filter_map(line).collect())
    }

    pub fn define(&mut self, name: &Name, about: About, shape: Shape) -> Ty {
        let name = match name {
            Name::Own(name) => name.clone(),
            Name::Suggested(name) => self.names.claim(pascal(name)),
        };
        self.types.definitions.push(Definition { name, about, shape, hidden: false, closed: Vec::new() });
        Ty::Named(self.types.definitions.len() - 1)
    }

    fn define_later(&mut self, name: &Name, about: About, inside: Pending<'a>) -> Ty {
        self.pending.push_back((self.types.definitions.len(), inside));
        self.define(name, about, Shape::Struct(Vec::new()))
    }

    fn read_pending(&mut self) -> Result<()> {
        while let Some((index, inside)) = self.pending.pop_front() {
            let name = Name::Suggested(self.types.definitions[index].name.clone());
            self.types.definitions[index].shape = match inside {
                Pending::Struct(parts) => Shape::Struct(self.fields(&parts, &name)?),
                Pending::Union(parts, choice) => Shape::Union(self.union(&parts, &choice, &name)?),
            };
        }
        Ok(())
    }

    /// A component that needs no type of its own, such as an array, still gets its name as an alias.
    fn read_component(&mut self, schema: &'a Json) -> Result<()> {
        let name = Name::Own(self.components[&schema.address()].1.clone());
        let about = self.parts(schema)?.about();
        match self.ty(schema, &name)?.without_null() {
            Ty::Named(index) if self.types.definitions[index].name == name.as_str() => {
                self.types.definitions[index].about = about
            }
            other => _ = self.define(&name, about, Shape::Alias(other)),
        }
        Ok(())
    }

    /// Whether `ty` has a name in the document, by which anything may refer to it.
    pub fn is_component(&self, ty: &Ty) -> bool {
        matches!(ty, Ty::Named(_)) && self.components.values().any(|(_, name)| name == self.types.label(ty))
    }

    pub fn parts(&self, schema: &'a Json) -> Result<Parts<'a>> {
        Parts::of(self.document, schema)
    }

    /// The alternatives of its `anyOf` and `oneOf`.
    pub fn branches(&self, parts: &Parts<'a>) -> Result<Vec<Parts<'a>>> {
        parts
            .get("anyOf")
            .items()
            .iter()
            .chain(parts.get("oneOf").items())
            .map(|branch| self.parts(branch))
            .collect()
    }

    fn give_up(&mut self, schema: &'a Json, why: &'static str) -> Ty {
        self.untyped.push((schema, why));
        Ty::Any
    }

    fn ty(&mut self, schema: &'a Json, name: &Name) -> Result<Ty> {
        if let Some(known) = self.types.of_schema.get(&schema.address()) {
            return Ok(known.clone());
        }
        if self.trail.contains(&schema.address()) {
            return Ok(self.give_up(schema, "it holds itself with no object in between"));
        }
        if self.trail.len() > MAX_DEPTH {
            return Err(self.document.error(schema, format!("schemas nest more than {MAX_DEPTH} deep")));
        }
        let own = self.components.get(&schema.address()).map(|(_, own)| Name::Own(own.clone()));
        let name = own.as_ref().unwrap_or(name);
        let parts = self.parts(schema)?;

        self.trail.push(schema.address());
        let ty = match self.wrapped(schema)? {
            Some(inner) => self.ty(inner, name)?,
            None => self.share(schema, name, |this, name| this.ty_of_parts(schema, &parts, name))?,
        };
        self.trail.pop();

        let ty = if parts.allows_null() { ty.or_null() } else { ty };
        self.types.of_schema.insert(schema.address(), ty.clone());
        Ok(ty)
    }

    /// The one schema that `schema` stands for, if it adds only prose, flags, constraints or a bare `type`.
    fn wrapped(&self, schema: &'a Json) -> Result<Option<&'a Json>> {
        const ADDITIONS: [&str; 7] =
            ["properties", "oneOf", "anyOf", "items", "enum", "const", "discriminator"];
        let requires = |part: &Json| !part["required"].items().is_empty();
        let bases = schema["allOf"].items().iter().filter(|base| detail(base) > 1 || requires(base));
        let bases: Vec<_> = self.document.target(schema)?.into_iter().chain(bases).collect();
        let adds = self.is_subtype(schema)
            || requires(schema)
            || ADDITIONS.iter().any(|keyword| schema.has(keyword));
        Ok(if let ([only], false) = (bases.as_slice(), adds) { Some(only) } else { None })
    }

    fn ty_of_parts(&mut self, schema: &'a Json, parts: &Parts<'a>, name: &Name) -> Result<Ty> {
        if let Some(ty) = self.ty_of_choice(schema, parts, name)? {
            return Ok(ty);
        }
        match parts.kinds().as_slice() {
            [] if parts.has("not") || parts.has("if") || parts.has("$dynamicRef") => {
                Ok(self.give_up(schema, "it has only `not`, `if` or `$dynamicRef`"))
            }
            [] => Ok(Ty::Any),
            [kind] => self.ty_of_kind(schema, parts, kind, name),
            kinds => {
                let types = kinds.iter().map(|kind| self.ty_of_kind(schema, parts, kind, &name.with(kind)));
                let types = types.collect::<Result<_>>()?;
                Ok(self.either(types, name, parts.about()))
            }
        }
    }

    fn ty_of_kind(&mut self, schema: &'a Json, parts: &Parts<'a>, kind: &str, name: &Name) -> Result<Ty> {
        let is_no_object = |keyword| !matches!(parts.get(keyword), Json::Null | Json::Object(_));
        Ok(match kind {
            "boolean" => Ty::Bool,
            "number" => Ty::Number,
            "integer" => Ty::Integer(parts.integer_format()),
            "string" | "file" => self.string(parts, parts.spelled_values().into_iter().collect(), name),
            "array" => Ty::List(Box::new(self.item(parts, &name.of_item())?)),
            "object" if parts.has_properties() => {
                self.define_later(name, parts.about(), Pending::Struct(parts.clone()))
            }
            "object" if parts.is_bare_object() && ["example", "default"].into_iter().any(is_no_object) => {
                Ty::Any
            }
            "object" => {
                let patterned = parts.get("patternProperties").fields().map(|(_, values)| values);
                let values = patterned.chain([parts.get("additionalProperties")]);
                Ty::Map(Box::new(self.entry(values, &name.with("value"))?))
            }
            _ => self.give_up(schema, "its `type` is not one of JSON Schema's"),
        })
    }

    fn string(&mut self, parts: &Parts<'a>, values: Vec<String>, name: &Name) -> Ty {
        match name {
            _ if !values.is_empty() => {
                let ty = self.define(name, parts.about(), Shape::Enum(values));
                self.types
                    .close(&ty, parts.get("x-closed").items().iter().filter_map(Json::spelling).collect());
                ty
            }
            _ if parts.format() == "date-time" => Ty::Timestamp,
            Name::Own(_) => self.define(name, parts.about(), Shape::Id),
            Name::Suggested(_) => Ty::Text,
        }
    }

    fn item(&mut self, parts: &Parts<'a>, name: &Name) -> Result<Ty> {
        let items = parts.iter().filter_map(|part| part.get("items")).max_by_key(|items| detail(items));
        let tuple = parts.get("prefixItems").items().iter().chain(parts.get("items").items());
        self.entry(tuple.chain(items), name)
    }

    /// The one type for all that a list or map holds, even if it is a tuple.
    fn entry(&mut self, schemas: impl Iterator<Item = &'a Json>, name: &Name) -> Result<Ty> {
        let described = schemas.filter(|schema| detail(schema) > 0);
        let types = described.map(|schema| self.ty(schema, name)).collect::<Result<_>>()?;
        Ok(self.either(types, name, About::default()))
    }
}
