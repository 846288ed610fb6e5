//! The store of many nodes: a schema named `nexus` in a PostgreSQL database.

mod append;
mod batcher;
mod connection_url;
#[cfg(feature = "sqlite")]
mod copy_from_sqlite;
mod database;
mod lease;
mod lock_connection;
mod records;
mod rows;
mod sessions;
mod tables;

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use nexus_reactor::{
    Batch, Due, HistoryPage, InstanceId, Lease, Limits, Receipt, RowStore, Snapshot, Store, StoreError, Stored,
};

use crate::Retention;
use database::Database;
use lock_connection::{LockConnection, Topic};

/// How often a follower looks for a commit whose node died before it could say so.
const POLL: Duration = Duration::from_secs(3);

/// Keeps state in a database that any number of nodes share.
pub struct PostgresStore {
    database: Arc<Database>,
    locks: Arc<LockConnection>,
    retention: Retention,
}

impl PostgresStore {
    /// Connects, and makes or migrates the schema, when it is first used.
    pub fn open(url: &str, limits: &Limits) -> Result<Self, StoreError> {
        let database = Arc::new(Database::new(url, Duration::from_millis(limits.lease_ms))?);
        Ok(Self { locks: LockConnection::new(database.clone()), database, retention: Retention::new(limits) })
    }

    /// The number is even, as the next one is its gate's. Instances that share a number only take turns.
    fn topic(&self, id: &InstanceId) -> Arc<Topic> {
        self.locks.topic(((row_id(id) >> 65) as i64) & !1)
    }

    /// Where nodes say that they have changed the jobs of any of a panel's states.
    fn jobs_topic(&self, panel: &str) -> Arc<Topic> {
        self.topic(&InstanceId { panel: panel.into(), instance: "#jobs".into() })
    }
}

/// A key of any length fits an index this way.
fn row_id(id: &InstanceId) -> u128 {
    let hash = nexus_reactor::sha256([id.panel.as_bytes(), id.instance.as_bytes()]);
    u128::from_str_radix(&hash[..32], 16).unwrap_or_default()
}

/// Tells one write from all others.
fn stamp() -> Result<i64, StoreError> {
    let random =
        getrandom::u64().map_err(|error| StoreError::Failed(format!("the system gave no random numbers: {error}")));
    random.map(|random| random as i64 | 1)
}

impl Store for PostgresStore {
    fn rows(&self) -> &dyn RowStore {
        self
    }

    fn load<'a>(&'a self, id: &'a InstanceId, known: Arc<Snapshot>) -> Stored<'a, Arc<Snapshot>> {
        Box::pin(tables::load(&self.database, id, known))
    }

    fn lease<'a>(&'a self, id: &'a InstanceId, deadline: Instant) -> Stored<'a, Box<dyn Lease>> {
        Box::pin(lease::take(self.topic(id), deadline))
    }

    fn append<'a>(&'a self, id: &'a InstanceId, batch: Arc<Batch>) -> Stored<'a, ()> {
        Box::pin(async move {
            append::append(&self.database, id, batch.clone(), self.retention).await?;
            let header = &batch.head.header;
            let of_jobs =
                (header.revision != batch.expected.1 && header.due().is_some()).then(|| self.jobs_topic(&id.panel));
            self.locks.tell_all(lock_connection::CHANGED, [self.topic(id)].into_iter().chain(of_jobs)).await;
            Ok(())
        })
    }

    fn history<'a>(&'a self, id: &'a InstanceId, newest: u64, limit: usize) -> Stored<'a, HistoryPage> {
        Box::pin(tables::history(&self.database, id, newest, limit))
    }

    fn receipt<'a>(&'a self, id: &'a InstanceId, caller: &'a str, key: &'a str) -> Stored<'a, Option<Receipt>> {
        Box::pin(tables::receipt(&self.database, id, caller, key))
    }

    fn instances<'a>(&'a self, panel: &'a str) -> Stored<'a, Vec<String>> {
        Box::pin(tables::instances(&self.database, panel))
    }

    fn forget<'a>(&'a self, id: &'a InstanceId, head: Arc<Snapshot>) -> Stored<'a, ()> {
        Box::pin(async move { tables::forget(&self.database, id, &head).await })
    }

    fn compact(&self) -> Stored<'_, ()> {
        Box::pin(tables::compact(&self.database))
    }

    fn changed<'a>(&'a self, id: &'a InstanceId, position: (u64, u64)) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let topic = self.topic(id);
            let mut changed = topic.changed.subscribe();
            loop {
                if self.database.ready().await.is_ok()
                    && self.locks.session().await.is_ok()
                    && tables::position(&self.database, id).await.is_ok_and(|stored| stored != position)
                {
                    return;
                }
                drop(tokio::time::timeout(POLL, changed.changed()).await);
            }
        })
    }

    fn due<'a>(&'a self, panel: &'a str, now: u64, limit: usize) -> Stored<'a, Vec<Due>> {
        Box::pin(tables::due(&self.database, panel, now, limit))
    }

    fn due_changed(&self, panel: &str) -> BoxFuture<'_, ()> {
        let topic = self.jobs_topic(panel);
        let mut changed = topic.changed.subscribe();
        Box::pin(async move {
            let _heard = (self.locks.session().await, topic);
            drop(changed.changed().await);
        })
    }
}
