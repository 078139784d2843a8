//! Every other feature, at a usual size and at ten times that.

use std::time::Duration;

use anyhow::Result;

use super::figures::{count, memory, time};
use super::{Lines, Table, scratch};
use crate::client::{Feature, Side, Task, Work};
use crate::server::{Behaviour, LOOKS_TO_COMPLETE};
use crate::trial::{self, Series, Trial};

pub const TABLE: Table = Table {
    name: "growth",
    columns: &["Work", "N", "Time", "at 10 N", "CPU", "at 10 N", "CPU grew", "Peak memory", "at 10 N"],
    rows: &[
        ("upload-size", upload),
        ("download-file", download_to_file),
        ("download-stream", download_as_stream),
        ("list-length", list_length),
        ("page-size", page_size),
        ("lenient", lenient),
        ("create-once", create_once),
        ("errors", errors),
        ("problem-size", problem_size),
        ("polling", polling),
        ("pacing", pacing),
        ("clients", clients),
        ("fake", fake),
    ],
};

/// Work, its server, and the requests that it must come to.
struct Case {
    work: Work,
    server: Behaviour,
    requests: u64,
}

impl Case {
    fn new(task: Task, calls: u64, at_once: usize, server: Behaviour) -> Self {
        Self { work: Work { task, calls, at_once }, server, requests: calls }
    }
}

fn upload() -> Result<Lines> {
    let usual = 64;
    let files = [scratch::file_of(usual)?, scratch::file_of(10 * usual)?];
    at_two_sizes("Upload N MiB from a file", usual as u64, |mib| {
        let file = &files[usize::from(mib > usual as u64)];
        Case::new(Task::Upload(file.path().into()), 1, 1, Behaviour::default())
    })
}

fn download_to_file() -> Result<Lines> {
    at_two_sizes("Download N MiB to a file", 64, |mib| download(Feature::Save { bytes: mib << 20 }, mib))
}

fn download_as_stream() -> Result<Lines> {
    at_two_sizes("Download N MiB as a stream", 64, |mib| download(Feature::Stream { bytes: mib << 20 }, mib))
}

fn download(feature: Feature, mib: u64) -> Case {
    Case::new(Task::Feature(feature), 1, 1, Behaviour { download_mib: mib as usize, ..Behaviour::default() })
}

fn list_length() -> Result<Lines> {
    at_two_sizes("Read a list of N pages of 100", 100, |pages| list(pages, 100))
}

fn page_size() -> Result<Lines> {
    at_two_sizes("Read a list of 100 pages of N", 100, |page_size| list(100, page_size))
}

fn list(pages: u64, page_size: u64) -> Case {
    let task = Task::List { pages, page_size, pause: Duration::ZERO };
    Case { requests: pages, ..Case::new(task, 1, 1, Behaviour { pages, page_size, ..Behaviour::default() }) }
}

fn lenient() -> Result<Lines> {
    at_two_sizes("Read 100 pages of N, each item with a member of the wrong type", 100, |page_size| {
        let server = Behaviour { pages: 1, page_size, misshapen: true, ..Behaviour::default() };
        Case::new(Task::Feature(Feature::LenientPage { page_size: page_size as usize }), 100, 1, server)
    })
}

fn create_once() -> Result<Lines> {
    at_two_sizes("`create_once` 2,000 envelopes of N recipients", 10, |recipients| {
        let task = Task::Feature(Feature::CreateOnce { recipients: recipients as usize });
        Case::new(task, 2000, 64, Behaviour::default())
    })
}

fn errors() -> Result<Lines> {
    at_two_sizes("N refusals, each read and written as a message", 2000, |calls| refusals(calls, 1))
}

fn problem_size() -> Result<Lines> {
    at_two_sizes("2,000 refusals whose problem lists N faults", 10, |faults| refusals(2000, faults))
}

fn refusals(calls: u64, faults: u64) -> Case {
    let server = Behaviour { problem_size: Some(faults as usize), ..Behaviour::default() };
    Case::new(Task::Feature(Feature::Refusal), calls, 64, server)
}

fn polling() -> Result<Lines> {
    at_two_sizes("Poll N envelopes at once, each done at the third look", 100, |calls| Case {
        requests: calls * LOOKS_TO_COMPLETE,
        ..Case::new(Task::Feature(Feature::Poll), calls, calls as usize, Behaviour::default())
    })
}

fn pacing() -> Result<Lines> {
    let server = Behaviour { limit: Some((500, Duration::from_secs(1))), ..Behaviour::default() };
    // One round, since it is nearly all waiting.
    in_rounds(1, "N calls at once against 500 a second, with no 429", 1000, |calls| {
        Case::new(Task::Discover, calls, calls as usize, server)
    })
}

fn clients() -> Result<Lines> {
    at_two_sizes("Build N clients", 10, |calls| alone(Feature::BuildClient, calls))
}

fn fake() -> Result<Lines> {
    at_two_sizes("Start the fake, `create_once` N envelopes and list them (both ends)", 1000, |envelopes| {
        alone(Feature::Fake { envelopes }, 1)
    })
}

fn alone(feature: Feature, calls: u64) -> Case {
    Case { requests: 0, ..Case::new(Task::Feature(feature), calls, 1, Behaviour::default()) }
}

fn at_two_sizes(what: &str, usual: u64, case: impl Fn(u64) -> Case) -> Result<Lines> {
    in_rounds(5, what, usual, case)
}

fn in_rounds(rounds: u64, what: &str, usual: u64, case: impl Fn(u64) -> Case) -> Result<Lines> {
    let mut sizes = [usual, 10 * usual].map(|size| (case(size), Series::default()));
    for _ in 0..trial::rounds(rounds)? {
        for (case, series) in &mut sizes {
            series.push(Trial::run(Side::Ours, &case.work, &case.server)?);
            series.ensure_complete(case.requests)?;
        }
    }
    let [(_, small), (_, large)] = sizes;
    Ok(vec![vec![
        what.into(),
        count(usual),
        time(small.wall()),
        time(large.wall()),
        time(small.cpu()),
        time(large.cpu()),
        format!("{:.1}x", large.cpu() / small.cpu()),
        memory(small.peak_memory()),
        memory(large.peak_memory()),
    ]])
}
