//! The generator: an OpenAPI document in, Rust source out.
//!
//! 1. [`document`] loads the file and follows its references.
//! 2. [`schema`] boils JSON Schema down to the few shapes that Rust has.
//! 3. [`api`] reads the operations: their names, inputs, responses and paging.
//! 4. [`emit`] writes both as Rust, on top of `src/model/` and the engine.
//! 5. [`fake`] writes the routes and schemas that the fake server follows.
//!
//! [`manual`] needs no document: it puts the pages of `docs/` into rustdoc.

pub mod api;
#[path = "../src/request/conventions.rs"]
mod conventions;
pub mod document;
pub mod emit;
pub mod fake;
#[path = "../src/model/names.rs"]
mod field_names;
pub mod json;
pub mod manual;
mod names;
pub mod schema;

use std::path::Path;
use std::{fmt, thread};

use api::Api;
use document::Document;
use indexmap::IndexMap;

const BUNDLED: &str = include_str!("../openapi/bona-fide.yaml");

/// How deep a document may nest, in its syntax or through references.
const MAX_DEPTH: usize = 128;

/// Enough for [`MAX_DEPTH`] in an unoptimised build, which a main thread's stack is not.
const STACK_SIZE: usize = 64 << 20;

/// The client for one document.
pub struct Generated {
    pub code: String,
    pub api: Api,
    pub document: Document,
    /// The bundled document's operations, if this is another.
    pub bundled: Option<Api>,
}

impl Generated {
    /// A line for each thing that the client cannot do, with the operations or schemas that it affects.
    pub fn warnings(&self) -> Vec<String> {
        let mut affected = IndexMap::<_, Vec<_>>::new();
        for (resource, operation) in self.api.operations() {
            for warning in &operation.warnings {
                affected.entry(warning).or_default().push(format!("{resource}.{}", operation.name));
            }
        }
        let untyped = &self.api.untyped;
        let untyped =
            (!untyped.is_empty()).then(|| format!("left as serde_json::Value: {}", untyped.join("; ")));
        let lines = affected
            .iter()
            .map(|(warning, names)| format!("{}: {warning}", names.join(", ")))
            .chain(self.api.lost.clone())
            .chain(untyped);
        // A line break from the document would start another instruction to cargo.
        lines.map(|line| line.replace(char::is_control, " ")).collect()
    }
}

/// Why a document cannot be used: the file, the place in it and the cause.
#[derive(Debug)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

type Result<T> = std::result::Result<T, Error>;

/// Generates the client for the document at `path`.
pub fn generate(path: &Path) -> Result<Generated> {
    let fail = |cause: &dyn fmt::Display| Error(format!("{}: {cause}", path.display()));
    thread::scope(|scope| {
        let work = thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, || {
            let document = Document::load(path)?;
            let mut api = Api::read(&document)?;
            let read_bundled = || Api::read(&Document::parse("the bundled document".into(), BUNDLED)?);
            let bundled = (!document.is_bundled).then(read_bundled).transpose()?;
            bundled.iter().for_each(|bundled| api.inherit_extensions(bundled));
            let code = emit::client(&api).map_err(|cause| fail(&cause))?;
            Ok(Generated { code, api, document, bundled })
        });
        work.map_err(|cause| fail(&cause))?.join().map_err(|_| fail(&"the generator has a bug"))?
    })
}
