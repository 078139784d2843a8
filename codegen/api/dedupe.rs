//! Operations that the server can deduplicate, and what `x-dedupe` says about them.

use super::{Body, Encoding};
use crate::codegen::json::Json;
use crate::codegen::schema::{Shape, Ty, Types};

/// The engine's `Dedupe`. A path is the names that lead to a field.
#[derive(Debug)]
pub struct Dedupe {
    pub on: String,
    pub compare: Vec<Vec<String>>,
    pub withdrawn: Vec<(Vec<String>, String)>,
}

impl Dedupe {
    pub fn of(operation: &Json, body: Option<&Body>, types: &Types) -> Option<Self> {
        matches!(&body?.encoding, Encoding::Json(ty) if can_dedupe(ty, types)).then_some(())?;
        let extension = &operation["x-dedupe"];
        let path = |dotted: &str| dotted.split('.').map(str::to_owned).collect::<Vec<_>>();
        let withdrawn = extension["withdrawn"].members().flat_map(|(field, values)| {
            values.items().iter().filter_map(Json::spelling).map(move |value| (path(field), value))
        });
        Some(Self {
            on: "external_id".to_owned(),
            compare: extension["compare"].items().iter().filter_map(Json::text).map(path).collect(),
            withdrawn: withdrawn.collect(),
        })
    }
}

/// Whether a body has `externalId` and `dedupeOn`, in each of its variants if it is a union.
fn can_dedupe(ty: &Ty, types: &Types) -> bool {
    let has_both = |ty| {
        ["externalId", "dedupeOn"].iter().all(|name| types.fields(ty).iter().any(|field| field.name == *name))
    };
    match types.shape(ty) {
        Some(Shape::Union(union)) => {
            !union.variants.is_empty() && union.variants.iter().all(|variant| has_both(&variant.ty))
        }
        _ => has_both(ty),
    }
}
