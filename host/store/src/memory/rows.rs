//! Collections in memory.

use std::collections::BTreeMap;
use std::future::ready;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use nexus_reactor::{InstanceId, Page, RowStore, StoreError, Stored, Writes};

use super::MemoryStore;
use crate::{MAX_PAGE_BYTES, wrong_version};

/// The rows of one state.
#[derive(Default)]
pub struct Rows(BTreeMap<Vec<u8>, Vec<u8>>);

/// The memory that the rows of all states may take together.
pub struct RowBudget {
    used: AtomicUsize,
    most: usize,
}

fn weight(key: &[u8], value: Option<&Vec<u8>>) -> usize {
    value.map_or(0, |value| key.len() + value.len() + 96)
}

impl RowBudget {
    pub fn new(most: usize) -> Self {
        Self { used: 0.into(), most }
    }
}

impl Rows {
    /// Writes all or nothing. A store that is full can still shrink.
    pub fn write(&mut self, writes: &[Arc<Writes>], budget: &RowBudget) -> Result<(), StoreError> {
        let all = || writes.iter().flat_map(|writes| writes.iter());
        let added: usize = all().map(|(key, value)| weight(key, value.as_ref())).sum();
        let is_growing = || added > all().map(|(key, _)| weight(key, self.0.get(key))).sum::<usize>();
        if added > 0 && budget.used.load(Ordering::Relaxed) + added > budget.most && is_growing() {
            return Err(StoreError::Failed(format!(
                "rows would take over {} bytes of memory; keep the state on disk, or raise `total_memory_bytes` under [limits]",
                budget.most
            )));
        }
        let replace = |(key, value): (&Vec<u8>, &Option<Vec<u8>>)| match value {
            Some(value) => weight(key, self.0.insert(key.clone(), value.clone()).as_ref()),
            None => weight(key, self.0.remove(key).as_ref()),
        };
        budget.used.fetch_add(added, Ordering::Relaxed);
        budget.used.fetch_sub(all().map(replace).sum(), Ordering::Relaxed);
        Ok(())
    }
}

fn page<T>(version: u64, all: impl Iterator<Item = T>, limit: usize, size: fn(&T) -> usize) -> Page<T> {
    let (mut all, mut items, mut bytes) = (all, Vec::new(), 0);
    while items.len() < limit
        && bytes < MAX_PAGE_BYTES
        && let Some(item) = all.next()
    {
        bytes += size(&item);
        items.push(item);
    }
    Page { version, is_cut: items.len() == limit || bytes >= MAX_PAGE_BYTES, items }
}

impl RowStore for MemoryStore {
    fn get<'a>(&'a self, id: &'a InstanceId, keys: &'a [Vec<u8>]) -> Stored<'a, Page<Option<Vec<u8>>>> {
        Box::pin(ready(Ok(self.read(id, |instance| {
            let values = keys.iter().map(|key| instance.rows.0.get(key).cloned());
            page(instance.head.version, values, usize::MAX, |value| value.as_ref().map_or(0, Vec::len))
        }))))
    }

    fn scan<'a>(
        &'a self,
        id: &'a InstanceId,
        range: &'a Range<Vec<u8>>,
        is_descending: bool,
        limit: usize,
    ) -> Stored<'a, Page<(Vec<u8>, Vec<u8>)>> {
        Box::pin(ready(Ok(self.read(id, |instance| {
            let mut pairs = instance.rows.0.range::<Vec<u8>, _>(&range.start..&range.end);
            let pairs = std::iter::from_fn(|| if is_descending { pairs.next_back() } else { pairs.next() });
            page(instance.head.version, pairs.map(|(key, value)| (key.clone(), value.clone())), limit, |(_, value)| {
                value.len()
            })
        }))))
    }

    fn put<'a>(&'a self, id: &'a InstanceId, version: u64, writes: Arc<Writes>) -> Stored<'a, ()> {
        Box::pin(ready(self.write(id, |instance| match instance.head.version {
            found if found == version => instance.rows.write(&[writes], &self.row_budget),
            found => Err(wrong_version(version, found)),
        })))
    }

    fn clear<'a>(&'a self, id: &'a InstanceId, range: &'a Range<Vec<u8>>) -> Stored<'a, bool> {
        let cleared: usize = self.instances.lock().get_mut(id).map_or(0, |instance| {
            instance.rows.0.extract_if(range.clone(), |_, _| true).map(|(key, value)| weight(&key, Some(&value))).sum()
        });
        self.row_budget.used.fetch_sub(cleared, Ordering::Relaxed);
        Box::pin(ready(Ok(false)))
    }
}
