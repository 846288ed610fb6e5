//! Opening the database, and making it the first time.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, TransactionBehavior};

use super::fault::Fault;

/// "NXUS"
const APPLICATION_ID: i32 = 0x4E58_5553;
const FORMAT: i32 = 1;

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
pub fn open(database: &Path) -> Result<Connection, Fault> {
    let connection = connect(database)?;
    configure(&connection)?;
    Ok(connection)
}

/// The first connection of a process. It writes nothing to a file that is not a store of this format.
pub fn open_checked(database: &Path, locks: &Path) -> Result<Connection, Fault> {
    // Processes that start together take turns: switching to a write-ahead log does not wait for other connections.
    let _turn = crate::files::lock_file(&locks.join("open"))?;
    create_private_file(database)?;
    let mut connection = connect(database)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    let is_new = match connection.query_row(query, [], |row| <(i32, i32, i64)>::try_from(row))? {
        (APPLICATION_ID, FORMAT, _) => false,
        (0, 0, 0) => true,
        (APPLICATION_ID, format, _) if format > FORMAT => return Err(Fault::NewerFormat(format)),
        _ => return Err(Fault::Damaged("it is not a Nexus store".into())),
    };
    configure(&connection)?;
    // A backup may have lost this setting.
    connection.pragma_update(None, "journal_mode", "wal")?;
    if is_new {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute_batch(include_str!("schema.sql"))?;
        transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
        transaction.pragma_update(None, "user_version", FORMAT)?;
        transaction.commit()?;
    }
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
    Ok(connection)
}

fn connect(database: &Path) -> rusqlite::Result<Connection> {
    let mut connection = Connection::open(database)?;
    // SQLite's own handler backs off to long sleeps, in which busier processes keep taking the lock.
    connection.busy_handler(Some(|tries| {
        std::thread::sleep(Duration::from_micros(500));
        tries < 50_000
    }))?;
    Ok(connection)
}

fn configure(connection: &Connection) -> rusqlite::Result<()> {
    // After a kill, the next process reads the whole log before it can start, so that is kept short.
    connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA journal_size_limit = 8388608; PRAGMA wal_autocheckpoint = 250")
}
