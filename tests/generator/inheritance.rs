//! What carries over from the bundled document to another, and what the build says is lost.

use std::fs;

use crate::codegen::{Generated, generate};

fn case(file: &str) -> String {
    fs::read_to_string(format!("tests/generator/cases/{file}")).unwrap()
}

fn generated(document: &str) -> Generated {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, document).unwrap();
    generate(file.path()).unwrap()
}

/// A document whose only operation creates an envelope.
fn creating(extension: &str, request: &str, response: &str) -> Generated {
    let json = |fields| {
        format!("{{ content: {{ application/json: {{ schema: {{ properties: {{ {fields} }} }} }} }} }}")
    };
    generated(&format!(
        "openapi: 3.1.0\npaths: {{ /v1/envelopes: {{ post: {{ {extension} requestBody: {}, responses: {{ 201: {} }} }} }} }}",
        json(request),
        json(response),
    ))
}

fn dedupe(generated: &Generated) -> Option<String> {
    let dedupe = crate::first_operation(&generated.api).dedupe.as_ref()?;
    let compare =
        dedupe.compare.iter().map(|(sent, stored)| format!(" {}={}", sent.join("."), stored.join(".")));
    let withdrawn = dedupe.withdrawn.iter().map(|(path, state)| format!(" {}:{state}", path.join(".")));
    Some([dedupe.on.clone()].into_iter().chain(compare).chain(withdrawn).collect())
}

fn warns(generated: &Generated, about: &str, how_to_fix: &str) -> bool {
    generated.warnings().iter().any(|line| line.contains(about) && line.contains(how_to_fix))
}

#[test]
fn deduplication_uses_the_documents_own_value_and_names() {
    let [usual, other] =
        ["vendor_like.json", "vendor_like_other_dedupe.json"].map(|file| generated(&case(file)));
    assert_eq!(
        dedupe(&usual).unwrap(),
        "external_id templateId=templateId signers.email=signers.email status:voided"
    );
    assert_eq!(
        dedupe(&other).unwrap(),
        "externalId template=template signers.email=signers.email status:voided"
    );
    assert!(warns(
        &usual,
        "envelopes.create: a deduplicated response that differs in `template` may",
        "x-dedupe"
    ));
}

#[test]
fn fields_are_compared_across_a_wrapper_and_under_other_names() {
    let (text, people) = ("{ type: string }", "{ items: { properties: { email: { type: string } } } }");
    let generated = creating(
        "",
        &format!("externalId: {{}}, dedupeOn: {{ const: EXTERNAL_ID }}, template: {text}, recipients: {people}"),
        &format!(
            "data: {{ properties: {{ id: {text}, template: {{ properties: {{ id: {text} }} }}, signers: {people},
                                     state: {{ enum: [OPEN, CANCELLED] }} }} }}"
        ),
    );
    let expected =
        "EXTERNAL_ID template=data.template.id recipients.email=data.signers.email data.state:CANCELLED";
    assert_eq!(dedupe(&generated).unwrap(), expected);
    assert!(!warns(&generated, "envelopes.create:", ""), "{:?}", generated.warnings());
    for code in [r#""CANCELLED" | "completed""#, "pub type RecipientInput = ", "pub type EnvelopeStatus = "] {
        assert!(generated.code.contains(code), "{code}");
    }
}

#[test]
fn unknown_way_to_deduplicate_gives_no_create_once_until_the_document_names_it() {
    let request = "externalId: {}, dedupeOn: { enum: [reference, none] }";
    let silent = creating("", request, "id: {}");
    assert!(
        !silent.code.contains("fn create_once") && warns(&silent, "envelopes.create: ", "x-dedupe: { value")
    );

    let extension = "x-dedupe: { value: reference, compare: [a, { request: b, response: c.d }] },";
    assert_eq!(dedupe(&creating(extension, request, "id: {}")).unwrap(), "reference a=a b=c.d status:voided");
}

#[test]
fn each_protection_with_no_counterpart_is_a_warning() {
    let bare = creating("", "template: {}", "id: {}");
    for (operation, how_to_fix) in [
        ("envelopes.create", "`dedupeOn`"),
        ("envelopes.create", "x-closed"),
        ("envelopes.resend", "x-rate-limit-is-final"),
        ("public.verify", "x-repeatable"),
        ("sso.discover", "x-rate-limit-group"),
        ("envelopes.create_session", "x-secret"),
    ] {
        assert!(warns(&bare, operation, how_to_fix), "{how_to_fix}: {:?}", bare.warnings());
    }
    let edited = fs::read_to_string("openapi/bona-fide.yaml").unwrap() + "\n# Edited.\n";
    assert_eq!(generated(&edited).warnings(), [""; 0]);
}

#[test]
fn what_the_client_cannot_do_is_a_warning_that_names_the_operation() {
    let generated = generated(
        "openapi: 3.1.0
paths:
  /cookies: { get: { parameters: [{ name: session, in: cookie, required: true }] } }
  /labels/{id}: { get: { parameters: [{ name: id, in: path, style: label }] } }
  /hosts: { get: { servers: [{ url: 'https://other.example.com' }] } }
  /rows: { get: { parameters: [{ name: page, in: query }], responses: { 200: { content: { application/json: { schema: { type: array } } } } } } }
  /scans: { post: { requestBody: { content: { multipart/form-data: {
    schema: { properties: { front: { properties: { file: { type: string, format: binary } } } } } } } } } }",
    );
    for (operation, cause) in [
        ("cookies.list: ", "`session`"),
        ("labels.get: ", "`label`"),
        ("hosts.list: ", "`servers`"),
        ("rows.list: ", "`items()`"),
        ("scans.create: ", "sent as text"),
    ] {
        assert!(warns(&generated, operation, cause), "{cause}: {:?}", generated.warnings());
    }
}
