//! Whether a result that came from rows still holds.
//!
//! A run notes each query that it makes, and a collection keeps its latest changes. A cached value is good for as long
//! as none of those changed a row that one of its queries could give.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::encoding::Key;
use super::query::Query;
use super::table::{RowChange, bytes_of};
use crate::{Snapshot, Value};

const MAX_STEPS: usize = 128;
const MAX_STEP_BYTES: usize = 128 << 10;
/// A run that makes more queries, or larger ones, counts as having read every row.
const MAX_WATCHES: usize = 64;
const MAX_FILTER_BYTES: usize = 4096;

/// The stamp of a collection that was never written.
const EMPTY: u64 = 0;

/// The latest changes to a collection that this process knows of.
#[derive(Clone, Debug)]
pub struct Recent {
    /// No other rows have it, in any state. Versions will not do: they recur after a failed sync.
    stamp: u64,
    /// Oldest first.
    steps: Arc<[Arc<Step>]>,
}

#[derive(Debug)]
struct Step {
    /// The stamp before it.
    from: u64,
    rows: Arc<[RowChange]>,
    bytes: usize,
}

impl Default for Recent {
    fn default() -> Self {
        static STAMPS: AtomicU64 = AtomicU64::new(EMPTY + 1);
        Self { stamp: STAMPS.fetch_add(1, Ordering::Relaxed), steps: Arc::default() }
    }
}

impl Recent {
    pub fn then(&self, rows: &Arc<[RowChange]>) -> Self {
        let step = Arc::new(Step { from: self.stamp, rows: rows.clone(), bytes: bytes_of(rows) });
        let Some(mut room) = MAX_STEP_BYTES.checked_sub(step.bytes) else { return Self::default() };
        let fits = |step: &&Arc<Step>| room.checked_sub(step.bytes).map(|left| room = left).is_some();
        let kept = self.steps.iter().rev().take(MAX_STEPS - 1).take_while(fits).count();
        Self { steps: self.steps[self.steps.len() - kept..].iter().cloned().chain([step]).collect(), ..Self::default() }
    }
}

/// The queries that a result came from.
#[derive(Clone, Default)]
pub struct RowReads(Vec<Arc<Watch>>);

struct Watch {
    collection: Arc<str>,
    /// The latest at which the query is known to give the same.
    stamp: AtomicU64,
    /// With the position of its last row, if it reached its limit. Without it, any row counts.
    query: Option<(Query, Option<Key>)>,
}

fn stamp_of(snapshot: &Snapshot, collection: &str) -> u64 {
    snapshot.tables.get(collection).map_or(EMPTY, |table| table.recent.stamp)
}

impl Watch {
    fn is_changed_by(&self, row: &Value) -> bool {
        self.query.as_ref().is_none_or(|(query, last)| {
            let is_after_start =
                || query.after.as_ref().is_none_or(|after| query.position(row) > query.position(after));
            query.filter.matches(row)
                && is_after_start()
                && last.as_ref().is_none_or(|last| query.position(row) <= *last)
        })
    }

    fn holds(&self, snapshot: &Snapshot) -> bool {
        let (seen, now) = (self.stamp.load(Ordering::Relaxed), stamp_of(snapshot, &self.collection));
        if seen == now {
            return true;
        }
        let steps = snapshot.tables.get(&self.collection).map_or(&[][..], |table| &table.recent.steps);
        let Some(since) = steps.iter().rposition(|step| step.from == seen) else { return false };
        let mut rows = steps[since..]
            .iter()
            .flat_map(|step| step.rows.iter())
            .flat_map(|(before, after)| before.iter().chain(after));
        let holds = !rows.any(|row| self.is_changed_by(row));
        if holds {
            self.stamp.store(now, Ordering::Relaxed);
        }
        holds
    }
}

impl RowReads {
    /// `last` is the last row of a result that reached its limit.
    pub fn note(&mut self, snapshot: &Snapshot, collection: &Arc<str>, query: Option<&Query>, last: Option<&Value>) {
        let query = query
            .filter(|query| query.filter.bytes() + query.after.as_ref().map_or(0, Value::size) <= MAX_FILTER_BYTES);
        let query = query.map(|query| (query.clone(), last.map(|row| query.position(row))));
        self.push(
            Arc::new(Watch { collection: collection.clone(), stamp: stamp_of(snapshot, collection).into(), query }),
            snapshot,
        );
    }

    /// `other` holds for `snapshot`.
    pub fn include(&mut self, other: &Self, snapshot: &Snapshot) {
        other.0.iter().for_each(|watch| self.push(watch.clone(), snapshot));
    }

    fn push(&mut self, watch: Arc<Watch>, snapshot: &Snapshot) {
        let covers = |known: &Arc<Watch>| {
            Arc::ptr_eq(known, &watch) || (known.query.is_none() && known.collection == watch.collection)
        };
        if self.0.iter().any(covers) {
            return;
        }
        if self.0.len() < MAX_WATCHES || watch.query.is_none() {
            return self.0.push(watch);
        }
        self.note(snapshot, &watch.collection, None, None);
    }

    pub fn hold(&self, snapshot: &Snapshot) -> bool {
        self.0.iter().all(|watch| watch.holds(snapshot))
    }

    pub fn collections(&self) -> impl Iterator<Item = &Arc<str>> {
        self.0.iter().map(|watch| &watch.collection)
    }
}
