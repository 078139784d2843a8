//! Two other documents, each built as a user would build it. Their tests are in `fixture/`.

use std::path::{Path, PathBuf};

use crate::scratch::{Run, Scratch};

/// The fake server has to build whatever the document is.
const TEST: [&str; 2] = ["test", "--features=bonafide-sdk/testing"];

fn here(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/generator").join(file)
}

/// Runs `tests` in a crate whose SDK is built from `document`. All such crates share their dependencies.
fn passing(name: &str, document: &str, tests: &str) -> (Scratch, Run) {
    // The two features of serde_json that a user's build can turn on behind our back.
    let manifest = format!(
        r#"serde_json = {{ version = "1", features = ["arbitrary_precision", "preserve_order"] }}
        futures-util = {{ version = "0.3", default-features = false }}
        tokio = {{ version = "1", features = ["macros"] }}
        wiremock = "0.6"
        [[test]]
        name = "fixture"
        path = {:?}"#,
        here(tests),
    );
    let scratch = Scratch::new(name, &manifest);
    let run = scratch.cargo(&TEST, &here(document));
    assert!(run.succeeded && !run.stdout.contains(" 0 passed"), "{}\n{}", run.stdout, run.stderr);
    assert!(run.warnings().is_empty(), "{}", run.stderr);
    (scratch, run)
}

#[test]
fn likely_vendor_document_keeps_the_names_and_the_guarantees() {
    passing("vendor-like", "cases/vendor_like.json", "fixture/vendor_like.rs");
}

#[test]
fn another_document_builds_without_warnings_and_works_on_the_wire() {
    let (scratch, run) = passing("another-document", "fixture/signatures.yaml", "fixture/main.rs");
    assert!(run.stderr.contains("left as serde_json::Value: #/components/schemas/Nest"), "{}", run.stderr);

    // This path exists in the SDK's folder, where cargo runs the build script, but not in the user's.
    let run = scratch.cargo(&TEST, "openapi/bona-fide.yaml".as_ref());
    assert!(!run.succeeded && run.stderr.contains("give an absolute path"), "{}", run.stderr);

    // Another value of the variable, and then a change of that file, each run the generator again.
    for (content, cause) in
        [("swagger: '2.0'", "this is Swagger 2"), ("title: Notes", "not an OpenAPI document")]
    {
        let written = scratch.write("changed.yaml", content);
        // A relative path, as a user would type it in their own project.
        let run = scratch.cargo(&TEST, written.file_name().unwrap().as_ref());
        assert!(
            !run.succeeded && run.stderr.contains(cause) && !run.stderr.contains("panicked"),
            "{}",
            run.stderr
        );
    }
}
