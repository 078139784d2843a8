//! What stands in another document for an operation, a field or a value of the bundled one.

use super::{Operation, naming};
use crate::codegen::names::{letters, singular, words};
use crate::codegen::schema::{Field, Shape, Ty, Types};

/// The first of each is our word.
const SYNONYMS: &[&[&str]] = &[
    &["recipient", "signer"],
    &["resend", "remind"],
    &["template", "templateid"],
    &["email", "emailaddress"],
    &["status", "state"],
    &["completed", "complete"],
    &["voided", "void", "cancel", "canceled", "cancelled"],
    &["declined", "rejected"],
];

/// A name in a form that is the same in any spelling, number or synonym.
pub fn meaning(name: &str) -> String {
    let noun = singular(&letters(name));
    SYNONYMS
        .iter()
        .find(|synonyms| synonyms.contains(&&*noun))
        .map_or(noun, |synonyms| synonyms[0].to_owned())
}

pub fn is_same_operation(
    their_resource: &str,
    theirs: &Operation,
    our_resource: &str,
    ours: &Operation,
) -> bool {
    let route =
        |path| Vec::from_iter(naming::route(path).into_iter().map(|noun| Some(meaning(&noun?.concat()))));
    let same_name = meaning(their_resource) == meaning(our_resource) && theirs.name == ours.name;
    // Missing a final limit would mail someone twice, so for that our noun and verb anywhere are enough.
    let is_alike = || {
        let said = words(&format!("{their_resource} {} {}", theirs.name, theirs.path));
        [our_resource, &ours.name]
            .iter()
            .all(|wanted| said.iter().any(|word| meaning(word) == meaning(wanted)))
    };
    let is_final = ours.extensions.rate_limit_is_final == Some(true);
    same_name
        || theirs.method == ours.method
            && (route(&theirs.path) == route(&ours.path) || is_final && is_alike())
}

/// The field of `ty`, of its items or of one of its variants that stands for our field `name`.
pub fn field<'a>(name: &str, ty: &Ty, types: &'a Types) -> Option<&'a Field> {
    let fields = types.variants(ty.innermost()).into_iter().flat_map(|ty| types.fields(&ty));
    fields.filter(|field| meaning(&field.name) == meaning(name)).min_by_key(|field| field.name != name)
}

/// The field that holds the resource, if `ty` only wraps one, as in `{ "data": { "id": .. } }`.
pub fn wrapped<'a>(ty: &Ty, types: &'a Types) -> Option<&'a Field> {
    let has_id = |ty: &Ty| types.fields(ty).iter().any(|field| field.name == "id");
    types.fields(ty).iter().find(|field| has_id(&field.ty)).filter(|_| !has_id(ty))
}

/// The names that lead from `ty` to the text that stands for ours at `our_path`, and the type of that text.
pub fn path<'a>(our_path: &[String], ty: &'a Ty, types: &'a Types) -> Option<(Vec<String>, &'a Ty)> {
    let mut steps = Vec::from_iter(wrapped(ty, types).filter(|_| field(&our_path[0], ty, types).is_none()));
    for name in our_path {
        steps.push(field(name, steps.last().map_or(ty, |step| &step.ty), types)?);
    }
    // Where we have a template's id, they may have the template.
    steps.extend(field("id", &steps.last()?.ty, types));
    let end = Some(&steps.last()?.ty).filter(|end| types.is_textual(end))?;
    Some((steps.iter().map(|step| step.name.clone()).collect(), end))
}

/// The values of `ty` that stand for our value `ours`. Text that is no enum can have ours as it is.
pub fn values(ours: &str, ty: &Ty, types: &Types) -> Vec<String> {
    match types.shape(ty) {
        Some(Shape::Enum(values)) => {
            values.iter().filter(|value| meaning(value) == meaning(ours)).cloned().collect()
        }
        _ => vec![ours.to_owned()],
    }
}

/// Each named type of ours from `ours` down, by its index, with the one that stands for it.
pub fn types(ours: &Ty, our_types: &Types, theirs: &Ty, their_types: &Types) -> Vec<(usize, Ty)> {
    let theirs = wrapped(theirs, their_types).map_or(theirs, |field| &field.ty).innermost();
    let (&Ty::Named(index), Some(their_shape)) = (ours.innermost(), their_types.shape(theirs)) else {
        return Vec::new();
    };
    let inside: Vec<_> = (our_types.fields(ours.innermost()).iter())
        .filter_map(|our| {
            Some(types(&our.ty, our_types, &field(&our.name, theirs, their_types)?.ty, their_types))
        })
        .collect();
    let is_alike = match (&our_types.definitions[index].shape, their_shape) {
        (Shape::Enum(_), Shape::Enum(_)) | (Shape::Id, Shape::Id) => true,
        _ => !inside.is_empty(),
    };
    is_alike.then(|| (index, theirs.clone())).into_iter().chain(inside.concat()).collect()
}
