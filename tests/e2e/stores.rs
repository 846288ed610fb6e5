//! One suite for every store. A store that processes share is opened twice, as two of them would.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nexus_core::Limits;
use nexus_reactor::{Batch, CallOptions, Caller, InstanceId, Panel, Runtime, Store, StoreError};
use nexus_store::{MemoryStore, PostgresStore, Record, Records, SqliteStore};
use serde_json::{Value as Json, json};
use tokio::time::timeout;

use crate::support::postgres::{execute, new_database};
use crate::support::{TIMEOUT, builder, cache, counter, tool};

/// Two handles on one empty store.
struct Pair {
    stores: [Arc<dyn Store>; 2],
    records: [Records; 2],
    is_shared: bool,
    _home: Option<tempfile::TempDir>,
}

fn limits() -> Limits {
    let mut limits = Limits::default();
    limits.history_commits = 20;
    limits
}

impl Pair {
    async fn memory() -> Self {
        let (store, records) = (Arc::new(MemoryStore::new(&limits())), Records::in_memory());
        Self { stores: [store.clone(), store], records: [records.clone(), records], is_shared: false, _home: None }
    }

    async fn sqlite() -> Self {
        let home = tempfile::tempdir().unwrap();
        let stores = [(); 2].map(|()| Arc::new(SqliteStore::open(home.path(), &limits()).unwrap()));
        Self {
            records: stores.clone().map(|store| Records(store)),
            stores: stores.map(|store| store as _),
            is_shared: true,
            _home: Some(home),
        }
    }

    async fn postgres() -> Self {
        let url = new_database().await;
        let stores = [(); 2].map(|()| Arc::new(PostgresStore::open(&url, &limits()).unwrap()));
        Self {
            records: stores.clone().map(|store| Records(store)),
            stores: stores.map(|store| store as _),
            is_shared: true,
            _home: None,
        }
    }

    /// A panel that knows nothing yet.
    async fn panel(&self, side: usize) -> Panel {
        let source =
            counter(&tool("keep", "$state.s = x")).replace("</Data>", "<State name='s' type='string'/></Data>");
        let program = nexus_core::source::check(source.as_bytes(), "p.nxml".as_ref(), false, &limits()).0.unwrap();
        let sandbox = Runtime::sandbox(&limits(), Some(cache().join("nexus")), true);
        Panel::new(
            Runtime::new(limits(), sandbox, self.stores[side].clone(), Default::default(), nexus_core::mcp::Mcp).into(),
            program,
        )
    }
}

fn id(instance: &str) -> InstanceId {
    InstanceId { panel: "p".into(), instance: instance.into() }
}

async fn call(panel: &Panel, tool: &str, x: Json, key: Option<&str>) -> Json {
    let options = CallOptions { key: key.map(Into::into), ..CallOptions::default() };
    json!(panel.call(tool, &json!({ "x": x }), &Caller::new("ann\0é"), &options).await.unwrap().value)
}

async fn state(panel: &Panel) -> Json {
    panel.state().await.unwrap().1.to_json()
}

async fn state_outlasts_checkpoints_and_a_trimmed_history(pair: Pair) {
    let (writer, early) = (pair.panel(0).await, pair.panel(1).await);
    let text = |round: usize| format!("{round}\0'é{}", "x".repeat(9000));
    for round in 1..=50 {
        call(&writer, "keep", text(round).into(), None).await;
        if round % 17 == 1 {
            assert_eq!(state(&early).await["s"], text(round));
        }
    }
    for reader in [early, pair.panel(1).await] {
        assert_eq!(state(&reader).await, json!({ "n": 0, "s": text(50) }));
    }
    let versions = async |newest, limit| {
        let page = pair.stores[1].history(&id(""), newest, limit).await.unwrap();
        (page.oldest, Vec::from_iter(page.commits.iter().map(|commit| commit.version)))
    };
    assert_eq!(versions(50, 3).await, (Some(31), vec![50, 49, 48]));
    assert_eq!(versions(32, 10).await, (Some(31), vec![32, 31]));
}

async fn an_append_on_another_version_changes_nothing(pair: Pair) {
    call(&pair.panel(0).await, "inc", Json::Null, None).await;
    for expected in [(0, 0), (2, 0)] {
        let refused = pair.stores[1].append(&id(""), Arc::new(Batch { expected, ..Batch::default() })).await;
        assert!(matches!(refused, Err(StoreError::Failed(message)) if message.contains("at version 1")));
    }
    assert_eq!(state(&pair.panel(1).await).await["n"], 1);
}

async fn a_retry_key_holds_on_the_other_side(pair: Pair) {
    let panels = [pair.panel(0).await, pair.panel(1).await];
    for (side, key, value) in [(0, "k\0", 1), (1, "k\0", 1), (1, "k", 2), (0, "k", 2)] {
        assert_eq!(call(&panels[side], "inc", Json::Null, Some(key)).await, value);
    }
}

async fn erasing_forgets_history_and_results_and_keeps_retry_keys(pair: Pair) {
    let (writer, other) = (pair.panel(0).await, pair.panel(1).await);
    call(&writer, "keep", "secret".into(), Some("k")).await;
    call(&writer.instance("kept"), "keep", "kept".into(), None).await;
    assert_eq!(state(&other).await["s"], "secret");
    writer.erase(&Caller::new("operator")).await.unwrap();
    pair.stores[0].compact().await.unwrap();

    assert_eq!([&state(&other).await["s"], &state(&other.instance("kept")).await["s"]], ["", "kept"]);
    assert!(pair.stores[1].history(&id(""), 9, 9).await.unwrap().commits.is_empty());
    assert!(pair.stores[1].receipt(&id(""), "ann\0é", "k").await.unwrap().unwrap().outcome.is_none());
    assert_eq!(other.restore(1, &Caller::new("operator")).await.unwrap_err().code(), "NOT_FOUND");
    assert_eq!(call(&other, "inc", Json::Null, None).await, 1);
    let mut instances = pair.stores[1].instances("p").await.unwrap();
    instances.sort();
    assert_eq!(instances, ["", "kept"]);
}

async fn instances_are_apart_whatever_their_keys(pair: Pair) {
    let (keys, writer, reader) =
        (["a", "A", "a\0", "../é", &"k".repeat(9000)], pair.panel(0).await, pair.panel(1).await);
    for key in keys {
        call(&writer.instance(key), "keep", key.into(), None).await;
    }
    for key in keys {
        assert_eq!(state(&reader.instance(key)).await["s"], key);
    }
    assert_eq!(state(&reader).await["s"], "");
}

async fn two_sides_never_lose_a_count(pair: Pair) {
    let panels = [pair.panel(0).await, pair.panel(1).await];
    let count = async |side: usize| {
        let mut values = Vec::new();
        for _ in 0..25 {
            values.push(call(&panels[side], "inc", Json::Null, None).await.as_u64().unwrap());
        }
        values
    };
    let mut values = futures_util::future::join_all([0, 1, 0, 1].map(count)).await.concat();
    values.sort_unstable();
    assert_eq!(values, Vec::from_iter(1..=100));
}

async fn a_lease_has_one_holder(pair: Pair) {
    let ([ours, theirs], own, soon) = (&pair.stores, id(""), || Instant::now() + Duration::from_secs(1));
    let lease = ours.lease(&own, soon()).await.unwrap();
    lease.announce("slow");
    for store in [ours, theirs] {
        let Err(StoreError::Busy { tool }) = store.lease(&own, soon()).await else { panic!("it has two holders") };
        assert_eq!(tool.as_deref(), pair.is_shared.then_some("slow"));
    }
    theirs.lease(&id("other"), soon()).await.unwrap();
    // A waiter that gives up leaves nothing behind.
    assert!(timeout(Duration::from_millis(30), theirs.lease(&own, Instant::now() + TIMEOUT)).await.is_err());
    let hand_over = async {
        while pair.is_shared && !lease.is_wanted() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        drop(lease);
    };
    let both = async { tokio::join!(theirs.lease(&own, Instant::now() + TIMEOUT), hand_over) };
    drop(timeout(TIMEOUT, both).await.unwrap().0.unwrap());
    ours.lease(&own, Instant::now() + TIMEOUT).await.unwrap();
}

async fn a_follower_hears_of_a_commit(pair: Pair) {
    let writer = pair.panel(0).await;
    let mut changes = if pair.is_shared { pair.panel(1).await.changes() } else { writer.changes() };
    for version in 1..=3 {
        let (change, _) = tokio::join!(timeout(TIMEOUT, changes.next()), call(&writer, "inc", Json::Null, None));
        assert_eq!(change.unwrap().version, version);
    }
}

#[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize)]
struct Note(String);

impl Record for Note {
    const KIND: &str = "note";
}

async fn records_change_together_or_not_at_all(pair: Pair) {
    let [ours, theirs] = &pair.records;
    let (mut first, mut second) = (ours.begin().await.unwrap(), theirs.begin().await.unwrap());
    let notes = BTreeMap::from(["b", "B", "é", "a"].map(|key| (key, Note(format!("{key}\0")))));
    notes.iter().for_each(|(key, note)| first.put(key, note).unwrap());
    second.put("late", &Note("late".into())).unwrap();
    assert_eq!((first.commit().await.unwrap(), second.commit().await.unwrap()), (true, false));
    assert_eq!(theirs.all::<Note>().await.unwrap(), Vec::from_iter(notes.into_values()));

    let mut third = theirs.begin().await.unwrap();
    third.remove::<Note>("a");
    third.put("b", &Note("new".into())).unwrap();
    assert!(third.commit().await.unwrap());
    assert_eq!((ours.get::<Note>("a").await.unwrap(), ours.get("b").await.unwrap()), (None, Some(Note("new".into()))));
}

#[derive(serde::Serialize, serde::Deserialize)]
struct Tag;

impl Record for Tag {
    const KIND: &str = "tag";
}

async fn records_conflict_only_over_the_kinds_that_they_use(pair: Pair) {
    let [ours, theirs] = &pair.records;
    let (mut writer, mut other, mut reader) =
        (ours.begin().await.unwrap(), theirs.begin().await.unwrap(), theirs.begin().await.unwrap());
    writer.append(Note("logged".into()), 10).await.unwrap();
    other.append(Tag, 10).await.unwrap();
    assert_eq!(reader.get::<Note>("a").await.unwrap(), None);
    reader.put("a", &Tag).unwrap();
    assert!(writer.commit().await.unwrap());
    assert!(!reader.commit().await.unwrap());
    assert!(other.commit().await.unwrap());
    assert_eq!((ours.count::<Note>().await.unwrap(), ours.count::<Tag>().await.unwrap()), (1, 1));
}

macro_rules! on_every_store {
    ($($check:ident),*) => {$(
        mod $check {
            #[tokio::test]
            async fn memory() {
                super::$check(super::Pair::memory().await).await;
            }

            #[tokio::test]
            async fn sqlite() {
                super::$check(super::Pair::sqlite().await).await;
            }

            #[tokio::test]
            #[ignore = "needs PostgreSQL, which tests/run starts"]
            async fn postgres() {
                super::$check(super::Pair::postgres().await).await;
            }
        }
    )*};
}

on_every_store!(
    state_outlasts_checkpoints_and_a_trimmed_history,
    an_append_on_another_version_changes_nothing,
    a_retry_key_holds_on_the_other_side,
    erasing_forgets_history_and_results_and_keeps_retry_keys,
    instances_are_apart_whatever_their_keys,
    two_sides_never_lose_a_count,
    a_lease_has_one_holder,
    a_follower_hears_of_a_commit,
    records_change_together_or_not_at_all,
    records_conflict_only_over_the_kinds_that_they_use
);

#[tokio::test]
#[ignore = "needs PostgreSQL, which tests/run starts"]
async fn an_app_embeds_postgres_and_a_newer_schema_is_refused() {
    let url = new_database().await;
    let open = async || builder().postgres(&url).build().unwrap().load(counter("")).await;
    for count in 1..=2 {
        assert_eq!(
            open().await.unwrap().instance("tenant").call("inc", Json::Null).await.unwrap().value,
            Some(count.into())
        );
    }
    execute(&url, "UPDATE nexus.format SET number = number + 1").await;
    assert!(open().await.unwrap_err().to_string().contains("a newer Nexus"));
}

#[tokio::test]
async fn a_lease_or_a_failed_write_leaves_no_state_in_memory() {
    let (store, id) = (MemoryStore::new(&limits()), InstanceId { panel: "p".into(), instance: "ann".into() });
    drop(store.lease(&id, Instant::now() + TIMEOUT).await.unwrap());
    let batch = Batch { expected: (7, 7), commits: vec![], writes: vec![], receipts: vec![], head: Arc::default() };
    assert!(store.append(&id, batch.into()).await.is_err());
    assert!(store.instances("p").await.unwrap().is_empty());
}
