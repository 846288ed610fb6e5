//! The one thread of a process that writes. What has queued up during one sync shares the next.

use std::path::PathBuf;
use std::sync::mpsc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use nexus_reactor::StoreError;
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::oneshot;

use super::connection::{check_format, identity, until};
use super::error::{self, SqliteError};

const CACHE_KIB: i64 = 32 << 10;

type Work = Box<dyn Fn(&Connection) -> Result<bool, SqliteError> + Send>;
type Written = Result<bool, StoreError>;

pub struct Writer {
    thread: Option<(mpsc::Sender<Job>, JoinHandle<()>)>,
    /// How long a job waits for another process.
    pub time_limit: Duration,
}

struct Job {
    work: Work,
    deadline: Instant,
    done: oneshot::Sender<Written>,
}

impl Writer {
    pub fn start(connection: Connection, database: PathBuf, time_limit: Duration) -> std::io::Result<Self> {
        // Indexes are written all over. Pages that do not fit in here go to the log more than once in a commit.
        connection.pragma_update(None, "cache_size", -CACHE_KIB).map_err(std::io::Error::other)?;
        connection.set_prepared_statement_cache_capacity(32);
        let (sender, jobs) = mpsc::channel();
        let mut queue = WriteQueue { identity: identity(&database), connection, database };
        let serve = move || {
            while let Ok(first) = jobs.recv() {
                queue.serve(std::iter::once(first).chain(jobs.try_iter()).collect());
            }
        };
        Ok(Self { thread: Some((sender, thread::Builder::new().name("nexus-store".into()).spawn(serve)?)), time_limit })
    }

    /// Runs `work` in a transaction, and gives its result once that is synced. It may be run again after a rollback.
    pub async fn write(&self, work: impl Fn(&Connection) -> Result<bool, SqliteError> + Send + 'static) -> Written {
        let (done, written) = oneshot::channel();
        if let Some((sender, _)) = &self.thread {
            drop(sender.send(Job { work: Box::new(work), deadline: Instant::now() + self.time_limit, done }));
        }
        written.await.unwrap_or_else(|_| Err(StoreError::Unknown("the store's writer has stopped".into())))
    }
}

/// Waits for the connection to close, which folds the log into the database.
impl Drop for Writer {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.thread.take() {
            drop(sender);
            drop(thread.join());
        }
    }
}

struct WriteQueue {
    connection: Connection,
    database: PathBuf,
    identity: Option<u64>,
}

impl WriteQueue {
    fn serve(&mut self, jobs: Vec<Job>) {
        let results = match self.transact(&jobs) {
            Ok(results) => results.into_iter().map(Ok).collect(),
            Err(error) if jobs.len() == 1 || matches!(error, StoreError::Unknown(_)) => vec![Err(error); jobs.len()],
            // One panel's failure must not be another's.
            Err(_) => jobs.chunks(1).map(|job| self.transact(job).map(|results| results == [true])).collect(),
        };
        for (job, result) in jobs.into_iter().zip(results) {
            drop(job.done.send(result));
        }
    }

    fn transact(&mut self, jobs: &[Job]) -> Result<Vec<bool>, StoreError> {
        // A commit to a file that has been moved away would be answered with success, and seen by nobody.
        if identity(&self.database) != self.identity {
            return Err(StoreError::Failed(format!(
                "the store {} was moved or replaced; restart Nexus",
                self.database.display()
            )));
        }
        let explain = |error: SqliteError| error.explain(&self.database);
        let (deadline, connection) =
            (jobs.first().map_or_else(Instant::now, |oldest| oldest.deadline), &mut self.connection);
        let begin = move || { connection }.transaction_with_behavior(TransactionBehavior::Immediate);
        let transaction = until(deadline, begin).map_err(|error| explain(error.into()))?;
        check_format(&transaction).map_err(explain)?;
        let results = jobs.iter().map(|job| (job.work)(&transaction)).collect::<Result<_, _>>().map_err(explain)?;
        transaction.commit().map_err(|error| error::of_commit(error, &self.database))?;
        Ok(results)
    }
}
