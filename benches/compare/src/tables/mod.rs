//! Which rows there are, and running those that the command line names.

mod build;
mod costs;
mod figures;
mod growth;
mod load;
mod page;
mod plot;
mod scratch;
mod situations;
mod worlds;

use std::env;
use std::num::NonZeroU64;
use std::str::FromStr;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use crate::client::Side;
use crate::server::nginx_program;
use crate::worlds::FAMILIES;

struct Table {
    name: &'static str,
    /// After the row's name.
    columns: &'static [&'static str],
    rows: Vec<Row>,
}

struct Row {
    name: &'static str,
    /// It is nearly all waiting, and so runs beside other rows.
    waits: bool,
    measure: Box<Measure>,
}

type Measure = dyn Fn(&Choice) -> Result<Lines> + Sync;

/// The cells of each line, after the row's name.
type Lines = Vec<Vec<String>>;

impl Row {
    fn new(name: &'static str, measure: impl Fn(&Choice) -> Result<Lines> + Sync + 'static) -> Self {
        Self { name, waits: false, measure: Box::new(measure) }
    }
}

/// How much of each row is run.
struct Choice {
    sides: Vec<Side>,
    rounds: Option<NonZeroU64>,
}

impl Choice {
    fn rounds(&self, usual: u64) -> u64 {
        self.rounds.map_or(usual, NonZeroU64::get)
    }

    fn is_whole(&self) -> bool {
        self.sides == Side::ALL && self.rounds.is_none()
    }
}

/// Keeps the first moments of trials that run side by side apart, since those are the busy ones.
const STAGGER: Duration = Duration::from_millis(300);

/// `names` are of tables, rows and clients. With no table or row, it runs all but the cold build.
pub fn run(names: &[String]) -> Result<()> {
    let tables = [situations::table(), costs::table(), growth::table(), build::table()];
    let side_name = |side: &Side| format!("{side:?}").to_lowercase();
    let mut known: Vec<_> = tables.iter().flat_map(|table| table.rows.iter().map(|row| row.name)).collect();
    known.extend(tables.iter().map(|table| table.name).chain(["worlds"]));
    let (parts, clients): (Vec<_>, Vec<_>) =
        names.iter().map(String::as_str).partition(|name| known.contains(name));
    if let Some(unknown) = clients.iter().find(|name| !Side::ALL.iter().any(|side| side_name(side) == **name))
    {
        bail!(
            "nothing is called `{unknown}`; choose from {}, ours, stock, tuned, adaptive",
            known.join(", ")
        );
    }
    ensure!(!cfg!(debug_assertions), "a debug build would measure nothing of use: add --release");
    if parts != ["worlds"] {
        nginx_program()?;
    }

    let mut sides = Side::ALL.to_vec();
    sides.retain(|side| clients.is_empty() || clients.contains(&side_name(side).as_str()));
    let choice = Choice { sides, rounds: setting("ROUNDS")? };

    if parts.is_empty() || parts.contains(&"worlds") {
        run_worlds()?;
    }
    let mut failed = Vec::new();
    for table in &tables {
        let is_chosen = |row: &&Row| match parts[..] {
            [] => table.name != "build",
            _ => parts.contains(&table.name) || parts.contains(&row.name),
        };
        failed.extend(run_rows(table, table.rows.iter().filter(is_chosen).collect(), &choice));
    }
    ensure!(failed.is_empty(), "these rows could not be measured: {}", failed.join(", "));
    Ok(())
}

fn setting<T: FromStr>(name: &str) -> Result<Option<T>> {
    let parse = |text: String| text.parse().ok().with_context(|| format!("{name} cannot be `{text}`"));
    env::var(name).ok().map(parse).transpose()
}

fn run_worlds() -> Result<()> {
    let first = setting("FIRST_SEED")?.unwrap_or(worlds::SEEDS.start);
    let count = setting("WORLDS")?.unwrap_or(worlds::SEEDS.end - worlds::SEEDS.start);
    ensure!(count >= FAMILIES.len() as u64, "it takes {} worlds to have each family", FAMILIES.len());
    let seeds = first..first.saturating_add(count);
    let trials = crate::worlds::run(seeds.clone());
    for trial in trials[0].iter().filter(|trial| trial.lost > 0 || trial.times_the_floor > 2.0) {
        eprintln!("Ours lost calls or was slow: {trial:?}");
    }
    let table = worlds::table(&seeds, &trials);
    println!("{table}");
    if seeds == worlds::SEEDS { page::write_worlds(table, plot::draw(&trials)) } else { Ok(()) }
}

/// Gives the names of the rows that could not be measured. One of those does not cost the rest of a long run.
fn run_rows(table: &Table, rows: Vec<&Row>, choice: &Choice) -> Vec<&'static str> {
    if !rows.is_empty() {
        println!("\n{}", page::head(table));
    }
    let failure = |row: &Row| {
        let error = run_row(table, row, choice).err()?;
        eprintln!("The row `{}` failed: {error:#}", row.name);
        Some(row.name)
    };
    let (waiting, busy): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.waits);
    thread::scope(|scope| {
        let mut beside = Vec::new();
        for row in waiting {
            beside.push(scope.spawn(move || failure(row)));
            thread::sleep(STAGGER * choice.sides.len() as u32);
        }
        // Some of those measure less than a second, which a busy row beside them would distort.
        if !beside.is_empty() && !busy.is_empty() {
            thread::sleep(Duration::from_secs(3));
        }
        let mut failed: Vec<_> = busy.into_iter().filter_map(failure).collect();
        failed.extend(beside.into_iter().filter_map(|row| row.join().expect("no row panics")));
        failed
    })
}

fn run_row(table: &Table, row: &Row, choice: &Choice) -> Result<()> {
    let lines: Vec<_> = (row.measure)(choice)?.iter().map(|cells| page::line(row, cells)).collect();
    println!("{}", lines.join("\n"));
    if choice.is_whole() { page::write(table, row, &lines) } else { Ok(()) }
}
