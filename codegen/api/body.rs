//! Request bodies.

use super::media::{self, Kind, Media};
use super::{Resource, Source, Style};
use crate::codegen::Result;
use crate::codegen::document::Document;
use crate::codegen::schema::{About, Field, Name, Normaliser, Shape, Ty, Types};

#[derive(Debug)]
pub struct Body {
    pub media_type: String,
    pub encoding: Encoding,
    /// Many documents forget `required: true`, so only `required: false` makes a body optional.
    pub required: bool,
}

#[derive(Debug)]
pub enum Encoding {
    Json(Ty),
    Form(Ty, Style),
    /// `fields` is the type of the parts that are not files, if there are any.
    Multipart {
        fields: Option<Ty>,
        files: Vec<FilePart>,
    },
    Text,
    Binary,
}

#[derive(Debug)]
pub struct FilePart {
    pub name: String,
    pub about: About,
    pub required: bool,
    pub many: bool,
}

/// The preferred body, and beside a JSON one the multipart body that can carry files.
pub fn read<'a>(
    document: &'a Document,
    schemas: &mut Normaliser<'a>,
    source: &Source<'a>,
    stem: &str,
) -> Result<(Option<Body>, Option<Body>)> {
    let request = document.resolve(&source.node["requestBody"])?;
    let offered = media::offered(schemas, request)?;
    let is_pointless = matches!(source.method, "get" | "head") && !request["required"].is_true();
    let Some((best, others)) = offered.split_first().filter(|_| !is_pointless) else {
        return Ok((None, None));
    };

    let mut body = Body::read(schemas, best, &format!("{stem}Request"))?;
    body.required = request["required"].flag() != Some(false) || best.kind == Kind::Multipart;
    let multipart = others.iter().find(|media| media.kind == Kind::Multipart);
    let multipart = multipart.map(|media| Body::read(schemas, media, &format!("{stem}Form"))).transpose()?;
    Ok((Some(body), multipart.filter(|multipart| !multipart.files().is_empty())))
}

impl Body {
    fn read<'a>(schemas: &mut Normaliser<'a>, media: &Media<'a>, name: &str) -> Result<Self> {
        let encoding = match media.kind {
            Kind::Text => Encoding::Text,
            Kind::Binary => Encoding::Binary,
            Kind::Json => Encoding::Json(schemas.read(media.schema, name)?.without_null()),
            Kind::Form => {
                let styles = media.encoding.members().map(|(_, member)| Style::of(member));
                let style = styles.max().unwrap_or(Style::Exploded);
                Encoding::Form(schemas.read(media.schema, name)?.without_null(), style)
            }
            Kind::Multipart => {
                let mut ty = schemas.read(media.schema, name)?.without_null();
                let members = schemas.types.fields(&ty);
                let files = members.iter().filter(|field| is_file(field, media)).map(|field| FilePart {
                    name: field.name.clone(),
                    about: field.about.clone(),
                    required: field.required,
                    many: field.ty != Ty::Any && !schemas.types.is_textual(&field.ty),
                });
                let files: Vec<_> = files.collect();
                let is_all_files = !files.is_empty() && files.len() == members.len();
                match (schemas.is_component(&ty), is_all_files) {
                    (false, true) => schemas.types.hide(&ty),
                    // The files are about to leave this struct, and its other users cannot do without them.
                    (true, false) if files.iter().any(|file| file.required) => {
                        let copy = Shape::Struct(members.to_vec());
                        ty = schemas.define(&Name::Suggested(name.to_owned()), About::default(), copy);
                    }
                    _ => {}
                }
                Encoding::Multipart { fields: (!is_all_files).then_some(ty), files }
            }
        };
        Ok(Self { media_type: media.concrete_name().to_owned(), encoding, required: true })
    }

    pub fn files(&self) -> &[FilePart] {
        if let Encoding::Multipart { files, .. } = &self.encoding { files } else { &[] }
    }

    /// The type of the `body` argument, if the document gives it one.
    pub fn ty(&self) -> Option<&Ty> {
        match &self.encoding {
            Encoding::Json(ty) | Encoding::Form(ty, _) => Some(ty),
            Encoding::Multipart { fields, .. } => fields.as_ref(),
            Encoding::Text | Encoding::Binary => None,
        }
    }
}

/// OpenAPI 3.1 may also write a file as a member with no type, whose `encoding` has a media type.
fn is_file(field: &Field, form: &Media) -> bool {
    let media_type = form.encoding[&field.name]["contentType"].text();
    field.binary || field.ty.holds_any() && media_type.is_some_and(|name| !name.contains("json"))
}

/// Files are passed as uploads. A string field of the same name would be mistaken for a path.
pub fn take_files_out_of_structs(resources: &[Resource], types: &mut Types) {
    let operations = resources.iter().flat_map(|resource| &resource.operations);
    for body in operations.flat_map(|operation| operation.body.iter().chain(&operation.body_with_files)) {
        if let Some(fields) = body.ty().and_then(|ty| types.fields_mut(ty)) {
            fields.retain(|field| body.files().iter().all(|file| file.name != field.name));
        }
    }
}
