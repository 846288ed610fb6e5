//! A store that fails, fills up, or is not what it should be.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use futures_util::future::{BoxFuture, join_all};
use nexus_reactor::*;
use nexus_store::SqliteStore;
use serde_json::{Value as Json, json};

use crate::support::{Scratch, assert_fails, cache, counter, panel, tool};

/// The real store, with one of its operations failing.
struct Faulty {
    store: SqliteStore,
    /// The operation that brings this to zero fails.
    countdown: AtomicUsize,
    /// Whether it fails after doing its work, as when the reply is lost.
    is_late: bool,
}

impl Faulty {
    fn attempt<'a, T: Send + 'a>(&'a self, operation: Stored<'a, T>) -> Stored<'a, T> {
        if self.countdown.fetch_sub(1, Ordering::SeqCst) != 1 {
            return operation;
        }
        Box::pin(async {
            if !self.is_late {
                return Err(StoreError::Failed("injected".into()));
            }
            operation.await?;
            Err(StoreError::Unknown("injected".into()))
        })
    }
}

impl Store for Faulty {
    fn rows(&self) -> &dyn RowStore {
        self.store.rows()
    }

    fn load<'a>(&'a self, id: &'a InstanceId, known: Arc<Snapshot>) -> Stored<'a, Arc<Snapshot>> {
        self.attempt(self.store.load(id, known))
    }

    fn lease<'a>(&'a self, id: &'a InstanceId, deadline: Instant) -> Stored<'a, Box<dyn Lease>> {
        self.attempt(self.store.lease(id, deadline))
    }

    fn append<'a>(&'a self, id: &'a InstanceId, batch: Arc<Batch>) -> Stored<'a, ()> {
        self.attempt(self.store.append(id, batch))
    }

    fn history<'a>(&'a self, id: &'a InstanceId, newest: u64, limit: usize) -> Stored<'a, HistoryPage> {
        self.attempt(self.store.history(id, newest, limit))
    }

    fn receipt<'a>(&'a self, id: &'a InstanceId, caller: &'a str, key: &'a str) -> Stored<'a, Option<Receipt>> {
        self.attempt(self.store.receipt(id, caller, key))
    }

    fn instances<'a>(&'a self, panel: &'a str) -> Stored<'a, Vec<String>> {
        self.attempt(self.store.instances(panel))
    }

    fn forget<'a>(&'a self, id: &'a InstanceId, head: Arc<Snapshot>) -> Stored<'a, ()> {
        self.attempt(self.store.forget(id, head))
    }

    fn compact(&self) -> Stored<'_, ()> {
        self.attempt(self.store.compact())
    }

    fn changed<'a>(&'a self, id: &'a InstanceId, position: (u64, u64)) -> BoxFuture<'a, ()> {
        self.store.changed(id, position)
    }

    fn due<'a>(&'a self, panel: &'a str, now: u64, limit: usize) -> Stored<'a, Vec<nexus_reactor::Due>> {
        self.attempt(self.store.due(panel, now, limit))
    }

    fn due_changed(&self, panel: &str) -> BoxFuture<'_, ()> {
        self.store.due_changed(panel)
    }
}

fn ledger_source() -> String {
    let mount = "<Lifecycle on='mount'><Handler>$state.log.push('mount'); $state.n++</Handler></Lifecycle>";
    panel(&["n:number", "log:list"], &(tool("add", "$state.log.push(x); return ++$state.n") + mount))
}

/// The log, once it is known to agree with the count.
async fn whole_log(panel: &Panel) -> Vec<Json> {
    let state = panel.state().await.unwrap().1.to_json();
    let log = state["log"].as_array().unwrap().clone();
    assert_eq!(state["n"], log.len(), "{state}");
    log
}

#[tokio::test]
async fn whichever_store_operation_fails_each_call_is_whole_or_absent() {
    let (limits, caller) = (Limits::default(), Caller::new("tester"));
    let sandbox = Runtime::sandbox(&limits, Some(cache().join("nexus")), true);
    let open = |store: Arc<dyn Store>| {
        let runtime = Runtime::new(limits.clone(), sandbox.clone(), store, Default::default(), nexus_core::mcp::Mcp);
        Panel::new(
            Arc::new(runtime),
            Program::check(ledger_source().as_bytes(), "p", false, &limits, &nexus_reactor::NoFiles).program.unwrap(),
        )
    };
    let add = async |panel: &Panel, x: usize| {
        let options = CallOptions { key: Some(x.to_string()), ..CallOptions::default() };
        panel.call("add", &json!({ "x": x }), &caller, &options).await
    };

    for is_late in [false, true] {
        for failing in 1.. {
            let home = tempfile::tempdir().unwrap();
            let faulty = Arc::new(Faulty {
                store: SqliteStore::open(home.path(), &limits).unwrap(),
                countdown: failing.into(),
                is_late,
            });
            let panel = open(faulty.clone());
            // One alone, some that build on each other's unsynced commits, and one that is undone.
            let mut results = vec![add(&panel, 0).await];
            results.extend(join_all((1..5).map(|x| add(&panel, x))).await);
            let last = add(&panel, 5).await.map(|outcome| outcome.version);
            if let Ok(version) = last {
                drop(panel.undo(Some(version), &caller, UndoScope::Own).await);
            }
            let has_failed = !(1..=failing).contains(&faulty.countdown.swap(usize::MAX, Ordering::SeqCst));

            let reopened = open(Arc::new(SqliteStore::open(home.path(), &limits).unwrap()));
            let stored = whole_log(&reopened).await;
            assert_eq!(whole_log(&panel).await, stored, "memory and disk agree");
            for (x, result) in results.iter().enumerate() {
                match result {
                    Ok(outcome) => {
                        assert_eq!(stored[outcome.value.as_ref().unwrap().as_u64().unwrap() as usize - 1], x)
                    }
                    Err(CallError::Store(failure)) => {
                        assert!(failure.message.contains("unknown") || !stored.contains(&json!(x)))
                    }
                    Err(other) => panic!("{other}"),
                }
                add(&panel, x).await.unwrap();
            }
            let retried = whole_log(&reopened).await;
            for entry in (0..5).map(Json::from).chain([json!("mount")]) {
                assert_eq!(
                    retried.iter().filter(|logged| **logged == entry).count(),
                    1,
                    "operation {failing}: {retried:?}"
                );
            }
            if !has_failed {
                assert!(failing > 20, "only {failing} operations were tried");
                break;
            }
        }
    }
}

#[test]
fn whichever_statement_of_a_commit_fails_none_of_it_is_kept() {
    let scratch = Scratch::with(&ledger_source());
    scratch.write("home/config.toml", "[limits]\nhistory_commits = 1");
    let mut client = scratch.serve("p.nxml");
    client.value("add");
    let database = rusqlite::Connection::open(scratch.path("home/state.db")).unwrap();
    for statement in
        ["INSERT ON commits", "DELETE ON commits", "INSERT ON checkpoints", "UPDATE ON instances", "INSERT ON receipts"]
    {
        // With one commit kept, every second one makes a checkpoint.
        if client.read("history")[0]["version"].as_u64().unwrap() % 2 == 1 {
            client.value("add");
        }
        client.value("add");
        let (before, call) = (client.read("state"), json!({ "tool": "add", "key": statement }));
        database
            .execute_batch(&format!("CREATE TRIGGER fault AFTER {statement} BEGIN SELECT RAISE(FAIL, 'injected'); END"))
            .unwrap();
        assert_fails(&client.call("nexus_call", call.clone()), "STORE_ERROR", "injected");
        assert_eq!(
            [client.read("state"), scratch.json("read p.nxml state")],
            [before.clone(), before.clone()],
            "{statement}"
        );
        database.execute_batch("DROP TRIGGER fault").unwrap();
        assert_eq!(client.call("nexus_call", call)["value"], before["n"].as_u64().unwrap() + 1);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_write_that_the_system_refuses_fails_cleanly_until_there_is_room() {
    let scratch = Scratch::with(&ledger_source());
    scratch.json("call p.nxml add");
    let mut client = scratch.start(scratch.command_after("ulimit -S -f 400", "serve p.nxml"));
    let large = json!({ "x": "y".repeat(500_000) });
    assert_fails(&client.call("add", large.clone()), "STORE_ERROR", "state.db");
    assert_eq!([client.read("state")["n"].clone(), scratch.json("read p.nxml state")["n"].clone()], [2, 2]);
    let lifted =
        std::process::Command::new("prlimit").args(["--fsize=unlimited", "--pid", &client.id().to_string()]).status();
    assert!(lifted.unwrap().success());
    assert_eq!(client.call("add", large)["value"], 3);
}

#[test]
fn a_store_that_is_damaged_or_newer_is_refused_and_left_alone() {
    type Spoil = fn(&std::path::Path);
    fn sql(path: &std::path::Path, statements: &str) {
        rusqlite::Connection::open(path).unwrap().execute_batch(statements).unwrap();
    }
    let cases: [(Spoil, &str); 6] = [
        (|path| fs::write(path, "not a database, but somebody's text".repeat(100)).unwrap(), "corrupt"),
        (|path| fs::write(path, &fs::read(path).unwrap()[..10_000]).unwrap(), "corrupt"),
        (|path| sql(path, "PRAGMA user_version = 3"), "upgrade Nexus"),
        (|path| sql(path, "PRAGMA application_id = 7"), "not a Nexus store"),
        (|path| sql(path, "DELETE FROM commits WHERE version = 1"), "version 1 of `p` is missing"),
        (|path| sql(path, "UPDATE commits SET record = '{'"), "corrupt"),
    ];
    for (spoil, words) in cases {
        let scratch = Scratch::with(&counter(""));
        let path = scratch.path("home/state.db");
        scratch.json("call p.nxml inc");
        scratch.json("call p.nxml inc");
        spoil(&path);
        let spoilt = fs::read(&path).unwrap();
        for command in ["call p.nxml inc", "serve p.nxml", "reset p.nxml --yes"] {
            let refusal = scratch.refusal(command);
            assert!(refusal.contains("state.db") && refusal.contains(words), "{command}: {refusal}");
        }
        assert!(fs::read(&path).unwrap() == spoilt, "{words}");
    }
}

#[test]
#[cfg(unix)]
fn a_store_that_was_moved_away_takes_no_more_commits() {
    let scratch = Scratch::with(&counter(""));
    let mut client = scratch.serve("p.nxml");
    client.value("inc");
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&scratch.path("home/state.db").metadata().unwrap()) & 0o077, 0);
    fs::rename(scratch.path("home/state.db"), scratch.path("moved.db")).unwrap();
    assert_fails(&client.call("inc", json!({})), "STORE_ERROR", "moved");
}
