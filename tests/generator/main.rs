//! The generator, on a small document for each construct, and on a whole one that is built and called.

#[allow(dead_code)]
#[path = "../../codegen/mod.rs"]
mod codegen;

mod another_document;
mod bundled_types;
mod fake_server;
mod inheritance;
mod lists;
mod loading;
mod manual;
mod names;
mod operations;
mod prose;
mod schemas;
mod scratch;
mod stored_format;

use codegen::api::{Api, Operation};
use codegen::document::Document;
use codegen::schema::Ty;

/// Reads the top-level fields in `yaml` as a document.
fn try_read(yaml: &str) -> Result<Api, String> {
    let document = Document::parse("api.yaml".into(), &format!("openapi: 3.1.0\n{yaml}"));
    let api = document.and_then(|document| Api::read(&document)).map_err(|error| error.to_string())?;
    codegen::emit::client(&api).expect("whatever is read can be written as Rust");
    Ok(api)
}

fn read(yaml: &str) -> Api {
    try_read(yaml).unwrap()
}

fn first_operation(api: &Api) -> &Operation {
    &api.resources[0].operations[0]
}

/// A type as a user would write it.
fn written(ty: &Ty, api: &Api) -> String {
    let tokens = codegen::emit::rust_type(ty, &api.types).to_string().replace(' ', "");
    ["types::", "crate::", "serde_json::", "std::collections::"]
        .iter()
        .fold(tokens, |text, path| text.replace(path, ""))
}
