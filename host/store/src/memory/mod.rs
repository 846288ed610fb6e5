//! A store that lasts as long as its host.

mod records;
mod rows;

use std::collections::{BTreeSet, VecDeque};
use std::future::{pending, ready};
use std::sync::{Arc, Weak};
use std::time::Instant;

use foldhash::HashMap;
use futures_util::future::BoxFuture;
use nexus_reactor::{
    Batch, Commit, Due, HistoryPage, InstanceId, Lease, Limits, Receipt, RowStore, Snapshot, Store, StoreError, Stored,
};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use crate::{Retention, wrong_position};
use rows::{RowBudget, Rows};

/// Keeps state, rows, history and retry keys in memory.
pub struct MemoryStore {
    retention: Retention,
    row_budget: RowBudget,
    instances: Mutex<HashMap<InstanceId, Instance>>,
    /// Apart from the instances, since most names that are leased are never written.
    locks: Mutex<HashMap<InstanceId, Weak<tokio::sync::Mutex<()>>>>,
    /// By panel, when each state that has jobs is due, its key, and its revision.
    due: Mutex<HashMap<Arc<str>, BTreeSet<DueEntry>>>,
}

type DueEntry = (u64, Arc<str>, u64);

/// A key cannot be dropped within its day, so there is room for only so many in one state.
const MAX_RETRY_KEYS: usize = 1_000_000;

/// A hash of the caller and the key, so that a long one takes no more room.
type RetryKey = u128;

fn retry_key(caller: &str, key: &str) -> RetryKey {
    u128::from_str_radix(&nexus_reactor::sha256([caller.as_bytes(), key.as_bytes()])[..32], 16).unwrap_or_default()
}

#[derive(Default)]
struct Instance {
    head: Arc<Snapshot>,
    rows: Rows,
    /// Oldest first.
    commits: VecDeque<Arc<Commit>>,
    commit_bytes: u64,
    /// A key whose result was dropped has none.
    receipts: HashMap<RetryKey, Option<Box<Receipt>>>,
    /// Each key and its expiry, oldest first.
    expiries: VecDeque<(RetryKey, u64)>,
    /// Each key that has a result, and the size of that, oldest first.
    results: VecDeque<(RetryKey, u64)>,
    result_bytes: u64,
}

impl MemoryStore {
    /// An empty store that keeps as much history as the limits say.
    pub fn new(limits: &Limits) -> Self {
        Self {
            retention: Retention::new(limits),
            row_budget: RowBudget::new(limits.total_memory_bytes),
            instances: Mutex::default(),
            locks: Mutex::default(),
            due: Mutex::default(),
        }
    }

    /// An instance exists from its first write that succeeds.
    fn write(
        &self,
        id: &InstanceId,
        work: impl FnOnce(&mut Instance) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let mut instances = self.instances.lock();
        if let Some(instance) = instances.get_mut(id) {
            return work(instance);
        }
        let mut instance = Instance::default();
        work(&mut instance)?;
        instances.insert(id.clone(), instance);
        Ok(())
    }

    fn lock_of(&self, id: &InstanceId) -> Arc<tokio::sync::Mutex<()>> {
        let mut locks = self.locks.lock();
        if let Some(lock) = locks.get(id).and_then(Weak::upgrade) {
            return lock;
        }
        // Those that nobody holds or waits for go before the map would grow.
        if locks.len() == locks.capacity() {
            locks.retain(|_, lock| lock.strong_count() > 0);
        }
        let lock = Arc::new(tokio::sync::Mutex::new(()));
        locks.insert(id.clone(), Arc::downgrade(&lock));
        lock
    }

    /// Keeps nothing for an instance that was never written, since callers may choose their names.
    fn read<T>(&self, id: &InstanceId, look: impl FnOnce(&Instance) -> T) -> T {
        match self.instances.lock().get(id) {
            Some(instance) => look(instance),
            None => look(&Instance::default()),
        }
    }
}

impl Instance {
    fn append(&mut self, batch: &Batch, retention: Retention, row_budget: &RowBudget) -> Result<(), StoreError> {
        if self.head.position() != batch.expected {
            return Err(wrong_position(batch.expected, self.head.position()));
        }
        self.rows.write(&batch.writes, row_budget)?;
        self.head = batch.head.clone();
        for commit in &batch.commits {
            self.commit_bytes += commit.size() as u64;
            self.commits.push_back(commit.clone());
        }
        while !retention.allows(self.commits.len() as u64, self.commit_bytes)
            && let Some(oldest) = self.commits.pop_front()
        {
            self.commit_bytes -= oldest.size() as u64;
        }
        batch.receipts.iter().for_each(|receipt| self.remember(receipt, retention));
        Ok(())
    }

    /// Results go early once they outweigh the history's allowance. Their keys stay.
    fn remember(&mut self, receipt: &Receipt, retention: Retention) {
        let (key, bytes) = (
            retry_key(&receipt.caller, &receipt.key),
            serde_json::to_vec(receipt).map_or(0, |json| json.len() as u64) + 512,
        );
        self.drop_results(|instance, _| instance.result_bytes > retention.bytes);
        self.result_bytes += bytes;
        self.results.push_back((key, bytes));
        self.expiries
            .insert(self.expiries.partition_point(|(_, expires)| *expires <= receipt.expires), (key, receipt.expires));
        self.receipts.insert(key, Some(receipt.clone().into()));
    }

    /// Drops the oldest for as long as `goes` says so.
    fn drop_results(&mut self, goes: impl Fn(&Self, RetryKey) -> bool) {
        while let Some((key, bytes)) = self.results.front().copied().filter(|(key, _)| goes(self, *key)) {
            self.results.pop_front();
            self.result_bytes -= bytes;
            self.receipts.entry(key).and_modify(|receipt| *receipt = None);
        }
    }

    fn receipt(&mut self, caller: &str, key: &str) -> Result<Option<Receipt>, StoreError> {
        let now = nexus_reactor::now_ms();
        while let Some((expired, _)) = self.expiries.pop_front_if(|(_, expires)| *expires <= now) {
            self.drop_results(|_, key| key == expired);
            self.receipts.remove(&expired);
        }
        match self.receipts.get(&retry_key(caller, key)) {
            Some(Some(receipt)) => Ok(Some((**receipt).clone())),
            Some(None) => Ok(Some(Receipt::without_outcome(caller, key, u64::MAX))),
            None if self.receipts.len() >= MAX_RETRY_KEYS => Err(StoreError::Unavailable(format!(
                "{MAX_RETRY_KEYS} retry keys of the last day are in memory; call without a key, or keep the state on disk"
            ))),
            None => Ok(None),
        }
    }
}

impl Store for MemoryStore {
    fn load<'a>(&'a self, id: &'a InstanceId, _: Arc<Snapshot>) -> Stored<'a, Arc<Snapshot>> {
        Box::pin(ready(Ok(self.read(id, |instance| instance.head.clone()))))
    }

    fn lease<'a>(&'a self, id: &'a InstanceId, deadline: Instant) -> Stored<'a, Box<dyn Lease>> {
        let lease = self.lock_of(id);
        Box::pin(async move {
            let guard = tokio::time::timeout_at(deadline.into(), lease.lock_owned()).await;
            Ok(Box::new(MemoryLease { _guard: guard.map_err(|_| StoreError::Busy { tool: None })? }) as Box<dyn Lease>)
        })
    }

    fn append<'a>(&'a self, id: &'a InstanceId, batch: Arc<Batch>) -> Stored<'a, ()> {
        let entry = |state: &Snapshot| Some((state.header.due()?, id.instance.clone(), state.header.revision));
        Box::pin(ready(self.write(id, |instance| {
            let (before, after) = (entry(&instance.head), entry(&batch.head));
            instance.append(&batch, self.retention, &self.row_budget)?;
            if before != after {
                let mut due = self.due.lock();
                let of_panel = due.entry(id.panel.clone()).or_default();
                before.iter().for_each(|before| _ = of_panel.remove(before));
                of_panel.extend(after);
            }
            Ok(())
        })))
    }

    fn history<'a>(&'a self, id: &'a InstanceId, newest: u64, limit: usize) -> Stored<'a, HistoryPage> {
        Box::pin(ready(Ok(self.read(id, |Instance { commits, .. }| HistoryPage {
            commits: commits
                .range(..commits.partition_point(|commit| commit.version <= newest))
                .rev()
                .take(limit)
                .cloned()
                .collect(),
            oldest: commits.front().map(|commit| commit.version),
        }))))
    }

    fn receipt<'a>(&'a self, id: &'a InstanceId, caller: &'a str, key: &'a str) -> Stored<'a, Option<Receipt>> {
        Box::pin(ready(self.instances.lock().get_mut(id).map_or(Ok(None), |instance| instance.receipt(caller, key))))
    }

    fn instances<'a>(&'a self, panel: &'a str) -> Stored<'a, Vec<String>> {
        let all = self.instances.lock();
        Box::pin(ready(Ok(all.keys().filter(|id| *id.panel == *panel).map(|id| id.instance.to_string()).collect())))
    }

    fn forget<'a>(&'a self, id: &'a InstanceId, _: Arc<Snapshot>) -> Stored<'a, ()> {
        if let Some(instance) = self.instances.lock().get_mut(id) {
            (instance.commits, instance.commit_bytes) = Default::default();
            instance.drop_results(|_, _| true);
        }
        Box::pin(ready(Ok(())))
    }

    fn compact(&self) -> Stored<'_, ()> {
        Box::pin(ready(Ok(())))
    }

    fn changed<'a>(&'a self, _: &'a InstanceId, _: (u64, u64)) -> BoxFuture<'a, ()> {
        Box::pin(pending())
    }

    fn due<'a>(&'a self, panel: &'a str, now: u64, limit: usize) -> Stored<'a, Vec<Due>> {
        let (due, later) = (self.due.lock(), (now + 1, "".into(), 0));
        let entries = due
            .get(panel)
            .into_iter()
            .flat_map(|all| all.range(..&later).take(limit).chain(all.range(&later..).take(1)));
        let found = entries.cloned().map(|(time, instance, revision)| Due { instance, time, revision });
        Box::pin(ready(Ok(found.collect())))
    }

    fn due_changed(&self, _: &str) -> BoxFuture<'_, ()> {
        Box::pin(pending())
    }

    fn rows(&self) -> &dyn RowStore {
        self
    }
}

/// It is contended only while a panel that was unloaded finishes its calls, so it takes no turns.
struct MemoryLease {
    _guard: OwnedMutexGuard<()>,
}

impl Lease for MemoryLease {
    fn is_wanted(&self) -> bool {
        false
    }

    fn announce(&self, _: &str) {}
}
