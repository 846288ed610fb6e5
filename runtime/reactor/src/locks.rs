//! The order of calls on one panel.
//!
//! Each call takes a numbered ticket for the keys that it may read and write. Its turn comes when no earlier ticket
//! conflicts with it, so conflicting calls run in order and all others at once.

use std::collections::{BTreeMap, BTreeSet};
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};

use foldhash::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// Every claim reads this key, so a claim that writes it conflicts with all.
const EVERYTHING: &str = "";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    reads: Vec<Arc<str>>,
    writes: Vec<Arc<str>>,
    /// Otherwise it works on a snapshot, and holds nothing.
    is_writer: bool,
}

impl Claim {
    pub fn new(mut reads: Vec<Arc<str>>, writes: Vec<Arc<str>>) -> Self {
        reads.push(EVERYTHING.into());
        Self { reads, is_writer: !writes.is_empty(), writes }
    }

    pub fn everything() -> Self {
        Self { reads: Vec::new(), writes: vec![EVERYTHING.into()], is_writer: true }
    }

    pub fn and_write(&self, key: &str) -> Self {
        Self {
            reads: self.reads.clone(),
            writes: self.writes.iter().cloned().chain([key.into()]).collect(),
            is_writer: true,
        }
    }

    pub fn and_reading(&self, keys: impl IntoIterator<Item = Arc<str>>) -> Self {
        Self { reads: self.reads.iter().cloned().chain(keys).collect(), ..self.clone() }
    }

    pub fn without_writing(&self) -> Self {
        Self { reads: self.keys().cloned().collect(), writes: Vec::new(), is_writer: false }
    }

    /// For a call that changes something other than keys.
    pub fn into_writer(self) -> Self {
        Self { is_writer: true, ..self }
    }

    pub fn is_writer(&self) -> bool {
        self.is_writer
    }

    pub fn conflicts_with(&self, other: &Self) -> bool {
        let overwrites = |one: &Self, other: &Self| other.keys().any(|key| one.writes.contains(key));
        overwrites(self, other) || overwrites(other, self)
    }

    pub fn keys(&self) -> impl Iterator<Item = &Arc<str>> + Clone {
        self.reads.iter().chain(&self.writes)
    }
}

#[derive(Default)]
pub struct Locks(Mutex<Table>);

#[derive(Default)]
struct Table {
    issued: u64,
    queues: HashMap<Arc<str>, Queue>,
    holders: BTreeMap<u64, Holder>,
}

#[derive(Default)]
struct Queue {
    readers: BTreeSet<u64>,
    writers: BTreeSet<u64>,
}

struct Holder {
    order: Option<Arc<str>>,
    waker: Option<Waker>,
}

/// A place in line, and then the locks themselves, until it is dropped.
pub struct Ticket<'a> {
    locks: &'a Locks,
    number: u64,
    claim: Arc<Claim>,
    skips_line: bool,
}

impl Locks {
    /// A claim that writes nothing works on a snapshot. So it waits only if a writer with the same `order` is ahead.
    pub fn enqueue(&self, claim: Arc<Claim>, order: Option<Arc<str>>) -> Ticket<'_> {
        let mut table = self.0.lock();
        let follows_own_writer = || {
            let mut writers =
                claim.reads.iter().filter_map(|key| table.queues.get(key)).flat_map(|queue| queue.writers.iter().rev());
            order.is_some() && writers.any(|writer| table.holders[writer].order == order)
        };
        let skips_line = !claim.is_writer && !follows_own_writer();
        table.issued += 1;
        let number = table.issued;
        table.holders.insert(number, Holder { order, waker: None });
        for key in &claim.reads {
            table.queues.entry(key.clone()).or_default().readers.insert(number);
        }
        for key in &claim.writes {
            table.queues.entry(key.clone()).or_default().writers.insert(number);
        }
        Ticket { locks: self, number, claim, skips_line }
    }
}

impl Ticket<'_> {
    pub fn claim(&self) -> &Arc<Claim> {
        &self.claim
    }

    pub async fn turn(&self) {
        poll_fn(|context| {
            let mut table = self.locks.0.lock();
            let is_ahead = |others: &BTreeSet<u64>| others.first().is_some_and(|first| *first < self.number);
            let is_blocked = self.claim.keys().any(|key| is_ahead(&table.queues[key].writers))
                || self.claim.writes.iter().any(|key| is_ahead(&table.queues[key].readers));
            if self.skips_line || !is_blocked {
                return Poll::Ready(());
            }
            table.holders.entry(self.number).and_modify(|holder| holder.waker = Some(context.waker().clone()));
            Poll::Pending
        })
        .await;
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let Table { queues, holders, .. } = &mut *self.locks.0.lock();
        holders.remove(&self.number);
        for key in self.claim.keys() {
            let Some(queue) = queues.get_mut(key) else { continue };
            queue.readers.remove(&self.number);
            let was_writer = queue.writers.remove(&self.number);
            let next_writer = queue.writers.first();
            let unblocked = |reader: &&u64| was_writer && next_writer.is_none_or(|writer| *reader < writer);
            for number in queue.readers.range(self.number..).take_while(unblocked).chain(next_writer) {
                holders.get_mut(number).and_then(|holder| holder.waker.take()).into_iter().for_each(Waker::wake);
            }
            if queue.readers.is_empty() && queue.writers.is_empty() {
                queues.remove(key);
            }
        }
    }
}
