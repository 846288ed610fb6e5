//! Clears the keyspaces that nothing can use any more, and the jobs that a reset or an import replaced.

use std::ops::Range;
use std::sync::Arc;

use super::encoding::{Key, beyond, keys_from};
use super::layout::Keyspace;
use crate::StoreError;
use crate::header::RESERVED;
use crate::journal::Journal;

/// It needs no lease: only work that began on the latest version can still be committed, and that is left alone unless
/// it is among the `abandoned`.
pub async fn sweep(journal: Arc<Journal>, abandoned: Vec<Keyspace>) {
    if let Err(error) = try_to_sweep(&journal, &abandoned).await {
        tracing::warn!("`{}` keeps unused rows for now: {error}", journal.id.panel);
    }
}

async fn try_to_sweep(journal: &Journal, abandoned: &[Keyspace]) -> Result<(), StoreError> {
    let (store, id) = (&journal.store, &journal.id);
    let (mut found, mut rest) = (Vec::new(), Key::new()..vec![RESERVED]);
    while let Some((key, _)) = store.rows().scan(id, &rest, false, 1).await?.items.pop() {
        found.push(Keyspace::of_key(&key));
        rest.start = beyond(&key[..key.len().min(Keyspace::BYTES)]);
    }
    // The snapshot is read afterwards, so that it names every keyspace among those that a commit has put in place.
    let snapshot = store.load(id, journal.durable()).await?;
    let oldest = store.history(id, 0, 0).await?.oldest.unwrap_or(u64::MAX);
    let restorable = snapshot.retired.iter().filter(|(version, _)| *version >= oldest).map(|(_, rows)| *rows);
    let used = Vec::from_iter(snapshot.tables.values().flat_map(|table| table.layout.keyspaces()).chain(restorable));
    for keyspace in found {
        if !used.contains(&keyspace) && (keyspace.version < snapshot.version || abandoned.contains(&keyspace)) {
            clear(journal, keys_from(&keyspace.prefix())).await?;
        }
    }
    match snapshot.header.jobs.replaced_keys() {
        Some(keys) => clear(journal, keys).await,
        None => Ok(()),
    }
}

pub async fn clear(journal: &Journal, range: Range<Key>) -> Result<(), StoreError> {
    while journal.store.rows().clear(&journal.id, &range).await? {}
    Ok(())
}
