//! One attempt, within its time.

use std::pin::pin;

use bytes::Bytes;
use tokio::time::Instant;

use super::Engine;
use super::deadline::{Clock, Expired};
use super::event::{Event, Failed};
use super::exchange::Exchange;
use super::flow::Permit;
use super::ledger::Ledger;
use super::sink::Sink;
use crate::report::head::Head;
use crate::request::prepared::Request;

/// On success, gives the head and what `sink` has kept in memory.
pub(super) async fn run(
    engine: &Engine,
    (request, ledger): (&Request, &Ledger),
    permit: Permit<'_>,
    (clock, start): (&Clock, Instant),
    sink: &mut impl Sink,
) -> Result<(Head, Bytes), Failed> {
    let lease = engine.transport.lease(request.is_transfer());
    let heartbeat = permit.heartbeat();
    let mut exchange = Exchange::new(engine, request, ledger, &lease, &clock.meter, permit);
    let ended = clock.guard(start, pin!(exchange.run(sink)), heartbeat).await;
    match &ended {
        Err(Expired::Attempt) => lease.retire(),
        Err(Expired::Deadline) | Ok(Err(Failed { event: Event::Lost, .. })) => lease.retire_if_silent(),
        Ok(_) => {}
    }
    exchange.judge(ended.unwrap_or_else(|expired| Err(Failed::new(Event::Lost, clock.failure(expired)))))
}
