//! Opening the database, and making or migrating it.

use std::cell::Cell;
use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, TransactionBehavior};

use super::error::SqliteError;

/// "NXUS"
const APPLICATION_ID: i32 = 0x4E58_5553;
/// Each takes the schema from the format before it to the next.
const MIGRATIONS: [&str; 2] = [include_str!("migrations/1.sql"), include_str!("migrations/2.sql")];
const FORMAT: i32 = MIGRATIONS.len() as i32;
/// SQLite's own handler backs off to long sleeps, in which busier processes keep taking the lock.
const PAUSE: Duration = Duration::from_micros(500);
/// A read waits only while another process recovers the log, or closes the database.
const READ_TRIES: i32 = 10_000;

thread_local! {
    /// Until when this thread waits for another process's lock. SQLite's handler can be given nothing of its own.
    static DEADLINE: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Runs work that may have to wait for another process, until the deadline at most.
pub fn until<T>(deadline: Instant, work: impl FnOnce() -> T) -> T {
    DEADLINE.set(Some(deadline));
    (work(), DEADLINE.set(None)).0
}

/// A newer Nexus may have migrated the store since this process opened it.
pub fn check_format(connection: &Connection) -> Result<(), SqliteError> {
    match connection.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))? {
        FORMAT => Ok(()),
        format => Err(SqliteError::NewerFormat(format)),
    }
}

/// SQLite gives its other files the permissions of this one. An existing file is not opened: closing it would drop
/// the locks that this process's other connections hold on it.
fn create_private_file(path: &Path) -> std::io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

/// Which file a path names now, where the system can tell. Elsewhere an open file cannot be moved.
pub fn identity(path: &Path) -> Option<u64> {
    #[cfg(unix)]
    return path.metadata().ok().map(|metadata| std::os::unix::fs::MetadataExt::ino(&metadata));
    #[cfg(not(unix))]
    path.exists().then_some(0)
}

/// A connection to a database that [`open_checked`] has accepted.
pub fn open(database: &Path) -> Result<Connection, SqliteError> {
    let connection = connect(database)?;
    configure(&connection)?;
    Ok(connection)
}

/// The first connection of a process. It writes nothing to a file that is not a store, or has a newer format.
pub fn open_checked(database: &Path, locks: &Path, deadline: Instant) -> Result<Connection, SqliteError> {
    // Processes that start together take turns: switching to a write-ahead log does not wait for other connections.
    let turn = File::options().create(true).write(true).truncate(false).open(locks.join("open"))?;
    loop {
        match turn.try_lock() {
            Ok(()) => return until(deadline, || open_alone(database)),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) if Instant::now() >= deadline => return Err(SqliteError::Locked),
            Err(TryLockError::WouldBlock) => std::thread::sleep(PAUSE),
        }
    }
}

fn open_alone(database: &Path) -> Result<Connection, SqliteError> {
    create_private_file(database)?;
    let mut connection = connect(database)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    let format = match connection.query_row(query, [], |row| <(i32, i32, i64)>::try_from(row))? {
        (APPLICATION_ID, format @ 1..=FORMAT, _) | (0, format @ 0, 0) => format,
        (APPLICATION_ID, format, _) if format > FORMAT => return Err(SqliteError::NewerFormat(format)),
        _ => return Err(SqliteError::Damaged("it is not a Nexus store".into())),
    };
    configure(&connection)?;
    // A backup may have lost this setting.
    connection.pragma_update(None, "journal_mode", "wal")?;
    if format < FORMAT {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        MIGRATIONS[format as usize..].iter().try_for_each(|migration| transaction.execute_batch(migration))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
        transaction.commit()?;
    }
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    Ok(connection)
}

fn connect(database: &Path) -> rusqlite::Result<Connection> {
    let mut connection = Connection::open(database)?;
    connection.busy_handler(Some(|tries| {
        std::thread::sleep(PAUSE);
        DEADLINE.get().map_or(tries < READ_TRIES, |deadline| Instant::now() < deadline)
    }))?;
    Ok(connection)
}

fn configure(connection: &Connection) -> rusqlite::Result<()> {
    // After a kill, the next process reads the whole log before it can start, so that is kept short.
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 8388608; PRAGMA wal_autocheckpoint = 250")
}
