//! Each folder of `src/` is a layer, and imports point only down.

use std::fs;
use std::path::{Path, PathBuf};

/// From the top.
const LAYERS: [&str; 7] = ["testing", "client", "call", "engine", "request", "report", "model"];

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// The forbidden imports of a file, given by its path under `src/`.
fn breaches(file: &str, source: &str) -> Vec<String> {
    let steps: Vec<_> = file.trim_end_matches("/mod.rs").split('/').collect();
    let Some(layer) = LAYERS.iter().position(|layer| *layer == steps[0]) else {
        return vec![format!("{file} is in no layer")];
    };
    // Comments may link to anything.
    let code: Vec<_> = source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    // Matching a path with a template is no logic of the engine's, so the fake may share that.
    let code = code.join("\n");
    let code = if layer == 0 { code.replace("crate::request::route::", "") } else { code };
    let ways_to_the_root = ["crate::".to_owned(), "super::".repeat(steps.len())];
    let paths = ways_to_the_root.iter().flat_map(|root| code.split(root.as_str()).skip(1));
    let names = paths.map(|path| path.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap());
    let is_allowed = |name: &&str| match LAYERS.iter().position(|layer| layer == name) {
        // The fake shares no logic with the engine, or their agreement would prove nothing.
        Some(_) if layer == 0 && file != "testing/results.rs" => ["testing", "client"].contains(name),
        Some(imported) => imported >= layer,
        // A re-export of the root could come from any layer.
        None => layer == 0 || *name == "lock",
    };
    names.filter(|name| !is_allowed(name)).map(|name| format!("{file} imports crate::{name}")).collect()
}

#[test]
fn no_import_points_up() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = files_in(&src).into_iter().filter(|path| !path.ends_with("src/lib.rs"));
    let name = |path: &Path| path.strip_prefix(&src).unwrap().to_str().unwrap().replace('\\', "/");
    let found: Vec<_> =
        files.flat_map(|path| breaches(&name(&path), &fs::read_to_string(&path).unwrap())).collect();
    assert_eq!(found, [""; 0]);
}

#[test]
fn each_way_of_pointing_up_is_caught() {
    for (file, source) in [
        ("engine/run.rs", "use crate::call::Call;"),
        ("engine/run.rs", "use super::super::client::Client;"),
        ("engine/mod.rs", "use super::client::Client;"),
        ("report/error.rs", "use crate::{engine, model};"),
        ("model/json.rs", "fn f() -> crate::Error {}"),
        ("testing/service.rs", "use crate::engine::retry;"),
        ("stray.rs", ""),
    ] {
        assert_eq!(breaches(file, source).len(), 1, "{file}: {source}");
    }
}
