//! What a successful call returns.

use indexmap::IndexSet;

use super::Source;
use super::media::{self, Kind};
use crate::codegen::Result;
use crate::codegen::document::Document;
use crate::codegen::json::Json;
use crate::codegen::schema::{About, Name, Normaliser, Parts, Shape, Ty, Union, Variant, outline};

#[derive(Debug)]
pub struct Response {
    pub payload: Payload,
    /// The media types to ask for.
    pub accept: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum Payload {
    Nothing,
    /// A 200 or 201 whose body the document leaves out. It may well have one, with the new id in it.
    Undescribed,
    Text,
    Download,
    Json(Ty),
    /// A union whose variants are tagged with statuses, and whether some status has no body.
    ByStatus {
        union: Ty,
        optional: bool,
    },
}

impl Payload {
    pub fn ty(&self) -> Option<&Ty> {
        if let Self::Json(ty) | Self::ByStatus { union: ty, .. } = self { Some(ty) } else { None }
    }
}

impl Response {
    pub(super) fn read<'a>(
        document: &'a Document,
        schemas: &mut Normaliser<'a>,
        source: &Source<'a>,
        stem: &str,
    ) -> Result<Self> {
        let responses = &source.node["responses"];
        // Beside any other response, `default` describes errors.
        let is_alone = responses.fields().count() == 1;
        let successes = responses
            .fields()
            .filter(|(status, _)| status.starts_with('2') || is_alone && *status == "default");

        let (mut bodies, mut accept, mut optional) = (Vec::new(), IndexSet::new(), false);
        for (status, response) in successes {
            let offered = media::offered(schemas, document.resolve(response)?)?;
            let Some(best) = offered.first().filter(|_| status != "204") else {
                optional = true;
                continue;
            };
            // What may be JSON or a file comes back as bytes, which `Call::decode` can still read as JSON.
            if best.kind == Kind::Json
                && schemas.branches(&schemas.parts(best.schema)?)?.iter().any(Parts::is_binary)
            {
                accept.extend([best.name.to_owned(), "*/*".to_owned()]);
                bodies.push((status, Kind::Binary, best.schema));
                continue;
            }
            let is_wanted = |media: &&media::Media| best.kind == Kind::Binary || media.name == best.name;
            accept.extend(offered.iter().filter(is_wanted).map(|media| media.name.to_owned()));
            bodies.push((status, best.kind, best.schema));
        }

        let all_are = |wanted| bodies.iter().all(|(_, kind, _)| *kind == wanted);
        let redirects = responses.fields().any(|(status, _)| status.starts_with('3'));
        let payload = if bodies.is_empty() && !optional && redirects && source.method == "get" {
            // Only a download follows a redirect, as to a file in storage.
            accept.insert("*/*".to_owned());
            Payload::Download
        } else if bodies.is_empty()
            && source.method != "head"
            && (responses.has("200") || responses.has("201"))
        {
            Payload::Undescribed
        } else if bodies.is_empty() {
            Payload::Nothing
        } else if all_are(Kind::Text) {
            Payload::Text
        } else if all_are(Kind::Json) {
            json_payload(schemas, &bodies, optional, &format!("{stem}Response"))?
        } else {
            Payload::Download
        };
        Ok(Self { payload, accept: accept.into_iter().collect() })
    }
}

fn json_payload<'a>(
    schemas: &mut Normaliser<'a>,
    bodies: &[(&str, Kind, &'a Json)],
    mut optional: bool,
    name: &str,
) -> Result<Payload> {
    let all_equal = bodies.iter().all(|(_, _, schema)| outline(schema) == outline(bodies[0].2));

    let mut variants = Vec::new();
    for &(status, _, schema) in bodies {
        let label = status_name(status);
        let suggested = if all_equal { name.to_owned() } else { format!("{name}{label}") };
        let ty = schemas.read(schema, &suggested)?;
        optional |= matches!(ty, Ty::Nullable(_));
        variants.push(Variant { label, ty, tags: vec![status.to_owned()] });
    }

    let has_untyped = variants.iter().any(|variant| variant.ty == Ty::Any);
    let union = Union::new(None, variants);
    Ok(match union.variants.as_slice() {
        [] => Payload::Json(Ty::Any),
        [only] if !has_untyped => {
            Payload::Json(if optional { only.ty.clone().or_null() } else { only.ty.clone() })
        }
        _ => {
            let about = About {
                description: "A response whose shape depends on its status.".into(),
                ..About::default()
            };
            let union = schemas.define(&Name::Suggested(name.to_owned()), about, Shape::Union(union));
            Payload::ByStatus { union, optional: optional || has_untyped }
        }
    })
}

fn status_name(status: &str) -> String {
    match status {
        "200" => "Ok".to_owned(),
        "201" => "Created".to_owned(),
        "202" => "Accepted".to_owned(),
        other => format!("Status{}", crate::codegen::names::letters(other)),
    }
}
