//! The manual's pages as rustdoc modules.

use std::{fs, io};

/// Those under `docs/` that are for users. The others need the repository.
const PAGES: [&str; 13] = [
    "architecture",
    "check-service",
    "client",
    "evidence",
    "exactly-once",
    "idempotency",
    "jobs",
    "lists-and-files",
    "rate-limits",
    "retries-and-errors",
    "testing",
    "transport",
    "your-own-document",
];

pub fn paths() -> [String; PAGES.len()] {
    PAGES.map(|page| format!("docs/{page}.md"))
}

/// The source of a module for each page.
pub fn modules() -> io::Result<String> {
    let module = |(page, path)| {
        Ok(format!("#[doc = {:?}]\npub mod {} {{}}\n", relink(&fs::read_to_string(path)?), module_name(page)))
    };
    PAGES.into_iter().zip(paths()).map(module).collect()
}

fn module_name(page: &str) -> String {
    page.replace('-', "_")
}

/// A link to a file leads nowhere in rustdoc. One to a page goes to its module, and any other becomes its path.
pub fn relink(page: &str) -> String {
    let mut parts = page.split("](");
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (target, rest) = part.split_once(')').unwrap_or_default();
        let (file, anchor) = target.split_at(target.find('#').unwrap_or(target.len()));
        let path = match (file.strip_suffix(".md"), file.strip_prefix("../")) {
            (Some(page), _) if PAGES.contains(&page) => {
                text += &format!("](crate::manual::{}{anchor}){rest}", module_name(page));
                continue;
            }
            (_, Some(path)) => path.to_owned(),
            (Some(_), _) if !file.contains("://") => format!("docs/{file}"),
            _ => {
                text += &format!("]({part}");
                continue;
            }
        };
        let (before, label) = text.rsplit_once('[').unwrap_or(("", &text));
        text = format!("{before}{label} (`{path}`){rest}");
    }
    text
}
