//! Generates the types and resources from the OpenAPI document.

mod codegen;

use std::path::PathBuf;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-env-changed=BONA_FIDE_OPENAPI");
    let chosen = env::var_os("BONA_FIDE_OPENAPI").filter(|path| !path.is_empty());
    let document = PathBuf::from(chosen.unwrap_or_else(|| "openapi/bona-fide.yaml".into()));
    println!("cargo::rerun-if-changed={}", document.display());

    if let Err(error) = build(document) {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn build(document: PathBuf) -> Result<(), Box<dyn std::error::Error>> {
    let generated = codegen::generate(&document)?;
    if let Some(warning) = generated.warning() {
        println!("cargo::warning={warning}");
    }
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo did not set OUT_DIR")?);
    Ok(fs::write(out_dir.join("generated.rs"), generated.code)?)
}
