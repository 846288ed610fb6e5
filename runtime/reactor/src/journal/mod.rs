//! One state in memory, kept in step with the store.
//!
//! There are two versions of it. The *head* holds every commit of this process, so that the next call need not wait
//! for the disk. The *durable* one holds those that the store has synced, and only it is ever shown. A call that
//! builds on the head waits for the head's [`Durability`] before it answers, and fails if that fails.

mod entry;
mod lease;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{SetOnce, broadcast, watch};

use crate::{Batch, CallError, InstanceId, Limits, Receipt, Snapshot, Store, StoreError};
pub use entry::{Entry, Signals};
use lease::Leases;
pub use lease::Share;

/// A follower that falls this many calls behind loses their events, though never their changes.
const SIGNAL_BACKLOG: usize = 256;

/// Whether one batch became durable. `None` stands for a state that was durable already.
#[derive(Clone, Default)]
pub struct Durability(Option<Arc<SetOnce<Result<(), StoreError>>>>);

impl Durability {
    pub async fn wait(&self) -> Result<(), StoreError> {
        match &self.0 {
            Some(durability) => durability.wait().await.clone(),
            None => Ok(()),
        }
    }

    fn failure(&self) -> Option<StoreError> {
        self.0.as_ref()?.get()?.clone().err()
    }

    fn settle(&self, durability: Result<(), StoreError>) {
        self.0.iter().for_each(|cell| drop(cell.set(durability.clone())));
    }
}

/// The state that a call starts from.
#[derive(Clone)]
pub struct Baseline {
    pub snapshot: Arc<Snapshot>,
    pub durability: Durability,
}

pub struct Journal {
    pub id: InstanceId,
    pub store: Arc<dyn Store>,
    /// The latest time that a commit's handler read.
    pub clock: AtomicU64,
    /// Wakes followers.
    pub pulse: watch::Sender<()>,
    state: Mutex<JournalState>,
    leases: Leases,
}

#[derive(Default)]
struct JournalState {
    durable: Arc<Snapshot>,
    head: Arc<Snapshot>,
    /// The batch that the store is working on.
    writing: Option<(Arc<Batch>, Durability)>,
    /// The batch that forms meanwhile.
    open_batch: Option<OpenBatch>,
    signals: Option<broadcast::Sender<Arc<Signals>>>,
}

struct OpenBatch {
    batch: Batch,
    durability: Durability,
    signals: Vec<Signals>,
    /// The lease outlasts its calls until their commits are durable.
    shares: Vec<Share>,
}

impl JournalState {
    fn durability(&self) -> Durability {
        self.open_batch
            .as_ref()
            .map(|open_batch| &open_batch.durability)
            .or(self.writing.as_ref().map(|(_, durability)| durability))
            .cloned()
            .unwrap_or_default()
    }

    fn is_settled(&self) -> bool {
        self.writing.is_none() && self.open_batch.is_none()
    }
}

impl Journal {
    pub fn new(id: InstanceId, store: Arc<dyn Store>) -> Self {
        Self {
            id,
            store,
            clock: 0.into(),
            pulse: watch::Sender::new(()),
            state: Mutex::default(),
            leases: Leases::default(),
        }
    }

    pub fn durable(&self) -> Arc<Snapshot> {
        self.state.lock().durable.clone()
    }

    pub fn baseline(&self) -> Baseline {
        let state = self.state.lock();
        Baseline { snapshot: state.head.clone(), durability: state.durability() }
    }

    /// Catches up with other processes. There is nothing to learn while this one holds the lease.
    pub async fn refresh(&self) -> Result<(), StoreError> {
        if self.leases.held().is_some_and(|held| held.is_caught_up.load(Ordering::Acquire)) {
            return Ok(());
        }
        let known = self.durable();
        let loaded = self.store.load(&self.id, known.clone()).await?;
        let mut state = self.state.lock();
        let is_newer = loaded.version > state.durable.version || Arc::ptr_eq(&state.durable, &known);
        if is_newer && state.is_settled() && !Arc::ptr_eq(&loaded, &known) {
            self.clock.fetch_max(loaded.clock, Ordering::Relaxed);
            (state.durable, state.head) = (loaded.clone(), loaded);
            self.pulse.send_replace(());
        }
        Ok(())
    }

    /// Takes the right to commit, and catches up.
    pub async fn lease(&self, tool: &str, submitted: Instant, time_limit: Duration) -> Result<Share, StoreError> {
        let share = self.leases.share(&*self.store, &self.id, tool, submitted, time_limit).await?;
        self.refresh().await?;
        share.held.is_caught_up.store(true, Ordering::Release);
        Ok(share)
    }

    /// The receipt for a retry key, and whether its commit became durable.
    pub async fn receipt(&self, caller: &str, key: &str) -> Result<Option<(Receipt, Durability)>, StoreError> {
        let unsynced = {
            let state = self.state.lock();
            let mut batches = state
                .open_batch
                .iter()
                .map(|open_batch| &open_batch.batch)
                .chain(state.writing.iter().map(|(batch, _)| &**batch));
            let found = batches
                .find_map(|batch| batch.receipts.iter().find(|receipt| receipt.key == key && receipt.caller == caller));
            found.map(|receipt| (receipt.clone(), state.durability()))
        };
        if unsynced.is_some() {
            return Ok(unsynced);
        }
        let stored = self.store.receipt(&self.id, caller, key).await?;
        Ok(stored.filter(|receipt| receipt.expires > crate::now_ms()).map(|receipt| (receipt, Durability::default())))
    }

    /// Adds an entry to the head and has it stored, whether or not anyone waits. Gives the version after it.
    pub fn simulation(
        self: &Arc<Self>,
        mut entry: Entry,
        baseline: &Baseline,
        share: Share,
        limits: &Limits,
    ) -> Result<(u64, Durability), CallError> {
        let mut state = self.state.lock();
        if let Some(error) = baseline.durability.failure() {
            return Err(error.into());
        }
        let head = entry.applied_to(&state.head, &baseline.snapshot, limits)?;
        let (version, is_idle) = (head.version, state.is_settled());
        self.clock.fetch_max(head.clock, Ordering::Relaxed);
        let expected = std::mem::replace(&mut state.head, head.clone()).version;
        let open_batch = state.open_batch.get_or_insert_with(|| OpenBatch {
            batch: Batch { expected, commits: Vec::new(), receipts: Vec::new(), head: head.clone() },
            durability: Durability(Some(Arc::default())),
            signals: Vec::new(),
            shares: Vec::new(),
        });
        entry.receipt.iter_mut().flat_map(|receipt| &mut receipt.outcome).for_each(|outcome| outcome.version = version);
        open_batch.batch.head = head;
        open_batch.batch.receipts.extend(entry.receipt);
        open_batch.batch.commits.extend((version > expected).then(|| Arc::new(entry.commit)));
        open_batch.signals.push(entry.signals);
        open_batch.shares.push(share);
        let durability = open_batch.durability.clone();
        drop(state);

        if is_idle {
            // A store in memory finishes at once, and then needs no task.
            let mut writing = Box::pin(self.clone().write_batches());
            if writing.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
                tokio::spawn(writing);
            }
        }
        Ok((version, durability))
    }

    async fn write_batches(self: Arc<Self>) {
        let start_next = |state: &mut JournalState| {
            let next = state.open_batch.take().map(|open_batch| {
                (Arc::new(open_batch.batch), open_batch.durability, open_batch.signals, open_batch.shares)
            });
            state.writing = next.as_ref().map(|(batch, durability, ..)| (batch.clone(), durability.clone()));
            next
        };
        let mut next = start_next(&mut self.state.lock());
        while let Some((batch, durability, signals, shares)) = next {
            let stored = self.store.append(&self.id, batch.clone()).await;
            let mut state = self.state.lock();
            match &stored {
                Ok(()) => {
                    state.durable = batch.head.clone();
                    self.publish(&state, signals);
                    self.pulse.send_replace(());
                }
                Err(error) => {
                    state.head = state.durable.clone();
                    shares.iter().for_each(|share| share.held.is_caught_up.store(false, Ordering::Release));
                    // What was built on the lost batch never reached the store, whatever became of that one.
                    let certain = if let StoreError::Unknown(cause) = error {
                        StoreError::Failed(cause.clone())
                    } else {
                        error.clone()
                    };
                    state
                        .open_batch
                        .take()
                        .into_iter()
                        .for_each(|built_on_it| built_on_it.durability.settle(Err(certain.clone())));
                }
            }
            drop(shares);
            durability.settle(stored);
            next = start_next(&mut state);
        }
    }

    pub fn follow_signals(&self) -> broadcast::Receiver<Arc<Signals>> {
        self.state.lock().signals.get_or_insert_with(|| broadcast::Sender::new(SIGNAL_BACKLOG)).subscribe()
    }

    /// For a call that changed nothing, once what it read is durable.
    pub fn signal(&self, signals: Signals) {
        self.publish(&self.state.lock(), [signals]);
    }

    fn publish(&self, state: &JournalState, signals: impl IntoIterator<Item = Signals>) {
        for signals in signals.into_iter().filter(|signals| !signals.events.is_empty() || !signals.commands.is_empty())
        {
            if state.signals.as_ref().is_some_and(|followers| followers.send(Arc::new(signals)).is_ok()) {
                self.pulse.send_replace(());
            }
        }
    }
}
