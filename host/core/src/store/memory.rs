//! A store that lasts as long as its host.

use std::collections::VecDeque;
use std::future::{pending, ready};
use std::sync::Arc;
use std::time::Instant;

use foldhash::HashMap;
use futures_util::future::BoxFuture;
use nexus_reactor::{
    Batch, Commit, HistoryPage, InstanceId, Lease, Limits, Receipt, Snapshot, Store, StoreError, Stored,
};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use super::{Retention, wrong_version};

/// Keeps state, history and retry keys in memory.
pub struct MemoryStore {
    retention: Retention,
    instances: Mutex<HashMap<InstanceId, Instance>>,
}

type RetryKey = (String, String);

#[derive(Default)]
struct Instance {
    head: Arc<Snapshot>,
    /// Oldest first.
    commits: VecDeque<Arc<Commit>>,
    commit_bytes: u64,
    receipts: HashMap<RetryKey, Receipt>,
    /// Each receipt's key, expiry and size, oldest first.
    receipt_queue: VecDeque<(RetryKey, u64, u64)>,
    receipt_bytes: u64,
    lease: Arc<tokio::sync::Mutex<()>>,
}

impl MemoryStore {
    /// An empty store that keeps as much history as the limits say.
    pub fn new(limits: &Limits) -> Self {
        Self { retention: Retention::new(limits), instances: Mutex::default() }
    }

    fn with<T>(&self, id: &InstanceId, work: impl FnOnce(&mut Instance) -> T) -> T {
        let mut instances = self.instances.lock();
        match instances.get_mut(id) {
            Some(instance) => work(instance),
            None => work(instances.entry(id.clone()).or_default()),
        }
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
    fn append(&mut self, batch: &Batch, retention: Retention) -> Result<(), StoreError> {
        if self.head.version != batch.expected {
            return Err(wrong_version(batch.expected, self.head.version));
        }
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

    /// Memory is not a disk: receipts go early once they outweigh the history's allowance.
    fn remember(&mut self, receipt: &Receipt, retention: Retention) {
        let (key, now) = ((receipt.caller.clone(), receipt.key.clone()), nexus_reactor::now_ms());
        while let Some((old, _, bytes)) =
            self.receipt_queue.pop_front_if(|(_, expires, _)| *expires <= now || self.receipt_bytes > retention.bytes)
        {
            self.receipts.remove(&old);
            self.receipt_bytes -= bytes;
        }
        let bytes = serde_json::to_vec(receipt).map_or(0, |json| json.len() as u64) + 512;
        self.receipt_bytes += bytes;
        self.receipt_queue.push_back((key.clone(), receipt.expires, bytes));
        self.receipts.insert(key, receipt.clone());
    }
}

impl Store for MemoryStore {
    fn load<'a>(&'a self, id: &'a InstanceId, _: Arc<Snapshot>) -> Stored<'a, Arc<Snapshot>> {
        Box::pin(ready(Ok(self.read(id, |instance| instance.head.clone()))))
    }

    fn lease<'a>(&'a self, id: &'a InstanceId, deadline: Instant) -> Stored<'a, Box<dyn Lease>> {
        let lease = self.with(id, |instance| instance.lease.clone());
        Box::pin(async move {
            let guard = tokio::time::timeout_at(deadline.into(), lease.lock_owned()).await;
            Ok(Box::new(MemoryLease { _guard: guard.map_err(|_| StoreError::Busy { tool: None })? }) as Box<dyn Lease>)
        })
    }

    fn append<'a>(&'a self, id: &'a InstanceId, batch: Arc<Batch>) -> Stored<'a, ()> {
        Box::pin(ready(self.with(id, |instance| instance.append(&batch, self.retention))))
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
        Box::pin(ready(Ok(self.read(id, |instance| instance.receipts.get(&(caller.into(), key.into())).cloned()))))
    }

    fn changed<'a>(&'a self, _: &'a InstanceId, _: u64) -> BoxFuture<'a, ()> {
        Box::pin(pending())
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
