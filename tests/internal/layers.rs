//! Each folder of `src/` is a layer. Imports point only down, and go in no circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use syn::{Item, UseTree};

/// From the top.
const LAYERS: [&str; 7] = ["testing", "client", "call", "engine", "request", "result", "model"];

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

/// Each file's path under `src/`, and its text.
fn sources() -> Vec<(String, String)> {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = files_in(&src).into_iter().filter(|path| !path.ends_with("src/lib.rs"));
    let name = |path: &Path| path.strip_prefix(&src).unwrap().to_str().unwrap().replace('\\', "/");
    files.map(|path| (name(&path), fs::read_to_string(&path).unwrap())).collect()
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
    let found: Vec<_> = sources().iter().flat_map(|(file, source)| breaches(file, source)).collect();
    assert_eq!(found, [""; 0]);
}

#[test]
fn each_way_of_pointing_up_is_caught() {
    for (file, source) in [
        ("engine/run.rs", "use crate::call::Call;"),
        ("engine/run.rs", "use super::super::client::Client;"),
        ("engine/mod.rs", "use super::client::Client;"),
        ("result/error.rs", "use crate::{engine, model};"),
        ("model/json.rs", "fn f() -> crate::Error {}"),
        ("testing/service.rs", "use crate::engine::retry;"),
        ("stray.rs", ""),
    ] {
        assert_eq!(breaches(file, source).len(), 1, "{file}: {source}");
    }
}

/// The modules that a `use` reaches. `at` is where its path has led so far.
fn imported(tree: &UseTree, at: &str, is_module: &impl Fn(&str) -> bool) -> Vec<String> {
    let step = |name: &syn::Ident| match name.to_string().as_str() {
        "crate" => String::new(),
        "super" => at.rsplit_once('/').unwrap().0.to_owned(),
        name => Some(format!("{at}/{name}")).filter(|inner| is_module(inner)).unwrap_or(at.to_owned()),
    };
    match tree {
        UseTree::Path(path) => imported(&path.tree, &step(&path.ident), is_module),
        UseTree::Group(group) => group.items.iter().flat_map(|tree| imported(tree, at, is_module)).collect(),
        UseTree::Name(name) => vec![step(&name.ident)],
        UseTree::Rename(rename) => vec![step(&rename.ident)],
        UseTree::Glob(_) => vec![at.to_owned()],
    }
}

#[test]
fn only_two_pairs_of_modules_import_each_other() {
    let module = |file: &str| format!("/{}", file.trim_end_matches("/mod.rs").trim_end_matches(".rs"));
    let modules: BTreeMap<_, _> =
        sources().into_iter().map(|(file, source)| (module(&file), source)).collect();
    let mut imports = BTreeSet::new();
    for (name, source) in &modules {
        for item in syn::parse_file(source).unwrap().items {
            let Item::Use(import) = item else { continue };
            let others = imported(&import.tree, name, &|path| modules.contains_key(path));
            imports
                .extend(others.into_iter().filter(|other| other != name).map(|other| (name.clone(), other)));
        }
    }
    let is_in_a_circle = |start: &&String| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![*start]);
        while let Some(at) = next.pop() {
            next.extend(imports.iter().filter(|(from, to)| from == at && seen.insert(to)).map(|(_, to)| to));
        }
        seen.contains(start)
    };
    // The decoder is recursive. An error holds its call's key, and a malformed key is an error.
    let expected = ["/model/decode", "/model/fields", "/result/error", "/result/idempotency_key"];
    assert_eq!(modules.keys().filter(is_in_a_circle).collect::<Vec<_>>(), expected);
}
