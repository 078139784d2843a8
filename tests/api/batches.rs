//! Batches of any calls, and their reports. `simulation/halts.rs` has when they halt.

use std::time::Duration;
use std::{fs, io};

use bonafide_sdk::testing::{EnvelopeState, FakeServer, Fault};
use bonafide_sdk::types::{CreateEnvelope, Envelope};
use bonafide_sdk::{ErrorKind, RetryPolicy};
use futures_util::TryStreamExt;
use serde_json::json;
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;
use tracing::{Dispatch, Level};
use tracing_subscriber::fmt::format::FmtSpan;

use crate::wire::{Wire, answer, offer, problem};

async fn fake_with(envelopes: usize) -> (FakeServer, Vec<String>) {
    let fake = FakeServer::in_memory();
    let report = fake.client().envelopes().create_many((0..envelopes).map(|id| (id, offer()))).report().await;
    assert_eq!(report.created, envelopes);
    let ids = fake.envelopes().into_iter().map(|envelope| envelope.id).collect();
    (fake, ids)
}

#[tokio::test(start_paused = true)]
async fn batch_voids_through_faults_and_names_the_row_that_failed() {
    let (fake, mut ids) = fake_with(500).await;
    ids.insert(250, "env_missing".into());
    fake.inject(Fault::status(503).times(40));
    fake.inject(Fault::lost_answer().times(40));
    let client = fake.client();

    let report = client.batch(ids.iter().map(|id| (id, client.envelopes().void(id)))).report().await;
    assert_eq!(report.to_string(), "500 succeeded, 1 failed, 0 in doubt");
    assert_eq!(report.failed[0].0, "env_missing");
    assert!(fake.envelopes().iter().all(|envelope| envelope.state == EnvelopeState::Voided));
}

#[tokio::test]
async fn batch_that_a_list_feeds_saves_every_file_and_can_be_spawned() {
    let ((fake, ids), folder) = (fake_with(250).await, tempfile::tempdir().unwrap());
    let (client, envelopes, path) = (fake.client(), fake.client().envelopes(), folder.path().to_owned());
    let save = move |Envelope { id, .. }| {
        let file = path.join(format!("{id}.pdf"));
        (id.clone(), envelopes.download(id).save_to(file))
    };

    let batch = client.batch(client.envelopes().list().items().map_ok(save));
    assert_eq!(tokio::spawn(batch.report()).await.unwrap().succeeded(), 250);
    for id in ids {
        assert!(fs::read_to_string(folder.path().join(format!("{id}.pdf"))).unwrap().contains(&id));
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 250);
}

#[tokio::test(start_paused = true)]
async fn each_row_has_its_own_setters_and_its_own_tenant() {
    let fake = FakeServer::in_memory();
    let rows = ["north", "south"].map(|name| {
        (name, fake.organisation(name).envelopes().create_once("offer-1", offer()).header("x-office", name))
    });
    assert_eq!(fake.client().batch(rows).report().await.created, 2);
    for request in fake.requests() {
        let office = request.headers["x-office"].to_str().unwrap();
        assert_eq!(request.headers["authorization"], format!("Bearer {office}"));
    }
}

#[tokio::test]
async fn read_that_gave_no_result_has_failed_whatever_the_server_did() {
    let wire = Wire::serving([answer(200, r#"{"id":["not text"]}"#), answer(504, "")]);
    let client = wire.client();
    let reads =
        ["a", "b"].map(|id| (id, client.envelopes().get(id).retry(RetryPolicy::default().attempts(1))));
    assert_eq!(client.batch(reads).report().await.to_string(), "0 succeeded, 2 failed, 0 in doubt");
}

#[tokio::test(start_paused = true)]
async fn report_counts_conflicts_apart_and_serialises_under_its_fields_names() {
    let fake = FakeServer::in_memory();
    let (client, envelopes) = (fake.client(), fake.client().envelopes());
    for id in ["same", "changed"] {
        envelopes.create_once(id, offer()).await.unwrap();
    }
    let rows = [
        Ok(("new", offer())),
        Ok(("same", offer())),
        Ok(("changed", CreateEnvelope::new("tpl_2"))),
        Ok(("bad", offer().recipients(["no address"]))),
    ];
    let calls = rows.into_iter().chain([Err(io::Error::other("the disk is gone"))]);
    let calls = calls.map(|row| row.map(|(id, body)| (id, envelopes.create_once(id, body))));
    let report = client.batch(calls).report().await;

    let reason = "row 5 cannot be read: the disk is gone";
    let counts = "2 succeeded (1 already sent), 2 failed, 0 in doubt, 1 in conflict";
    assert_eq!(report.to_string(), format!("{counts}; halted: {reason}"));
    assert_eq!(report.in_doubt[0].1.kind(), ErrorKind::Conflict);

    fake.inject(Fault::stall(Duration::from_secs(60)));
    let lost =
        envelopes.void("env_00000001").idempotency_key("void-1").retry(RetryPolicy::default().attempts(1));
    let report = client.batch([("lost", lost)]).report().await;
    let error = &report.in_doubt[0].1;
    let row = json!({
        "id": "lost", "kind": "timeout", "outcome": "unknown", "action": error.action(), "status": null,
        "request_id": null, "idempotency_key": "void-1", "message": error.to_string(),
    });
    let expected = json!({
        "created": 0, "already_sent": 0, "failed": [], "in_doubt": [row], "halted": false, "halt_reason": null,
    });
    assert_eq!(json!(report), expected);
}

#[tokio::test]
async fn halt_is_one_warning_with_its_cause_and_each_row_has_a_span() {
    // With only one subscriber about, another test's thread could turn these events off for all.
    let _second = Dispatch::new(NoSubscriber::new());
    let log = tempfile::NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(Level::INFO).with_span_events(FmtSpan::CLOSE);
    let wire = Wire::serving([problem(401, "key-revoked")]);
    let client = wire.client();
    let batch = client.batch((0..20).map(|row| (format!("leaver-{row}"), client.envelopes().void("env_1"))));
    assert!(batch.report().with_subscriber(subscriber.with_writer(log.reopen().unwrap())).await.halted);

    let log = fs::read_to_string(log.path()).unwrap();
    let halts: Vec<_> = log.lines().filter(|line| line.contains("the batch has halted")).collect();
    let [halt] = halts[..] else { panic!("{log}") };
    for expected in ["WARN", "envelopes.void", "leaver-", "401 Unauthorized: key-revoked"] {
        assert!(halt.contains(expected) && !halt.contains("Words on"), "{halt}");
    }
    assert!(log.contains(r#"row{id="leaver-0"}:bonafide{"#), "{log}");
}
