//! Sends a handbook to everyone in a CSV file: `cargo run --example bulk_send [FILE]`.
//!
//! It rehearses first, and goes on only if every line is good. It then sends through a faulty fake server, stops
//! halfway, and starts again from the top. Nobody is mailed twice, and the job keeps no record of its own: each
//! row's id makes the server the record.

mod staff;

use std::collections::{BTreeMap, HashMap};
use std::process::ExitCode;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use bonafide_sdk::testing::{FakeServer, Fault};
use bonafide_sdk::types::{CreateEnvelope, RecipientInput};
use bonafide_sdk::{Client, Report};
use indicatif::ProgressBar;

use self::staff::{Line, Person};

/// The id names the document as well as the person, so that next year's handbook is sent too.
fn row(person: &Person) -> (String, CreateEnvelope) {
    let mut recipient = RecipientInput::new(&person.email);
    recipient.name = person.name.as_ref().map(Into::into);
    (format!("handbook-v7-{}", person.number), CreateEnvelope::new("tpl_handbook").recipients([recipient]))
}

/// Says what a run would do, and sends nothing. Gives the people to mail, if no line is bad.
async fn rehearse(lines: &[Line]) -> Result<Vec<&Person>> {
    let (mut people, mut first_lines, mut faults) = (BTreeMap::new(), HashMap::new(), BTreeMap::new());
    for (line, person) in lines {
        match person {
            Ok(person) => match *first_lines.entry(person.number).or_insert(*line) {
                first if first == *line => _ = people.insert(first, person),
                first if people[&first] == person => {
                    println!("Line {line} repeats line {first}, and is left out")
                }
                first => {
                    _ = faults.insert(*line, format!("line {first} has the number {} too", person.number))
                }
            },
            Err(why) => _ = faults.insert(*line, why.to_string()),
        }
    }

    let fake = FakeServer::in_memory();
    let report = fake.client().envelopes().create_many(people.values().copied().map(row)).report().await;
    let lines_by_id: HashMap<_, _> = people.iter().map(|(line, person)| (row(person).0, *line)).collect();
    for (id, error) in report.failed.iter().chain(&report.in_doubt) {
        faults.insert(lines_by_id[id], error.to_string());
    }

    let mut envelopes = fake.envelopes();
    envelopes.sort_by_key(|envelope| envelope.external_id.as_ref().map(|id| lines_by_id[id]));
    for envelope in envelopes {
        let (id, to) = (envelope.external_id.unwrap_or_default(), &envelope.recipients[0]);
        println!("Would mail {id} to {} <{}>", to.name.as_deref().unwrap_or("(no name)"), to.email);
    }
    for (line, why) in &faults {
        eprintln!("Line {line}: {why}");
    }
    if let Some(why) = report.halt_reason {
        eprintln!("The rehearsal halted: {why}");
    }
    ensure!(faults.is_empty(), "nothing was sent: fix the lines above, and run this again");
    Ok(people.into_values().collect())
}

async fn send(client: &Client, people: &[&Person]) -> Report {
    let bar = ProgressBar::new(people.len() as u64);
    client.envelopes().create_many(people.iter().copied().map(row)).report_with(|_, _| bar.inc(1)).await
}

async fn run() -> Result<()> {
    let file = match env::args_os().nth(1) {
        Some(path) => fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?,
        None => include_bytes!("staff.csv").to_vec(),
    };
    let lines = staff::read(&file)?;
    let people = rehearse(&lines).await?;

    let fake = FakeServer::start().await; // The real service: Client::from_env()? in place of fake.client().
    fake.inject(Fault::status(503).at_rate(0.1));
    fake.inject(Fault::lost_answer().at_rate(0.1));
    fake.inject(Fault::status(500).after_work().at_rate(0.05));

    println!("Interrupted run: {}", send(&fake.client(), &people[..people.len() / 2]).await);
    let report = send(&fake.client(), &people).await;
    println!("Full run: {report}");
    for (id, error) in report.failed.iter().chain(&report.in_doubt) {
        eprintln!("{id}: {error}");
    }
    println!("The server sent {} mails, in {} requests", fake.mails().len(), fake.request_count());
    ensure!(report.succeeded() == people.len(), "some rows are not settled: run this again");
    Ok(())
}

#[tokio::main]
async fn main() -> ExitCode {
    let Err(error) = run().await else { return ExitCode::SUCCESS };
    eprintln!("Error: {error:#}");
    ExitCode::FAILURE
}
