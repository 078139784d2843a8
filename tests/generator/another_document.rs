//! A differently shaped e-signature API, built as a user would build it. Its tests are in `fixture/`.

use std::path::Path;

use crate::scratch::Scratch;

/// The fake server has to build whatever the document is.
const TEST: [&str; 2] = ["test", "--features=bonafide-sdk/testing"];

#[test]
fn another_document_builds_without_warnings_and_works_on_the_wire() {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/generator/fixture");
    // The two features of serde_json that a user's build can turn on behind our back.
    let manifest = format!(
        r#"serde_json = {{ version = "1", features = ["arbitrary_precision", "preserve_order"] }}
        futures-util = {{ version = "0.3", default-features = false }}
        tokio = {{ version = "1", features = ["macros"] }}
        wiremock = "0.6"
        [[test]]
        name = "fixture"
        path = {:?}"#,
        fixture.join("main.rs"),
    );
    let scratch = Scratch::new("another-document", &manifest);

    let run = scratch.cargo(&TEST, &fixture.join("signatures.yaml"));
    assert!(run.succeeded && !run.stdout.contains(" 0 passed"), "{}\n{}", run.stdout, run.stderr);
    assert!(run.warnings().is_empty(), "{}", run.stderr);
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
