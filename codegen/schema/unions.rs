//! The variants of a union, and the tags that choose them.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::choices::{Branch, Choice};
use super::{About, Constant, Name, Normaliser, Parts, Pending, Shape, Ty, Types, Union, Variant};
use crate::codegen::Result;
use crate::codegen::json::{Address, Json};
use crate::codegen::names::{Namespace, letters, pascal};

impl Union {
    /// Merges variants of one type, and leaves whatever has no type to the `Other` that every union has.
    pub fn new(tag: Option<String>, variants: Vec<Variant>) -> Self {
        let mut labels = Namespace::reserving(&["Other"], "Value");
        let mut merged = IndexMap::<Ty, Variant>::new();
        for Variant { label, ty, tags } in variants {
            let ty = ty.without_null();
            let new = || Variant { label: labels.claim(label), ty: ty.clone(), tags: Vec::new() };
            merged.entry(ty.clone()).or_insert_with(new).tags.extend(tags);
        }
        Self { tag, variants: merged.into_values().filter(|variant| variant.ty != Ty::Any).collect() }
    }

    /// A variant's tag as it is sent, which is of the type that the tag field has.
    pub fn constant(&self, tag: &str, types: &Types) -> Constant {
        let mut fields = self.variants.iter().flat_map(|variant| types.fields(&variant.ty));
        Constant::of(
            tag,
            fields.find(|field| Some(&field.name) == self.tag.as_ref()).map_or(&Ty::Text, |field| &field.ty),
        )
    }
}

impl<'a> Normaliser<'a> {
    /// A type that holds any of `types`, where the document has no `oneOf` to name the variants by.
    pub(super) fn either(&mut self, types: IndexSet<Ty>, name: &Name, about: About) -> Ty {
        let is_nullable = types.iter().any(|ty| matches!(ty, Ty::Nullable(_)));
        let types: IndexSet<_> = types.into_iter().map(Ty::without_null).collect();
        let ty = if types.len() <= 1 || types.contains(&Ty::Any) {
            types.into_iter().reduce(|_, _| Ty::Any).unwrap_or(Ty::Any)
        } else if types.iter().all(|ty| self.types.is_textual(ty)) {
            Ty::Text
        } else {
            let variant = |ty| Variant { label: self.types.label(&ty).to_owned(), ty, tags: Vec::new() };
            let union = Union::new(None, types.into_iter().map(variant).collect());
            self.define(name, about, Shape::Union(union))
        };
        if is_nullable { ty.or_null() } else { ty }
    }

    pub(super) fn union(&mut self, shared: &Parts<'a>, choice: &Choice<'a>, name: &Name) -> Result<Union> {
        let tag = choice.discriminator["propertyName"].text();
        let mut mapped = HashMap::<Address, Vec<String>>::new();
        for (value, target) in self.mapping(choice.discriminator) {
            mapped.entry(self.document.resolve(target)?.address()).or_default().push(value.to_owned());
        }

        let mut variants = Vec::new();
        for branch in &choice.branches {
            let target = self.document.resolve(branch.schema)?;
            let is_base = shared.contains(target);
            let label = if is_base { "Base".to_owned() } else { self.label(branch, target, choice)? };
            let ty = if is_base && shared.has_properties() || lacks_shared_fields(branch, shared, tag) {
                let parts = shared.and(&branch.parts);
                self.define_later(&name.with(&label), parts.about(), Pending::Struct(parts))
            } else {
                self.ty(branch.schema, &name.with(&label))?
            };
            let tags = match (mapped.remove(&target.address()), tag) {
                (Some(values), _) => values,
                (None, Some(tag)) if !is_base => self.implicit_tags(branch, target, shared, tag)?,
                (None, _) => Vec::new(),
            };
            variants.push(Variant { label, ty, tags });
        }
        Ok(Union::new(tag.map(str::to_owned), variants))
    }

    /// Without a mapping, the values that the variant itself allows its tag, or else its name.
    fn implicit_tags(
        &self,
        branch: &Branch<'a>,
        target: &Json,
        shared: &Parts<'a>,
        tag: &str,
    ) -> Result<Vec<String>> {
        let property = branch.parts.properties().get(tag).copied();
        let values = property.map(|property| self.parts(property.schema)).transpose()?.unwrap_or_default();
        let values = values.spelled_values();
        let is_inherited = property.is_some_and(|property| shared.contains(property.owner));
        let is_shared = is_inherited || property.is_some_and(|property| property.schema.has("$ref"));
        let key = self.components.get(&target.address()).map(|(key, _)| *key);
        // Variants often share one enum of all the tags, in which each has its name in some spelling.
        Ok(match values.iter().find(|value| Some(letters(value)) == key.map(letters)) {
            Some(value) if is_shared => vec![value.clone()],
            _ if !is_inherited && !values.is_empty() => values.into_iter().collect(),
            _ => key.filter(|_| !branch.is_choice()).map(str::to_owned).into_iter().collect(),
        })
    }

    /// The first that a branch has of: a name, a title, a constant field, a single field, a type.
    fn label(&self, branch: &Branch<'a>, target: &Json, choice: &Choice<'a>) -> Result<String> {
        if let Some((_, name)) = self.components.get(&target.address()) {
            return Ok(name.clone());
        }
        if let Some(title) = branch.schema["title"].text() {
            return Ok(pascal(title));
        }
        let properties = branch.parts.properties();
        for (name, property) in &properties {
            let constant = self.parts(property.schema)?.constant();
            let Some(Constant::Text(value)) = &constant else { continue };
            // A constant that all branches have, such as `object: event`, tells none from another.
            let is_common = choice.branches.iter().all(|other| {
                let theirs = other.parts.properties().get(name).and_then(|it| self.parts(it.schema).ok());
                theirs.is_some_and(|parts| parts.constant() == constant)
            });
            if !is_common {
                return Ok(pascal(value));
            }
        }
        Ok(pascal(match (properties.first(), branch.parts.kinds().first()) {
            (Some((only, _)), _) if properties.len() == 1 => only,
            (_, Some(kind)) => kind,
            _ => "value",
        }))
    }
}

/// Whether the fields that stand beside a `oneOf` have to be added to this branch.
fn lacks_shared_fields(branch: &Branch, shared: &Parts, tag: Option<&str>) -> bool {
    let own = branch.parts.properties();
    // A nested union is worth more than a field for the tag.
    let matters = |name: &str| !(branch.is_choice() && Some(name) == tag);
    matches!(branch.parts.kinds().as_slice(), [] | ["object"])
        && shared.properties().keys().any(|name| !own.contains_key(name) && matters(name))
}

/// A union that is its own variant, directly or through others, would be decoded forever.
pub fn drop_circular_variants(types: &mut Types) {
    let mut entered = HashSet::new();
    let mut on_trail = HashSet::new();
    let mut steps: Vec<_> = (0..types.definitions.len()).rev().map(Step::Enter).collect();
    while let Some(step) = steps.pop() {
        match step {
            Step::Leave(index) => _ = on_trail.remove(&Ty::Named(index)),
            Step::Enter(index) => {
                let Shape::Union(union) = &mut types.definitions[index].shape else { continue };
                if entered.insert(index) {
                    on_trail.insert(Ty::Named(index));
                    union.variants.retain(|variant| !on_trail.contains(&variant.ty));
                    steps.push(Step::Leave(index));
                    steps.extend(union.variants.iter().filter_map(|variant| match variant.ty {
                        Ty::Named(inner) => Some(Step::Enter(inner)),
                        _ => None,
                    }));
                }
            }
        }
    }
}

enum Step {
    Enter(usize),
    Leave(usize),
}

/// Makes a constant of each tag field that has one value in all unions, so that `new` fills it in.
pub fn fix_tags(types: &mut Types) {
    let mut values = HashMap::<(Ty, String), HashSet<String>>::new();
    for definition in &types.definitions {
        let Shape::Union(Union { tag: Some(tag), variants }) = &definition.shape else { continue };
        for variant in variants {
            values.entry((variant.ty.clone(), tag.clone())).or_default().extend(variant.tags.clone());
        }
    }
    for ((ty, tag), values) in values.into_iter().filter(|(_, values)| values.len() == 1) {
        let Some((at, field)) = types.fields(&ty).iter().enumerate().find(|(_, field)| field.name == tag)
        else {
            continue;
        };
        let allowed: Vec<_> = values.iter().map(|value| Constant::of(value, &field.ty)).collect();
        if types.holds(&field.ty, &allowed[0])
            && let Some(fields) = types.fields_mut(&ty)
        {
            fields[at].allowed = allowed;
        }
    }
}
