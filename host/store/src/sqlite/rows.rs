//! Collections in SQLite.

use std::future::ready;
use std::ops::Range;
use std::sync::Arc;

use nexus_reactor::{InstanceId, Page, RowStore, Stored, Writes};
use rusqlite::{Connection, OptionalExtension, params};

use super::error::SqliteError;
use super::{SqliteStore, tables};
use crate::{CLEARED_AT_ONCE, MAX_PAGE_BYTES};

impl RowStore for SqliteStore {
    fn get<'a>(&'a self, id: &'a InstanceId, keys: &'a [Vec<u8>]) -> Stored<'a, Page<Option<Vec<u8>>>> {
        Box::pin(ready(self.read_page(|connection| get(connection, id, keys))))
    }

    fn scan<'a>(
        &'a self,
        id: &'a InstanceId,
        range: &'a Range<Vec<u8>>,
        is_descending: bool,
        limit: usize,
    ) -> Stored<'a, Page<(Vec<u8>, Vec<u8>)>> {
        Box::pin(ready(self.read_page(|connection| scan(connection, id, range, is_descending, limit))))
    }

    fn put<'a>(&'a self, id: &'a InstanceId, version: u64, writes: Arc<Writes>) -> Stored<'a, ()> {
        let id = id.clone();
        let put = move |connection: &Connection| {
            write(connection, tables::at_version(connection, &id, version)?.id, &writes).map(|()| true)
        };
        Box::pin(async move { self.writer.write(put).await.map(drop) })
    }

    fn clear<'a>(&'a self, id: &'a InstanceId, range: &'a Range<Vec<u8>>) -> Stored<'a, bool> {
        let (id, range) = (id.clone(), range.clone());
        Box::pin(self.writer.write(move |connection| clear(connection, &id, &range)))
    }
}

fn get(connection: &Connection, id: &InstanceId, keys: &[Vec<u8>]) -> Result<Page<Option<Vec<u8>>>, SqliteError> {
    let stored = tables::instance(connection, id)?.unwrap_or_default();
    let mut query = connection.prepare_cached("SELECT value FROM row_data WHERE instance = ? AND key = ?")?;
    let (mut items, mut bytes) = (Vec::with_capacity(keys.len()), 0);
    while bytes < MAX_PAGE_BYTES
        && let Some(key) = keys.get(items.len())
    {
        let value: Option<Vec<u8>> = query.query_row(params![stored.id, key], |row| row.get(0)).optional()?;
        bytes += value.as_ref().map_or(0, Vec::len);
        items.push(value);
    }
    Ok(Page { version: stored.version, is_cut: items.len() < keys.len(), items })
}

type KeyAndValue = (Vec<u8>, Vec<u8>);

fn scan(
    connection: &Connection,
    id: &InstanceId,
    range: &Range<Vec<u8>>,
    is_descending: bool,
    limit: usize,
) -> Result<Page<KeyAndValue>, SqliteError> {
    let stored = tables::instance(connection, id)?.unwrap_or_default();
    let mut query = connection.prepare_cached(match is_descending {
        true => "SELECT key, value FROM row_data WHERE instance = ? AND key >= ? AND key < ? ORDER BY key DESC",
        false => "SELECT key, value FROM row_data WHERE instance = ? AND key >= ? AND key < ? ORDER BY key",
    })?;
    let (mut rows, mut items, mut bytes) = (query.query(params![stored.id, range.start, range.end])?, Vec::new(), 0);
    while items.len() < limit && bytes < MAX_PAGE_BYTES {
        let Some(row) = rows.next()? else { return Ok(Page { version: stored.version, items, is_cut: false }) };
        let (key, value): (Vec<u8>, Vec<u8>) = row.try_into()?;
        bytes += value.len();
        items.push((key, value));
    }
    Ok(Page { version: stored.version, items, is_cut: true })
}

pub fn write(connection: &Connection, instance: i64, writes: &Writes) -> Result<(), SqliteError> {
    let mut replace = connection.prepare_cached("REPLACE INTO row_data VALUES (?, ?, ?)")?;
    let mut delete = connection.prepare_cached("DELETE FROM row_data WHERE instance = ? AND key = ?")?;
    for (key, value) in writes {
        match value {
            Some(value) => replace.execute(params![instance, key, value])?,
            None => delete.execute(params![instance, key])?,
        };
    }
    Ok(())
}

fn clear(connection: &Connection, id: &InstanceId, range: &Range<Vec<u8>>) -> Result<bool, SqliteError> {
    let Some(stored) = tables::instance(connection, id)? else { return Ok(false) };
    let first_kept =
        "SELECT key FROM row_data WHERE instance = ? AND key >= ? AND key < ? ORDER BY key LIMIT 1 OFFSET ?";
    let end: Option<Vec<u8>> = connection
        .query_row(first_kept, params![stored.id, range.start, range.end, CLEARED_AT_ONCE], |row| row.get(0))
        .optional()?;
    let cleared = params![stored.id, range.start, end.as_ref().unwrap_or(&range.end)];
    connection.execute("DELETE FROM row_data WHERE instance = ? AND key >= ? AND key < ?", cleared)?;
    Ok(end.is_some())
}
