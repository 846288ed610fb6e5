//! Collections in PostgreSQL.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use nexus_reactor::{InstanceId, Page, RowStore, StoreError, Stored, Writes};
use tokio_postgres::Row;

use super::PostgresStore;
use super::database::FORMAT;
use super::tables::{key, signed};
use crate::{CLEARED_AT_ONCE, MAX_PAGE_BYTES, wrong_version};

/// The keys and their latest values, as two lists. One statement may write a key only once.
pub fn columns(writes: &[Arc<Writes>]) -> (Vec<&[u8]>, Vec<Option<&[u8]>>) {
    let latest = BTreeMap::from_iter(writes.iter().flat_map(|writes| writes.iter()));
    latest.into_iter().map(|(key, value)| (&**key, value.as_deref())).unzip()
}

impl PostgresStore {
    fn only_row(&self, mut rows: Vec<Row>) -> Result<Row, StoreError> {
        rows.pop().ok_or_else(|| self.database.damaged("a function gave no answer"))
    }
}

impl RowStore for PostgresStore {
    fn get<'a>(&'a self, id: &'a InstanceId, keys: &'a [Vec<u8>]) -> Stored<'a, Page<Option<Vec<u8>>>> {
        Box::pin(async move {
            let (database, query) = (&self.database, "SELECT * FROM nexus.get_rows($1, $2, $3)");
            let row = self.only_row(database.read(query, &[&key(id), &keys, &(MAX_PAGE_BYTES as i64)]).await?)?;
            let items: Vec<_> = database.column(&row, 1)?;
            Ok(Page { version: database.number(&row, 0)?, is_cut: items.len() < keys.len(), items })
        })
    }

    fn scan<'a>(
        &'a self,
        id: &'a InstanceId,
        range: &'a Range<Vec<u8>>,
        is_descending: bool,
        limit: usize,
    ) -> Stored<'a, Page<(Vec<u8>, Vec<u8>)>> {
        Box::pin(async move {
            let (database, query) = (&self.database, "SELECT * FROM nexus.scan_rows($1, $2, $3, $4, $5, $6)");
            let (limit, bytes) = (signed(limit as u64), MAX_PAGE_BYTES as i64);
            let row = self.only_row(
                database.read(query, &[&key(id), &range.start, &range.end, &is_descending, &limit, &bytes]).await?,
            )?;
            let (keys, values): (Vec<_>, Vec<_>) = (database.column(&row, 1)?, database.column(&row, 2)?);
            let items = keys.into_iter().zip(values).collect();
            Ok(Page { version: database.number(&row, 0)?, items, is_cut: database.column(&row, 3)? })
        })
    }

    fn put<'a>(&'a self, id: &'a InstanceId, version: u64, writes: Arc<Writes>) -> Stored<'a, ()> {
        Box::pin(async move {
            let (keys, values) = columns(std::slice::from_ref(&writes));
            let query = "SELECT nexus.put_rows($1, $2, $3, $4, $5)";
            // Nothing reads these keys yet, so whether they were written leaves no doubt about the state.
            let row = self
                .only_row(self.database.read(query, &[&FORMAT, &key(id), &signed(version), &keys, &values]).await?)?;
            let found = self.database.number(&row, 0)?;
            if found == version { Ok(()) } else { Err(wrong_version(version, found)) }
        })
    }

    fn clear<'a>(&'a self, id: &'a InstanceId, range: &'a Range<Vec<u8>>) -> Stored<'a, bool> {
        Box::pin(async move {
            let (query, most) = ("SELECT nexus.clear_rows($1, $2, $3, $4, $5)", CLEARED_AT_ONCE as i64);
            let answer = self.database.write(query, &[&FORMAT, &key(id), &range.start, &range.end, &most]).await?;
            self.database.column(&self.only_row(answer.rows)?, 0)
        })
    }
}
