//! Sends thousands of envelopes through a faulty server, stops halfway, and starts again from the top.
//!
//! Nobody is mailed twice, and the job keeps no record of its own: each row's id makes the server the record.

use std::collections::HashSet;

use bonafide_sdk::testing::{FakeServer, Fault};
use bonafide_sdk::types::CreateEnvelope;
use bonafide_sdk::{Client, Report};
use indicatif::ProgressBar;

async fn send_handbook(client: &Client, staff: &[(u32, String)]) -> Report {
    // The id names the document as well as the person, so that next year's handbook is sent too.
    let rows = staff.iter().map(|(number, email)| {
        (format!("handbook-v7-{number}"), CreateEnvelope::new("tpl_handbook").recipients([email]))
    });
    let bar = ProgressBar::new(staff.len() as u64);
    client.envelopes().create_many(rows).report_with(|_, _| bar.inc(1)).await
}

#[tokio::main]
async fn main() {
    let fake = FakeServer::start().await;
    fake.inject(Fault::status(503).at_rate(0.03));
    fake.inject(Fault::lost_answer().at_rate(0.03));
    fake.inject(Fault::status(500).after_work().at_rate(0.01));
    let mut staff: Vec<_> =
        (1..=2000).map(|number| (number, format!("employee{number}@example.com"))).collect();
    staff[1500].1 = "no address".into();

    println!("Interrupted run: {}", send_handbook(&fake.client(), &staff[..800]).await);
    let report = send_handbook(&fake.client(), &staff).await;
    println!("Full run: {report}");
    for (id, error) in report.failed.iter().chain(&report.in_doubt) {
        println!("{id}: {error}");
    }

    let (mails, requests) = (fake.mails(), fake.request_count());
    let people: HashSet<_> = mails.iter().map(|mail| &mail.to).collect();
    println!("The server sent {} mails to {} people, in {requests} requests", mails.len(), people.len());
}
