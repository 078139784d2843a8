//! Generates the types and resources from the OpenAPI document.

mod codegen;

use std::path::PathBuf;
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-env-changed=BONA_FIDE_OPENAPI");
    let chosen = env::var_os("BONA_FIDE_OPENAPI").filter(|path| !path.is_empty());
    let document = chosen.map_or_else(|| "openapi/bona-fide.yaml".into(), |path| as_typed(path.into()));
    println!("cargo::rerun-if-changed={}", document.display());

    if let Err(error) = build(document) {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

/// Cargo runs this in the crate's own folder, but whoever typed a relative path meant their shell's.
fn as_typed(path: PathBuf) -> PathBuf {
    if path.is_relative() {
        println!("cargo::rerun-if-env-changed=PWD");
    }
    env::var_os("PWD")
        .map(|shell| PathBuf::from(shell).join(&path))
        .filter(|typed| typed.exists())
        .unwrap_or(path)
}

fn build(document: PathBuf) -> Result<(), Box<dyn std::error::Error>> {
    let generated = codegen::generate(&document)?;
    if let Some(warning) = generated.warning() {
        println!("cargo::warning={warning}");
    }
    println!("cargo::rustc-check-cfg=cfg(has_envelope_status)");
    if codegen::fake::has_envelope_status(&generated.api) {
        println!("cargo::rustc-cfg=has_envelope_status");
    }
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo did not set OUT_DIR")?);
    Ok(fs::write(out_dir.join("generated.rs"), generated.code)?)
}
