//! The fake's resources follow from what was done to them.

use bonafide_sdk::testing::EnvelopeState;
use bonafide_sdk::types::EnvelopeStatus;
use http::Method;
use serde_json::{Value, json};

use crate::fake_http::{HOUR, MINUTE, RequestExt, Wire};

async fn event_types(wire: &Wire) -> Vec<Value> {
    let page = wire.get("/v1/events").received().await.json();
    page["data"].as_array().unwrap().iter().map(|event| event["type"].clone()).collect()
}

#[tokio::test]
async fn private_call_needs_a_bearer_key() {
    let wire = Wire::start().await;
    let list = || wire.anonymous(Method::GET, "/v1/envelopes");
    for request in [list(), list().bearer_auth(""), list().basic_auth("key", None::<&str>)] {
        assert_eq!(request.received().await.problem(), "401 unauthorized");
    }
    assert_eq!(list().bearer_auth("anything").received().await.status, 200);
}

#[tokio::test]
async fn envelope_keeps_what_it_was_sent_with() {
    let wire = Wire::start().await;
    let body = json!({
        "template": "tpl_1",
        "externalId": "offer",
        "dedupeOn": null,
        "recipients": [{ "email": "ada@example.com", "name": "Ada", "role": "signer" }],
        "metadata": { "team": "people" },
        "locale": "fi",
        "id": "env_mine",
        "status": "completed",
    });
    let created = wire.post("/v1/envelopes").value(body).received().await;
    let fetched = wire.get(&format!("/v1/envelopes/{}", created.text("/id"))).received().await;

    assert_eq!((&created.body, &*created.text("/id")), (&fetched.body, "env_00000001"));
    let fields =
        ["/template", "/externalId", "/status", "/recipients/0/name", "/recipients/0/role", "/metadata/team"];
    assert_eq!(fields.map(|at| fetched.text(at)), ["tpl_1", "offer", "sent", "Ada", "signer", "people"]);
}

#[tokio::test]
async fn malformed_body_is_rejected_with_its_cause() {
    let wire = Wire::start().await;
    for (path, body, cause) in [
        ("envelopes", json!([]), "`body` must be of type object"),
        ("envelopes", json!({}), "`template` is required"),
        ("envelopes", json!({ "template": "" }), "`template` is required"),
        ("envelopes", json!({ "template": 1 }), "`template` must be of type string"),
        ("envelopes", json!({ "template": "t", "recipients": [1] }), "`recipients[]` must be"),
        ("envelopes", json!({ "template": "t", "recipients": [{ "email": "ada" }] }), "not an email address"),
        ("envelopes", json!({ "template": "t", "metadata": { "a": 1 } }), "`a` must be of type string"),
        ("envelopes", json!({ "template": "t", "dedupeOn": "external_id" }), "`externalId` is required"),
        ("envelopes", json!({ "template": "t", "dedupeOn": "email" }), "`dedupeOn` must be"),
        ("signing-links", json!({ "template": "t", "dailyCap": -1 }), "`dailyCap` is outside"),
        ("webhook-endpoints", json!({ "url": "mailto:ada@example.com" }), "`url` must be"),
        ("files", json!({}), "must be multipart/form-data"),
    ] {
        let response = wire.post(&format!("/v1/{path}")).value(body).received().await;
        assert_eq!(response.problem(), "400 invalid-request");
        assert!(response.text("/detail").contains(cause), "{response:?} lacks {cause}");
    }
    assert_eq!((wire.fake.envelopes(), wire.fake.mails()), (vec![], vec![]));
}

#[tokio::test]
async fn unknown_path_or_id_is_not_found() {
    let wire = Wire::start().await;
    let sent = wire.envelope().await;
    for id in ["env_1", "env_00000000", "env_00000002", "evt_00000001", "env_99999999999999999999", "%ff", ""]
    {
        assert_eq!(
            wire.get(&format!("/v1/envelopes/{id}")).received().await.problem(),
            "404 not-found",
            "{id}"
        );
    }
    for path in [format!("{}/recipients/nobody/resend", sent.path), sent.path, "/v2".into()] {
        assert_eq!(wire.post(&path).received().await.problem(), "404 not-found", "{path}");
    }
}

#[tokio::test]
async fn last_signature_completes_the_envelope() {
    let wire = Wire::start().await;
    let sent = wire.envelope().await;

    wire.fake.sign(&sent.id, "ada@example.com").unwrap();
    let half = wire.get(&sent.path).received().await;
    let statuses = ["/status", "/recipients/0/status", "/recipients/1/status"].map(|at| half.text(at));
    assert_eq!(statuses, ["sent", "signed", "pending"]);
    let twice = wire.fake.sign(&sent.id, "ada@example.com").unwrap_err();
    assert_eq!(twice.to_string(), "ada@example.com has signed already");

    let session = wire.post(&format!("{}/sessions", sent.bo)).received().await;
    assert_eq!(wire.http.post(session.text("/url")).received().await.status, 204);
    assert_eq!(wire.get(&sent.path).received().await.text("/status"), "completed");
    assert_eq!(wire.post(&format!("{}/void", sent.path)).received().await.problem(), "409 invalid-state");
    assert_eq!(
        event_types(&wire).await,
        ["envelope.sent", "recipient.signed", "recipient.signed", "envelope.completed"]
    );
}

#[tokio::test]
async fn voided_envelope_can_no_longer_be_signed_or_resent() {
    let wire = Wire::start().await;
    let sent = wire.envelope().await;
    assert_eq!(wire.post(&format!("{}/void", sent.path)).received().await.text("/status"), "voided");

    assert!(wire.fake.sign(&sent.id, "ada@example.com").unwrap_err().to_string().ends_with("is voided"));
    for action in ["resend", "sessions"] {
        assert_eq!(
            wire.post(&format!("{}/{action}", sent.ada)).received().await.problem(),
            "409 invalid-state"
        );
    }
    assert_eq!(wire.fake.envelopes()[0].state, EnvelopeState::Voided);
    assert_eq!(event_types(&wire).await, ["envelope.sent", "envelope.voided"]);
}

#[tokio::test]
async fn template_from_an_upload_can_be_sent_once_published() {
    let wire = Wire::start().await;
    let file = wire.post("/v1/files").file(b"\r\n\r\n--not the edge\xff").received().await;
    assert_eq!((file.text("/name"), &file.json()["size"]), ("a; name=b.pdf".into(), &json!(19)));

    let from = |file: &str| wire.post("/v1/templates").value(json!({ "file": file })).received();
    assert_eq!(from("file_unknown").await.problem(), "404 not-found");
    let template = from(&file.text("/id")).await.text("/id");
    let send = || wire.post("/v1/envelopes").value(json!({ "template": template })).received();
    assert_eq!(send().await.problem(), "409 invalid-state");

    wire.post(&format!("/v1/templates/{template}/publish")).received().await;
    assert_eq!(send().await.status, 201);
}

#[tokio::test]
async fn upload_cut_short_anywhere_is_rejected() {
    let wire = Wire::start().await;
    let whole = wire.post("/v1/files").file(b"content").build().unwrap();
    let body = whole.body().unwrap().as_bytes().unwrap();
    for length in 0..body.len() - "--\r\n".len() {
        let cut = wire.post("/v1/files").file(b"").body(body[..length].to_vec());
        assert_eq!(cut.received().await.problem(), "400 invalid-request", "{length} bytes");
    }
}

#[tokio::test]
async fn signing_link_has_the_documented_default_limits() {
    let wire = Wire::start().await;
    let limits = async |body| {
        let link = wire.post("/v1/signing-links").value(body).received().await.json();
        ["perEmailPerDay", "perIpPerHour", "dailyCap"].map(|name| link[name].as_u64())
    };
    assert_eq!(limits(json!({ "template": "t" })).await, [Some(3), Some(20), None]);
    let own = json!({ "template": "t", "perEmailPerDay": 1, "perIpPerHour": 2, "dailyCap": 4 });
    assert_eq!(limits(own).await, [Some(1), Some(2), Some(4)]);
}

#[tokio::test]
async fn pages_hold_every_item_once_in_order() {
    let wire = Wire::start().await;
    for _ in 0..6 {
        wire.create().received().await;
    }
    let first = wire.get("/v1/envelopes?limit=3").received().await;
    let last =
        wire.get(&format!("/v1/envelopes?limit=3&cursor={}", first.text("/nextCursor"))).received().await;

    let ids = [&first, &last].map(|page| [0, 1, 2].map(|n| page.text(&format!("/data/{n}/id")))).concat();
    assert_eq!(ids, wire.fake.envelopes().into_iter().map(|envelope| envelope.id).collect::<Vec<_>>());
    assert_eq!((&first.json()["data"][3], &last.json()["nextCursor"]), (&Value::Null, &Value::Null));
    for query in ["limit=0", "limit=many", "cursor=made-up"] {
        assert_eq!(
            wire.get(&format!("/v1/envelopes?{query}")).received().await.problem(),
            "400 invalid-request"
        );
    }
}

#[tokio::test]
async fn events_are_delivered_to_each_endpoint_and_again_on_request() {
    let wire = Wire::start().await;
    let urls = ["https://a.example/hook", "https://b.example/hook"];
    for url in urls {
        wire.post("/v1/webhook-endpoints").value(json!({ "url": url })).received().await;
    }
    let sent = wire.envelope().await;

    let deliveries = wire.fake.take_deliveries();
    assert_eq!(deliveries.iter().map(|delivery| &delivery.url).collect::<Vec<_>>(), urls);
    let event: Value = serde_json::from_str(&deliveries[0].body).unwrap();
    assert_eq!(event["envelope"], sent.id);
    let path = format!("/v1/events/{}", event["id"].as_str().unwrap());
    assert_eq!(wire.get(&path).received().await.json(), event);

    assert_eq!(wire.post(&format!("{path}/redeliver")).received().await.status, 204);
    assert_eq!(wire.fake.take_deliveries(), deliveries);
}

#[tokio::test]
async fn only_the_unchanged_document_of_a_completed_envelope_verifies() {
    let wire = Wire::start().await;
    let sent = wire.envelope().await;
    let download = async || wire.get(&format!("{}/document", sent.path)).received().await.body;
    let verify = async |pdf: &[u8]| {
        wire.anonymous(Method::POST, "/v1/public/verify").file(pdf).received().await.json()
    };
    let unsigned = download().await;
    wire.complete(&sent.id);
    let signed = download().await;

    assert_eq!(verify(&signed).await, json!({ "valid": true, "envelope": sent.id }));
    let altered = String::from_utf8_lossy(&signed).replace("ada@", "eve@");
    for other in [&unsigned, altered.as_bytes(), &[&signed[..], b"\n"].concat(), b""] {
        assert_eq!(verify(other).await, json!({ "valid": false }));
    }
}

#[tokio::test]
async fn pdf_cross_references_point_at_its_objects() {
    let wire = Wire::start().await;
    let response = wire.get(&format!("{}/document", wire.envelope().await.path)).received().await;
    assert_eq!(response.header("content-type"), Some("application/pdf"));
    let pdf = str::from_utf8(&response.body).unwrap();
    let number_after =
        |marker| pdf.split_once(marker).unwrap().1.split_whitespace().next().unwrap().parse::<usize>();

    let table = pdf[number_after("startxref").unwrap()..].strip_prefix("xref\n0 6\n").unwrap();
    for object in 1..6 {
        let offset: usize = table[object * 20..][..10].parse().unwrap();
        assert!(pdf[offset..].starts_with(&format!("{object} 0 obj")));
    }
    let (content, rest) = pdf.split_once("stream\n").unwrap().1.split_at(number_after("/Length").unwrap());
    assert!(rest.starts_with("\nendstream"));
    assert!(content.contains(r"(b?\(\\@example.com: pending)"), "{content}");
}

#[tokio::test]
async fn declined_and_expired_envelopes_are_closed() {
    let wire = Wire::start().await;
    let (declined, expired) = (wire.envelope().await, wire.envelope().await);
    wire.fake.decline(&declined.id, "Ada@Example.com").unwrap();
    wire.fake.expire(&expired.id).unwrap();

    let shown = wire.get(&declined.path).received().await;
    let statuses = ["/status", "/recipients/0/status", "/recipients/1/status"].map(|at| shown.text(at));
    assert_eq!(statuses, ["declined", "declined", "pending"]);
    assert_eq!(wire.get(&expired.path).received().await.text("/status"), "expired");
    assert_eq!(event_types(&wire).await[2..], ["envelope.declined", "envelope.expired"]);
    for (closed, state) in [(declined, "is declined"), (expired, "is expired")] {
        let resend = wire.post(&format!("{}/resend", closed.bo)).received().await;
        assert_eq!(resend.problem(), "409 invalid-state");
        let (id, ada) = (&closed.id, "ada@example.com");
        for result in [wire.fake.sign(id, ada), wire.fake.decline(id, ada), wire.fake.expire(id)] {
            assert!(result.unwrap_err().to_string().contains(state));
        }
    }
}

#[test]
fn each_state_equals_the_status_of_its_name() {
    let pairs = [
        (EnvelopeState::Sent, EnvelopeStatus::Sent),
        (EnvelopeState::Completed, EnvelopeStatus::Completed),
        (EnvelopeState::Voided, EnvelopeStatus::Voided),
        (EnvelopeState::Declined, EnvelopeStatus::Declined),
        (EnvelopeState::Expired, EnvelopeStatus::Expired),
    ];
    for (state, own_status) in &pairs {
        assert_eq!(EnvelopeStatus::from(*state), *own_status);
        for (_, status) in &pairs {
            assert_eq!([state == status, status == state], [status == own_status; 2]);
        }
    }
}

#[tokio::test]
async fn session_works_for_an_hour_in_any_organisation() {
    let wire = Wire::start().await;
    wire.fake.organisation("key");
    let sent = wire.envelope().await;
    let open = async |recipient| wire.post(&format!("{recipient}/sessions")).received().await.text("/url");
    let (ada, bo) = (open(&sent.ada).await, open(&sent.bo).await);

    wire.fake.advance(HOUR - MINUTE);
    assert_eq!(wire.http.post(ada).received().await.status, 204);
    wire.fake.advance(MINUTE);
    assert_eq!(wire.http.post(bo).received().await.problem(), "410 session-expired");
    assert_eq!(wire.fake.envelopes()[0].state, EnvelopeStatus::Sent);
    assert_eq!(wire.http.post(open(&sent.bo).await).received().await.status, 204);
}
