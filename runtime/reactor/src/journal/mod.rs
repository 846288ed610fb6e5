//! One state in memory, kept in step with the store.
//!
//! There are two versions of it. The *head* holds every commit of this process, so that the next call need not wait
//! for the disk. The *durable* one holds those that the store has synced, and only it is ever shown. A call that
//! builds on the head waits for the head's [`Durability`] before it answers, and fails if that fails.

mod entry;
mod events;
mod lease;

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{SetOnce, broadcast, watch};

use crate::collections::sweep;
use crate::files::note_commit;
use crate::header::Hold;
use crate::locks::Claim;
use crate::run::Draft;
use crate::{Batch, CallError, InstanceId, Lease, Limits, Receipt, Snapshot, Store, StoreError, Writes};
pub use entry::{Entry, Signals};
pub use events::{Emitted, end_of_log};
use lease::Leases;
pub use lease::Share;

/// A follower that falls this many calls behind loses their events, though never their changes.
const SIGNAL_BACKLOG: usize = 256;
/// Every so many commits, the rows that history no longer leads back to are cleared.
const SWEEP_INTERVAL: u64 = 4096;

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
    /// The writes to rows that are in the snapshot, and may not be in the store yet.
    pub unsynced: Vec<Arc<Writes>>,
}

impl Baseline {
    pub fn draft(&self) -> Draft {
        let mut draft = Draft::of(self.snapshot.clone());
        draft.rows.unsynced.clone_from(&self.unsynced);
        draft
    }
}

pub struct Journal {
    pub id: InstanceId,
    pub store: Arc<dyn Store>,
    /// The latest time that a commit's handler read.
    pub clock: AtomicU64,
    /// Wakes followers.
    pub pulse: watch::Sender<()>,
    /// Wakes the panel's scheduler. All its states have the same.
    pub jobs_changed: watch::Sender<()>,
    /// Held from reading jobs until the change to them is submitted.
    pub queue_lock: Arc<tokio::sync::Mutex<()>>,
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
    /// The holds that are known to have ended. They leave the header with the next entry.
    ended_holds: HashSet<Arc<str>>,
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

    /// The batches that are not durable yet, oldest first.
    fn unsynced(&self) -> impl DoubleEndedIterator<Item = &Batch> {
        self.writing.iter().map(|(batch, _)| &**batch).chain(self.open_batch.iter().map(|open_batch| &open_batch.batch))
    }

    fn is_settled(&self) -> bool {
        self.writing.is_none() && self.open_batch.is_none()
    }

    /// Puts into `next` what the entry changes in its header. Gives all that the entry writes to the row store.
    fn revise_header(&mut self, entry: &mut Entry, next: &mut Snapshot) -> Vec<Arc<Writes>> {
        let (ended, mut writes) = (std::mem::take(&mut self.ended_holds), Vec::from_iter(entry.writes.take()));
        if entry.makes_commit() && (entry.files.is_some() || !next.header.files.is_empty()) {
            writes.extend(Some(note_commit(&entry.commit, next)).filter(|notes| !notes.is_empty()).map(Arc::new));
        }
        let stands = |hold: &Hold| !ended.contains(&hold.id) && hold.expires > crate::now_ms();
        if !entry.changes_header() && next.header.holds.iter().all(stands) {
            return writes;
        }
        let header = Arc::make_mut(&mut next.header);
        header.revision += 1;
        header.holds.retain(stands);
        header.holds.extend(entry.hold.take());
        if let Some(change) = entry.queue.take() {
            header.jobs = change.after.clone();
            writes.push(change.into_writes(next.version).into());
        }
        if let Some(change) = entry.files.take() {
            header.files.bytes = header.files.bytes.saturating_add_signed(change.growth);
            writes.push(change.writes.into());
        }
        if !entry.signals.events.is_empty() {
            writes.push(events::log(&entry.signals.events, next.version, &mut header.events).into());
        }
        writes
    }
}

impl Journal {
    pub fn new(id: InstanceId, store: Arc<dyn Store>, jobs_changed: watch::Sender<()>) -> Self {
        Self {
            id,
            store,
            clock: 0.into(),
            pulse: watch::Sender::new(()),
            jobs_changed,
            queue_lock: Arc::default(),
            state: Mutex::default(),
            leases: Leases::default(),
        }
    }

    pub fn durable(&self) -> Arc<Snapshot> {
        self.state.lock().durable.clone()
    }

    pub fn baseline(&self) -> Baseline {
        let state = self.state.lock();
        let unsynced = state.unsynced().flat_map(|batch| &batch.writes).cloned().collect();
        Baseline { snapshot: state.head.clone(), durability: state.durability(), unsynced }
    }

    pub fn head(&self) -> Arc<Snapshot> {
        self.state.lock().head.clone()
    }

    /// Catches up with other processes. There is nothing to learn while this one holds the lease.
    pub async fn refresh(&self) -> Result<(), StoreError> {
        if self.leases.held().is_some_and(|held| held.is_caught_up.load(Ordering::Acquire)) {
            return Ok(());
        }
        let known = self.durable();
        let loaded = self.store.load(&self.id, known.clone()).await?;
        let is_followed = self.state.lock().signals.as_ref().is_some_and(|signals| signals.receiver_count() > 0);
        let emitted = match is_followed && loaded.header.events > known.header.events {
            true => Box::pin(self.emitted(known.header.events, loaded.header.events)).await?,
            false => Vec::new(),
        };
        let mut state = self.state.lock();
        let is_newer = loaded.position() > state.durable.position() || Arc::ptr_eq(&state.durable, &known);
        if is_newer && state.is_settled() && !Arc::ptr_eq(&loaded, &known) {
            self.clock.fetch_max(loaded.clock, Ordering::Relaxed);
            let heard = state.durable.header.events;
            (state.durable, state.head) = (loaded.clone(), loaded);
            let signals = emitted.into_iter().filter(|emitted| emitted.number > heard).map(|emitted| Signals {
                time_elsewhere: Some(emitted.time),
                events: emitted.into_events().collect(),
                commands: Vec::new(),
            });
            self.publish(&state, signals);
            self.pulse.send_replace(());
        }
        Ok(())
    }

    /// A lease that stands for something else than the state. Its name is unique within the panel.
    pub async fn named_lease(&self, name: &str, deadline: Instant) -> Result<Box<dyn Lease>, StoreError> {
        let id = InstanceId { panel: self.id.panel.clone(), instance: format!("#{name}").into() };
        self.store.lease(&id, deadline).await
    }

    /// The id of a hold that may stand in the way of a claim.
    pub fn hold_against(&self, claim: &Claim) -> Option<Arc<str>> {
        let state = self.state.lock();
        let mut holds = state.head.header.holds.iter().filter(|hold| !state.ended_holds.contains(&hold.id));
        holds.find(|hold| hold.claim.conflicts_with(claim)).map(|hold| hold.id.clone())
    }

    pub fn end_hold(&self, id: &Arc<str>) {
        self.state.lock().ended_holds.insert(id.clone());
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
            let found = state
                .unsynced()
                .rev()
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
    pub fn submit(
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
        let mut head = entry.applied_to(&state.head, &baseline.snapshot, limits)?;
        let writes = state.revise_header(&mut entry, &mut head);
        let (version, is_idle, head) = (head.version, state.is_settled(), Arc::new(head));
        self.clock.fetch_max(head.clock, Ordering::Relaxed);
        let expected = std::mem::replace(&mut state.head, head.clone()).position();
        let open_batch = state.open_batch.get_or_insert_with(|| OpenBatch {
            batch: Batch {
                expected,
                commits: Vec::new(),
                writes: Vec::new(),
                receipts: Vec::new(),
                head: head.clone(),
            },
            durability: Durability(Some(Arc::default())),
            signals: Vec::new(),
            shares: Vec::new(),
        });
        entry.receipt.iter_mut().flat_map(|receipt| &mut receipt.outcome).for_each(|outcome| outcome.version = version);
        open_batch.batch.head = head;
        open_batch.batch.writes.extend(writes);
        open_batch.batch.receipts.extend(entry.receipt);
        open_batch.batch.commits.extend((version > expected.0).then(|| Arc::new(entry.commit)));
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
                    if std::mem::replace(&mut state.durable, batch.head.clone()).header.jobs != batch.head.header.jobs {
                        self.jobs_changed.send_replace(());
                    }
                    self.publish(&state, signals);
                    if !batch.head.retired.is_empty()
                        && batch.expected.0 / SWEEP_INTERVAL < batch.head.version / SWEEP_INTERVAL
                    {
                        tokio::spawn(sweep(self.clone(), Vec::new()));
                    }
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

    /// For the view commands of a call that stores nothing, once what it read is durable.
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
