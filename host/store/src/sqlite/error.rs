//! What can go wrong in the store, and what the user is told.

use std::io;
use std::path::Path;

use nexus_reactor::StoreError;
use rusqlite::{ErrorCode, ffi};

#[derive(Debug, thiserror::Error)]
pub enum SqliteError {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("a record cannot be read: {0}")]
    Record(#[from] serde_json::Error),
    #[error("{0}")]
    Damaged(String),
    #[error("it has format {0}")]
    NewerFormat(i32),
    #[error("another process has it locked")]
    Locked,
    #[error(transparent)]
    Explained(StoreError),
}

impl SqliteError {
    pub fn explain(self, database: &Path) -> StoreError {
        let path = database.display();
        let code = if let Self::Sqlite(error) = &self { error.sqlite_error_code() } else { None };
        match (self, code) {
            (Self::Explained(error), _) => error,
            (Self::NewerFormat(format), _) => StoreError::Unreadable(format!(
                "the store {path} has format {format}, which a newer Nexus wrote; upgrade Nexus, or use another home (NEXUS_HOME)"
            )),
            (Self::Locked, _) | (_, Some(ErrorCode::DatabaseBusy)) => StoreError::Unavailable(format!(
                "another process has kept the store {path} locked for over `lease_ms`, and may be frozen; try again, or resume or end that process"
            )),
            (error @ (Self::Record(_) | Self::Damaged(_)), _)
            | (error, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) => StoreError::Unreadable(format!(
                "the store {path} is corrupt ({error}), and was left as it is; restore it from a backup, or move it away to start afresh"
            )),
            (error, _) => StoreError::Failed(format!(
                "the store {path} failed: {error}; check the disk's free space and the folder's permissions"
            )),
        }
    }
}

/// A commit that failed while it was being written never happened. One that failed later, in its sync, may be in the
/// log, where recovery after a crash would find it.
pub fn of_commit(error: rusqlite::Error, database: &Path) -> StoreError {
    let is_unknown = error.sqlite_error().is_some_and(|error| {
        error.code == ErrorCode::SystemIoFailure && error.extended_code.get() != ffi::SQLITE_IOERR_WRITE
    });
    match SqliteError::from(error).explain(database) {
        StoreError::Failed(message) if is_unknown => StoreError::Unknown(message),
        other => other,
    }
}
