//! The fake follows documents that this crate was not built from. It is given each as data, so none needs a build.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use bonafide_sdk::testing::contract::{Contract, Operation, Sampler, as_text};
use bonafide_sdk::testing::{EnvelopeState, FakeServer, Fault, Limit, Route};
use http::HeaderMap;
use serde_json::{Value, json};

use crate::codegen;

fn case(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/generator/cases").join(name)
}

/// A fake, and plain HTTP to it that validates each successful JSON response against the document.
struct Follower {
    fake: FakeServer,
    contract: &'static Contract,
    document: Value,
    http: reqwest::Client,
    sampler: RefCell<Sampler>,
}

#[derive(Debug)]
struct Checked {
    status: u16,
    headers: HeaderMap,
    json: Value,
}

impl Follower {
    async fn of(path: &Path) -> Self {
        let generated = codegen::generate(path).unwrap();
        let contract = Contract::parse(&codegen::fake::contract(&generated));
        let contract = &*Box::leak(Box::new(contract.unwrap()));
        let options = serde_saphyr::options! { budget: None, strict_booleans: true };
        let mut document =
            serde_saphyr::from_slice_with_options(&std::fs::read(path).unwrap(), options).unwrap();
        spell_out_nullable(&mut document);
        let http = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(60)).build().unwrap();
        Self {
            fake: FakeServer::following(contract).await,
            contract,
            document,
            http,
            sampler: RefCell::default(),
        }
    }

    async fn of_yaml(yaml: &str) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("openapi: 3.1.0\n{yaml}")).unwrap();
        Self::of(file.path()).await
    }

    /// `line` is a method, a path as the document has it with values in the braces, and perhaps a key.
    async fn try_send(&self, line: &str, body: &Value) -> Result<Checked> {
        let [method, target, key @ ..] = &line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let url = format!("{}{}{}", self.fake.uri(), self.contract.base_path, target.replace(['{', '}'], ""));
        let mut request = self.http.request(method.parse()?, url).bearer_auth("key");
        request = key.iter().fold(request, |request, key| request.header("idempotency-key", *key));
        let path = target.split('?').next().unwrap().replace(['{', '}'], "");
        let operation = self.contract.find(method, &path).context("no such operation")?.0;
        if !body.is_null() {
            request = request.header("content-type", "application/json").body(body.to_string());
        } else if let (Some(media_type), None) = (operation.body.media_types.first(), operation.body.json) {
            let part =
                |name| format!("--b\r\ncontent-disposition: form-data; name={name}; filename=a\r\n\r\n\r\n");
            let form = String::from_iter(operation.body.files.iter().map(part)) + "--b--";
            request = request.header("content-type", format!("{media_type}; boundary=b")).body(form);
        }
        let response = request.send().await?;
        let (status, headers) = (response.status(), response.headers().clone());
        let json = serde_json::from_slice(&response.bytes().await?).unwrap_or_default();

        if status.is_success() {
            let listed = &self.document["paths"][&operation.path][method.to_lowercase()];
            let response =
                listed["responses"].get(status.as_str()).context(format!("unlisted status {status}"))?;
            let response =
                response["$ref"].as_str().and_then(|it| self.document.pointer(&it[1..])).unwrap_or(response);
            if let Some(schema) =
                response["content"]["application/json"].get("schema").filter(|_| status != 204)
            {
                let root = json!({ "allOf": [schema], "components": self.document.get("components").unwrap_or(&json!({})) });
                let validator =
                    jsonschema::draft202012::options().should_validate_formats(true).build(&root)?;
                validator
                    .validate(&json)
                    .map_err(|error| anyhow!("at {}: {error}", error.instance_path()))?;
            }
        }
        Ok(Checked { status: status.as_u16(), headers, json })
    }

    async fn send(&self, line: &str, body: Value) -> Checked {
        self.try_send(line, &body).await.unwrap_or_else(|error| panic!("{line}: {error}"))
    }

    async fn get(&self, target: &str) -> Value {
        let response = self.send(&format!("GET {target}"), Value::Null).await;
        assert_eq!(response.status, 200, "{target}: {}", response.json);
        response.json
    }

    /// Calls an operation with the least that it takes, after creating whatever its path names.
    async fn call(&self, operation: &Operation) -> Result<Checked> {
        let (mut target, mut parent) = (String::new(), Value::Null);
        for part in operation.path.split('/').skip(1) {
            if let Some(placeholder) = part.strip_prefix('{') {
                parent = match self.contract.find("POST", &target.replace(['{', '}'], "")) {
                    Some((create, _)) => self.call_at(create, &target).await?.json,
                    None => parent[target.rsplit('/').next().unwrap()][0].clone(),
                };
                let objects =
                    [&parent].into_iter().chain(parent.as_object().into_iter().flat_map(|it| it.values()));
                let fields = objects.filter_map(Value::as_object).flatten();
                let is_id = |name: &str| name == "id" || placeholder.trim_end_matches('}').ends_with(name);
                let id = fields.filter(|(name, _)| is_id(name)).find_map(|(_, id)| as_text(id));
                target += &format!("/{{{}}}", id.unwrap_or("1".into()));
            } else {
                target += &format!("/{part}");
            }
        }
        self.call_at(operation, &target).await
    }

    async fn call_at(&self, operation: &Operation, target: &str) -> Result<Checked> {
        let body = operation.body.json.map(|schema| self.sampler.borrow_mut().make_up(&schema));
        let response =
            self.try_send(&format!("{} {target}", operation.method), &body.unwrap_or_default()).await?;
        ensure!(response.status < 300, "{target}: {}", response.json);
        Ok(response)
    }

    /// What went wrong in calling every operation. Lists come last, so that they have items.
    async fn tour(&self) -> Vec<String> {
        let mut operations: Vec<_> = self.contract.operations.iter().collect();
        operations.sort_by_key(|operation| operation.method == "GET");
        let mut failures = Vec::new();
        for operation in operations {
            failures.extend(
                self.call(operation).await.err().map(|error| format!("{}: {error:#}", operation.name)),
            );
        }
        failures
    }
}

/// OpenAPI 3.0's `nullable`, as JSON Schema says it.
fn spell_out_nullable(node: &mut Value) {
    match node {
        Value::Array(items) => items.iter_mut().for_each(spell_out_nullable),
        Value::Object(fields) => {
            fields.values_mut().for_each(spell_out_nullable);
            if fields.get("nullable") == Some(&Value::Bool(true)) {
                *node = json!({ "anyOf": [node.take(), { "type": "null" }] });
            }
        }
        _ => {}
    }
}

fn offer(external_id: &str, dedupe_on: &str) -> Value {
    json!({
        "source": "template", "templateId": "tpl_1", "externalId": external_id, "dedupeOn": dedupe_on,
        "signers": [{ "email": "ada@example.com", "name": "Ada" }, { "email": "bo@example.com", "name": "Bo" }],
        "metadata": { "team": "people" },
    })
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no string"))
}

#[tokio::test]
async fn every_operation_gets_a_response_that_its_schema_allows() {
    let signatures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/generator/fixture/signatures.yaml");
    for path in [case("vendor_like.json"), case("paging.json"), signatures] {
        assert_eq!(Follower::of(&path).await.tour().await, [""; 0], "{}", path.display());
    }
}

/// `DOCUMENTS=<folder> cargo test --test generator -- --ignored --nocapture folder`
#[tokio::test]
#[ignore = "needs a folder of OpenAPI documents"]
async fn every_operation_in_a_folder_gets_a_response_that_its_schema_allows() {
    let folder = std::fs::read_dir(std::env::var_os("DOCUMENTS").expect("set DOCUMENTS")).unwrap();
    let mut failed = 0;
    for path in folder.map(|entry| entry.unwrap().path()) {
        if path.extension().is_some_and(|it| it == "json" || it == "yaml") {
            let follower = Follower::of(&path).await;
            let (failures, all) = (follower.tour().await, follower.contract.operations.len());
            println!("{}: {} of {all} operations {failures:#?}", path.display(), all - failures.len());
            failed += failures.len();
        }
    }
    assert_eq!(failed, 0);
}

#[tokio::test]
async fn created_resource_echoes_its_fields_and_comes_back_unchanged() {
    let server = Follower::of(&case("vendor_like.json")).await;
    let first = server.send("POST /v1/envelopes", offer("a", "none")).await;
    let second = server.send("POST /v1/envelopes", offer("a", "none")).await.json;

    let sent = &first.json;
    let shown =
        ["/externalId", "/status", "/object", "/signers/1/name"].map(|at| text(sent.pointer(at).unwrap()));
    assert_eq!((first.status, shown), (201, ["a", "sent", "envelope", "Bo"]));
    assert_eq!((sent.get("templateId"), &sent["signers"][0]["signedAt"]), (None, &Value::Null));
    let ids =
        [sent, &second].map(|it| [&it["id"], &it["signers"][0]["id"], &it["signers"][1]["id"]].map(text));
    assert_eq!(BTreeSet::from_iter(ids.as_flattened()).len(), 6);

    server.fake.advance(Duration::from_secs(60));
    assert_eq!(server.get(&format!("/v1/envelopes/{{{}}}", ids[0][0])).await, *sent);
    assert_eq!(server.get("/v1/envelopes").await["data"], json!([sent, second]));
    assert_eq!(server.send("GET /v1/envelopes/{other}", Value::Null).await.status, 404);
    server.fake.organisation("key");
    assert_eq!(server.get("/v1/envelopes").await["data"], json!([]));
}

#[tokio::test]
async fn deduplication_takes_only_the_documents_own_value() {
    for (document, own, other) in [
        ("vendor_like.json", "external_id", "externalId"),
        ("vendor_like_other_dedupe.json", "externalId", "external_id"),
    ] {
        let server = Follower::of(&case(document)).await;
        let body = |dedupe_on| {
            let mut body = offer("a", dedupe_on);
            body["template"] = "tpl_1".into();
            body
        };
        let (first, second) = (
            server.send("POST /v1/envelopes", body(own)).await,
            server.send("POST /v1/envelopes", body(own)).await,
        );
        assert_eq!((first.status, second.status, &second.json), (201, 200, &first.json));
        assert_eq!(second.headers["x-deduplicated"], "true");
        let rejected = server.send("POST /v1/envelopes", body(other)).await;
        assert!(
            rejected.status == 400 && text(&rejected.json["detail"]).contains("`dedupeOn` must be one of")
        );
        assert_eq!(server.fake.envelopes().len(), 1);
    }
}

#[tokio::test]
async fn request_that_the_document_forbids_is_rejected_with_its_cause() {
    let server = Follower::of(&case("vendor_like.json")).await;
    for (field, value, cause) in [
        ("signers", json!([{ "email": "ada@example.com" }]), "`name` is required"),
        ("signers", json!([]), "`signers` is outside the document's bounds or format"),
        ("expiresAt", json!("soon"), "`expiresAt` is outside the document's bounds or format"),
        ("templateId", json!(1), "`templateId` must be of type string"),
        ("externalId", Value::Null, "`externalId` is required"),
    ] {
        let mut body = offer("a", "external_id");
        body[field] = value;
        let rejected = server.send("POST /v1/envelopes", body).await;
        assert_eq!((rejected.status, text(&rejected.json["detail"])), (400, cause));
    }
    assert_eq!(server.fake.mails(), []);
}

#[tokio::test]
async fn keys_faults_limits_and_records_hold_under_another_document() {
    let server = Follower::of(&case("vendor_like.json")).await;
    let fake = &server.fake;
    fake.inject(Fault::lost_answer().on(Route::CreateEnvelope));
    assert!(server.try_send("POST /v1/envelopes k", &offer("a", "none")).await.is_err());
    let sent = server.send("POST /v1/envelopes k", offer("a", "none")).await;
    assert_eq!(sent.headers["idempotent-replayed"], "true");
    let (id, bo) = (text(&sent.json["id"]), text(&sent.json["signers"][1]["id"]));
    let status =
        async |line: &str| server.send(&line.replace("ID", id).replace("BO", bo), json!({})).await.status;

    let patch = &server.contract.find("PATCH", "/v1/envelopes/1").unwrap().0.name;
    fake.inject(Fault::status(503).on_operation(patch));
    fake.set_rate_limit(Limit::Verify, 0, Duration::from_secs(60));
    for (line, expected) in [
        ("POST /v1/envelopes/{ID}/signers/{BO}/resend", 204),
        ("POST /v1/envelopes/{ID}/signers/{BO}/resend", 429),
        ("POST /v1/envelopes/{ID}/signers/{nobody}/sessions", 404),
        ("PATCH /v1/envelopes/{ID} k", 503),
        ("PATCH /v1/envelopes/{ID} k", 422),
        ("POST /v1/public/verify", 429),
        ("POST /v1/envelopes/{ID}/void", 200),
        ("POST /v1/envelopes/{ID}/void", 409),
    ] {
        assert_eq!(status(line).await, expected, "{line}");
    }

    let [record] = &fake.envelopes()[..] else { panic!("{:?}", fake.envelopes()) };
    assert_eq!((&*record.id, &*record.template, &*record.recipients[1].id), (id, "tpl_1", bo));
    assert_eq!((record.state, &*record.metadata["team"]), (EnvelopeState::Voided, "people"));
    let mailed: Vec<_> = fake.mails().into_iter().map(|mail| mail.to).collect();
    assert_eq!(mailed, ["ada@example.com", "bo@example.com", "bo@example.com"]);
    server.send("POST /v1/envelopes", offer("b", "none")).await;
    assert_eq!(
        server.get("/v1/envelopes?status=draft&status=voided").await["data"].as_array().unwrap().len(),
        1
    );
}

#[tokio::test]
async fn signing_declining_and_expiry_work_in_another_documents_fields() {
    let server = Follower::of(&case("vendor_like.json")).await;
    let send = async || server.send("POST /v1/envelopes", offer("a", "none")).await.json;
    let (fake, sent) = (&server.fake, [send().await, send().await, send().await]);
    let [signed, declined, expired] = sent.each_ref().map(|it| text(&it["id"]));
    let path = format!("/v1/envelopes/{{{signed}}}");

    fake.sign(signed, "ada@example.com").unwrap();
    let half = server.get(&path).await;
    let has_signed = [0, 1].map(|n| half["signers"][n]["signedAt"].is_string());
    assert_eq!((text(&half["status"]), has_signed), ("sent", [true, false]));
    let bo = text(&half["signers"][1]["id"]);
    let session = server.send(&format!("POST {path}/signers/{{{bo}}}/sessions"), Value::Null).await.json;
    assert_eq!(server.http.post(text(&session["url"])).send().await.unwrap().status(), 204);
    assert_eq!(server.get(&path).await["status"], "completed");

    fake.decline(declined, "bo@example.com").unwrap();
    fake.expire(expired).unwrap();
    let states: Vec<_> = fake.envelopes().iter().map(|envelope| envelope.state).collect();
    assert_eq!(states, [EnvelopeState::Completed, EnvelopeState::Declined, EnvelopeState::Expired]);
    // The document lists no such status, and any that it does list would be untrue.
    let shown = fake.client().envelopes().get(declined).await.unwrap();
    assert_eq!(shown.status.as_ref().unwrap().as_str(), "declined");
    // Three were sent, two people signed, and three were closed.
    assert_eq!(server.get("/v1/events").await["data"].as_array().unwrap().len(), 8);
}

#[tokio::test]
async fn rules_of_signing_use_the_documents_own_words() {
    let server = Follower::of_yaml(
        "
components:
  schemas:
    Envelope:
      properties:
        id: {type: integer}
        state: {enum: [DRAFT, CANCELED, IN_PROGRESS, COMPLETE]}
        parties: {items: {properties: {email_address: {type: string}, state: {enum: [SIGNED, WAITING]}}}}
    Event:
      properties: {id: {type: string}, type: {enum: [envelope_sent, signer_signed, envelope_complete, envelope_canceled]}}
  responses:
    Envelope: {content: {application/json: {schema: {$ref: '#/components/schemas/Envelope'}}}}
paths:
  /envelopes:
    post:
      requestBody: {content: {application/json: {schema: {$ref: '#/components/schemas/Envelope'}}}}
      responses: {'201': {$ref: '#/components/responses/Envelope'}}
  /envelopes/{id}:
    get: {responses: {'200': {$ref: '#/components/responses/Envelope'}}}
  /envelopes/{id}/cancel:
    post: {responses: {'200': {$ref: '#/components/responses/Envelope'}}}
  /events:
    get: {responses: {'200': {content: {application/json: {schema: {items: {$ref: '#/components/schemas/Event'}}}}}}}
  /webhook_endpoints:
    post:
      requestBody: {content: {application/json: {schema: {properties: {url: {type: string}}}}}}
      responses: {'201': {}}",
    )
    .await;
    let envelope = |id, state, ada| json!({ "id": id, "state": state, "parties": [{ "email_address": "ada@example.com", "state": ada }] });
    let offer = || json!({ "parties": [{ "email_address": "ada@example.com" }] });
    server.send("POST /webhook_endpoints", json!({ "url": "https://app.example/hook" })).await;

    assert_eq!(server.send("POST /envelopes", offer()).await.json, envelope(1, "IN_PROGRESS", "WAITING"));
    server.fake.sign("1", "ada@example.com").unwrap();
    assert_eq!(server.get("/envelopes/{1}").await, envelope(1, "COMPLETE", "SIGNED"));
    server.send("POST /envelopes", offer()).await;
    let cancelled = server.send("POST /envelopes/{2}/cancel", Value::Null).await.json;
    assert_eq!(
        (cancelled, server.fake.envelopes()[1].state),
        (envelope(2, "CANCELED", "WAITING"), EnvelopeState::Voided)
    );

    let events = server.get("/events").await;
    let types: Vec<_> = events.as_array().unwrap().iter().map(|event| text(&event["type"])).collect();
    assert_eq!(
        types,
        ["envelope_sent", "signer_signed", "envelope_complete", "envelope_sent", "envelope_canceled"]
    );
    let delivered = server.fake.take_deliveries().into_iter().map(|it| it.body.parse::<Value>().unwrap());
    assert_eq!(Value::from_iter(delivered), events);
}

#[tokio::test]
async fn what_cannot_be_modelled_fails_with_a_clear_message() {
    let server = Follower::of(&case("vendor_like.json")).await;
    let sent = server.send("POST /v1/envelopes", offer("a", "none")).await.json;
    let (fake, id) = (&server.fake, text(&sent["id"]));
    let backwards = server.send(&format!("GET /v1/envelopes?endingBefore={id}"), Value::Null).await;
    assert!(
        backwards.status == 501 && text(&backwards.json["detail"]).contains("the parameter `endingBefore`")
    );

    assert_eq!(server.send("GET /v1/envelopes?status[not]=sent", Value::Null).await.status, 501);

    let without_envelopes = Follower::of(&case("paging.json")).await.fake;
    let calls: [(&dyn Fn(), _); 3] = [
        (&|| drop(fake.take_deliveries()), "has no `Route::CreateWebhookEndpoint`"),
        (&|| fake.inject(Fault::status(503).on(Route::PublishTemplate)), "this OpenAPI document lacks"),
        (&|| drop(without_envelopes.mails()), "has no `Route::CreateEnvelope`"),
    ];
    for (call, expected) in calls {
        let panic = std::panic::catch_unwind(std::panic::AssertUnwindSafe(call)).unwrap_err();
        let message =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        assert!(message.unwrap().contains(expected), "{message:?}");
    }
}

#[tokio::test]
async fn deeply_nested_union_is_checked_and_echoed() {
    let rule = "{$ref: '#/components/schemas/Rule'}";
    let json = format!("{{content: {{application/json: {{schema: {rule}}}}}}}");
    let server = Follower::of_yaml(&format!(
        "
components:
  schemas:
    Rule: {{anyOf: [{{properties: {{not: {rule}}}}}, {{properties: {{not: {rule}, why: {{type: string}}}}}}]}}
paths:
  /check: {{post: {{requestBody: {json}, responses: {{'200': {json}}}}}}}"
    ))
    .await;
    let nested = (0..60).fold(json!({ "why": "so" }), |inner, _| json!({ "not": inner }));
    assert_eq!(server.send("POST /check", nested.clone()).await.json, nested);
}

/// A document with one collection, whose list has this parameter and these fields beside `data`.
fn notes(parameter: &str, page_fields: &str) -> String {
    format!(
        "
servers: [{{url: 'https://api.example/v2'}}]
components:
  schemas:
    Note:
      type: object
      required: [id]
      properties: {{id: {{type: string, pattern: '^n_[0-9a-z]{{12}}$'}}, text: {{type: string}}, status: {{enum: [OPEN, ARCHIVED]}}}}
  responses:
    One:
      content: {{application/json: {{schema: {{properties: {{note: {{$ref: '#/components/schemas/Note'}}}}}}}}}}
paths:
  /notes/{{id}}:
    get: {{responses: {{'200': {{$ref: '#/components/responses/One'}}}}}}
    put:
      requestBody: {{content: {{application/json: {{schema: {{}}}}}}}}
      responses: {{'200': {{$ref: '#/components/responses/One'}}}}
    delete: {{responses: {{'204': {{}}}}}}
  /notes/{{id}}/archive:
    post: {{responses: {{'204': {{}}}}}}
  /notes:
    post:
      requestBody: {{content: {{application/json: {{schema: {{}}}}}}}}
      responses: {{'200': {{$ref: '#/components/responses/One'}}}}
    get:
      parameters: [{{in: query, name: per_page, schema: {{type: integer, default: 2}}}}, {{in: query, {parameter}}}]
      responses:
        '200':
          content:
            application/json:
              schema:
                properties: {{data: {{type: array, items: {{$ref: '#/components/schemas/Note'}}}}, {page_fields}}}"
    )
}

#[tokio::test]
async fn wrapped_resource_is_updated_acted_on_and_deleted() {
    let server =
        Follower::of_yaml(&notes("name: cursor, schema: {type: string}", "nextCursor: {type: string}")).await;
    let created = server.send("POST /notes", json!({ "text": "old" })).await.json;
    let (id, path) = (&created["note"]["id"], format!("/notes/{{{}}}", text(&created["note"]["id"])));

    server.send(&format!("PUT {path}"), json!({ "text": "new" })).await;
    server.send(&format!("POST {path}/archive"), Value::Null).await;
    assert_eq!(server.get(&path).await, json!({ "note": { "id": id, "text": "new", "status": "ARCHIVED" } }));
    assert_eq!(server.send(&format!("DELETE {path}"), Value::Null).await.status, 204);
    assert_eq!(server.send(&format!("GET {path}"), Value::Null).await.status, 404);
    assert_eq!(server.get("/notes").await, json!({ "data": [] }));
}

#[tokio::test]
async fn list_is_paged_in_the_documents_own_way() {
    /// The query that follows a page, which is the `n`th.
    type Following = fn(&Value, usize) -> Option<String>;
    let ways: [(&str, &str, Following); _] = [
        (
            "name: cursor, schema: {type: string}",
            "meta: {properties: {next_cursor: {type: string}}}",
            |page, _| Some(format!("cursor={}", page["meta"]["next_cursor"].as_str()?)),
        ),
        ("name: unused, schema: {type: string}", "next_url: {type: [string, 'null']}", |page, _| {
            Some(page["next_url"].as_str()?.split_once("/v2/notes?")?.1.into())
        }),
        ("name: starting_after, schema: {type: string}", "has_more: {type: boolean}", |page, _| {
            (page["has_more"] == true).then(|| format!("starting_after={}", text(&page["data"][1]["id"])))
        }),
        ("name: offset, schema: {type: integer}", "total_count: {type: integer}", |page, n| {
            (page["total_count"].as_u64()? > 2 * n as u64).then(|| format!("offset={}", 2 * n))
        }),
        (
            "name: page, style: deepObject, schema: {properties: {after: {type: string}}}",
            "nextCursor: {type: [string, 'null']}",
            |page, _| Some(format!("page[after]={}", page["nextCursor"].as_str()?)),
        ),
        ("name: page, schema: {type: integer, default: 1}", "total_pages: {type: integer}", |page, n| {
            (page["total_pages"] != n).then(|| format!("page={}", n + 1))
        }),
    ];
    for (parameter, page_fields, following) in ways {
        let server = Follower::of_yaml(&notes(parameter, page_fields)).await;
        for text in ["a", "b", "c", "d", "e"] {
            server.send("POST /notes", json!({ "text": text })).await;
        }
        let (mut pages, mut query) = (Vec::new(), Some(String::new()));
        while let Some(asked) = query.filter(|_| pages.len() < 5) {
            let page = server.get(&format!("/notes?{asked}")).await;
            pages.push(
                page["data"].as_array().unwrap().iter().map(|note| text(&note["text"])).collect::<String>(),
            );
            query = following(&page, pages.len());
        }
        assert_eq!(pages, ["ab", "cd", "e"], "{parameter}");
    }
}

#[tokio::test]
async fn list_goes_on_after_an_item_that_was_deleted_meanwhile() {
    let server = Follower::of_yaml(&notes(
        "name: starting_after, schema: {type: string}",
        "has_more: {type: boolean}",
    ))
    .await;
    let first = server.send("POST /notes", json!({})).await.json;
    let second = server.send("POST /notes", json!({})).await.json;
    let id = text(&first["note"]["id"]);
    server.send(&format!("DELETE /notes/{{{id}}}"), Value::Null).await;
    assert_eq!(server.get(&format!("/notes?starting_after={id}")).await["data"], json!([second["note"]]));
}
