//! Request bodies.

use indexmap::IndexMap;

use super::media::{self, Kind, Media};
use super::{Resource, Source, Style, parameters};
use crate::codegen::Result;
use crate::codegen::document::Document;
use crate::codegen::json::Json;
use crate::codegen::schema::{About, Field, Name, Normaliser, Shape, Ty, Types};

#[derive(Debug)]
pub struct Body {
    pub media_type: String,
    pub encoding: Encoding,
    /// The fields of a form that are not written in the default way.
    pub styles: Vec<(String, Style)>,
    /// Many documents forget `required: true`, so only `required: false` makes a body optional.
    pub required: bool,
}

#[derive(Debug)]
pub enum Encoding {
    Json(Ty),
    Form(Ty),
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
            Kind::Form => Encoding::Form(schemas.read(media.schema, name)?.without_null()),
            Kind::Multipart => multipart(schemas, media, name)?,
        };
        let styles =
            media.encoding.fields().filter_map(|(name, how)| Some((name.to_owned(), style(how)?))).collect();
        Ok(Self { media_type: media.concrete_name().to_owned(), encoding, styles, required: true })
    }

    /// Whether a form has a file where no `Upload` can stand, such as inside an object.
    pub fn has_file_as_text(&self, types: &Types) -> bool {
        let is_upload = |field: &Field| self.files().iter().any(|file| file.name == field.name);
        let form = self.ty().filter(|_| !matches!(self.encoding, Encoding::Json(_)));
        form.is_some_and(|ty| {
            types.within(ty).iter().flat_map(|ty| types.fields(ty)).any(|it| it.binary && !is_upload(it))
        })
    }

    pub fn files(&self) -> &[FilePart] {
        if let Encoding::Multipart { files, .. } = &self.encoding { files } else { &[] }
    }

    /// The type of the `body` argument, if the document gives it one.
    pub fn ty(&self) -> Option<&Ty> {
        match &self.encoding {
            Encoding::Json(ty) | Encoding::Form(ty) => Some(ty),
            Encoding::Multipart { fields, .. } => fields.as_ref(),
            Encoding::Text | Encoding::Binary => None,
        }
    }
}

/// What an entry of `encoding` asks for. OpenAPI lets a style override a `contentType`.
fn style(encoding: &Json) -> Option<Style> {
    if encoding.has("style") || encoding.has("explode") {
        return Some(parameters::style(encoding));
    }
    encoding["contentType"].text().filter(|media| media.contains("json")).map(|_| Style::Json)
}

fn multipart<'a>(schemas: &mut Normaliser<'a>, media: &Media<'a>, name: &str) -> Result<Encoding> {
    // The files are about to leave this type, so it cannot be one with its copies.
    let resource = schemas.shared.resource.take();
    let ty = schemas.read(media.schema, name)?.without_null();
    schemas.shared.resource = resource;

    let (types, variants) = (&schemas.types, schemas.types.variants(&ty));
    let mut files = IndexMap::new();
    for field in variants.iter().flat_map(|ty| types.fields(ty)).filter(|field| is_file(field, media)) {
        let requires = |ty| types.fields(ty).iter().any(|other| other.name == field.name && other.required);
        files.entry(&field.name).or_insert(FilePart {
            name: field.name.clone(),
            about: field.about.clone(),
            required: variants.iter().all(requires),
            many: field.ty != Ty::Any && !types.is_textual(&field.ty),
        });
    }
    let files: Vec<_> = files.into_values().collect();
    if !files.is_empty() && files.len() == types.fields(&ty).len() {
        if !schemas.is_component(&ty) {
            schemas.types.hide(&ty);
        }
        return Ok(Encoding::Multipart { fields: None, files });
    }
    Ok(Encoding::Multipart { fields: Some(own_copy(schemas, &ty, media, name)), files })
}

/// A component's other users cannot do without a file that it requires, so a body gets a copy of it.
fn own_copy(schemas: &mut Normaliser, ty: &Ty, media: &Media, name: &str) -> Ty {
    let shape = match schemas.types.shape(ty).cloned() {
        Some(Shape::Struct(fields))
            if schemas.is_component(ty)
                && fields.iter().any(|field| field.required && is_file(field, media)) =>
        {
            Shape::Struct(fields)
        }
        Some(Shape::Union(mut union)) => {
            let mut has_copy = false;
            for variant in union.variants.iter_mut() {
                if !schemas.types.fields(&variant.ty).is_empty() {
                    let copy = own_copy(schemas, &variant.ty, media, &format!("{name}{}", variant.label));
                    has_copy |= std::mem::replace(&mut variant.ty, copy) != variant.ty;
                }
            }
            match ty {
                _ if !has_copy => return ty.clone(),
                Ty::Named(index) if !schemas.is_component(ty) => {
                    schemas.types.definitions[*index].shape = Shape::Union(union);
                    return ty.clone();
                }
                _ => Shape::Union(union),
            }
        }
        _ => return ty.clone(),
    };
    schemas.define(&Name::Suggested(name.to_owned()), About::default(), shape)
}

/// OpenAPI 3.1 may also write a file as a field with no type, whose `encoding` has a media type.
fn is_file(field: &Field, form: &Media) -> bool {
    let media_type = form.encoding[&field.name]["contentType"].text();
    field.binary || field.ty.holds_any() && media_type.is_some_and(|name| !name.contains("json"))
}

/// Files are passed as uploads. A string field of the same name would be mistaken for a path.
pub fn take_files_out_of_structs(resources: &[Resource], types: &mut Types) {
    let operations = resources.iter().flat_map(|resource| &resource.operations);
    for body in operations.flat_map(|operation| operation.body.iter().chain(&operation.body_with_files)) {
        for ty in body.ty().map(|ty| types.variants(ty)).unwrap_or_default() {
            let Some(fields) = types.fields_mut(&ty) else { continue };
            fields.retain(|field| body.files().iter().all(|file| file.name != field.name));
        }
    }
}
