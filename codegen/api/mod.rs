//! The operations of a document, grouped into resources.

mod body;
pub mod counterparts;
mod dedupe;
mod extensions;
mod inherit;
mod media;
mod naming;
mod paging;
mod parameters;
mod resource_types;
mod response;
mod security;

use std::collections::HashMap;

pub use body::{Body, Encoding, FilePart};
pub use dedupe::Dedupe;
pub use extensions::Extensions;
use indexmap::IndexMap;
pub use paging::{Next, Paging};
pub use parameters::{Location, Parameter};
pub use response::{Payload, Response};
use security::Security;

use crate::codegen::Result;
pub use crate::codegen::conventions::Style;
use crate::codegen::document::Document;
use crate::codegen::json::{Address, Json};
use crate::codegen::names::{pascal, snake};
use crate::codegen::schema::{About, Normaliser, Types};

const METHODS: [&str; 8] = ["get", "put", "post", "delete", "options", "head", "patch", "trace"];

/// All that the emitter needs to know.
#[derive(Debug)]
pub struct Api {
    pub base_url: Option<String>,
    pub resources: Vec<Resource>,
    pub types: Types,
    /// The place of each schema that could not be typed, and why.
    pub untyped: Vec<String>,
    /// Each protection of the bundled document that this one lacks.
    pub lost: Vec<String>,
}

/// The operations under one tag.
#[derive(Debug)]
pub struct Resource {
    /// Its method on the client.
    pub name: String,
    pub description: String,
    pub operations: Vec<Operation>,
}

#[derive(Debug)]
pub struct Operation {
    /// Its method on the resource.
    pub name: String,
    pub id: Option<String>,
    /// In upper case.
    pub method: String,
    pub path: String,
    /// Its node in the document.
    pub address: Address,
    pub summary: String,
    pub about: About,
    pub keyed: bool,
    pub public: bool,
    /// It names a server of its own, which the client does not follow.
    pub has_own_server: bool,
    /// It is from the bundled document, so an example can name its types.
    pub is_bundled: bool,
    pub extensions: Extensions,
    pub parameters: Vec<Parameter>,
    pub body: Option<Body>,
    /// A multipart body with files, offered beside a `body` that can hold none.
    pub body_with_files: Option<Body>,
    pub response: Response,
    pub paging: Option<Paging>,
    /// What the client does otherwise than the document asks, or cannot do for it.
    pub warnings: Vec<String>,
    pub dedupe: Option<Dedupe>,
}

/// An operation as it stands in the document.
struct Source<'a> {
    path: String,
    /// A fixed query, which some documents write into the path.
    query: &'a str,
    method: &'a str,
    /// The path item around it.
    item: &'a Json,
    node: &'a Json,
}

impl Api {
    pub fn read(document: &Document) -> Result<Self> {
        document.check_schema_references()?;
        let mut schemas = Normaliser::new(document)?;
        let tags = document.root["tags"].items().iter();
        let descriptions: HashMap<_, _> = tags
            .filter_map(|tag| Some((naming::tag_name(tag["name"].text()?), About::of(tag).description)))
            .collect();

        let mut grouped = IndexMap::<String, Vec<Operation>>::new();
        let sources = sources(document)?;
        resource_types::name(document, &mut schemas, &sources)?;
        for source in sources {
            let resource = naming::resource(&source);
            schemas.shared.resource = Some(resource.clone());
            let operation = Operation::read(document, &mut schemas, &source, &resource)?;
            grouped.entry(resource).or_default().push(operation);
        }

        let (mut types, untyped) = schemas.finish();
        let mut names = naming::resource_namespace();
        let mut resources = Vec::new();
        for (noun, mut operations) in grouped {
            for operation in &mut operations {
                Paging::find(operation, &types);
            }
            naming::name_methods(&noun, &mut operations, &types);
            let description = descriptions.get(&noun).cloned().unwrap_or_default();
            resources.push(Resource { name: names.claim(snake(&noun)), description, operations });
        }
        body::take_files_out_of_structs(&resources, &mut types);
        Ok(Self { base_url: base_url(&document.root), resources, types, untyped, lost: Vec::new() })
    }

    /// Each operation, with the name of its resource.
    pub fn operations(&self) -> impl Iterator<Item = (&str, &Operation)> {
        self.resources
            .iter()
            .flat_map(|resource| resource.operations.iter().map(|each| (&*resource.name, each)))
    }
}

fn sources(document: &Document) -> Result<Vec<Source<'_>>> {
    let mut sources = Vec::new();
    for (path, item) in document.root["paths"].fields().filter(|(path, _)| !path.starts_with("x-")) {
        let item = document.resolve(item)?;
        if let Some(unknown) = item.get("query").or(item.get("additionalOperations")) {
            return Err(document.error(unknown, "the methods that OpenAPI 3.2 adds are not supported"));
        }
        for (method, node) in item.fields().filter(|(method, _)| METHODS.contains(method)) {
            // A fragment only serves to give one path several entries.
            let path = path.split('#').next().unwrap_or(path);
            let (path, query) = path.split_once('?').unwrap_or((path, ""));
            sources.push(Source {
                path: with_braces(path),
                query,
                method,
                item,
                node: document.resolve(node)?,
            });
        }
    }
    if sources.is_empty() {
        return Err(document.error(&document.root["paths"], "the document has no operations under `paths`"));
    }
    Ok(sources)
}

/// Some frameworks leave their router's `:id` in a path.
fn with_braces(path: &str) -> String {
    let brace =
        |segment: &str| segment.strip_prefix(':').map_or(segment.to_owned(), |name| format!("{{{name}}}"));
    path.split('/').map(brace).collect::<Vec<_>>().join("/")
}

impl Operation {
    fn read<'a>(
        document: &'a Document,
        schemas: &mut Normaliser<'a>,
        source: &Source<'a>,
        resource: &str,
    ) -> Result<Self> {
        let node = source.node;
        let stem = pascal(&naming::type_stem(source, resource));
        let mut warnings = Vec::new();
        let (parameters, keyed) = parameters::read(document, schemas, source, &stem, &mut warnings)?;
        let (body, body_with_files) = body::read(document, schemas, source, &stem)?;
        let security = Security::of(document, node)?;
        let has_own_server = [node, source.item].iter().any(|level| !level["servers"].items().is_empty());
        warnings.extend(has_own_server.then(|| "its own `servers` are not followed".to_owned()));
        if body.iter().chain(&body_with_files).any(|body| body.has_file_as_text(&schemas.types)) {
            warnings
                .push("a file in its form is sent as text, since it is no multipart field of its own".into());
        }
        if let Security::Other(scheme) = &security {
            warnings.push(format!(
                "the API key is sent as `Bearer`, and not as the security scheme `{scheme}` asks"
            ));
        }
        let dedupe = Dedupe::of(node, body.as_ref(), &schemas.types);
        let dedupe = dedupe.and_then(|dedupe| dedupe.map_err(|why| warnings.push(why)).ok());
        Ok(Self {
            name: String::new(),
            id: node["operationId"].spelling(),
            method: source.method.to_uppercase(),
            path: format!("/{}", source.path.trim_start_matches('/')),
            address: node.address(),
            summary: node["summary"].text().unwrap_or_default().trim().to_owned(),
            about: About::of(node),
            keyed,
            public: security == Security::Public,
            has_own_server,
            is_bundled: document.is_bundled,
            extensions: Extensions::of(node),
            dedupe,
            parameters,
            body,
            body_with_files,
            response: Response::read(document, schemas, source, &stem)?,
            paging: None,
            warnings,
        })
    }
}

/// The first absolute server URL, with its variables at their defaults.
fn base_url(root: &Json) -> Option<String> {
    root["servers"].items().iter().find_map(|server| {
        let mut url = server["url"].text()?.trim().to_owned();
        for (name, variable) in server["variables"].fields() {
            if let Some(default) = variable["default"].spelling() {
                url = url.replace(&format!("{{{name}}}"), &default);
            }
        }
        let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"))?;
        let is_usable = !rest.is_empty() && !rest.starts_with('/') && !rest.contains(['{', '<', ' ']);
        is_usable.then_some(url)
    })
}
