//! The shapes that are left of JSON Schema once it is normalised.

use std::collections::{HashMap, HashSet};

use crate::codegen::json::{Address, Json};

/// The type of one place: a field, an item, a parameter, a body or a response.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Ty {
    Any,
    Bool,
    /// With its OpenAPI format: `int32`, `int64`, `uint32` or `uint64`.
    Integer(&'static str),
    Number,
    Text,
    Timestamp,
    List(Box<Ty>),
    Map(Box<Ty>),
    Nullable(Box<Ty>),
    /// An index into [`Types`].
    Named(usize),
}

impl Ty {
    pub fn or_null(self) -> Self {
        match self {
            Self::Any | Self::Nullable(_) => self,
            _ => Self::Nullable(Box::new(self)),
        }
    }

    pub fn without_null(self) -> Self {
        if let Self::Nullable(inner) = self { *inner } else { self }
    }

    /// What is inside all its lists, maps and options.
    pub fn innermost(&self) -> &Self {
        match self {
            Self::List(inner) | Self::Map(inner) | Self::Nullable(inner) => inner.innermost(),
            other => other,
        }
    }

    /// Whether a `serde_json::Value` is in it, other than inside a named type.
    pub fn holds_any(&self) -> bool {
        *self.innermost() == Self::Any
    }
}

/// Every named type of a document.
#[derive(Debug, Default)]
pub struct Types {
    pub definitions: Vec<Definition>,
    /// The type of each schema that has been read.
    pub of_schema: HashMap<Address, Ty>,
}

impl Types {
    pub fn shape(&self, ty: &Ty) -> Option<&Shape> {
        if let Ty::Named(index) = ty { Some(&self.definitions[*index].shape) } else { None }
    }

    /// The closed states of `ty`; none unless it is an enum.
    pub fn closed(&self, ty: &Ty) -> &[String] {
        if let Ty::Named(index) = ty { &self.definitions[*index].closed } else { &[] }
    }

    pub fn close(&mut self, ty: &Ty, states: Vec<String>) {
        if let Ty::Named(index) = ty {
            self.definitions[*index].closed = states;
        }
    }

    /// The fields of `ty`; none unless it is a struct.
    pub fn fields(&self, ty: &Ty) -> &[Field] {
        if let Some(Shape::Struct(fields)) = self.shape(ty) { fields } else { &[] }
    }

    /// What `ty` may be: itself, or each variant if it is a union.
    pub fn variants(&self, ty: &Ty) -> Vec<Ty> {
        match self.shape(ty) {
            Some(Shape::Union(union)) => union.variants.iter().map(|variant| variant.ty.clone()).collect(),
            _ => vec![ty.clone()],
        }
    }

    /// `ty`, and every type that can be reached from it.
    pub fn within(&self, ty: &Ty) -> HashSet<Ty> {
        let (mut found, mut unseen) = (HashSet::new(), vec![ty.clone()]);
        while let Some(ty) = unseen.pop() {
            let ty = ty.innermost();
            if found.insert(ty.clone()) {
                unseen.extend(self.fields(ty).iter().map(|field| field.ty.clone()).chain(self.variants(ty)));
            }
        }
        found
    }

    pub fn fields_mut(&mut self, ty: &Ty) -> Option<&mut Vec<Field>> {
        let Ty::Named(index) = ty else { return None };
        if let Shape::Struct(fields) = &mut self.definitions[*index].shape { Some(fields) } else { None }
    }

    /// Keeps a type that nothing uses out of the user's sight.
    pub fn hide(&mut self, ty: &Ty) {
        if let Ty::Named(index) = ty {
            self.definitions[*index].hidden = true;
        }
    }

    /// What to call a variant that holds `ty`.
    pub fn label(&self, ty: &Ty) -> &str {
        match ty {
            Ty::Any | Ty::Nullable(_) => "Value",
            Ty::Bool => "Boolean",
            Ty::Integer(_) => "Integer",
            Ty::Number => "Number",
            Ty::Text => "String",
            Ty::Timestamp => "Timestamp",
            Ty::List(_) => "Array",
            Ty::Map(_) => "Object",
            Ty::Named(index) => &self.definitions[*index].name,
        }
    }

    /// Whether `constant` is a value of `ty`.
    pub fn holds(&self, ty: &Ty, constant: &Constant) -> bool {
        match constant {
            Constant::Text(_) => self.is_textual(ty),
            Constant::Bool(_) => *ty == Ty::Bool,
            Constant::Number(_) => matches!(ty, Ty::Integer(_) | Ty::Number),
        }
    }

    /// Whether `ty` can be made from any `&str`.
    pub fn is_textual(&self, ty: &Ty) -> bool {
        *ty == Ty::Text || matches!(self.shape(ty), Some(Shape::Id | Shape::Enum(_)))
    }
}

#[derive(Debug)]
pub struct Definition {
    pub name: String,
    pub about: About,
    pub shape: Shape,
    pub hidden: bool,
    /// `x-closed`: the values of an enum after which nothing more happens.
    pub closed: Vec<String>,
}

#[derive(Debug, Clone)]
pub enum Shape {
    Struct(Vec<Field>),
    /// A string with a name of its own.
    Id,
    /// A string with these known values.
    Enum(Vec<String>),
    Union(Union),
    Alias(Ty),
}

/// What the document says in prose.
#[derive(Debug, Default, Clone)]
pub struct About {
    pub description: String,
    /// `x-evidence`.
    pub evidence: Option<String>,
    pub deprecated: bool,
}

impl About {
    pub fn of(node: &Json) -> Self {
        Self {
            description: node["description"].text().unwrap_or_default().trim().to_owned(),
            evidence: node["x-evidence"].spelling(),
            deprecated: node["deprecated"].is_true(),
        }
    }
}

#[derive(Debug, Clone)]
pub struct Field {
    /// The field's name on the wire.
    pub name: String,
    pub ident: String,
    pub about: About,
    /// Never [`Ty::Nullable`]: see `nullable`.
    pub ty: Ty,
    pub required: bool,
    pub nullable: bool,
    pub read_only: bool,
    pub write_only: bool,
    pub secret: bool,
    /// If there are any, the only values that it can have. An enum of several strings is open, and has none.
    pub allowed: Vec<Constant>,
    /// In a multipart body it is a file, or a list of them.
    pub binary: bool,
    /// Its format or its name says that it is a URL.
    pub url: bool,
    /// Its default, or else its minimum, if that is a whole number.
    pub start: Option<u64>,
}

impl Field {
    /// Whether it has a value in requests and responses alike, and so needs no `Option`.
    pub fn is_always_there(&self) -> bool {
        self.is_always_sent() && !self.write_only
    }

    /// The only value that it can have.
    pub fn constant(&self) -> Option<&Constant> {
        if let [only] = &self.allowed[..] { Some(only) } else { None }
    }

    pub fn is_always_sent(&self) -> bool {
        self.required && !self.nullable && !self.read_only
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Constant {
    Text(String),
    Bool(bool),
    Number(f64),
}

impl Constant {
    /// The value of type `ty` that is spelled so. A discriminator's mapping can only have text for keys.
    pub fn of(spelling: &str, ty: &Ty) -> Self {
        let typed = match ty {
            Ty::Bool => spelling.parse().ok().map(Self::Bool),
            Ty::Integer(_) | Ty::Number => {
                spelling.parse().ok().filter(|it: &f64| it.is_finite()).map(Self::Number)
            }
            _ => None,
        };
        typed.unwrap_or_else(|| Self::Text(spelling.to_owned()))
    }
}

#[derive(Debug, Default, Clone)]
pub struct Union {
    /// The field that names the variant: the discriminator.
    pub tag: Option<String>,
    pub variants: Vec<Variant>,
}

#[derive(Debug, Clone)]
pub struct Variant {
    pub label: String,
    pub ty: Ty,
    /// The values of the union's tag that choose it.
    pub tags: Vec<String>,
}
