//! Records, in the same database as the state.

use nexus_reactor::Stored;
use rusqlite::{Connection, params};

use super::SqliteStore;
use super::fault::Fault;
use crate::records::{RecordStore, Writes};

impl RecordStore for SqliteStore {
    fn revision(&self) -> Stored<'_, u64> {
        let read = |connection: &Connection| {
            Ok(connection.prepare_cached("SELECT number FROM revision")?.query_row([], |row| row.get(0))?)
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

    fn write(&self, expected: u64, writes: Writes) -> Stored<'_, bool> {
        Box::pin(self.writer.write(move |connection| write(connection, expected, &writes)))
    }
}

fn write(connection: &Connection, expected: u64, writes: &Writes) -> Result<bool, Fault> {
    if connection
        .execute("UPDATE revision SET number = number + 1, writes = writes + 1 WHERE number = ?", [expected])?
        == 0
    {
        return Ok(false);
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
