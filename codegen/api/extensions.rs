//! Our `x-` extensions, and how they carry over to a document that has none.

use std::collections::HashSet;

use super::{Api, Operation, Payload, naming};
use crate::codegen::json::Json;
use crate::codegen::names::{letters, singular, words};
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
    /// Applies what `bundled` knows to each operation of the same name or route.
    ///
    /// `x-evidence` stays behind, since it describes our guesses and not the vendor's document.
    pub fn inherit_extensions(&mut self, bundled: &Api) {
        for resource in &mut self.resources {
            let mut secrets = Vec::new();
            for theirs in &mut resource.operations {
                for (our_resource, ours) in bundled.operations() {
                    if is_same(&resource.name, theirs, our_resource, ours) {
                        theirs.extensions = theirs.extensions.or(&ours.extensions);
                        secrets.extend(secrets_of(ours, &bundled.types));
                    }
                }
            }
            // What is secret in one answer of a resource is so in the operations that we lack, too.
            for theirs in resource.operations.iter().filter(|_| !secrets.is_empty()) {
                for ty in types_within(&theirs.answer.payload, &self.types) {
                    for field in self.types.fields_mut(&ty).into_iter().flatten() {
                        field.secret |= secrets.contains(&letters(&field.name));
                    }
                }
            }
        }
    }

    pub fn operations(&self) -> impl Iterator<Item = (&str, &Operation)> {
        self.resources
            .iter()
            .flat_map(|resource| resource.operations.iter().map(|each| (&*resource.name, each)))
    }
}

fn is_same(their_resource: &str, theirs: &Operation, our_resource: &str, ours: &Operation) -> bool {
    let noun = |name: &str| singular(&letters(name));
    let same_name = noun(their_resource) == noun(our_resource) && theirs.name == ours.name;
    let same_route = naming::route(&theirs.path) == naming::route(&ours.path);
    // Missing a final limit would mail someone twice, so for that our noun and verb anywhere are enough.
    let is_alike = || {
        let said = words(&format!("{their_resource} {} {}", theirs.name, theirs.path));
        [our_resource, &ours.name].iter().all(|wanted| said.iter().any(|word| noun(word) == noun(wanted)))
    };
    let is_final = ours.extensions.rate_limit_is_final == Some(true);
    same_name || theirs.method == ours.method && (same_route || is_final && is_alike())
}

fn secrets_of(operation: &Operation, types: &Types) -> Vec<String> {
    let fields = types_within(&operation.answer.payload, types).into_iter().flat_map(|ty| types.fields(&ty));
    fields.filter(|field| field.secret).map(|field| letters(&field.name)).collect()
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
