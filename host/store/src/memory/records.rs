//! Records that end with the process.

use std::collections::BTreeMap;
use std::sync::Arc;

use nexus_reactor::Stored;
use parking_lot::Mutex;

use crate::records::{RecordStore, Records, Revisions, Writes};

#[derive(Default)]
pub struct MemoryRecords(Mutex<Tables>);

#[derive(Default)]
struct Tables {
    revisions: Revisions,
    kinds: BTreeMap<&'static str, BTreeMap<String, String>>,
}

impl RecordStore for MemoryRecords {
    fn revisions(&self) -> Stored<'_, Revisions> {
        Box::pin(async { Ok(self.0.lock().revisions.clone()) })
    }

    fn range<'a>(&'a self, kind: &'a str, first: &'a str, limit: usize) -> Stored<'a, Vec<(String, String)>> {
        Box::pin(async move {
            let kept = self.0.lock();
            let found = kept.kinds.get(kind).into_iter().flat_map(|records| records.range(first.to_owned()..));
            Ok(found.take(limit).map(|(key, text)| (key.clone(), text.clone())).collect())
        })
    }

    fn write(&self, expected: Revisions<&'static str>, writes: Writes) -> Stored<'_, bool> {
        Box::pin(async move {
            let mut kept = self.0.lock();
            if expected.iter().any(|(kind, number)| kept.revisions.get(*kind).unwrap_or(&0) != number) {
                return Ok(false);
            }
            kept.revisions.extend(expected.into_iter().map(|(kind, number)| (kind.into(), number + 1)));
            for ((kind, key), text) in writes {
                let records = kept.kinds.entry(kind).or_default();
                match text {
                    Some(text) => records.insert(key, text),
                    None => records.remove(&key),
                };
            }
            Ok(true)
        })
    }
}

impl Records {
    /// Records that end with the process.
    pub fn in_memory() -> Self {
        Self(Arc::new(MemoryRecords::default()))
    }
}
