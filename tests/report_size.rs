//! What a report's errors weigh. It is a program of its own, so that no other test's memory is counted.

use std::alloc::System;

use bonafide_sdk::Client;
use bonafide_sdk::types::CreateEnvelope;
use serde_json::json;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use wiremock::matchers::{any, body_string_contains};
use wiremock::{Mock, MockServer, ResponseTemplate};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const ROWS: usize = 200;

#[tokio::test]
async fn error_that_a_report_keeps_holds_about_a_kilobyte() {
    let problem = json!({"type": "https://example.com/problems/invalid", "title": "The request is invalid",
        "status": 422, "errors": [{"field": "recipients[0].email", "reason": "is no address"}]});
    let existing = json!({"id": "env_1", "template": "tpl_2", "status": "sent", "createdAt": "2027-01-01T00:00:00Z",
        "recipients": [{"id": "rcp_1", "email": "ada@example.com", "status": "pending"}]});
    for (what, response, most) in [
        ("a problem", ResponseTemplate::new(422).set_body_json(problem), 1200),
        (
            "a conflict",
            ResponseTemplate::new(200).insert_header("x-deduplicated", "true").set_body_json(existing),
            1200,
        ),
        ("a page", ResponseTemplate::new(403).set_body_raw("<p>Blocked</p>".repeat(2000), "text/html"), 1500),
    ] {
        let headers = [
            ("server", "nginx"),
            ("x-request-id", "5f1c2a9e-7b1d-4c55-9a43-0d6f2f0c8841"),
            ("strict-transport-security", "max-age=31536000; includeSubDomains"),
            ("x-content-type-options", "nosniff"),
            ("cache-control", "no-store"),
            ("vary", "Origin, Accept-Encoding"),
        ];
        let server = MockServer::builder().disable_request_recording().start().await;
        // One good row keeps the batch from halting.
        let created = ResponseTemplate::new(201).set_body_json(json!({"id": "env_0"}));
        server.register(Mock::given(body_string_contains("\"row-0\"")).respond_with(created)).await;
        server.register(Mock::given(any()).respond_with(response.append_headers(headers))).await;
        let client = Client::builder().api_key("test-api-key").base_url(server.uri()).build().unwrap();
        let rows = (0..=ROWS).map(|row| (format!("row-{row}"), CreateEnvelope::new("tpl_1")));
        let report = client.envelopes().create_many(rows).report().await;
        assert_eq!(report.failed.len() + report.in_doubt.len(), ROWS);
        // Printing them must not make them grow.
        assert!(serde_json::to_string(&report).unwrap().contains("5f1c2a9e"));

        let region = Region::new(HEAP);
        drop(report);
        let each = region.change().bytes_deallocated / ROWS;
        println!("{what}: {each} bytes");
        assert!((300..most).contains(&each), "{what}: {each} bytes");
    }
}
