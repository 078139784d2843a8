//! Each example runs as a user would run it, and does what it says.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Output, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use bonafide_sdk::Client;
use bonafide_sdk::testing::FakeServer;
use bonafide_sdk::types::CreateEnvelope;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::time::timeout;

const PATIENCE: Duration = Duration::from_secs(120);

/// Each example's executable, by name. Cargo is asked, since `cargo test --test api` alone would leave them
/// missing or stale.
pub static EXAMPLES: LazyLock<BTreeMap<String, PathBuf>> = LazyLock::new(|| {
    let mut cargo = std::process::Command::new(env!("CARGO"));
    // With a test among the targets, the dependencies are those that are built already.
    cargo.args([
        "build",
        "--examples",
        "--test=api",
        "--offline",
        "--message-format=json-render-diagnostics",
    ]);
    // Cargo sets these for a test. Build scripts that watch them would run again, and again after that.
    for (name, _) in std::env::vars_os() {
        if name
            .to_str()
            .is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        {
            cargo.env_remove(name);
        }
    }
    let messages = stdout(cargo.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap());
    let executable = |line| {
        let message: Value = serde_json::from_str(line).ok()?;
        Some((message["target"]["name"].as_str()?.into(), message["executable"].as_str()?.into()))
    };
    messages.lines().filter_map(executable).collect()
});

fn stdout(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The example, in an environment that has an API key and names `real` as the API.
fn example(name: &str, real: &FakeServer) -> Command {
    let mut command = Command::new(&EXAMPLES[name]);
    command.env("BONA_FIDE_API_KEY", "key").env("BONA_FIDE_BASE_URL", real.uri()).kill_on_drop(true);
    command
}

async fn finish(command: &mut Command) -> Output {
    timeout(PATIENCE, command.output()).await.unwrap().unwrap()
}

/// What the example prints. It must leave the API that the environment names alone.
async fn run(name: &str) -> String {
    let real = FakeServer::start().await;
    let printed = stdout(finish(&mut example(name, &real)).await);
    assert_eq!(real.request_count(), 0, "{name} used the environment's API without --live");
    printed
}

#[track_caller]
fn assert_in_order(printed: &str, expected: &[&str]) {
    let mut rest = printed;
    for text in expected {
        rest = rest.split_once(text).unwrap_or_else(|| panic!("no `{text}` in its place in:\n{printed}")).1;
    }
}

fn line_after<'a>(printed: &'a str, label: &str) -> &'a str {
    printed
        .lines()
        .find_map(|line| line.strip_prefix(label))
        .unwrap_or_else(|| panic!("no `{label}` in:\n{printed}"))
}

#[tokio::test]
async fn send_envelope_ends_with_one_envelope() {
    let expected = [
        "env_00000001, attempts: 2",
        "env_00000001, replayed: true",
        "env_00000001, deduplicated: true",
        "idempotency-key-reused",
        "Envelopes that exist: 1\n",
    ];
    assert_in_order(&run("send_envelope").await, &expected);
}

#[tokio::test]
async fn send_envelope_goes_live_only_with_the_flag_and_a_recipient() {
    let real = FakeServer::start().await;
    assert!(!finish(example("send_envelope", &real).arg("--live")).await.status.success());
    assert_eq!(real.request_count(), 0);

    for expected in ["deduplicated: false", "deduplicated: true"] {
        let live = finish(example("send_envelope", &real).args(["--live", "tpl_9", "me@example.com"])).await;
        assert_in_order(&stdout(live), &[expected]);
    }
    assert_eq!(real.mails().iter().map(|mail| &mail.to).collect::<Vec<_>>(), ["me@example.com"]);
}

#[tokio::test]
async fn job_queue_sends_a_repeated_job_once_and_dead_letters_a_bad_one() {
    let printed = run("job_queue").await;
    for expected in
        ["offer-1: sent", "offer-1: was sent already", "offer-2: dead letter", "Envelopes that exist: 1\n"]
    {
        assert_in_order(&printed, &[expected]);
    }
    assert_in_order(&printed, &["envelopes.create_once 500 retry: 1"]);
}

#[tokio::test]
async fn sign_and_download_saves_a_pdf_that_verifies() {
    let printed = run("sign_and_download").await;
    let path = line_after(&printed, "Saved ");
    let pdf = std::fs::read_to_string(path).unwrap();
    std::fs::remove_file(path).unwrap();

    assert_in_order(&pdf, &["%PDF-", "ada@example.com: signed", "%%EOF"]);
    assert_eq!(line_after(&printed, "Valid: "), "true");
}

#[tokio::test]
async fn handle_errors_meets_every_action() {
    let expected = [
        ["A bad address: fix", "invalid-request"],
        ["A rate limit: retry_later", "600s"],
        ["A lost response: resume", "Resumed as env_00000001"],
        ["A reused id: check", "recipients.email"],
        ["An unreadable response: done", "took effect"],
        ["A spent plan: halt", "plan-limit"],
        ["Envelopes that exist: ", "3\n"],
    ];
    assert_in_order(&run("handle_errors").await, expected.as_flattened());
}

#[tokio::test]
async fn webhooks_acts_once_and_never_on_a_forgery() {
    let printed = run("webhooks").await;
    assert_in_order(
        &printed,
        &[
            "evt_made_up: not accepted",
            "evt_00000003: env_00000001 is signed",
            "evt_00000003: handled before",
        ],
    );
    assert_eq!(printed.matches("onboarding starts").count(), 1);
}

#[tokio::test]
async fn rate_limits_shows_headers_a_paced_burst_and_a_429() {
    let expected =
        ["29 of 30 left, for 60s", "20 calls took 20 requests", "Used up: ", "429", "allowed again in"];
    assert_in_order(&run("rate_limits").await, &expected);
}

#[tokio::test]
async fn wiremock_shows_a_replay_a_rejection_and_a_wait() {
    let printed = run("wiremock").await;
    assert_in_order(
        &printed,
        &["503: env_1, attempts: 2, replayed: true", "422: fix, attempts: 1", "429: ", "239"],
    );
    let waited = line_after(&printed, "429: waited ");
    assert!(waited.ends_with(" s, attempts: 2") && !waited.starts_with('0'), "{waited}");
}

#[tokio::test]
async fn json_schema_prints_a_schema_that_judges_a_body() {
    let schema: Value = serde_json::from_str(&run("json_schema").await).unwrap();
    let body = CreateEnvelope::new("tpl_1").external_id("offer");
    assert!(jsonschema::is_valid(&schema, &serde_json::to_value(body).unwrap()));
    assert!(!jsonschema::is_valid(&schema, &serde_json::json!({ "externalId": "offer" })));
}

#[tokio::test]
async fn fake_server_prints_its_url_first_and_keeps_serving() {
    let real = FakeServer::start().await;
    let mut server =
        example("fake_server", &real).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let url = timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap();
    assert!(url.starts_with("http://127.0.0.1:"), "{url}");

    let client = Client::builder().api_key("any").base_url(url).build().unwrap();
    let sent = client.envelopes().create(CreateEnvelope::new("tpl_1")).await.unwrap();
    assert_eq!(client.envelopes().get(&sent.id).await.unwrap().id, sent.id);
    assert_eq!(server.try_wait().unwrap(), None);
}
