//! Records, in the same database as the state.

use nexus_reactor::Stored;
use rusqlite::{Connection, params};

use super::SqliteStore;
use super::error::SqliteError;
use crate::records::{RecordStore, Revisions, Writes};

impl RecordStore for SqliteStore {
    fn revisions(&self) -> Stored<'_, Revisions> {
        let read = |connection: &Connection| {
            let mut query = connection.prepare_cached("SELECT kind, number FROM revisions")?;
            Ok(query.query_map([], |row| <(String, u64)>::try_from(row))?.collect::<Result<_, _>>()?)
        };
        Box::pin(async move { self.read_quickly(read) })
    }

    fn range<'a>(&'a self, kind: &'a str, first: &'a str, limit: usize) -> Stored<'a, Vec<(String, String)>> {
        let read = move |connection: &Connection| {
            let mut query = connection
                .prepare_cached("SELECT key, record FROM records WHERE kind = ? AND key >= ? ORDER BY key LIMIT ?")?;
            Ok(query.query_map(params![kind, first, limit], |row| row.try_into())?.collect::<Result<_, _>>()?)
        };
        Box::pin(async move { self.read_quickly(read) })
    }

    fn write(&self, expected: Revisions<&'static str>, writes: Writes) -> Stored<'_, bool> {
        Box::pin(self.writer.write(move |connection| write(connection, &expected, &writes)))
    }
}

fn write(connection: &Connection, expected: &Revisions<&str>, writes: &Writes) -> Result<bool, SqliteError> {
    let mut has_changed = connection.prepare_cached("SELECT 1 FROM revisions WHERE kind = ? AND number != ?")?;
    for (kind, number) in expected {
        if has_changed.exists(params![kind, number])? {
            return Ok(false);
        }
    }
    for (kind, number) in expected {
        connection.prepare_cached("REPLACE INTO revisions VALUES (?, ?)")?.execute(params![kind, number + 1])?;
    }
    for ((kind, key), text) in writes {
        match text {
            Some(text) => {
                connection.prepare_cached("REPLACE INTO records VALUES (?, ?, ?)")?.execute(params![kind, key, text])?
            }
            None => connection
                .prepare_cached("DELETE FROM records WHERE kind = ? AND key = ?")?
                .execute(params![kind, key])?,
        };
    }
    Ok(true)
}
