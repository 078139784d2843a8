//! Generates the types and resources from the OpenAPI document, and the manual's modules from `docs/`.

mod codegen;

use std::path::PathBuf;
use std::{env, fs};

fn main() {
    if let Err(error) = build() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn document() -> Result<PathBuf, String> {
    println!("cargo::rerun-if-env-changed=BONA_FIDE_OPENAPI");
    let Some(path) = env::var_os("BONA_FIDE_OPENAPI").filter(|path| !path.is_empty()).map(PathBuf::from)
    else {
        return Ok("openapi/bona-fide.yaml".into());
    };
    if path.is_absolute() {
        return Ok(path);
    }
    // Cargo runs this in the crate's own folder, but whoever typed a relative path meant their shell's.
    println!("cargo::rerun-if-env-changed=PWD");
    let shell = env::var_os("PWD").map(PathBuf::from).filter(|shell| shell.is_absolute());
    shell.as_ref().map(|shell| shell.join(&path)).filter(|typed| typed.exists()).ok_or(format!(
        "BONA_FIDE_OPENAPI: {} is not under the shell's $PWD ({}); give an absolute path, \
         or set `relative = true` in .cargo/config.toml",
        path.display(),
        shell.map_or("which is not set".into(), |shell| shell.display().to_string()),
    ))
}

fn build() -> Result<(), Box<dyn std::error::Error>> {
    let document = document()?;
    println!("cargo::rerun-if-changed={}", document.display());
    let generated = codegen::generate(&document)?;
    for warning in generated.warnings() {
        println!("cargo::warning={warning}");
    }
    println!("cargo::rustc-check-cfg=cfg(has_envelope_status)");
    if codegen::fake::has_envelope_status(&generated.api) {
        println!("cargo::rustc-cfg=has_envelope_status");
    }
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo did not set OUT_DIR")?);
    if env::var_os("CARGO_FEATURE_TESTING").is_some() {
        fs::write(out_dir.join("contract.json"), codegen::fake::contract(&generated))?;
    }
    codegen::manual::paths().iter().for_each(|page| println!("cargo::rerun-if-changed={page}"));
    fs::write(out_dir.join("manual.rs"), codegen::manual::modules()?)?;
    Ok(fs::write(out_dir.join("generated.rs"), generated.code)?)
}
