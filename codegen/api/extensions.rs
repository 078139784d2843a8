//! Our `x-` extensions, and how they carry over to a document that has none.

use std::collections::HashSet;

use super::{Api, Payload};
use crate::codegen::json::Json;
use crate::codegen::names::{letters, singular};
use crate::codegen::schema::{Shape, Ty, Types};

/// What an operation's extensions say; `None` where they are silent.
#[derive(Debug)]
pub struct Extensions {
    pub repeatable: Option<bool>,
    pub limit_group: Option<String>,
    pub rate_limit_is_final: Option<bool>,
}

impl Extensions {
    pub fn of(operation: &Json) -> Self {
        Self {
            repeatable: operation["x-repeatable"].flag(),
            limit_group: operation["x-rate-limit-group"].spelling(),
            rate_limit_is_final: operation["x-rate-limit-is-final"].flag(),
        }
    }

    fn or(&self, other: &Self) -> Self {
        Self {
            repeatable: self.repeatable.or(other.repeatable),
            limit_group: self.limit_group.clone().or(other.limit_group.clone()),
            rate_limit_is_final: self.rate_limit_is_final.or(other.rate_limit_is_final),
        }
    }
}

impl Api {
    /// Applies what `bundled` knows to each operation of the same resource and method name.
    ///
    /// `x-evidence` stays behind, since it describes our guesses and not the vendor's document.
    pub fn inherit_extensions(&mut self, bundled: &Api) {
        let noun = |name: &str| singular(&letters(name));
        for resource in &mut self.resources {
            let namesakes = bundled.resources.iter().filter(|ours| noun(&ours.name) == noun(&resource.name));
            for ours in namesakes.flat_map(|ours| &ours.operations) {
                let Some(theirs) = resource.operations.iter_mut().find(|theirs| theirs.name == ours.name)
                else {
                    continue;
                };
                theirs.extensions = theirs.extensions.or(&ours.extensions);

                let our_fields = types_within(&ours.answer.payload, &bundled.types).into_iter();
                let our_fields = our_fields.flat_map(|ty| bundled.types.fields(&ty));
                let secrets: Vec<_> =
                    our_fields.filter(|field| field.secret).map(|field| letters(&field.name)).collect();
                for ty in types_within(&theirs.answer.payload, &self.types) {
                    for field in self.types.fields_mut(&ty).into_iter().flatten() {
                        field.secret |= secrets.contains(&letters(&field.name));
                    }
                }
            }
        }
    }
}

/// Every type in an answer, since another document may wrap what ours has at the top.
fn types_within(payload: &Payload, types: &Types) -> HashSet<Ty> {
    let mut found = HashSet::new();
    let mut unseen: Vec<_> = payload.ty().into_iter().collect();
    while let Some(ty) = unseen.pop() {
        if !found.insert(ty.clone()) {
            continue;
        }
        match (ty, types.shape(ty)) {
            (Ty::List(inner) | Ty::Map(inner) | Ty::Nullable(inner), _) => unseen.push(inner),
            (_, Some(Shape::Union(union))) => unseen.extend(union.variants.iter().map(|variant| &variant.ty)),
            _ => unseen.extend(types.fields(ty).iter().map(|field| &field.ty)),
        }
    }
    found
}
