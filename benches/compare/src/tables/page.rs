//! Writing figures into `docs/performance.md`, between their table's markers.

use std::process::Command;
use std::sync::Mutex;
use std::{env, fs, thread};

use anyhow::{Context, Result};

use super::{Row, Table};
use crate::server::nginx_program;
use crate::usage::proc_field;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/performance.md");
const PLOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/worlds.svg");

pub fn head(table: &Table) -> String {
    format!("| Row | {} |\n|---|{}", table.columns.join(" | "), "---|".repeat(table.columns.len()))
}

pub fn line(row: &Row, cells: &[String]) -> String {
    format!("{}{} |", start_of_line(row), cells.join(" | "))
}

fn start_of_line(row: &Row) -> String {
    format!("| `{}` | ", row.name)
}

pub fn write(table: &Table, row: &Row, lines: &[String]) -> Result<()> {
    static WRITING: Mutex<()> = Mutex::new(());
    let _writing = WRITING.lock();
    let (page, machine) = (fs::read_to_string(PAGE)?, machine()?);
    let page = rewrite(&page, table.name, |old| merge(old, table, row, lines))?;
    Ok(fs::write(PAGE, rewrite(&page, "machine", |_| machine)?)?)
}

pub fn write_worlds(table: String, plot: String) -> Result<()> {
    fs::write(PAGE, rewrite(&fs::read_to_string(PAGE)?, "worlds", |_| table)?)?;
    Ok(fs::write(PLOT, plot)?)
}

/// Changes what stands between `<!-- name -->` and `<!-- /name -->`.
fn rewrite(page: &str, name: &str, change: impl FnOnce(&str) -> String) -> Result<String> {
    let (open, close) = (format!("<!-- {name} -->"), format!("<!-- /{name} -->"));
    let parts = page.split_once(&open).and_then(|(before, rest)| Some((before, rest.split_once(&close)?)));
    let (before, (old, after)) = parts.with_context(|| format!("{PAGE} has no {open} and {close}"))?;
    Ok(format!("{before}{open}\n\n{}\n\n{close}{after}", change(old)))
}

/// The table's other rows keep their old lines, and a row that no longer exists is dropped.
fn merge(old: &str, table: &Table, measured: &Row, lines: &[String]) -> String {
    let mut merged = vec![head(table)];
    for row in &table.rows {
        if row.name == measured.name {
            merged.extend_from_slice(lines);
        } else {
            merged.extend(old.lines().filter(|line| line.starts_with(&start_of_line(row))).map(String::from));
        }
    }
    merged.join("\n")
}

fn machine() -> Result<String> {
    let processor = proc_field("/proc/cpuinfo", "model name").unwrap_or_else(|_| env::consts::ARCH.into());
    let rustc = String::from_utf8(Command::new("rustc").arg("--version").output()?.stdout)?;
    let nginx = String::from_utf8(Command::new(nginx_program()?).arg("-v").output()?.stderr)?;
    Ok(format!(
        "Measured on {} cores of {processor}, Linux, with {} and {}.",
        thread::available_parallelism()?,
        rustc.trim(),
        nginx.trim().trim_start_matches("nginx version: ")
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_replaces_its_own_lines_and_leaves_the_rest_of_the_page() {
        let rows = ["a", "a-2", "b"].map(|name| Row::new(name, |_| Ok(Vec::new()))).into();
        let table = Table { name: "t", columns: &["Time"], rows };
        let page = "Before\n<!-- t -->\n| `b` | 1 |\n| `gone` | 2 |\n| `a-2` | 3 |\n| `a` | 4 |\n<!-- /t -->\nAfter\n";
        let row = &table.rows[0];
        let lines = [line(row, &["5".into()])];
        assert_eq!(
            rewrite(page, "t", |old| merge(old, &table, row, &lines)).unwrap(),
            "Before\n<!-- t -->\n\n| Row | Time |\n|---|---|\n| `a` | 5 |\n| `a-2` | 3 |\n| `b` | 1 |\n\n<!-- /t -->\nAfter\n"
        );
        assert!(rewrite(page, "other", |_| String::new()).is_err());
    }
}
