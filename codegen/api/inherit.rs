//! Carrying what the bundled document knows over to another, and saying what finds no place there.
//!
//! `x-evidence` stays behind, since it describes our guesses and not the vendor's document.

use indexmap::{IndexMap, IndexSet};

use super::{Api, Operation, counterparts};
use crate::codegen::names::letters;
use crate::codegen::schema::{About, Definition, Field, Shape, Ty, Types};

const LOST_DEDUPE: &str = "there is no `create_once`, and a retry after a 5xx can send twice. Give the \
    request body `externalId` and `dedupeOn`";
const LOST_FINAL: &str = "a 429 is waited out, which can mail someone twice. Add `x-rate-limit-is-final: true` \
    to the operation that resends";
const LOST_REPEATABLE: &str =
    "it is not retried after a lost response. Add `x-repeatable: true` to the operation";
const LOST_GROUP: &str = "its first burst is not paced. Add `x-rate-limit-group` to the operation";
const LOST_SECRET: &str = "`Debug` hides only what it can tell by name, and the path of a URL. Add \
    `x-secret: true` to each secret field";
const LOST_CLOSED: &str = "there is no `is_closed()`. List the final states in `x-closed`, beside the `enum`";

impl Api {
    /// Applies what `bundled` knows to each operation of the same name or route.
    pub fn inherit_extensions(&mut self, bundled: &Api) {
        for resource in &mut self.resources {
            let mut secrets = Vec::new();
            for theirs in &mut resource.operations {
                for (our_resource, ours) in bundled.operations() {
                    if counterparts::is_same_operation(&resource.name, theirs, our_resource, ours) {
                        inherit(theirs, &mut self.types, ours, &bundled.types);
                        secrets.extend(secret_fields(ours, &bundled.types).map(|field| letters(&field.name)));
                    }
                }
            }
            // What is secret in one response of a resource is so in the operations that we lack, too.
            let responses = resource.operations.iter().filter_map(|theirs| theirs.response.payload.ty());
            for response in responses.filter(|_| !secrets.is_empty()) {
                for ty in self.types.within(response) {
                    for field in self.types.fields_mut(&ty).into_iter().flatten() {
                        field.secret |= secrets.contains(&letters(&field.name));
                    }
                }
            }
        }
        self.lost = self.lost_from(bundled);
    }

    /// A line for each protection that the bundled document has and this one lacks.
    fn lost_from(&self, bundled: &Api) -> Vec<String> {
        let any = |test: &dyn Fn(&Operation) -> bool| self.operations().any(|(_, theirs)| test(theirs));
        let is_closed = |types: &Types| types.definitions.iter().any(|it| !it.closed.is_empty());
        let mut lost = IndexMap::<_, IndexSet<_>>::new();
        for (our_resource, ours) in bundled.operations() {
            let (dedupes, wanted) = (ours.dedupe.is_some(), &ours.extensions);
            let hides_secrets = self.operations().any(|(resource, theirs)| {
                counterparts::is_same_operation(resource, theirs, our_resource, ours)
                    && secret_fields(theirs, &self.types).next().is_some()
            });
            let checks = [
                (LOST_DEDUPE, dedupes && !any(&|theirs| theirs.dedupe.is_some())),
                (LOST_CLOSED, dedupes && !is_closed(&self.types)),
                (
                    LOST_FINAL,
                    wanted.rate_limit_is_final.is_some()
                        && !any(&|it| it.extensions.rate_limit_is_final.is_some()),
                ),
                (
                    LOST_REPEATABLE,
                    wanted.repeatable.is_some() && !any(&|it| it.extensions.repeatable.is_some()),
                ),
                (
                    LOST_GROUP,
                    wanted.limit_group.is_some()
                        && !any(&|it| it.extensions.limit_group == wanted.limit_group),
                ),
                (LOST_SECRET, secret_fields(ours, &bundled.types).next().is_some() && !hides_secrets),
            ];
            for (what, _) in checks.into_iter().filter(|(_, is_lost)| *is_lost) {
                lost.entry(what).or_default().insert(format!("{our_resource}.{}", ours.name));
            }
        }
        let line = |(what, names): (&str, IndexSet<String>)| {
            format!(
                "a protection of the bundled {} has no counterpart here: {what}",
                Vec::from_iter(names).join(", ")
            )
        };
        lost.into_iter().map(line).collect()
    }
}

fn inherit(theirs: &mut Operation, types: &mut Types, ours: &Operation, our_types: &Types) {
    theirs.extensions = theirs.extensions.or(&ours.extensions);
    let sides = |operation: &Operation| {
        [
            operation.body.as_ref().and_then(|body| body.ty()).cloned(),
            operation.response.payload.ty().cloned(),
        ]
    };
    let [request, response] = sides(theirs);
    if let (Some(dedupe), Some(our_dedupe), Some(request)) = (&mut theirs.dedupe, &ours.dedupe, &request) {
        theirs.warnings.extend(dedupe.inherit(
            our_dedupe,
            request,
            response.as_ref().unwrap_or(&Ty::Any),
            types,
        ));
    }
    for (our_ty, their_ty) in sides(ours).into_iter().zip([request, response]).filter_map(|(a, b)| a.zip(b)) {
        for (index, ty) in counterparts::types(&our_ty, our_types, &their_ty, types) {
            inherit_type(&our_types.definitions[index], ty, types);
        }
    }
}

/// Lets a program keep our name for the type, and gives an enum its closed states.
fn inherit_type(ours: &Definition, theirs: Ty, types: &mut Types) {
    if types.closed(&theirs).is_empty() {
        let states = ours.closed.iter().flat_map(|state| counterparts::values(state, &theirs, types));
        let states: Vec<_> = states.collect();
        // The server may have a state that its document forgets.
        let ours = ours.closed.iter().filter(|_| !states.is_empty());
        types.close(
            &theirs,
            IndexSet::<_>::from_iter(states.iter().chain(ours)).into_iter().cloned().collect(),
        );
    }
    if !ours.hidden && types.definitions.iter().all(|definition| definition.name != ours.name) {
        let about =
            About { description: "The bundled document's name for this type.".into(), ..About::default() };
        let (name, shape) = (ours.name.clone(), Shape::Alias(theirs));
        types.definitions.push(Definition { name, about, shape, hidden: false, closed: Vec::new() });
    }
}

fn secret_fields<'a>(operation: &Operation, types: &'a Types) -> impl Iterator<Item = &'a Field> + use<'a> {
    let within = operation.response.payload.ty().map(|ty| types.within(ty)).unwrap_or_default();
    within.into_iter().flat_map(|ty| types.fields(&ty)).filter(|field| field.secret)
}
