//! Checks the OpenAPI document that the crate was built from against a running service.
//!
//! `cargo run --example check_service` runs on the fake server.
//!
//! `cargo run --example check_service -- --live` runs on the real service, with the key in `BONA_FIDE_API_KEY`.
//!
//! It makes only GET requests, and prints names and types but no values. `docs/check-service.md` explains the
//! table.

mod checks;
mod discovery;
mod fields;
mod names;
mod paging;
mod probe;

use std::error::Error;
use std::process::ExitCode;

use bonafide_sdk::testing::FakeServer;
use bonafide_sdk::testing::contract::{Contract, Sampler};
use bonafide_sdk::{Client, Method};

use checks::{Checks, Row};

#[tokio::main]
async fn main() -> ExitCode {
    match run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

async fn run() -> Result<(), Box<dyn Error>> {
    match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => {
            println!("This is the fake server. Add `-- --live` to check the real service.\n");
            let fake = FakeServer::start().await;
            add_samples(&fake).await;
            check(&fake.client()).await
        }
        [flag] if flag == "--live" => check(&Client::from_env()?).await,
        _ => Err("usage: check_service [--live]".into()),
    }
}

/// Creates what can be created from made-up values, twice, so that the fake's lists have two pages to check.
async fn add_samples(fake: &FakeServer) {
    let (client, mut sampler) = (fake.client(), Sampler::default());
    let creates =
        Contract::built_in().operations.iter().filter(|it| it.method == "POST" && !it.path.contains('{'));
    for (path, schema) in creates.filter_map(|it| Some((&it.path, it.body.json?))).flat_map(|it| [it; 2]) {
        // One that needs more, such as a template its file, leaves its list empty.
        _ = client.request(Method::POST, path).json(&sampler.make_up(&schema)).await;
    }
}

async fn check(client: &Client) -> Result<(), Box<dyn Error>> {
    let document = discovery::find(client).await?;
    let contract = Contract::built_in();
    let report = Checks::new(client, contract).run().await;
    print_table(&report.rows);
    println!("\nNot checked, since they are not GET requests: {}.\n", report.writes.join(", "));
    match document {
        Some(document) => println!("{}", document.save()?),
        None => println!("No OpenAPI 3 document is at the usual paths."),
    }
    if report.key_was_rejected {
        return Err("The service rejected the API key: check BONA_FIDE_API_KEY.".into());
    }
    Ok(())
}

/// As Markdown, for a bug report.
fn print_table(rows: &[Row]) {
    let width = rows.iter().map(|row| row.operation.len()).fold("Operation".len(), usize::max);
    println!(
        "| {:width$} | {:10} | Result |\n|-{:-<width$}-|-{:-<10}-|--------|",
        "Operation", "Check", "", ""
    );
    for Row { operation, check, result } in rows {
        println!("| {operation:width$} | {check:10} | {result} |");
    }
}
