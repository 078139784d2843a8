//! Operations that the server can deduplicate, and what `x-dedupe` says about them.

use super::{Body, Encoding, counterparts};
use crate::codegen::json::Json;
use crate::codegen::names::letters;
use crate::codegen::schema::{Constant, Field, Shape, Ty, Types};

/// The names that lead to a field.
type Path = Vec<String>;

/// The value of `dedupeOn` in the vendor's documentation.
const DOCUMENTED: &str = "external_id";

/// The engine's `Dedupe`.
#[derive(Debug)]
pub struct Dedupe {
    pub on: String,
    /// Each field in the request, and in the response.
    pub compare: Vec<(Path, Path)>,
    pub withdrawn: Vec<(Path, String)>,
    /// Which of the two the document gives itself, even if as empty.
    has_compare: bool,
    has_withdrawn: bool,
}

impl Dedupe {
    /// `None` unless the body, or each of its variants, has `externalId` and `dedupeOn`. The error is a warning.
    pub fn of(operation: &Json, body: Option<&Body>, types: &Types) -> Option<Result<Self, String>> {
        let Encoding::Json(ty) = &body?.encoding else { return None };
        let in_each_variant = |name: &str| -> Option<Vec<_>> {
            types
                .variants(ty)
                .iter()
                .map(|ty| types.fields(ty).iter().find(|field| field.name == name))
                .collect()
        };
        let fields = in_each_variant("externalId").and(in_each_variant("dedupeOn"))?;
        let extension = &operation["x-dedupe"];
        let value = by_external_id(fields.first()?, types);
        let value =
            value.filter(|value| fields.iter().all(|it| by_external_id(it, types).as_ref() == Some(value)));
        let Some(on) = extension["value"].spelling().or(value) else {
            return Some(Err(
                "there is no `create_once`, and a retry after a 5xx can send twice, since no value of \
                `dedupeOn` is known to mean `externalId`. Name it in `x-dedupe: { value: .. }`"
                    .to_owned(),
            ));
        };

        let path = |dotted: &str| dotted.split('.').map(str::to_owned).collect::<Path>();
        let compare = extension["compare"].items().iter().filter_map(|field| {
            let side = |side| field.text().or(field[side].text()).map(path);
            side("request").zip(side("response"))
        });
        let withdrawn = extension["withdrawn"].fields().flat_map(|(field, values)| {
            values.items().iter().filter_map(Json::spelling).map(move |value| (path(field), value))
        });
        let (has_compare, has_withdrawn) = (extension.has("compare"), extension.has("withdrawn"));
        Some(Ok(Self {
            on,
            compare: compare.collect(),
            withdrawn: withdrawn.collect(),
            has_compare,
            has_withdrawn,
        }))
    }

    /// Takes over the checks of `ours`, under this document's names, and warns of those that it cannot make.
    pub fn inherit(&mut self, ours: &Self, request: &Ty, response: &Ty, types: &Types) -> Option<String> {
        let mut lost = Vec::new();
        for (path, _) in ours.compare.iter().filter(|_| !self.has_compare) {
            let [sent, found] = [request, response].map(|ty| Some(counterparts::path(path, ty, types)?.0));
            lost.extend(
                (sent.is_none() || found.is_none()).then(|| format!("differs in `{}`", path.join("."))),
            );
            // The response may still have a field that its schema leaves out.
            self.compare.extend(sent.map(|sent| (sent.clone(), found.unwrap_or(sent))));
        }
        for (path, state) in ours.withdrawn.iter().filter(|_| !self.has_withdrawn) {
            let (path, ty) = counterparts::path(path, response, types).unwrap_or((path.clone(), &Ty::Any));
            let states = counterparts::values(state, ty, types);
            lost.extend((states.is_empty() || *ty == Ty::Any).then(|| format!("is {state}")));
            self.withdrawn.extend(states.into_iter().map(|state| (path.clone(), state)));
        }
        (!lost.is_empty()).then(|| {
            format!(
                "a deduplicated response that {} may pass as a success, since the document shows no such field. \
                 Name the fields in `x-dedupe`",
                lost.join(" or ")
            )
        })
    }
}

/// The value of a `dedupeOn` field that stands for `externalId`.
fn by_external_id(field: &Field, types: &Types) -> Option<String> {
    let values = match (field.constant(), types.shape(&field.ty)) {
        (Some(Constant::Text(only)), _) => std::slice::from_ref(only),
        (_, Some(Shape::Enum(values))) => values,
        _ => return (field.ty == Ty::Any || types.is_textual(&field.ty)).then(|| DOCUMENTED.to_owned()),
    };
    values.iter().find(|value| letters(value) == letters(DOCUMENTED)).cloned()
}
