//! The stores that a host can use. Each keeps panels' state, through the reactor's `Store`, and the host's own records,
//! through [`RecordStore`]. `docs/reference/storage.md` describes what they keep and promise.

mod memory;
#[cfg(feature = "postgres")]
mod postgres;
mod records;
#[cfg(feature = "sqlite")]
mod sqlite;

use nexus_reactor::Limits;

pub use memory::MemoryStore;
#[cfg(feature = "postgres")]
pub use postgres::PostgresStore;
pub use records::{OWNER, Record, RecordStore, Records, Transaction, key_in_home};
#[cfg(feature = "sqlite")]
pub use sqlite::SqliteStore;

/// A checkpoint is written once replaying would read more than the state's own size, or than this. So checkpoints
/// at most double what is written, and loading takes time in proportion to the state and not to its age.
#[cfg(any(feature = "postgres", feature = "sqlite"))]
const MIN_REPLAY_BYTES: u64 = 128 << 10;
const MAX_PAGE_BYTES: usize = 4 << 20;
/// How many keys of rows one transaction clears, since other writers wait for it.
#[cfg(any(feature = "postgres", feature = "sqlite"))]
const CLEARED_AT_ONCE: usize = 50_000;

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

fn wrong_position(expected: (u64, u64), found: (u64, u64)) -> nexus_reactor::StoreError {
    match expected.0 == found.0 {
        true => {
            nexus_reactor::StoreError::Failed("another process has written to the store meanwhile; try again".into())
        }
        false => wrong_version(expected.0, found.0),
    }
}

#[cfg(any(feature = "postgres", feature = "sqlite"))]
fn broken_chain(id: &nexus_reactor::InstanceId, version: u64) -> String {
    format!("version {version} of `{}` is missing or does not follow from the one before", id.panel)
}
