//! Builds the SDK from each OpenAPI document in a folder, and reports how well that went.
//!
//! `cargo test --test check_documents -- <folder>`
//!
//! It fails if a document does not build, or builds with a warning from rustc or rustdoc. An example that
//! does not survive is only listed, since a document's examples often contradict its schemas.

#[allow(dead_code)]
#[path = "../../codegen/mod.rs"]
mod codegen;
mod examples;
#[path = "../generator/scratch.rs"]
mod scratch;

use std::path::Path;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use codegen::api::Api;
use codegen::document::Document;
use codegen::schema::{Shape, Ty};
use scratch::Scratch;

fn main() -> Result<()> {
    let folder = env::args().nth(1).context("usage: cargo test --test check_documents -- <folder>")?;
    let entries = fs::read_dir(&folder).with_context(|| format!("cannot read the folder {folder}"))?;
    let mut paths = entries.map(|entry| entry?.path().canonicalize()).collect::<Result<Vec<_>, _>>()?;
    paths.retain(|path| {
        path.extension().is_some_and(|ending| ["json", "yaml", "yml"].iter().any(|known| ending == *known))
    });
    paths.sort();
    ensure!(!paths.is_empty(), "{folder} has no .json, .yaml or .yml file");

    let scratch = Scratch::new("check-documents", "serde = \"1\"\nserde_json = \"1\"\n");
    let mut failures = 0;
    for path in &paths {
        println!("{}", path.display());
        if let Err(error) = check(path, &scratch) {
            println!("  FAILED      {error}");
            failures += 1;
        }
    }
    ensure!(failures == 0, "{failures} of {} documents failed", paths.len());
    Ok(())
}

fn check(path: &Path, scratch: &Scratch) -> Result<()> {
    let start = Instant::now();
    let generated = codegen::generate(path)?;
    println!("  generated   in {:.1?}, {} lines", start.elapsed(), generated.code.lines().count());
    report_methods(&generated.api, &generated.code);
    report_types(&generated.api);
    generated.warnings().iter().for_each(|warning| println!("  says        {warning}"));

    let document = Document::load(path)?;
    scratch.write("src/main.rs", &examples::program(&document, &Api::read(&document)?.types));
    scratch.write("src/round_trip.rs", include_str!("round_trip.rs"));
    for arguments in [&["run"][..], &["doc", "--no-deps", "--package=bonafide-sdk"]] {
        let run = scratch.cargo(arguments, path);
        ensure!(run.succeeded && run.warnings().is_empty(), "cargo {}:\n{}", arguments[0], run.stderr);
        print!("{}", run.stdout);
    }
    println!("  warnings    none from rustc or rustdoc");
    Ok(())
}

fn report_methods(api: &Api, code: &str) {
    let operations = || api.resources.iter().flat_map(|resource| &resource.operations);
    let lists = operations().filter(|operation| operation.paging.is_some()).count();
    let methods = code.matches("Draft::new(").count();
    println!("  operations  {}, with {methods} methods; {lists} are lists", operations().count());
    for resource in &api.resources {
        let names: Vec<_> = resource.operations.iter().map(|operation| operation.name.as_str()).collect();
        println!("    {}: {}", resource.name, names.join(" "));
    }
}

/// A place is a field, a variant, a parameter, a body or a response.
fn report_types(api: &Api) {
    let mut places: Vec<&Ty> = Vec::new();
    for definition in &api.types.definitions {
        match &definition.shape {
            Shape::Struct(fields) => places.extend(fields.iter().map(|field| &field.ty)),
            Shape::Union(union) => places.extend(union.variants.iter().map(|variant| &variant.ty)),
            Shape::Id | Shape::Enum(_) | Shape::Alias(_) => {}
        }
    }
    for operation in api.resources.iter().flat_map(|resource| &resource.operations) {
        places.extend(operation.parameters.iter().map(|parameter| &parameter.ty));
        places.extend(
            operation.body.iter().filter_map(|body| body.ty()).chain(operation.response.payload.ty()),
        );
    }
    let (given_up, values) = (api.untyped.len(), places.iter().filter(|ty| ty.holds_any()).count());
    let share = |untyped: usize| 100.0 * (1.0 - untyped as f64 / places.len().max(1) as f64);
    println!("  typed       {:.1}% of {} places; {given_up} schemas given up", share(given_up), places.len());
    println!("              {:.1}% if what the document leaves free-form counts as untyped", share(values));
}
