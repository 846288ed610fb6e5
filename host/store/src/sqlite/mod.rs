//! The store of a home: one SQLite database, and a lock file for each lease.

mod connection;
mod error;
mod lease;
mod records;
mod rows;
mod tables;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use nexus_reactor::{
    Batch, Due, HistoryPage, InstanceId, Lease, Limits, Receipt, RowStore, Snapshot, Store, StoreError, Stored,
};
use parking_lot::Mutex;
use rusqlite::Connection;

use crate::Retention;
use error::SqliteError;
use writer::Writer;

const DATABASE: &str = "state.db";
/// How often a follower looks for other processes' commits.
const POLL: Duration = Duration::from_millis(50);
/// The same for their jobs.
const JOB_POLL: Duration = Duration::from_millis(25);

/// Each has a cache of its own.
const MAX_SPARE: usize = 8;

/// However low `lease_ms` is, a process waits this long for another that is making or migrating the store.
const OPENING: Duration = Duration::from_secs(5);

/// Keeps state in a folder that any number of processes share.
pub struct SqliteStore {
    database: PathBuf,
    locks: PathBuf,
    retention: Retention,
    /// For reads of one small row, which take less time than handing them to another thread would.
    quick: Mutex<Connection>,
    /// Connections for other reads, while they are not in use.
    spare: Arc<Mutex<Vec<Connection>>>,
    writer: Writer,
}

impl SqliteStore {
    /// Whether a home has a store.
    pub fn exists(home: &Path) -> bool {
        home.join(DATABASE).exists()
    }

    /// Opens the store of a home, and makes both if they do not exist.
    pub fn open(home: &Path, limits: &Limits) -> Result<Self, StoreError> {
        let home = nexus_files::paths::absolute(home);
        let (database, locks) = (home.join(DATABASE), home.join("locks"));
        let time_limit = Duration::from_millis(limits.lease_ms);
        let open = || {
            nexus_files::make_private_folder(&locks)?;
            let quick = connection::open_checked(&database, &locks, Instant::now() + time_limit.max(OPENING))?;
            Ok::<_, SqliteError>((quick, Writer::start(connection::open(&database)?, database.clone(), time_limit)?))
        };
        let (quick, writer) = open().map_err(|error| error.explain(&database))?;
        Ok(Self {
            database,
            locks,
            retention: Retention::new(limits),
            quick: quick.into(),
            spare: Arc::default(),
            writer,
        })
    }

    #[cfg(feature = "postgres")]
    pub(super) fn connection(&self) -> Result<Connection, StoreError> {
        connection::open(&self.database).map_err(|error| error.explain(&self.database))
    }

    fn read_quickly<T>(&self, read: impl FnOnce(&Connection) -> Result<T, SqliteError>) -> Result<T, StoreError> {
        read(&self.quick.lock()).map_err(|error| error.explain(&self.database))
    }

    /// Runs `read` in one transaction, off the async threads.
    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Connection) -> Result<T, SqliteError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let (spare, database) = (self.spare.clone(), self.database.clone());
        self.off_thread(move || in_transaction(&spare, &database, read)).await
    }

    /// The same on this thread. A page of rows is small, and so counts as the running time of the call that asked.
    fn read_page<T>(&self, read: impl FnOnce(&Connection) -> Result<T, SqliteError>) -> Result<T, StoreError> {
        in_transaction(&self.spare, &self.database, read).map_err(|error| error.explain(&self.database))
    }

    async fn off_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, SqliteError> + Send + 'static,
    ) -> Result<T, StoreError> {
        tokio::task::spawn_blocking(work)
            .await
            .unwrap_or_else(|error| Err(std::io::Error::other(error).into()))
            .map_err(|error| error.explain(&self.database))
    }
}

fn in_transaction<T>(
    spare: &Mutex<Vec<Connection>>,
    database: &Path,
    read: impl FnOnce(&Connection) -> Result<T, SqliteError>,
) -> Result<T, SqliteError> {
    let idle = spare.lock().pop();
    let connection = idle.map_or_else(|| connection::open(database), Ok)?;
    connection.prepare_cached("BEGIN")?.execute([])?;
    let found = read(&connection)?;
    connection.prepare_cached("COMMIT")?.execute([])?;
    let mut spare = spare.lock();
    if spare.len() < MAX_SPARE {
        spare.push(connection);
    }
    Ok(found)
}

impl Store for SqliteStore {
    fn rows(&self) -> &dyn RowStore {
        self
    }

    fn load<'a>(&'a self, id: &'a InstanceId, known: Arc<Snapshot>) -> Stored<'a, Arc<Snapshot>> {
        Box::pin(async move {
            let row = self.read_quickly(|connection| tables::instance(connection, id))?.unwrap_or_default();
            if ((row.version, row.revision), row.mounted) == (known.position(), known.mounted) {
                return Ok(known);
            }
            let id = id.clone();
            self.read(move |connection| tables::load(connection, &id, &known).map(Arc::new)).await
        })
    }

    fn lease<'a>(&'a self, id: &'a InstanceId, deadline: Instant) -> Stored<'a, Box<dyn Lease>> {
        Box::pin(lease::take(&self.locks, id, deadline))
    }

    fn append<'a>(&'a self, id: &'a InstanceId, batch: Arc<Batch>) -> Stored<'a, ()> {
        let (id, retention) = (id.clone(), self.retention);
        Box::pin(async move {
            self.writer
                .write(move |connection| tables::append(connection, &id, &batch, retention).map(|()| true))
                .await
                .map(drop)
        })
    }

    fn history<'a>(&'a self, id: &'a InstanceId, newest: u64, limit: usize) -> Stored<'a, HistoryPage> {
        let id = id.clone();
        Box::pin(self.read(move |connection| tables::history(connection, &id, newest, limit)))
    }

    fn receipt<'a>(&'a self, id: &'a InstanceId, caller: &'a str, key: &'a str) -> Stored<'a, Option<Receipt>> {
        Box::pin(async move { self.read_quickly(|connection| tables::receipt(connection, id, caller, key)) })
    }

    fn instances<'a>(&'a self, panel: &'a str) -> Stored<'a, Vec<String>> {
        let panel = panel.to_owned();
        Box::pin(self.read(move |connection| tables::instances(connection, &panel)))
    }

    fn forget<'a>(&'a self, id: &'a InstanceId, head: Arc<Snapshot>) -> Stored<'a, ()> {
        let id = id.clone();
        Box::pin(
            async move { self.writer.write(move |connection| tables::forget(connection, &id, &head)).await.map(drop) },
        )
    }

    fn compact(&self) -> Stored<'_, ()> {
        let (database, time_limit) = (self.database.clone(), self.writer.time_limit);
        Box::pin(self.off_thread(move || {
            let connection = connection::open(&database)?;
            // Free pages and the log hold old values too. Each step waits for other processes anew.
            connection::until(Instant::now() + time_limit, || connection.execute_batch("VACUUM"))?;
            let empty_log = || connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
            let was_kept_from_it: bool = connection::until(Instant::now() + time_limit, empty_log)?;
            if was_kept_from_it { Err(SqliteError::Locked) } else { Ok(()) }
        }))
    }

    fn changed<'a>(&'a self, id: &'a InstanceId, position: (u64, u64)) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            loop {
                tokio::time::sleep(POLL).await;
                let row =
                    self.read_quickly(|connection| tables::instance(connection, id)).map(Option::unwrap_or_default);
                if row.is_ok_and(|row| (row.version, row.revision) != position) {
                    return;
                }
            }
        })
    }

    fn due<'a>(&'a self, panel: &'a str, now: u64, limit: usize) -> Stored<'a, Vec<Due>> {
        Box::pin(async move { self.read_quickly(|connection| tables::due(connection, panel, now, limit)) })
    }

    fn due_changed(&self, _: &str) -> BoxFuture<'_, ()> {
        Box::pin(tokio::time::sleep(JOB_POLL))
    }
}
