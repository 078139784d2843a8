//! The situations that every client is put in on real sockets.

use std::time::Duration;

use super::figures::count;
use super::load::{COLUMNS, Situation};
use super::{Row, Table};
use crate::client::{Setting, Task, Work};
use crate::server::{BURST, Behaviour, Front, Limit, Link};

pub fn table() -> Table {
    let rows = vec![
        outage().row("outage"),
        overload().row("overload"),
        limit_req().waits().row("limit-req"),
        announced_limit().waits().row("announced-limit"),
        batch_under_faults().row("batch-faults"),
        slow_link(Front::Http2, "HTTP/2").waits().row("slow-link"),
        slow_link(Front::Http1, "HTTP/1.1").waits().row("slow-link-http1"),
        few_descriptors().row("descriptors"),
        silent_http2().waits().row("silent-http2"),
        dead_pool(Link::GoesSilent, "went silent").waits().row("silent-pool"),
        dead_pool(Link::ResetsOnUse, "reset on use").waits().row("reset-pool"),
        unread_downloads().waits().row("unread"),
        busy_tenant().waits().row("tenants"),
    ];
    Table { name: "load", columns: COLUMNS, rows }
}

/// The time that this many requests take, `at_once` at a time.
fn turns(requests: u64, at_once: u64, server: &Behaviour) -> f64 {
    requests.div_ceil(at_once) as f64 * server.latency.as_secs_f64()
}

fn creates(calls: u64, milliseconds: u64, circumstance: &str) -> Situation {
    let server = Behaviour { latency: Duration::from_millis(milliseconds), ..Behaviour::default() };
    let plural = if calls == 1 { "" } else { "s" };
    Situation {
        what: format!("{} create{plural} of {milliseconds} ms; {circumstance}", count(calls)),
        work: Work::all_at_once(Task::Create, calls),
        floor: turns(calls, 100, &server),
        server,
        most_requests_a_call: None,
        rounds: 1,
        waits: false,
    }
}

fn outage() -> Situation {
    let mut it = creates(5000, 20, "503s for the first 3 s");
    it.server.outage = Duration::from_secs(3);
    it.floor += 3.0;
    it
}

fn overload() -> Situation {
    let mut it = creates(3000, 100, "the server takes 30 at a time and sheds the rest");
    it.server.capacity = Some(30);
    it.floor = turns(3000, 30, &it.server);
    it.most_requests_a_call = Some(1.7);
    it
}

fn limit_req() -> Situation {
    let limit = format!("nginx's `limit_req` at 50 a second, burst {BURST}, with `Retry-After: 1`");
    let mut it = creates(1000, 20, &limit);
    it.server.limit_req = Some(50);
    it.floor = (1000 - 1 - BURST) as f64 / 50.0 + it.server.latency.as_secs_f64();
    it.most_requests_a_call = Some(1.7);
    it
}

fn announced_limit() -> Situation {
    let mut it = creates(120, 20, "");
    it.what = "120 public calls of 20 ms; 20 per 2 s, told by `RateLimit` headers".into();
    it.work.task = Task::Discover;
    it.server.limit = Some(Limit { requests: 20, window: Duration::from_secs(2) });
    // The last window need not end.
    it.floor = 5.0 * 2.0 + it.server.latency.as_secs_f64();
    it.most_requests_a_call = Some(1.0);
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

fn slow_link(front: Front, protocol: &str) -> Situation {
    let (calls, bytes, bits_a_second) = (40, 400_000, 1e6);
    let mut it = creates(calls, 20, &format!("400 KB each, over 1 Mbit/s and {protocol}"));
    it.work.task = Task::LargeCreate { bytes };
    (it.server.front, it.server.link) = (front, Some(Link::SlowUp { bits_a_second }));
    it.floor += 8.0 * calls as f64 * bytes as f64 / bits_a_second;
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
    it.most_requests_a_call = Some(2.0);
    it.amid(Setting::DeadConnections(32))
}

fn unread_downloads() -> Situation {
    let mut it = creates(1, 500, "six downloads are left unread").amid(Setting::UnreadDownloads(6));
    it.server.download_mib = 64;
    it
}

fn busy_tenant() -> Situation {
    let mut it = creates(20, 500, "another API key has used up its window").amid(Setting::BusyTenant(200));
    it.server.limit = Some(Limit { requests: 20, window: Duration::from_secs(20) });
    it
}

impl Situation {
    fn amid(mut self, setting: Setting) -> Self {
        self.work.setting = Some(setting);
        self
    }

    fn waits(self) -> Self {
        Self { waits: true, ..self }
    }

    fn row(self, name: &'static str) -> Row {
        Row { waits: self.waits, ..Row::new(name, move |choice| self.measure(choice)) }
    }
}
