//! Sends thousands of envelopes through a faulty server, is interrupted, and starts again from the top.
//!
//! Nobody is mailed twice, and the job keeps no record of its own: `create_once` makes the server the record.

use std::collections::HashSet;
use std::io::{IsTerminal, stderr};

use bonafide_sdk::testing::{FakeServer, Fault};
use bonafide_sdk::types::{CreateEnvelope, RecipientInput};
use bonafide_sdk::{Client, Outcome};
use futures_util::{StreamExt, stream};

const CONCURRENCY: usize = 32;

struct Employee {
    number: u32,
    email: String,
}

#[derive(Default)]
struct Report {
    created: usize,
    /// By an earlier run, or by an attempt that the server failed after doing the work.
    already_sent: usize,
    /// Not sent.
    failed: usize,
    /// Perhaps sent. Another run settles these.
    in_doubt: usize,
}

#[tokio::main]
async fn main() {
    let fake = FakeServer::start().await;
    fake.inject(Fault::status(503).at_rate(0.03));
    fake.inject(Fault::lost_answer().at_rate(0.03));
    fake.inject(Fault::status(500).after_work().at_rate(0.01));

    let mut staff: Vec<_> = (1..=2000)
        .map(|number| Employee { number, email: format!("employee{number}@example.com") })
        .collect();
    staff[1500].email = "no address".into();

    send_handbook(&fake.client(), &staff, 800).await.print("Interrupted run");
    send_handbook(&fake.client(), &staff, staff.len()).await.print("Full run");

    let mails = fake.mails();
    let people: HashSet<_> = mails.iter().map(|mail| &mail.to).collect();
    println!(
        "The server sent {} mails to {} people, in {} requests",
        mails.len(),
        people.len(),
        fake.request_count()
    );
}

/// Stops after `stop_after` results and abandons the calls in flight, as a crash would.
async fn send_handbook(client: &Client, staff: &[Employee], stop_after: usize) -> Report {
    let mut results = stream::iter(staff)
        .map(|employee| async move {
            let body = CreateEnvelope::new("tpl_handbook").recipients([RecipientInput::new(&employee.email)]);
            // The id names the document as well as the person, so that next year's handbook is sent too.
            let external_id = format!("handbook-v7-{}", employee.number);
            (employee, client.envelopes().create_once(external_id, body).await)
        })
        .buffer_unordered(CONCURRENCY)
        .take(stop_after)
        .enumerate();

    let mut report = Report::default();
    while let Some((done, (employee, result))) = results.next().await {
        match result {
            Ok(sent) if sent.meta().deduplicated() => report.already_sent += 1,
            Ok(_) => report.created += 1,
            Err(error) => {
                println!("Employee {}: {error}", employee.number);
                match error.outcome() {
                    Outcome::NotApplied => report.failed += 1,
                    Outcome::Unknown => report.in_doubt += 1,
                    Outcome::Applied => report.created += 1,
                }
            }
        }
        show_progress(done + 1, staff.len());
    }
    report
}

impl Report {
    fn print(&self, run: &str) {
        let Self { created, already_sent, failed, in_doubt } = self;
        println!(
            "{run}: {created} created, {already_sent} already sent, {failed} failed, {in_doubt} in doubt"
        );
    }
}

/// Leaves the cursor at the start of the line, so that whatever is printed next replaces the bar.
fn show_progress(done: usize, total: usize) {
    if stderr().is_terminal() {
        eprint!("[{:<30}] {done}/{total}\r", "#".repeat(30 * done / total));
    }
}
