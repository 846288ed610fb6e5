//! What the reactor needs from a database.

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

    /// Ends when the stored version is no longer `version`, if another process can bring that about.
    fn changed<'a>(&'a self, id: &'a InstanceId, version: u64) -> BoxFuture<'a, ()>;
}

/// The right to append, until it is dropped.
pub trait Lease: Send + Sync {
    /// Whether another process is waiting for it.
    fn is_wanted(&self) -> bool;

    /// Whether it has ended by itself, as with a lost connection. Appends stay safe: each names the version it expects.
    fn is_lost(&self) -> bool {
        false
    }

    /// Tells waiters which tool is in their way.
    fn announce(&self, tool: &str);
}

/// Commits that become durable together.
#[derive(Debug, Default)]
pub struct Batch {
    /// The version that must be the stored one.
    pub expected: u64,
    /// The commits after it. There are none if only the mount or a receipt is recorded.
    pub commits: Vec<Arc<Commit>>,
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
