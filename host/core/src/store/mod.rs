//! The stores that a host can use. `docs/storage.md` describes what they keep and promise.

mod memory;
mod memory_records;
#[cfg(feature = "sqlite")]
mod sqlite;

pub use memory::MemoryStore;
pub(crate) use memory_records::MemoryRecords;
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;

use nexus_reactor::Limits;

/// How much history a store keeps for each state.
#[derive(Clone, Copy)]
struct Retention {
    commits: u64,
    bytes: u64,
}

impl Retention {
    fn new(limits: &Limits) -> Self {
        Self { commits: limits.history_commits as u64, bytes: limits.history_bytes as u64 }
    }

    fn allows(self, commits: u64, bytes: u64) -> bool {
        commits <= self.commits && bytes <= self.bytes
    }
}

fn wrong_version(expected: u64, found: u64) -> nexus_reactor::StoreError {
    nexus_reactor::StoreError::Failed(format!("the store is at version {found}, not {expected} as expected; try again"))
}
