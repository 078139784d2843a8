use std::fs;

use crate::codegen::generate;
use crate::try_read;

const SMALL: &str =
    "openapi: 3.0.3\npaths:\n  /caf\u{e9}:\n    get:\n      description: |\n        One.\n        Two.\n";

fn generate_from(bytes: &[u8]) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("vendor.yaml");
    fs::write(&path, bytes).unwrap();
    generate(&path).map(|generated| generated.code).map_err(|error| error.to_string())
}

#[test]
fn document_reads_the_same_however_it_was_saved() {
    let expected = generate_from(SMALL.as_bytes()).unwrap();
    let windows = format!("\u{feff}{}", SMALL.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let json = r#"{"openapi": "3.0.3", "paths": {"/caf\u00e9": {"get": {"description": "One.\r\nTwo."}}}}"#;
    for bytes in [windows.as_bytes(), &utf16, json.as_bytes(), format!("\u{feff}{json}").as_bytes()] {
        assert_eq!(generate_from(bytes).unwrap(), expected);
    }
}

#[test]
fn unusable_file_is_rejected_with_its_name_the_place_and_the_cause() {
    let doubling = (0..40).map(|n| format!("a{}: &a{0} [*a{n}, *a{n}]\n", n + 1));
    let alias_bomb = format!("openapi: 3.0.0\na0: &a0 x\n{}", doubling.collect::<String>());
    let deep = format!("{{\"a\": {}", "[".repeat(100_000));
    for (bytes, expected) in [
        (&b""[..], "not an OpenAPI document"),
        (b"<html></html>", "not an OpenAPI document"),
        (b"swagger: '2.0'", "at #/swagger: this is Swagger 2"),
        (b"openapi: 4.0.0", "at #/openapi: version `4.0.0`"),
        (b"openapi: 3.1.0\npaths: {}", "at #/paths: the document has no operations"),
        (
            b"openapi: 3.1.0\npaths: { /a: { get: { parameters: [{ name: a, in: body }] } } }",
            "at #/paths/~1a/get/parameters/0: `in` must",
        ),
        (b"openapi: 3.1.0\npaths: [\n", "is not valid YAML"),
        (b"{\n\"openapi\": }", "is not valid JSON: expected value at line 2"),
        (b"openapi: 3.1.0\ninfo: caf\xe9\n", "line 2 is not UTF-8"),
        (alias_bomb.as_bytes(), "is not valid YAML"),
        (deep.as_bytes(), "recursion limit"),
        (&vec![b' '; (64 << 20) + 1], "larger than the limit of 64 MiB"),
    ] {
        let message = generate_from(bytes).unwrap_err();
        assert!(message.contains("vendor.yaml: ") && message.contains(expected), "{expected}: {message}");
    }
}

#[test]
fn missing_file_is_named_by_its_full_path() {
    let message = generate("absent.yaml".as_ref()).err().unwrap().to_string();
    let path = std::path::absolute("absent.yaml").unwrap();
    assert!(message.starts_with(&format!("{}: cannot be read", path.display())), "{message}");
}

#[test]
fn bad_reference_is_rejected_with_its_place() {
    for (schemas, expected) in [
        (
            "A: { properties: { b: { $ref: '#/components/schemas/B' } } }",
            "at #/components/schemas/A/properties/b: the reference `#/components/schemas/B` points at nothing",
        ),
        (
            "A: { $ref: 'other.yaml#/A' }",
            "at #/components/schemas/A: the reference `other.yaml#/A` points outside",
        ),
        (
            "A: { $ref: '#/components/schemas/B' }, B: { allOf: [{ $ref: '#/components/schemas/A' }] }",
            "at #/components/schemas/A: its references form a loop",
        ),
    ] {
        let message = try_read(&format!("components: {{ schemas: {{ {schemas} }} }}")).unwrap_err();
        assert!(message.starts_with(&format!("api.yaml: {expected}")), "{message}");
    }
    let message = try_read("paths: { /a: { $ref: '#/paths/~1a' } }").unwrap_err();
    assert_eq!(message, "api.yaml: at #/paths/~1a: its references form a loop");
}

#[test]
fn reference_in_place_of_prose_or_an_example_does_no_harm() {
    let api = try_read("paths: { /a: { get: { description: { $ref: a.md }, x-sample: { $ref: a.json } } } }")
        .unwrap();
    assert_eq!(crate::first_operation(&api).about.description, "");
}
