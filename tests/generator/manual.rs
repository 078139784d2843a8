//! The manual's links, in the repository and in rustdoc.

use std::fs;
use std::path::Path;

use crate::codegen::manual::relink;

#[test]
fn link_to_a_file_becomes_a_module_or_a_path() {
    for (written, in_rustdoc) in [
        (
            "[a](jobs.md), [b](rate-limits.md#c).",
            "[a](crate::manual::jobs), [b](crate::manual::rate_limits#c).",
        ),
        ("See [speed](performance.md#load).", "See speed (`docs/performance.md`)."),
        ("[An example](../examples/wiremock.rs)", "An example (`examples/wiremock.rs`)"),
    ] {
        assert_eq!(relink(written), in_rustdoc);
    }
    let others = "[a](#b), [c](https://example.com/d.md), `hooks[0](headers)`, ](";
    assert_eq!(relink(others), others);
}

fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter_map(|line| line.strip_prefix('#'));
    let anchor = |heading: &str| {
        let kept = heading.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
        kept.trim().replace(' ', "-").to_lowercase()
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let (mut count, mut broken) = (0, Vec::new());
    for page in docs.filter(|path| path.extension() == Some("md".as_ref())).chain([root.join("README.md")]) {
        let text = fs::read_to_string(&page).unwrap();
        let targets = text.split("](").skip(1).filter_map(|part| Some(part.split_once(')')?.0));
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || anchors(&fs::read_to_string(&file).unwrap()).contains(&anchor.into());
            if !(file.exists() && (anchor.is_empty() || has_heading())) {
                broken.push(format!("{}: {target}", page.display()));
            }
            count += 1;
        }
    }
    assert!(count > 0 && broken.is_empty(), "{broken:#?}");
}
