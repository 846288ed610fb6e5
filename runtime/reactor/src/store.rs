//! What the reactor needs from a database.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use futures_util::future::BoxFuture;

use crate::{CallError, Commit, Receipt, Snapshot};

/// What a store's methods give.
pub type Stored<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// Names one state: a panel's, or one caller's of that panel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InstanceId {
    /// The panel's id.
    pub panel: Arc<str>,
    /// Empty for the state that all callers share.
    pub instance: Arc<str>,
}

/// Keeps states and their history, for any number of processes.
pub trait Store: Send + Sync + 'static {
    /// The latest durable state. `known` is an earlier one to build on, and comes back if nothing has changed.
    fn load<'a>(&'a self, id: &'a InstanceId, known: Arc<Snapshot>) -> Stored<'a, Arc<Snapshot>>;

    /// The sole right to append. Waiters get it in turn, and a process that dies gives it up.
    fn lease<'a>(&'a self, id: &'a InstanceId, deadline: Instant) -> Stored<'a, Box<dyn Lease>>;

    /// Stores all of the batch or none, and answers only once it is durable.
    fn append<'a>(&'a self, id: &'a InstanceId, batch: Arc<Batch>) -> Stored<'a, ()>;

    /// Some of the commits up to version `newest`, newest first: at most `limit`, and fewer if they are large.
    fn history<'a>(&'a self, id: &'a InstanceId, newest: u64, limit: usize) -> Stored<'a, HistoryPage>;

    /// The receipt for a caller's retry key, expired or not.
    fn receipt<'a>(&'a self, id: &'a InstanceId, caller: &'a str, key: &'a str) -> Stored<'a, Option<Receipt>>;

    /// The keys of a panel's stored states.
    fn instances<'a>(&'a self, panel: &'a str) -> Stored<'a, Vec<String>>;

    /// Forgets a state's history and the results of its retry keys. `head` is its latest state, which stays.
    fn forget<'a>(&'a self, id: &'a InstanceId, head: Arc<Snapshot>) -> Stored<'a, ()>;

    /// Rewrites the store's files, so that they no longer hold what has been forgotten.
    fn compact(&self) -> Stored<'_, ()>;

    /// Ends when the stored [position](Snapshot::position) is another than this, if another process can bring that about.
    fn changed<'a>(&'a self, id: &'a InstanceId, position: (u64, u64)) -> BoxFuture<'a, ()>;

    /// Up to `limit` of a panel's states that are [due](crate::Header::due) at `now`, and then the next, earliest first.
    fn due<'a>(&'a self, panel: &'a str, now: u64, limit: usize) -> Stored<'a, Vec<Due>>;

    /// Ends when another process may have changed the answer to that, since this was called.
    fn due_changed(&self, panel: &str) -> BoxFuture<'_, ()>;

    /// The part that keeps collections, jobs and events.
    fn rows(&self) -> &dyn RowStore;
}

/// A state that has jobs.
#[derive(Debug)]
pub struct Due {
    /// Its key among the panel's.
    pub instance: Arc<str>,
    /// When it is due.
    pub time: u64,
    /// That of its header.
    pub revision: u64,
}

/// New values by their keys. A key without one is deleted.
pub type Writes = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

/// Keeps, for each state, values in the order of their keys' bytes. It does not know what they mean.
///
/// A [`Batch`] changes them with its commits. Each read sees one moment, and says which.
pub trait RowStore: Send + Sync {
    /// The values of the first of these keys: at least one, and fewer than all if they are large.
    fn get<'a>(&'a self, id: &'a InstanceId, keys: &'a [Vec<u8>]) -> Stored<'a, Page<Option<Vec<u8>>>>;

    /// The keys and values from one end of a range that is not empty: at most `limit`, and fewer if they are large.
    fn scan<'a>(
        &'a self,
        id: &'a InstanceId,
        range: &'a Range<Vec<u8>>,
        is_descending: bool,
        limit: usize,
    ) -> Stored<'a, Page<(Vec<u8>, Vec<u8>)>>;

    /// Durably writes keys that nothing reads yet, if the state is still at `version`.
    fn put<'a>(&'a self, id: &'a InstanceId, version: u64, writes: Arc<Writes>) -> Stored<'a, ()>;

    /// Deletes keys that nothing reads any more, not too many at once. Gives whether some may be left.
    fn clear<'a>(&'a self, id: &'a InstanceId, range: &'a Range<Vec<u8>>) -> Stored<'a, bool>;
}

/// What one read of a [`RowStore`] found.
#[derive(Debug)]
pub struct Page<T> {
    /// The state's version at that moment.
    pub version: u64,
    /// In the order that was asked for.
    pub items: Vec<T>,
    /// Whether there may be more after the last.
    pub is_cut: bool,
}

/// The right to append, until it is dropped.
pub trait Lease: Send + Sync {
    /// Whether another process is waiting for it.
    fn is_wanted(&self) -> bool;

    /// Whether it has ended by itself, as with a lost connection. Appends stay safe: each names the position it expects.
    fn is_lost(&self) -> bool {
        false
    }

    /// Tells waiters which tool is in their way.
    fn announce(&self, tool: &str);
}

/// Commits that become durable together.
#[derive(Debug, Default)]
pub struct Batch {
    /// The [position](Snapshot::position) that must be the stored one.
    pub expected: (u64, u64),
    /// The commits after it. There are none if only the mount, the header or a receipt changes.
    pub commits: Vec<Arc<Commit>>,
    /// What they write to the [`RowStore`], oldest first.
    pub writes: Vec<Arc<Writes>>,
    /// The results of the calls that had retry keys.
    pub receipts: Vec<Receipt>,
    /// The state after the commits.
    pub head: Arc<Snapshot>,
}

/// A stretch of history.
#[derive(Debug, Default)]
pub struct HistoryPage {
    /// Newest first, without gaps.
    pub commits: Vec<Arc<Commit>>,
    /// The version of the oldest commit that is kept, if any is.
    pub oldest: Option<u64>,
}

/// Why a store could not do something.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// Another process kept the lease.
    #[error("another process has held this panel for too long, running {}; try again when it has finished",
        .tool.as_ref().map_or("a call".into(), |tool| format!("`{tool}`")))]
    Busy {
        /// The tool in the way, if it is known.
        tool: Option<String>,
    },
    /// It cannot take this now, and changed nothing.
    #[error("{0}")]
    Unavailable(String),
    /// It failed, and changed nothing.
    #[error("{0}")]
    Failed(String),
    /// It failed during a commit, and the commit's fate could not be learnt.
    #[error("{0}; the outcome of this call is unknown, so read the state before trying again")]
    Unknown(String),
    /// It is damaged, or in a newer format. It has been left as it is.
    #[error("{0}")]
    Unreadable(String),
}

impl From<StoreError> for CallError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Busy { .. } | StoreError::Unavailable(_) => Self::Busy(error.to_string().into()),
            _ => Self::Store(error.to_string().into()),
        }
    }
}
