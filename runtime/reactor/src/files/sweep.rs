//! Finds files that nothing refers to any more.

use super::{FileChange, FileId, FileStore, Mentions};
use crate::CallError;
use crate::journal::Journal;

/// Each sweep looks at so many, from a random one on, and at four more for each new file, so that it keeps up.
const AT_ONCE: usize = 16;
/// How long a file is kept that no commit has mentioned, such as an upload or a tool's result.
pub const LOOSE_LIFE_MS: u64 = 3_600_000;

/// The change that removes some. This process must hold the lease and the lock on files until that is submitted.
pub async fn sweep_files(journal: &Journal, added: usize) -> Result<FileChange, CallError> {
    let (files, baseline, mut change) = (FileStore(journal), journal.baseline(), FileChange::default());
    baseline.durability.wait().await?;
    let oldest = journal.store.history(&journal.id, 0, 0).await?.oldest.unwrap_or(u64::MAX);
    let mut in_keys = None;
    for (id, record) in files.records_from(FileId::random()?, AT_ONCE + 4 * added).await? {
        let last_commit = files.last_commit(id).await?;
        let is_loose = last_commit.is_none_or(|version| version <= record.version);
        if last_commit.is_some_and(|version| version >= oldest)
            || (is_loose && record.time + LOOSE_LIFE_MS > crate::now_ms())
            || in_keys.get_or_insert_with(|| Mentions::of(baseline.snapshot.values.values())).0.contains(&id)
        {
            continue;
        }
        let mut mentioners = files.mentioners(id);
        // A commit that has moved the reference from one row to another meanwhile is seen here.
        if mentioners.next().await?.is_none() && files.last_commit(id).await? == last_commit {
            change.remove(id, &record);
        }
        change.writes.extend(mentioners.stale.into_iter().map(|note| (note, None)));
    }
    Ok(change)
}
