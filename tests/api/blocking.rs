//! `block_on`, from threads with and without a runtime of their own.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use bonafide_sdk::testing::FakeServer;
use bonafide_sdk::{Client, block_on};
use futures_util::TryStreamExt;
use tokio::runtime::Builder;
use tokio::task::LocalSet;

use crate::tls_server::TlsServer;
use crate::wire::{builder, offer};

/// Fails where `test` would hang.
fn within_a_minute(test: impl FnOnce() + Send + 'static) {
    let (done, finished) = mpsc::channel();
    thread::spawn(move || {
        test();
        done.send(())
    });
    finished.recv_timeout(Duration::from_secs(60)).unwrap();
}

fn create(client: &Client) {
    assert_eq!(block_on(client.envelopes().create(offer())).unwrap().meta().attempts(), 1);
}

#[test]
fn threads_share_one_connection() {
    within_a_minute(|| {
        let server = block_on(TlsServer::start("127.0.0.1", "h2"));
        let client = server.trusting_client();
        create(&client);
        thread::scope(|threads| {
            for _ in 0..8 {
                threads.spawn(|| (0..10).for_each(|_| create(&client)));
            }
        });
        assert_eq!(server.connections().iter().map(Vec::len).collect::<Vec<_>>(), [81]);
    });
}

#[test]
fn batches_lists_polls_and_shutdown_need_no_runtime() {
    within_a_minute(|| {
        let fake = block_on(FakeServer::start());
        let (client, envelopes) = (fake.client(), fake.client().envelopes());
        let report = block_on(client.envelopes().create_many((0..250).map(|id| (id, offer()))).report());
        assert_eq!(report.created, 250);

        let mut list = envelopes.list().items();
        let ids: Vec<_> = std::iter::from_fn(|| block_on(list.next())).map(|item| item.unwrap().id).collect();
        assert_eq!(ids.len(), 250);
        block_on(envelopes.get(&ids[0]).poll_until(Duration::from_millis(300), |_| false)).unwrap_err();
        block_on(client.shutdown());
    });
}

#[test]
fn it_works_inside_every_kind_of_runtime() {
    within_a_minute(|| {
        let fake = block_on(FakeServer::start());
        for mut runtime in [Builder::new_current_thread(), Builder::new_multi_thread()] {
            let (runtime, client) = (runtime.worker_threads(1).build().unwrap(), fake.client());
            let job = async move || {
                create(&client);
                // More than a task's budget allows between two yields.
                let report =
                    block_on(client.envelopes().create_many((0..300).map(|id| (id, offer()))).report());
                assert_eq!(report.succeeded(), 300);
                assert!(
                    block_on(client.envelopes().list().items().try_collect::<Vec<_>>()).unwrap().len() > 300
                );
            };
            let (spawned, local) = (job.clone(), job.clone());
            runtime.block_on(job());
            runtime.block_on(runtime.spawn(async move { spawned().await })).unwrap();
            LocalSet::new().block_on(&runtime, local());
        }
    });
}

#[test]
fn it_works_inside_itself_and_inside_a_hook() {
    within_a_minute(|| {
        let fake = block_on(FakeServer::start());
        let inner = fake.client();
        let client = builder(&fake.uri()).on_attempt(move |_| create(&inner)).build().unwrap();
        let rows = (0..20).map(|id| (id, offer()));
        let report =
            block_on(client.envelopes().create_many(rows).report_with(|_, _| create(&fake.client())));
        assert_eq!((report.created, fake.envelopes().len()), (20, 60));
    });
}
