//! What `oneOf`, `anyOf` and `discriminator` mean. Often it is less than a union.

use indexmap::{IndexMap, IndexSet};

use super::parts::{Parts, detail};
use super::{Name, Normaliser, Pending, Ty};
use crate::codegen::Result;
use crate::codegen::json::Json;

/// Alternatives of which a value meets one.
pub struct Choice<'a> {
    /// All but `null`.
    pub branches: Vec<Branch<'a>>,
    pub discriminator: &'a Json,
    nullable: bool,
    /// It is not an `anyOf`, whose branches may hold together.
    exclusive: bool,
}

pub struct Branch<'a> {
    pub schema: &'a Json,
    pub parts: Parts<'a>,
}

impl Branch<'_> {
    pub fn is_choice(&self) -> bool {
        self.parts.has("oneOf") || self.parts.has("anyOf")
    }
}

impl<'a> Normaliser<'a> {
    /// The type of a schema that offers a choice, or `None` if it offers none.
    pub(super) fn ty_of_choice(
        &mut self,
        schema: &'a Json,
        parts: &Parts<'a>,
        name: &Name,
    ) -> Result<Option<Ty>> {
        let mut choices = self.choices(parts)?;
        if choices.is_empty() {
            choices.extend(self.subtypes(schema)?);
        }
        let Some(choice) = choices.pop() else { return Ok(None) };
        let (nullable, shares_fields) = (choice.nullable, parts.has_properties());

        let ty = if !choices.is_empty() || shares_fields && !choice.exclusive {
            // Branches that can hold together make one struct, in which their fields are optional.
            if shares_fields || choice.branches.iter().all(|branch| branch.parts.has_properties()) {
                self.define_later(name, parts.about(), Pending::Struct(parts.clone()))
            } else {
                self.give_up(schema, "it must meet several unions at once")
            }
        } else if let ([only], false) = (choice.branches.as_slice(), shares_fields) {
            self.ty(only.schema, name)?
        } else if choice.branches.iter().all(|branch| branch.parts.kinds() == ["string"]) {
            let values: IndexSet<_> =
                choice.branches.iter().flat_map(|each| each.parts.spelled_values()).collect();
            self.string(parts, values.into_iter().collect(), name)
        } else {
            self.define_later(name, parts.about(), Pending::Union(parts.clone(), choice))
        };
        Ok(Some(if nullable { ty.or_null() } else { ty }))
    }

    /// The `oneOf`s and `anyOf`s that are still open and that bear on the shape.
    pub(super) fn choices(&self, parts: &Parts<'a>) -> Result<Vec<Choice<'a>>> {
        let mut choices = Vec::new();
        for (part, keyword) in parts.iter().flat_map(|part| [(part, "oneOf"), (part, "anyOf")]) {
            let (mut branches, mut nullable, mut is_made) = (Vec::new(), false, false);
            for schema in part[keyword].items() {
                let branch = Branch { schema, parts: self.parts(schema)? };
                let target = self.document.resolve(schema)?;
                // A child that extends the parent that lists it has made the parent's choice.
                is_made |= parts.contains(target) && target.address() != part.address();
                nullable |= branch.parts.allows_null();
                // zod writes "absent" as `not: {}`, and OpenAPI 3.0's null as a bare `nullable`.
                let is_no_value = schema.fields().count() == 1
                    && (schema["nullable"].is_true()
                        || schema.has("not") && schema["not"].fields().count() == 0);
                if !branch.parts.is_only_null() && !is_no_value {
                    branches.push(branch);
                }
            }
            // Otherwise they only constrain, as in "either `email` or `phone` is required".
            let adds_shape = |branch: &Branch| match parts.has_properties() {
                true => branch.parts.has_properties() || branch.is_choice(),
                false => detail(branch.schema) > usize::from(parts.has("items") || parts.has("enum")),
            };
            if !is_made && branches.iter().any(adds_shape) {
                let discriminator = part.get("discriminator").unwrap_or(parts.get("discriminator"));
                let exclusive = keyword == "oneOf" || discriminator.has("propertyName");
                choices.push(Choice { branches, discriminator, nullable, exclusive });
            }
        }
        Ok(choices)
    }

    /// A base with a discriminator and no `oneOf` stands for any of its children, or else for itself.
    fn subtypes(&self, base: &'a Json) -> Result<Option<Choice<'a>>> {
        let Some(discriminator) = base.get("discriminator") else { return Ok(None) };
        let mut family = IndexMap::from([(base.address(), base)]);
        let mapped: Vec<_> = self.mapping(discriminator).map(|(_, target)| target).collect();
        // Some documents repeat the parent's mapping on each child, where it lists mere siblings.
        if mapped.iter().all(|target| target.address() != base.address()) {
            family.extend(mapped.iter().map(|target| (target.address(), *target)));
        }
        let mut next = 0;
        while let Some((parent, _)) = family.get_index(next) {
            let children = self.children.get(parent).into_iter().flatten();
            family.extend(children.map(|child| (child.address(), *child)));
            next += 1;
        }
        if family.len() == 1 {
            return Ok(None);
        }
        let schemas = family.into_values().skip(1).chain([base]);
        let branches = schemas.map(|schema| Ok(Branch { schema, parts: self.parts(schema)? }));
        Ok(Some(Choice {
            branches: branches.collect::<Result<_>>()?,
            discriminator,
            nullable: false,
            exclusive: true,
        }))
    }

    /// A named child of such a base is a type of its own, even if it adds nothing.
    pub(super) fn is_subtype(&self, schema: &Json) -> bool {
        let mut bases = schema["allOf"].items().iter().filter_map(|base| self.document.resolve(base).ok());
        self.components.contains_key(&schema.address())
            && bases.any(|base| base.has("discriminator") && base.has("properties"))
    }

    /// Each tag value of a discriminator's `mapping`, with its schema.
    pub(super) fn mapping(&self, discriminator: &'a Json) -> impl Iterator<Item = (&'a str, &'a Json)> {
        discriminator["mapping"].fields().filter_map(|(value, target)| {
            let target = target.text()?;
            let by_name = self.document.root["components"]["schemas"].get(target);
            Some((value, by_name.or_else(|| self.document.find(target))?))
        })
    }
}
