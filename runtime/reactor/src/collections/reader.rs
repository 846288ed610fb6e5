//! A collection's keys and values as they are at one version.
//!
//! The store has only its latest version, which may be behind the reader's or ahead of it. Commits that are not synced
//! yet, and the run's own writes, are laid over what it gives. Commits that came after the reader's version are taken
//! back, from their records in history. So no reader holds a transaction open, in any store.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::encoding::{Key, after};
use super::layout::Layout;
use crate::journal::Journal;
use crate::{CallError, Commit, Limits, Page, Value, Writes};

/// After this many keys, others get a turn and the time limit is looked at.
const SLICE: usize = 2048;
pub const MAX_PAGE: usize = 512;

/// What takes the store back to the reader's version.
#[derive(Default)]
pub struct Rewind {
    /// The latest version that it covers.
    reached: u64,
    writes: Writes,
    bytes: usize,
    /// The keys read since the last turn for others.
    work: usize,
}

pub struct Reader<'a> {
    pub journal: &'a Journal,
    pub limits: &'a Limits,
    pub name: &'a str,
    pub layout: &'a Layout,
    pub version: u64,
    /// Oldest first.
    pub unsynced: &'a [Arc<Writes>],
    pub own: Option<&'a Writes>,
    pub rewind: &'a mut Rewind,
}

impl Reader<'_> {
    /// From the one that counts least to the one that counts most.
    fn layers(&self) -> impl DoubleEndedIterator<Item = &Writes> {
        [&self.rewind.writes].into_iter().chain(self.unsynced.iter().map(|writes| &**writes)).chain(self.own)
    }

    pub fn parse(&self, bytes: &[u8]) -> Result<Value, CallError> {
        serde_json::from_slice(bytes).map_err(|error| {
            CallError::Store(format!("a row of `{}` is damaged ({error}); restore it from a backup", self.name).into())
        })
    }

    pub async fn row(&mut self, id: &[u8]) -> Result<Option<Value>, CallError> {
        let key = self.layout.rows.key(id);
        if let Some(laid_over) = self.layers().rev().find_map(|layer| layer.get(&key)) {
            return laid_over.as_ref().map(|bytes| self.parse(bytes)).transpose();
        }
        Ok(self.rows(&[key]).await?.pop().flatten())
    }

    /// The rows under the first of these keys: at least one, and fewer than all if they are many or large.
    pub async fn rows(&mut self, keys: &[Key]) -> Result<Vec<Option<Value>>, CallError> {
        let keys = &keys[..keys.len().min(MAX_PAGE)];
        let Page { version, items, .. } = self.journal.store.rows().get(&self.journal.id, keys).await?;
        self.catch_up(version, items.len()).await?;
        let (mut rows, mut bytes) = (Vec::with_capacity(items.len()), 0);
        for (key, stored) in keys.iter().zip(&items) {
            let value = self.layers().rev().find_map(|layer| layer.get(key)).unwrap_or(stored).as_ref();
            rows.push(value.map(|bytes| self.parse(bytes)).transpose()?);
            bytes += value.map_or(0, Vec::len);
            if bytes > self.limits.value_bytes {
                break;
            }
        }
        Ok(rows)
    }

    /// Takes some keys off one end of `range`, and gives those that have values. There are more until it is empty.
    pub async fn next(
        &mut self,
        range: &mut Range<Key>,
        is_descending: bool,
        limit: usize,
    ) -> Result<Vec<(Key, Vec<u8>)>, CallError> {
        if range.is_empty() {
            return Ok(Vec::new());
        }
        let store = self.journal.store.rows();
        let Page { version, items, is_cut } = store.scan(&self.journal.id, range, is_descending, limit).await?;
        self.catch_up(version, items.len()).await?;

        // What is known in full reaches only as far as the store and every layer have been read.
        let mut covered = range.clone();
        let cut = |covered: &mut Range<Key>, last: &Key| match is_descending {
            true => covered.start = last.clone(),
            false => covered.end = after(last),
        };
        items.last().filter(|_| is_cut).into_iter().for_each(|(last, _)| cut(&mut covered, last));
        for layer in self.layers() {
            let mut keys = layer.range::<Key, _>(&covered.start..&covered.end).map(|(key, _)| key);
            let last = if is_descending { keys.nth_back(limit - 1) } else { keys.nth(limit - 1) };
            last.into_iter().for_each(|last| cut(&mut covered, last));
        }
        let laid_over =
            BTreeMap::from_iter(self.layers().flat_map(|layer| layer.range::<Key, _>(&covered.start..&covered.end)));
        let work = laid_over.len();
        let mut found = items;
        if !laid_over.is_empty() {
            found.retain(|(key, _)| covered.contains(key) && !laid_over.contains_key(key));
            found.extend(laid_over.into_iter().filter_map(|(key, value)| Some((key.clone(), value.clone()?))));
            found.sort_by(|(one, _), (other, _)| if is_descending { other.cmp(one) } else { one.cmp(other) });
        }
        self.rewind.work += work;
        *range = if is_descending { range.start.clone()..covered.start } else { covered.end..range.end.clone() };
        Ok(found)
    }

    /// `stored` is the version at which the store has just given `work` keys.
    async fn catch_up(&mut self, stored: u64, work: usize) -> Result<(), CallError> {
        self.rewind.work += work + 1;
        if self.rewind.work > SLICE {
            self.rewind.work = 0;
            tokio::task::yield_now().await;
        }
        let reached = self.rewind.reached.max(self.version);
        if stored <= reached {
            return Ok(());
        }
        let head = self.journal.head();
        if head.version < stored || head.version_of(self.name) > reached {
            let mut earlier = self.take_back(reached, stored).await?;
            earlier.retain(|key, _| !self.rewind.writes.contains_key(key));
            self.rewind.writes.extend(earlier);
        }
        self.rewind.reached = stored;
        Ok(())
    }

    /// The values at version `reached` of the keys that changed from then until `newest`.
    async fn take_back(&mut self, reached: u64, mut newest: u64) -> Result<Writes, CallError> {
        let (mut writes, journal) = (Writes::new(), self.journal);
        while newest > reached {
            let commits =
                journal.store.history(&journal.id, newest, (newest - reached).min(100) as usize).await?.commits;
            if commits.first().is_none_or(|commit| commit.version != newest) {
                return Err(self.outdated());
            }
            commits.iter().try_for_each(|commit| self.revert(commit, &mut writes))?;
            newest -= commits.len() as u64;
        }
        Ok(writes)
    }

    fn revert(&mut self, commit: &Commit, writes: &mut Writes) -> Result<(), CallError> {
        let Some(change) = commit.tables.get(self.name) else { return Ok(()) };
        // A keyspace that is no longer in use may be cleared at any time.
        let is_kept = |keyspace| {
            change
                .layout
                .iter()
                .flat_map(|(_, after)| after)
                .any(|after| after.keyspaces().any(|kept| kept == keyspace))
        };
        if change.is_bulk && !self.layout.keyspaces().all(is_kept) {
            return Err(self.outdated());
        }
        for (before, after) in change.rows.iter() {
            self.layout.difference(after.as_ref(), before.as_ref(), &mut |key, value| {
                self.rewind.bytes += key.len() + value.as_ref().map_or(0, Vec::len);
                writes.insert(key, value);
            });
        }
        if self.rewind.bytes > self.limits.memory_bytes { Err(self.outdated()) } else { Ok(()) }
    }

    fn outdated(&self) -> CallError {
        CallError::Busy(format!("`{}` changed too much while it was being read; try again", self.name).into())
    }
}
