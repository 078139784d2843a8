//! `check_service` tells how a service differs from the document, and gives none of its data away.

use std::fs;
use std::path::Path;

use bonafide_sdk::testing::FakeServer;
use bonafide_sdk::testing::wiremock::matchers::{any, header, path, query_param};
use bonafide_sdk::testing::wiremock::{Mock, MockServer, ResponseTemplate};
use bonafide_sdk::types::CreateEnvelope;
use serde_json::{Value, json};
use tokio::process::Command;

use crate::examples::EXAMPLES;
use crate::fake_http::MINUTE;

const API_KEY: &str = "private_key";
const DOCUMENT: &str = r#"{"openapi": "3.1.0", "paths": {}}"#;

struct Printed {
    succeeded: bool,
    text: String,
}

impl Printed {
    /// The results of one check of one operation.
    #[track_caller]
    fn row(&self, operation: &str, check: &str) -> String {
        let rows = self.text.lines().map(|line| line.split('|').map(str::trim).collect::<Vec<_>>());
        let found: Vec<_> =
            rows.filter(|row| row.get(1..3) == Some(&[operation, check])).map(|row| row[3]).collect();
        assert!(!found.is_empty(), "no `{check}` for {operation} in:\n{}", self.text);
        found.join("\n")
    }
}

async fn run_in(folder: &Path, base_url: &str, arguments: &[&str]) -> Printed {
    assert!(base_url.starts_with("http://127.0.0.1:"));
    let mut command = Command::new(&EXAMPLES["check_service"]);
    command.args(arguments).env("BONA_FIDE_API_KEY", API_KEY).env("BONA_FIDE_BASE_URL", base_url);
    let output = tokio::time::timeout(MINUTE, command.current_dir(folder).kill_on_drop(true).output());
    let output = output.await.unwrap().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    Printed { succeeded: output.status.success(), text }
}

async fn check(base_url: &str) -> Printed {
    run_in(tempfile::tempdir().unwrap().path(), base_url, &["--live"]).await
}

fn ok(body: Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(body)
}

/// A service that has only these paths.
async fn serving<const N: usize>(responses: [(&str, ResponseTemplate); N]) -> MockServer {
    let server = MockServer::builder().start().await;
    for (at, response) in responses {
        server.register(Mock::given(path(at)).respond_with(response)).await;
    }
    server
}

#[tokio::test]
async fn without_live_it_checks_its_own_fake_and_leaves_the_environments_service_alone() {
    let (real, folder) = (FakeServer::start().await, tempfile::tempdir().unwrap());
    let printed = run_in(folder.path(), &real.uri(), &[]).await;

    assert!(printed.succeeded, "{}", printed.text);
    assert_eq!(printed.row("envelopes.list", "paging"), "as expected: `cursor` gives the next page");
    assert_eq!(printed.row("events.get", "fields"), "as expected");
    assert!(printed.row("envelopes.download", "path").ends_with("exists (200 OK, application/pdf)"));
    assert!(printed.row("sso.discover", "rate limit").contains("`ratelimit-reset`: number"));
    assert!(!run_in(folder.path(), &real.uri(), &["--lve"]).await.succeeded);
    assert_eq!((real.request_count(), fs::read_dir(folder.path()).unwrap().count()), (0, 0));
}

#[tokio::test]
async fn it_only_reads_and_keeps_the_key_from_public_paths() {
    let fake = FakeServer::start().await;
    fake.client().envelopes().create(CreateEnvelope::new("tpl_1")).await.unwrap();
    let printed = check(&fake.uri()).await;

    assert!(printed.row("envelopes.get", "path").contains("exists"));
    assert!(printed.text.contains("not GET requests: envelopes.create, envelopes.void"), "{}", printed.text);
    for request in &fake.requests()[1..] {
        let at = request.url.path();
        let is_private =
            at.starts_with("/v1/") && !["public", "sso", "openapi"].iter().any(|it| at.contains(it));
        assert_eq!(
            (request.method.as_str(), request.headers.contains_key("authorization")),
            ("GET", is_private),
            "{at}"
        );
    }
}

#[tokio::test]
async fn each_difference_is_named_and_no_value_is_printed() {
    let envelope = json!({
        "id": "private/1 ü", "template": { "privatekey": 1 }, "status": "private", "createdAt": "private o'clock",
        "recipients": [{ "email": "private@example.com", "signedAt": null }],
        "metadata": { "privatenote": 9876543 },
        "fields": { "privatefield": "private" },
        "private@example.com": true, "env_private7x": true, "Private": true, "privateword": true, "word": "privateword",
    });
    let problem = json!({ "type": "https://private.example/private", "detail": "private", "errors": { "privatefield": [] } });
    let failure = ResponseTemplate::new(403).set_body_raw(problem.to_string(), "application/problem+json");
    let anchors = ok(json!({ "privateone": {}, "privatetwo": {} }))
        .insert_header("x-ratelimit-reset", "1987654321")
        .insert_header("ratelimit", "\"private\";r=9876543");
    let server = serving([
        ("/v1/envelopes", ok(json!({ "items": [envelope], "next_cursor": "private" }))),
        ("/v1/envelopes/private%2F1%20%C3%BC", ok(envelope)),
        ("/v1/envelopes/private%2F1%20%C3%BC/document", ok(json!({ "url": "https://private.example" }))),
        ("/v1/events", failure),
        ("/v1/signing-links", ResponseTemplate::new(200).set_body_raw("<p>private", "text/html")),
        ("/v1/webhook-endpoints", ResponseTemplate::new(302).insert_header("location", "/private")),
        ("/v1/sso/discover", ResponseTemplate::new(200).set_body_string("private")),
        ("/v1/public/anchors", anchors),
    ])
    .await;
    let printed = check(&server.uri()).await;

    let lower = printed.text.to_lowercase();
    assert!(printed.succeeded && !lower.contains("private") && !lower.contains("987654"), "{}", printed.text);
    for (operation, check, expected) in [
        ("envelopes.list", "missing", "`data` (required); `items[].externalId`; "),
        ("envelopes.list", "unknown", "`items`: array; `next_cursor`: string"),
        ("envelopes.list", "paging", "differs: a page has no array `data`"),
        ("envelopes.get", "missing", "`externalId`; `recipients[].id` (required); `recipients[].name`"),
        (
            "envelopes.get",
            "unknown",
            "`(hidden)`: boolean; `fields`: object; `recipients[].signedAt`: null; `word`",
        ),
        ("envelopes.get", "different", "`createdAt` is not a timestamp"),
        ("envelopes.get", "different", "`metadata.*` is number, not string"),
        ("envelopes.get", "different", "`status` has a value that is not listed"),
        ("envelopes.get", "different", "`template` is object, not string"),
        ("envelopes.get", "problem", "404 Not Found, no media type; the client finds no name in it"),
        ("envelopes.download", "different", "the body is not application/pdf"),
        ("events.list", "path", "may exist, but fails (403 Forbidden)"),
        (
            "events.list",
            "problem",
            "`detail`: string; `errors`: object; `type`: a URL; the client finds its name",
        ),
        ("events.get", "path", "was not tried"),
        ("templates.list", "path", "was not found (404 Not Found)"),
        ("signing_links.list", "path", "gives a web page"),
        ("webhook_endpoints.list", "path", "redirects, which the client does not follow"),
        ("sso.discover", "different", "the body is not JSON"),
        ("public.anchors", "unknown", "`(hidden)`: object"),
        ("public.anchors", "rate limit", "`x-ratelimit-reset`: a Unix time"),
        ("public.anchors", "rate limit", "`ratelimit`: text"),
    ] {
        let row = printed.row(operation, check);
        assert!(row.contains(expected), "{operation}: `{row}` lacks `{expected}`");
    }
}

#[tokio::test]
async fn paging_that_is_not_as_guessed_is_told_apart() {
    let page = |ids: &[&str], next: Option<&str>| {
        ok(json!({ "data": ids.iter().map(|id| json!({ "id": id })).collect::<Value>(), "nextCursor": next }))
    };
    let server = MockServer::builder().start().await;
    for mock in [
        Mock::given(path("/v1/envelopes")).respond_with(page(&["a", "b"], Some("c"))),
        Mock::given(path("/v1/events")).and(query_param("limit", "1")).respond_with(page(&["a"], None)),
        Mock::given(path("/v1/events")).respond_with(page(&["a", "b"], None)),
        Mock::given(path("/v1/templates"))
            .and(query_param("cursor", "c"))
            .respond_with(ResponseTemplate::new(400)),
        Mock::given(path("/v1/templates")).respond_with(page(&["a"], Some("c"))),
        Mock::given(path("/v1/signing-links")).respond_with(page(&["a"], None)),
    ] {
        server.register(mock).await;
    }
    let printed = check(&server.uri()).await;

    assert_eq!(
        ["envelopes.list", "events.list", "templates.list", "signing_links.list"]
            .map(|it| printed.row(it, "paging")),
        [
            "differs: `limit` is ignored; `cursor` gives the first page's items again",
            "differs: there are more items, but the page does not lead to them",
            "differs: asking for the second page gets 400 Bad Request",
            "not tested: there is only one page",
        ]
    );
}

#[tokio::test]
async fn document_is_saved_once_and_never_over_another_file() {
    let not_one = ResponseTemplate::new(200).set_body_raw("<html>openapi: 3", "text/html");
    let server = serving([
        ("/openapi.json", not_one),
        ("/openapi.yaml", ok(json!({ "swagger": "2.0", "paths": {} }))),
        ("/doc", ResponseTemplate::new(200).set_body_raw(DOCUMENT, "application/json")),
    ])
    .await;
    let folder = tempfile::tempdir().unwrap();
    let file = |name| folder.path().join(name);
    fs::write(file("bona-fide-openapi.json"), "mine").unwrap();

    for _ in 0..2 {
        let printed = run_in(folder.path(), &server.uri(), &["--live"]).await.text;
        assert!(
            printed.contains("\nBONA_FIDE_OPENAPI=\"$PWD/bona-fide-openapi-2.json\" cargo build\n"),
            "{printed}"
        );
    }
    let saved = ["bona-fide-openapi.json", "bona-fide-openapi-2.json"]
        .map(|it| fs::read_to_string(file(it)).unwrap());
    assert_eq!(
        (saved, fs::read_dir(folder.path()).unwrap().count()),
        (["mine", DOCUMENT].map(String::from), 2)
    );
}

#[tokio::test]
async fn yaml_document_behind_the_key_is_found() {
    let (server, yaml) =
        (MockServer::builder().start().await, "\u{feff}openapi: 3.0.3\r\npaths:\r\n  /a: {}\r\n");
    let with_key =
        Mock::given(path("/v1/openapi.yaml")).and(header("authorization", format!("Bearer {API_KEY}")));
    server.register(with_key.respond_with(ResponseTemplate::new(200).set_body_string(yaml))).await;
    server.register(Mock::given(path("/v1/openapi.yaml")).respond_with(ResponseTemplate::new(401))).await;
    let folder = tempfile::tempdir().unwrap();

    assert!(run_in(folder.path(), &server.uri(), &["--live"]).await.succeeded);
    assert_eq!(fs::read_to_string(folder.path().join("bona-fide-openapi.yaml")).unwrap(), yaml);
}

#[tokio::test]
async fn rejected_key_fails_with_its_cause() {
    let fake = FakeServer::start().await;
    fake.revoke_key(API_KEY);
    let printed = check(&fake.uri()).await;
    assert!(!printed.succeeded && printed.text.contains("check BONA_FIDE_API_KEY"), "{}", printed.text);
    assert!(printed.row("public.anchors", "path").contains("exists"));
}

#[tokio::test]
async fn service_that_gives_no_response_fails_at_the_first_request() {
    let server = MockServer::builder().start().await;
    server.register(Mock::given(any()).respond_with_err(|_: &_| std::io::Error::other("closed"))).await;
    let printed = check(&server.uri()).await;
    assert!(!printed.succeeded && printed.text.contains("/openapi.json"), "{}", printed.text);
    assert_eq!(server.received_requests().await.unwrap().len(), 1);
}
