//! Which rows there are, and printing them as Markdown.

mod build;
mod figures;
mod goals;
mod growth;
mod outages;
mod scratch;

use std::process::Command;
use std::thread;

use anyhow::{Context, Result, bail};

use crate::usage::proc_field;

/// The cells of each line. Empty ones at the end can be left out.
type Lines = Vec<Vec<String>>;
type Row = fn() -> Result<Lines>;

struct Table {
    name: &'static str,
    columns: &'static [&'static str],
    rows: &'static [(&'static str, Row)],
}

const USUAL: [Table; 3] = [goals::TABLE, outages::TABLE, growth::TABLE];
/// These take minutes, and so run only by name.
const ON_REQUEST: [Table; 1] = [build::TABLE];

/// Prints the tables and rows of these names, or else all the usual ones.
pub fn print(names: &[String]) -> Result<()> {
    let all = || USUAL.iter().chain(&ON_REQUEST);
    let known: Vec<_> =
        all().flat_map(|table| [table.name].into_iter().chain(table.rows.iter().map(|row| row.0))).collect();
    if let Some(unknown) = names.iter().find(|name| !known.contains(&name.as_str())) {
        bail!("nothing is called `{unknown}`; choose from {}", known.join(", "));
    }
    if cfg!(debug_assertions) {
        bail!("a debug build would measure nothing of use: add --release");
    }
    let usual = USUAL.map(|table| table.name.to_owned());
    let is_chosen =
        |name: &str| if names.is_empty() { &usual } else { names }.iter().any(|chosen| chosen == name);

    println!("{}", machine()?);
    for table in all() {
        let rows: Vec<_> =
            table.rows.iter().filter(|(name, _)| is_chosen(table.name) || is_chosen(name)).collect();
        if !rows.is_empty() {
            println!("\n| {} |\n|{}", table.columns.join(" | "), "---|".repeat(table.columns.len()));
        }
        for (name, measure) in rows {
            for mut cells in measure().with_context(|| format!("in the row `{name}`"))? {
                cells.resize(table.columns.len(), String::new());
                println!("| {} |", cells.join(" | "));
            }
        }
    }
    Ok(())
}

fn machine() -> Result<String> {
    let processor =
        proc_field("/proc/cpuinfo", "model name").unwrap_or_else(|_| std::env::consts::ARCH.into());
    let rustc = String::from_utf8(Command::new("rustc").arg("--version").output()?.stdout)?;
    Ok(format!(
        "Measured on {} cores of {processor}, Linux, {}.",
        thread::available_parallelism()?,
        rustc.trim()
    ))
}
