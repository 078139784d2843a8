//! Lists, files and CPU time, on a healthy server, beside the stock client.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::figures::{memory, ratio, time, verdicts};
use super::{Choice, Lines, Row, Table, scratch};
use crate::client::{Side, Task, Work};
use crate::server::{Behaviour, Front, Link};
use crate::trial::{Trial, in_turns, median};

pub fn table() -> Table {
    let rows = vec![
        Row::new("prefetch", prefetch),
        Row::new("gzip", gzip),
        Row::new("upload", upload),
        Row::new("create-cpu", create_cpu),
        Row::new("plain-cpu", plain_cpu),
        Row::new("list-cpu", list_cpu),
        Row::new("page-cpu", page_cpu),
    ];
    Table { name: "costs", columns: &["Work", "Ours", "Stock", "Stock ÷ ours", "Goal"], rows }
}

struct Cost {
    what: &'static str,
    work: Work,
    server: Behaviour,
    /// What the work must come to.
    requests: u64,
    rounds: u64,
    /// How many times ours the stock client's figure should be.
    goal: f64,
}

impl Cost {
    fn compare(
        &self,
        choice: &Choice,
        figure: impl Fn(&Trial) -> Result<f64>,
        show: fn(f64) -> String,
    ) -> Result<Lines> {
        let sides: Vec<_> =
            choice.sides.iter().filter(|side| matches!(side, Side::Ours | Side::Stock)).collect();
        let figures = in_turns(&sides, choice.rounds(self.rounds), |side, _| {
            let trial = Trial::run(**side, &self.work, &self.server)?;
            trial.ensure_complete(self.requests)?;
            figure(&trial)
        })?;
        let [ours, stock] = [Side::Ours, Side::Stock].map(|side| {
            sides
                .iter()
                .position(|chosen| **chosen == side)
                .map(|place| median(&figures[place], |figure| *figure))
        });
        let lead = stock.zip(ours).map(|(stock, ours)| stock / ours);
        let verdict = lead.map(|lead| verdicts(&[(format!("{}x", self.goal), lead >= self.goal)]));
        let cells = [Some(self.what.into()), ours.map(show), stock.map(show), lead.map(ratio), verdict];
        Ok(vec![cells.map(Option::unwrap_or_default).into()])
    }

    fn compare_cpu(&self, choice: &Choice) -> Result<Lines> {
        self.compare(choice, |trial| Ok(trial.client.usage.cpu / self.requests as f64), time)
    }

    fn compare_time(&self, choice: &Choice) -> Result<Lines> {
        self.compare(choice, |trial| Ok(trial.client.usage.wall), time)
    }
}

fn prefetch(choice: &Choice) -> Result<Lines> {
    let (pages, page_size, pause) = (50, 100, Duration::from_millis(40));
    let cost = Cost {
        what: "50 pages of 100, at 40 ms a page and 40 ms of the reader's work a page",
        work: Work::new(Task::List { pages, page_size, pause }, 1, 1),
        server: Behaviour { latency: pause, pages, page_size, ..Behaviour::default() },
        requests: pages,
        rounds: 1,
        goal: 1.9,
    };
    cost.compare_time(choice)
}

fn gzip(choice: &Choice) -> Result<Lines> {
    let (pages, page_size, latency) = (50, 100, Duration::from_millis(20));
    let (front, link) = (Front::Http2WithGzip, Some(Link::SlowDown { bits_a_second: 10e6 }));
    let cost = Cost {
        what: "50 pages of 100, at 20 ms a page, over 10 Mbit/s from a server that can gzip",
        work: Work::new(Task::List { pages, page_size, pause: Duration::ZERO }, 1, 1),
        server: Behaviour { front, link, latency, pages, page_size, ..Behaviour::default() },
        requests: pages,
        rounds: 1,
        goal: 2.0,
    };
    cost.compare_time(choice)
}

fn upload(choice: &Choice) -> Result<Lines> {
    let mib = 512;
    let file = scratch::file_of(mib)?;
    let cost = Cost {
        what: "Peak memory for a 512 MiB upload, retried once",
        work: Work::new(Task::Upload(file.path().into()), 1, 1),
        server: Behaviour { first_upload_fails: true, ..Behaviour::default() },
        requests: 2,
        rounds: 1,
        goal: 40.0,
    };
    let peak_memory = |trial: &Trial| {
        // The form around the file is far less than a mebibyte.
        ensure!(trial.server.bytes_uploaded >> 20 == 2 * mib as u64, "the file did not arrive twice");
        Ok(trial.client.usage.peak_memory)
    };
    cost.compare(choice, peak_memory, memory)
}

fn create_cpu(choice: &Choice) -> Result<Lines> {
    let work = Work::new(Task::Create, 10_000, 64);
    cpu_per_request(choice, "CPU for a create, 64 at a time", work, 10_000, 0)
}

/// Without the handshakes that a stock client repeats at every `GOAWAY`.
fn plain_cpu(choice: &Choice) -> Result<Lines> {
    let cost = Cost {
        what: "The same on plain HTTP/1.1, with no nginx",
        work: Work::new(Task::Create, 20_000, 64),
        server: Behaviour { front: Front::Direct, ..Behaviour::default() },
        requests: 20_000,
        rounds: 9,
        goal: 1.0,
    };
    cost.compare_cpu(choice)
}

fn list_cpu(choice: &Choice) -> Result<Lines> {
    let pages = 32;
    let work = Work::all_at_once(Task::List { pages, page_size: 100, pause: Duration::ZERO }, 64);
    cpu_per_request(choice, "CPU for a page of 100 in a whole list, 64 at a time", work, 64 * pages, pages)
}

fn page_cpu(choice: &Choice) -> Result<Lines> {
    let work = Work::new(Task::FirstPage { page_size: 100 }, 2000, 64);
    cpu_per_request(choice, "CPU for a page of 100 alone, 64 at a time", work, 2000, 2)
}

fn cpu_per_request(
    choice: &Choice,
    what: &'static str,
    work: Work,
    requests: u64,
    pages: u64,
) -> Result<Lines> {
    let server = Behaviour { pages, page_size: 100, ..Behaviour::default() };
    let cost = Cost { what, work, server, requests, rounds: 9, goal: 1.0 };
    cost.compare_cpu(choice)
}
