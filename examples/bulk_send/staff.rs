//! Reads a list of staff as a spreadsheet saves it, with the columns `number`, `email` and an optional `name`.

use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord};

#[derive(PartialEq)]
pub struct Person {
    /// A number and not text, since a spreadsheet may drop leading zeros, and another id means another envelope.
    pub number: u64,
    pub name: Option<String>,
    pub email: String,
}

/// A line's number, and who is on it or what is wrong with it.
pub type Line = (usize, Result<Person>);

pub fn read(file: &[u8]) -> Result<Vec<Line>> {
    // A byte order mark makes it read UTF-16 too.
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(file);
    ensure!(!is_malformed && !text.contains('\0'), "the file is not UTF-8 text: save it as \"CSV UTF-8\"");
    let text = text.replace("\r\n", "\n").replace('\r', "\n");

    // The header tells which delimiter the spreadsheet's locale uses. What stands above it is a title.
    for delimiter in *b",;\t|" {
        let mut rows = rows(&text, delimiter)?.into_iter();
        if let Some((line, header)) = rows.find(|(_, row)| Columns::are_named_in(row)) {
            let columns = Columns::of(header).with_context(|| format!("line {line}"))?;
            let lines: Vec<_> = rows.map(|(line, row)| (line, columns.person(&row))).collect();
            ensure!(!lines.is_empty(), "nobody is listed below the header on line {line}");
            return Ok(lines);
        }
    }
    bail!("no line names the columns `number` and `email`")
}

/// The rows that are not empty, each with the number of its first line.
fn rows(text: &str, delimiter: u8) -> Result<Vec<(usize, StringRecord)>> {
    let mut format = ReaderBuilder::new();
    format.delimiter(delimiter).has_headers(false).flexible(true);
    let mut rows = Vec::new();
    for row in format.from_reader(text.as_bytes()).into_records() {
        let mut row = row?;
        let start = row.position().context("a row has no position")?;
        // The reader's position is from before the empty lines that it skips.
        let skipped = text[start.byte() as usize..].bytes().take_while(|byte| *byte == b'\n').count();
        let line = start.line() as usize + skipped;
        row.trim();
        if row.iter().any(|cell| !cell.is_empty()) {
            rows.push((line, row));
        }
    }
    Ok(rows)
}

struct Columns(StringRecord);

impl Columns {
    fn places(header: &StringRecord, name: &str) -> impl Iterator<Item = usize> {
        (0..header.len()).filter(move |place| header[*place].eq_ignore_ascii_case(name))
    }

    fn are_named_in(row: &StringRecord) -> bool {
        ["number", "email"].iter().all(|name| Self::places(row, name).next().is_some())
    }

    fn of(header: StringRecord) -> Result<Self> {
        for name in ["number", "name", "email"] {
            ensure!(Self::places(&header, name).count() <= 1, "two columns are named `{name}`");
        }
        Ok(Self(header))
    }

    fn cell<'a>(&self, row: &'a StringRecord, name: &str) -> Option<&'a str> {
        let cell = Self::places(&self.0, name).next().and_then(|place| row.get(place));
        cell.filter(|cell| !cell.is_empty())
    }

    fn person(&self, row: &StringRecord) -> Result<Person> {
        let has_taken_in_rows = row.iter().any(|cell| cell.contains('\n') && cell.contains('@'));
        ensure!(
            !has_taken_in_rows,
            "a quote is not closed on its line, so a cell has taken in the rows below"
        );
        let has_extra_cells = row.iter().skip(self.0.len()).any(|cell| !cell.is_empty());
        ensure!(
            !has_extra_cells,
            "it has more cells than the header: put quotes around one that holds a delimiter"
        );
        let number = self.cell(row, "number").context("it has no `number`")?;
        let email = self.cell(row, "email").context("it has no `email`")?;
        // A line break or a no-break space in a name is only layout.
        let name = self.cell(row, "name").map(|name| name.split_whitespace().collect::<Vec<_>>().join(" "));
        Ok(Person { number: whole_number(number)?, name, email: email.to_owned() })
    }
}

/// `1,000` may be one or a thousand, and `1.2E+11` has lost its last digits, so neither is guessed at.
fn whole_number(cell: &str) -> Result<u64> {
    let digits = match cell.split_once(['.', ',']) {
        Some((digits, "0" | "00")) => digits,
        _ => cell,
    };
    let advice = "write it in plain digits, with no separator or exponent";
    digits.parse().ok().with_context(|| format!("{cell:?} is not a staff number: {advice}"))
}
