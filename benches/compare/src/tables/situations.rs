//! The situations that every client is put in, and our goals in each.

use std::time::Duration;

use super::figures::count;
use super::load::Goal::{self, *};
use super::load::{COLUMNS, Situation};
use super::{Row, Table};
use crate::client::{Setting, Task, Work};
use crate::server::{Behaviour, Front, Limit, Link};

pub fn load() -> Table {
    let rows = vec![
        outage(5000, 20, 3).row("outage", &[Seconds(6.5), RequestsACall(1.1), TwiceAhead]),
        outage(20, 20, 45).waits().row("long-outage", &[Seconds(48.0), RequestsACall(10.0), TwiceAhead]),
        overload(3000, 100, 30).row("overload", &[Seconds(12.0), RequestsACall(1.6), NEAR_FLOOR, TwiceAhead]),
        random_failures().row("random", &[Seconds(10.0)]),
        batch_under_faults().row("batch-faults", &[TimesSoonerThanStock(4.0)]),
        rate_limit(1000, 20, 100, 1)
            .row("rate-limit", &[Seconds(15.0), RequestsACall(2.0), NEAR_FLOOR, TwiceAhead]),
        rate_limit(1250, 20, 10, 1).waits().row("long-limit", &[NEAR_FLOOR, TwiceAhead]),
        announced_limit().waits().row("announced-limit", &[RequestsACall(1.0), NEAR_FLOOR, TwiceAhead]),
        slow_server().row("slow", &[Seconds(14.0), RequestsACall(1.0)]),
        few_descriptors().row("descriptors", &[Seconds(10.0), FilesStillOpen]),
        silent_http2().waits().row("silent-http2", &[Seconds(10.0)]),
        // One timeout is 30 s.
        dead_pool(Link::GoesSilent, "went silent")
            .waits()
            .row("silent-pool", &[Seconds(32.0), ONE_RETRY, TwiceAhead]),
        dead_pool(Link::ResetsOnUse, "reset on use").waits().row("reset-pool", &[ONE_RETRY, TwiceAhead]),
        unread_downloads().waits().row("unread", &[NEAR_FLOOR]),
        busy_tenant().waits().row("tenants", &[NEAR_FLOOR]),
    ];
    Table { name: "load", columns: COLUMNS, rows }
}

/// Other sizes and latencies, which show whether tuning to the table above carries over. Do not tune to these.
pub fn held_out() -> Table {
    let rows = vec![
        outage(1300, 90, 11).rejects_in(30).row("outage-2", &[TwiceAhead]),
        overload(2200, 160, 45).rejects_in(18).row("overload-2", &[NEAR_FLOOR, TwiceAhead]),
        rate_limit(800, 55, 170, 3).rejects_in(6).row("rate-limit-2", &[NEAR_FLOOR, TwiceAhead]),
    ];
    Table { name: "held-out", columns: COLUMNS, rows }
}

const NEAR_FLOOR: Goal = TimesTheFloor(1.3);
const ONE_RETRY: Goal = RequestsACall(2.0);

/// The time that this many requests take, `at_once` at a time.
fn turns(requests: u64, at_once: u64, server: &Behaviour) -> f64 {
    requests.div_ceil(at_once) as f64 * server.latency.as_secs_f64()
}

fn creates(calls: u64, milliseconds: u64, circumstance: &str) -> Situation {
    let latency = Duration::from_millis(milliseconds);
    let server = Behaviour { latency, rejection: Duration::from_millis(10), ..Behaviour::default() };
    let plural = if calls == 1 { "" } else { "s" };
    Situation {
        what: format!("{} create{plural} of {milliseconds} ms; {circumstance}", count(calls)),
        work: Work::all_at_once(Task::Create, calls),
        floor: turns(calls, 100, &server),
        server,
        goals: Vec::new(),
        rounds: 1,
        waits: false,
    }
}

fn outage(calls: u64, milliseconds: u64, seconds: u64) -> Situation {
    let mut it = creates(calls, milliseconds, &format!("503s for the first {seconds} s"));
    it.server.outage = Duration::from_secs(seconds);
    it.floor += seconds as f64;
    it
}

fn overload(calls: u64, milliseconds: u64, capacity: u64) -> Situation {
    let mut it =
        creates(calls, milliseconds, &format!("the server takes {capacity} at a time and sheds the rest"));
    it.server.capacity = Some(capacity);
    it.floor = turns(calls, capacity, &it.server);
    it
}

fn random_failures() -> Situation {
    let mut it = creates(4000, 100, "30% of requests fail at random");
    it.server.unavailable = 0.3;
    it.floor /= 1.0 - 0.3;
    it
}

fn batch_under_faults() -> Situation {
    let mut it = creates(2000, 20, "a batch, 32 in flight; 5% get a 503 and 5% lose the response");
    (it.work.task, it.work.max_in_flight) = (Task::Batch, Some(32));
    (it.server.unavailable, it.server.responses_lost) = (0.05, 0.05);
    it.floor = turns(2000, 32, &it.server) / (1.0 - 0.1);
    it.rounds = 3;
    it
}

fn rate_limit(calls: u64, milliseconds: u64, requests: u64, seconds: u64) -> Situation {
    let mut it =
        creates(calls, milliseconds, &format!("{requests} per {seconds} s, told only by `Retry-After`"));
    it.server.limit = Some(Limit { requests, window: Duration::from_secs(seconds), is_announced: false });
    let full_windows = (calls - 1) / requests;
    it.floor = (full_windows * seconds) as f64 + turns(calls - full_windows * requests, 100, &it.server);
    it
}

fn announced_limit() -> Situation {
    let mut it = rate_limit(120, 20, 20, 2);
    it.what = "120 public calls of 20 ms; 20 per 2 s, told by `RateLimit` headers".into();
    it.work.task = Task::Discover;
    it.server.limit = it.server.limit.map(|limit| Limit { is_announced: true, ..limit });
    it
}

fn slow_server() -> Situation {
    let mut it = creates(2000, 500, "the attempt timeout is 3 s");
    it.work.attempt_timeout = Some(Duration::from_secs(3));
    it
}

fn few_descriptors() -> Situation {
    creates(10_000, 50, "256 file descriptors").amid(Setting::FileLimit(256))
}

fn silent_http2() -> Situation {
    let mut it = creates(50, 20, "the HTTP/2 connection went silent").amid(Setting::DeadConnections(1));
    it.server.link = Some(Link::GoesSilent);
    it
}

fn dead_pool(link: Link, fate: &str) -> Situation {
    let mut it = creates(1, 500, &format!("32 pooled HTTP/1.1 connections {fate}"));
    (it.server.front, it.server.link) = (Front::Http1, Some(link));
    it.amid(Setting::DeadConnections(32))
}

fn unread_downloads() -> Situation {
    let mut it = creates(1, 500, "six downloads are left unread").amid(Setting::UnreadDownloads(6));
    it.server.download_mib = 64;
    it
}

fn busy_tenant() -> Situation {
    let mut it = creates(20, 500, "another API key has used up its window").amid(Setting::BusyTenant(200));
    it.server.limit = Some(Limit { requests: 20, window: Duration::from_secs(20), is_announced: true });
    it
}

impl Situation {
    fn amid(mut self, setting: Setting) -> Self {
        self.work.setting = Some(setting);
        self
    }

    fn rejects_in(mut self, milliseconds: u64) -> Self {
        self.what += &format!("; a rejection takes {milliseconds} ms");
        self.server.rejection = Duration::from_millis(milliseconds);
        self
    }

    fn waits(self) -> Self {
        Self { waits: true, ..self }
    }

    fn row(mut self, name: &'static str, goals: &[Goal]) -> Row {
        self.goals = goals.into();
        Row { waits: self.waits, ..Row::new(name, move |choice| self.measure(choice)) }
    }
}
