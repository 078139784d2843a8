//! Our features, each at a usual size and at ten times that.

use std::time::Duration;

use anyhow::Result;

use super::figures::{count, memory, time, verdicts};
use super::{Choice, Lines, Row, Table, scratch};
use crate::client::{Feature, Side, Task, Work};
use crate::server::{Behaviour, Front, LOOKS_TO_COMPLETE, Limit};
use crate::trial::{Trial, in_turns, median};
use crate::usage::Usage;

pub fn table() -> Table {
    use Goal::{Constant, Linear, UnderASecond};
    let rows = vec![
        once("batch", "`create_many` of N rows", 100_000, Constant, batch),
        row("voids", "`batch` of N voids", 10_000, Constant, voids),
        row("archive", "`batch` of N downloads of 1 MiB to files", 100, Constant, archive),
        row("block-on", "N creates by `block_on`, from eight threads", 5000, Constant, block_on),
        once("queue", "N creates at once", 10_000, Linear, queue),
        row("hooks", "N creates with `on_request` and `on_attempt`", 5000, Constant, hooks),
        row("recipients", "`create_once` 2,000 envelopes of N recipients", 10, Linear, recipients),
        row("upload-size", "Upload N MiB from a file", 64, Constant, upload),
        row("download-file", "Download N MiB to a file", 64, Constant, download_to_file),
        row("download-stream", "Download N MiB as a stream", 64, Constant, download_as_stream),
        row("list-length", "Read a list of N pages of 100", 100, Constant, |pages| list(pages, 100)),
        row("page-size", "Read a list of 100 pages of N", 100, Linear, |page_size| list(100, page_size)),
        row("lenient", "Read 100 pages of N, each item with a field of the wrong type", 100, Linear, lenient),
        row("errors", "N error responses, each written as a message", 2000, Constant, |calls| {
            errors(calls, 1)
        }),
        row("problem-size", "2,000 problems of N field errors", 10, Linear, |size| errors(2000, size)),
        row("polling", "Poll N envelopes at once, each done at the third look", 100, Linear, polling),
        once(
            "pacing",
            "N calls at once against an announced 2,000 a second, with no 429",
            1000,
            Linear,
            pacing,
        ),
        row("clients", "Build N clients", 10, Constant, |calls| alone(Feature::BuildClient, calls)),
        row("fake", "The fake on wiremock: `create_once` N envelopes and list them", 1000, Linear, fake),
        once("in-memory", "The fake in memory: `create_many` of N rows", 100_000, Linear, in_memory),
        row(
            "paused",
            "The same through a ten-minute outage, on a paused clock",
            3000,
            UnderASecond,
            long_outage,
        ),
    ];
    let columns = &["Work", "N", "Time", "at 10 N", "CPU", "at 10 N", "Peak memory", "at 10 N", "Goals"];
    Table { name: "growth", columns, rows }
}

/// Besides linear CPU.
#[derive(Clone, Copy)]
enum Goal {
    /// Of memory, as is the next.
    Constant,
    Linear,
    /// At the usual size.
    UnderASecond,
}

/// Does the work at a size.
type Run = fn(u64) -> Result<Usage>;

fn row(name: &'static str, what: &'static str, usual: u64, goal: Goal, run: Run) -> Row {
    Row::new(name, move |choice| at_two_sizes(choice, 3, what, usual, goal, run))
}

/// For work that takes seconds.
fn once(name: &'static str, what: &'static str, usual: u64, goal: Goal, run: Run) -> Row {
    Row::new(name, move |choice| at_two_sizes(choice, 1, what, usual, goal, run))
}

fn at_two_sizes(choice: &Choice, rounds: u64, what: &str, usual: u64, goal: Goal, run: Run) -> Result<Lines> {
    let usages = in_turns(&[usual, 10 * usual], choice.rounds(rounds), |size, _| run(*size))?;
    let both = |figure: fn(&Usage) -> f64| [0, 1].map(|size| median(&usages[size], figure));
    let (wall, cpu, peak) =
        (both(|usage| usage.wall), both(|usage| usage.cpu), both(|usage| usage.peak_memory));
    // Each allows half as much again, for noise and caches. Quadratic work would be a hundredfold.
    let goal = match goal {
        Goal::Constant => ("constant memory".into(), peak[1] <= 1.5 * peak[0]),
        Goal::Linear => ("linear memory".into(), peak[1] <= 15.0 * peak[0]),
        Goal::UnderASecond => ("N in under 1 s".into(), wall[0] < 1.0),
    };
    let goals = [("linear CPU".into(), cpu[1] <= 15.0 * cpu[0]), goal];
    let cells = [[what.into(), count(usual)], wall.map(time), cpu.map(time), peak.map(memory)];
    Ok(vec![cells.into_iter().flatten().chain([verdicts(&goals)]).collect()])
}

/// With no nginx, which would only compete for the CPU.
fn complete(work: Work, server: Behaviour, requests: u64) -> Result<Usage> {
    let trial = Trial::run(Side::Ours, &work, &Behaviour { front: Front::Direct, ..server })?;
    trial.ensure_complete(requests)?;
    Ok(trial.client.usage)
}

fn repeat(feature: Feature, calls: u64, at_once: usize, server: Behaviour) -> Result<Usage> {
    complete(Work::new(Task::Feature(feature), calls, at_once), server, calls)
}

fn alone(feature: Feature, calls: u64) -> Result<Usage> {
    complete(Work::new(Task::Feature(feature), calls, 1), Behaviour::default(), 0)
}

fn one_job(feature: Feature, requests: u64) -> Result<Usage> {
    let server = Behaviour { download_mib: 1, ..Behaviour::default() };
    complete(Work::new(Task::Feature(feature), 1, 1), server, requests)
}

fn batch(rows: u64) -> Result<Usage> {
    complete(Work::all_at_once(Task::Batch, rows), Behaviour::default(), rows)
}

fn voids(rows: u64) -> Result<Usage> {
    one_job(Feature::Voids { rows }, rows)
}

fn archive(rows: u64) -> Result<Usage> {
    one_job(Feature::Archive { rows }, rows)
}

fn block_on(calls: u64) -> Result<Usage> {
    one_job(Feature::BlockOn { threads: 8, calls }, calls)
}

fn queue(calls: u64) -> Result<Usage> {
    complete(Work::all_at_once(Task::Create, calls), Behaviour::default(), calls)
}

fn hooks(calls: u64) -> Result<Usage> {
    repeat(Feature::Hooks, calls, 64, Behaviour::default())
}

fn recipients(recipients: u64) -> Result<Usage> {
    repeat(Feature::CreateOnce { recipients: recipients as usize }, 2000, 64, Behaviour::default())
}

fn upload(mib: u64) -> Result<Usage> {
    let file = scratch::file_of(mib as usize)?;
    complete(Work::new(Task::Upload(file.path().into()), 1, 1), Behaviour::default(), 1)
}

fn download_to_file(mib: u64) -> Result<Usage> {
    download(Feature::Save { bytes: mib << 20 }, mib)
}

fn download_as_stream(mib: u64) -> Result<Usage> {
    download(Feature::Stream { bytes: mib << 20 }, mib)
}

fn download(feature: Feature, mib: u64) -> Result<Usage> {
    repeat(feature, 1, 1, Behaviour { download_mib: mib as usize, ..Behaviour::default() })
}

fn list(pages: u64, page_size: u64) -> Result<Usage> {
    let work = Work::new(Task::List { pages, page_size, pause: Duration::ZERO }, 1, 1);
    complete(work, Behaviour { pages, page_size, ..Behaviour::default() }, pages)
}

fn lenient(page_size: u64) -> Result<Usage> {
    let server = Behaviour { pages: 1, page_size, misshapen: true, ..Behaviour::default() };
    repeat(Feature::LenientPage { page_size: page_size as usize }, 100, 1, server)
}

fn errors(calls: u64, field_errors: u64) -> Result<Usage> {
    let server = Behaviour { problem_size: Some(field_errors as usize), ..Behaviour::default() };
    repeat(Feature::ErrorResponse, calls, 64, server)
}

fn polling(calls: u64) -> Result<Usage> {
    complete(
        Work::all_at_once(Task::Feature(Feature::Poll), calls),
        Behaviour::default(),
        calls * LOOKS_TO_COMPLETE,
    )
}

fn pacing(calls: u64) -> Result<Usage> {
    let limit = Some(Limit { requests: 2000, window: Duration::from_secs(1) });
    complete(Work::all_at_once(Task::Discover, calls), Behaviour { limit, ..Behaviour::default() }, calls)
}

fn fake(envelopes: u64) -> Result<Usage> {
    alone(Feature::Fake { envelopes }, 1)
}

fn in_memory(rows: u64) -> Result<Usage> {
    alone(Feature::InMemory { rows, outage: Duration::ZERO }, 1)
}

fn long_outage(rows: u64) -> Result<Usage> {
    alone(Feature::InMemory { rows, outage: Duration::from_secs(600) }, 1)
}
