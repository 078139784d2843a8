//! The fields of a struct.

use indexmap::{IndexMap, IndexSet};

use super::parts::{Parts, Property};
use super::{Constant, Field, Name, Normaliser, Ty};
use crate::codegen::Result;
use crate::codegen::names::{Namespace, ends_in, snake, sounds_secret};

impl<'a> Normaliser<'a> {
    pub(super) fn fields(&mut self, parts: &Parts<'a>, name: &Name) -> Result<Vec<Field>> {
        let (properties, required) = (parts.properties(), parts.required());
        let mut fields = Vec::new();
        for (key, property) in &properties {
            fields.push(self.field(key, *property, required.contains(key), name)?);
        }

        // What only the branches of a choice have is optional, and of any type that one of them gives it.
        let mut of_branches = IndexMap::<_, (Field, IndexSet<Ty>)>::new();
        for branch in self.choices(parts)?.iter().flat_map(|choice| &choice.branches) {
            for (key, property) in branch.parts.properties() {
                if !properties.contains_key(key) {
                    let field = self.field(key, property, false, name)?;
                    let ty = field.ty.clone();
                    of_branches.entry(key).or_insert((field, IndexSet::new())).1.insert(ty);
                }
            }
        }
        for (key, (field, types)) in of_branches {
            let ty = self.either(types, &name.with(key), field.about.clone());
            fields.push(Field { ty, allowed: Vec::new(), ..field });
        }

        // A field that is already spelled the Rust way keeps its name: `type` comes before `@type`.
        let mut by_right: Vec<_> = fields.iter_mut().collect();
        by_right.sort_by_key(|field| field.ident.trim_end_matches('_') != field.name);
        let mut idents = Namespace::reserving(&["extra"], "_field");
        for field in by_right {
            field.ident = idents.claim(field.ident.clone());
        }
        Ok(fields)
    }

    fn field(&mut self, key: &str, property: Property<'a>, required: bool, holder: &Name) -> Result<Field> {
        let Property { schema, owner } = property;
        let parts = self.parts(schema)?;
        let is_inline = !schema.has("$ref") && !schema.has("allOf");
        let ty = if required && is_inline && matches!(parts.constant(), Some(Constant::Text(_))) {
            // `new` fills it in, so an enum of one value would only be in the way.
            Ty::Text
        } else if required && is_inline && parts.is_bare_object() && !parts.allows_null() {
            // A required field cannot move to `extra`, so a value that is no object would fail the whole.
            Ty::Any
        } else if required
            && is_inline
            && self.parts(parts.get("items"))?.is_bare_object()
            && !parts.allows_null()
        {
            Ty::List(Box::new(Ty::Any))
        } else {
            // An inherited field's type is named after the base that declares it.
            let base = self.components.get(&owner.address()).map(|(_, base)| Name::Suggested(base.clone()));
            self.ty(schema, &base.as_ref().unwrap_or(holder).with(key))?
        };
        let nullable = matches!(ty, Ty::Nullable(_)) || ty == Ty::Any && !required;
        let ty = ty.without_null();
        Ok(Field {
            name: key.to_owned(),
            ident: snake(key),
            about: parts.about(),
            required,
            nullable,
            read_only: parts.get("readOnly").is_true(),
            write_only: parts.get("writeOnly").is_true(),
            secret: sounds_secret(key)
                || self.may_be(&parts, |parts| {
                    parts.get("x-secret").is_true() || parts.format() == "password"
                })?,
            allowed: parts.allowed().into_iter().filter(|constant| self.types.holds(&ty, constant)).collect(),
            binary: self.may_be(&parts, Parts::is_binary)?,
            url: ends_in(key, &["url", "uri", "link", "href"])
                || self.may_be(&parts, |parts| matches!(parts.format(), "uri" | "url" | "uri-reference"))?,
            start: parts.start(),
            ty,
        })
    }

    /// Whether `test` holds of a schema, of its items, or of a branch of it or that one's items.
    fn may_be(&self, parts: &Parts<'a>, test: impl Fn(&Parts<'a>) -> bool) -> Result<bool> {
        for candidate in self.branches(parts)?.into_iter().chain([parts.clone()]) {
            if test(&candidate) || test(&self.parts(candidate.get("items"))?) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
