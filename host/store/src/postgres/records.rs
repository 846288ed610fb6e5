//! Records, in the same schema as the state.

use nexus_reactor::{StoreError, Stored};
use tokio_postgres::Row;

use super::database::FORMAT;
use super::tables::signed;
use super::{PostgresStore, stamp};
use crate::records::{RecordStore, Revisions, Writes};

impl PostgresStore {
    fn text(&self, row: &Row, index: usize) -> Result<String, StoreError> {
        String::from_utf8(self.database.column(row, index)?).map_err(|error| self.database.damaged(error))
    }
}

impl RecordStore for PostgresStore {
    fn revisions(&self) -> Stored<'_, Revisions> {
        Box::pin(async {
            let rows = self.database.read("SELECT kind, number FROM nexus.revisions", &[]).await?;
            let revision = |row| Ok((self.database.column(row, 0)?, self.database.column::<i64>(row, 1)? as u64));
            rows.iter().map(revision).collect()
        })
    }

    fn range<'a>(&'a self, kind: &'a str, first: &'a str, limit: usize) -> Stored<'a, Vec<(String, String)>> {
        Box::pin(async move {
            let query = "SELECT key, record FROM nexus.records WHERE kind = $1 AND key >= $2 ORDER BY key LIMIT $3";
            let rows = self.database.read(query, &[&kind, &first.as_bytes(), &signed(limit as u64)]).await?;
            rows.iter().map(|row| Ok((self.text(row, 0)?, self.text(row, 1)?))).collect()
        })
    }

    fn write(&self, expected: Revisions<&'static str>, writes: Writes) -> Stored<'_, bool> {
        Box::pin(async move {
            let (kinds, keys): (Vec<_>, Vec<_>) = writes.keys().map(|(kind, key)| (*kind, key.as_bytes())).unzip();
            let texts = Vec::from_iter(writes.values().map(|text| text.as_deref().map(str::as_bytes)));
            let (used, numbers): (Vec<_>, Vec<_>) =
                expected.iter().map(|(kind, number)| (*kind, signed(*number))).unzip();
            let query = "SELECT nexus.write_records($1, $2, $3, $4, $5, $6, $7)";
            let rows =
                self.database.write(query, &[&FORMAT, &stamp()?, &used, &numbers, &kinds, &keys, &texts]).await?.rows;
            self.database.column(rows.first().ok_or_else(|| self.database.damaged("a write has no result"))?, 0)
        })
    }
}
