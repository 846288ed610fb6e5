//! Copying a home's SQLite store, row by row.

use std::path::Path;

use nexus_reactor::{InstanceId, StoreError};
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use tokio_postgres::Transaction;
use tokio_postgres::binary_copy::BinaryCopyInWriter;
use tokio_postgres::types::{ToSql, Type};

use super::PostgresStore;
use super::database::DatabaseError;
use crate::SqliteStore;
use crate::records::{OWNER, key_in_home};

/// Each table's columns there, and the query here. That gives the panel and the instance first, for the row's id.
const TABLES: [(&str, &str, &str); 5] = [
    (
        "instances",
        "id, panel, instance, version, mounted, checkpoint, replay_bytes, forgotten, history_bytes, receipt_bytes, revision, header, due",
        "SELECT panel, instance, panel, instance, version, mounted, checkpoint, replay_bytes, forgotten, history_bytes, receipt_bytes, revision, header, due FROM instances",
    ),
    (
        "checkpoints",
        "instance, snapshot",
        "SELECT panel, i.instance, snapshot FROM checkpoints AS c JOIN instances AS i ON id = c.instance",
    ),
    (
        "commits",
        "instance, version, record",
        "SELECT panel, i.instance, c.version, record FROM commits AS c JOIN instances AS i ON id = c.instance",
    ),
    (
        "receipts",
        "instance, caller, key, expires, record",
        "SELECT panel, i.instance, caller, key, expires, record FROM receipts AS r JOIN instances AS i ON id = r.instance",
    ),
    (
        "row_data",
        "instance, key, value",
        "SELECT panel, i.instance, key, value FROM row_data AS r JOIN instances AS i ON id = r.instance",
    ),
];

impl From<rusqlite::Error> for DatabaseError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Refused(format!("the home's store cannot be read: {error}"))
    }
}

impl PostgresStore {
    /// Copies all of a home's store, or nothing, and leaves the home as it is. Gives the number of states.
    pub async fn import(&self, home: &Path) -> Result<u64, StoreError> {
        let mut source = SqliteStore::open(home, &Default::default())?.connection()?;
        self.database.ready().await?;
        let copy = async {
            let mut connection = self.database.connection().await?;
            let (target, source) = (connection.transaction().await?, source.transaction()?);
            target.batch_execute("LOCK nexus.revisions, nexus.instances, nexus.records IN EXCLUSIVE MODE").await?;
            let used = "SELECT FROM nexus.instances UNION ALL SELECT FROM nexus.records LIMIT 1";
            if target.query_opt(used, &[]).await?.is_some() {
                return Ok(None);
            }
            let mut counts = Vec::new();
            for table in TABLES {
                counts.push(copy_table(&source, &target, table).await?);
            }
            copy_records(&source, &target, home).await?;
            target.commit().await?;
            Ok(counts.first().copied())
        };
        copy.await.map_err(|fault| self.database.failure(&fault))?.ok_or_else(|| {
            StoreError::Failed(format!(
                "{} is in use already, so nothing was copied; name an empty one",
                self.database.name
            ))
        })
    }
}

async fn copy_table(
    source: &Connection,
    target: &Transaction<'_>,
    (table, columns, query): (&str, &str, &str),
) -> Result<u64, DatabaseError> {
    let described = target.prepare(&format!("SELECT {columns} FROM nexus.{table}")).await?;
    let types = Vec::from_iter(described.columns().iter().map(|column| column.type_().clone()));
    let sink = target.copy_in(&format!("COPY nexus.{table} ({columns}) FROM STDIN BINARY")).await?;
    let (mut writer, mut query) = (std::pin::pin!(BinaryCopyInWriter::new(sink, &types)), source.prepare(query)?);
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        let id = InstanceId { panel: row.get(0)?, instance: row.get(1)? };
        let mut values: Vec<Box<dyn ToSql + Sync>> = vec![Box::new(super::tables::key(&id))];
        for (index, r#type) in types.iter().enumerate().skip(1) {
            values.push(match (row.get_ref(index + 1)?, r#type) {
                (ValueRef::Null, _) => Box::new(None::<i64>),
                (ValueRef::Integer(number), &Type::BOOL) => Box::new(number != 0),
                (ValueRef::Integer(number), _) => Box::new(number),
                (ValueRef::Text(bytes) | ValueRef::Blob(bytes), &Type::BYTEA) => Box::new(bytes),
                _ => Box::new(row.get::<_, String>(index + 1)?),
            });
        }
        writer.as_mut().write(&Vec::from_iter(values.iter().map(|value| &**value))).await?;
    }
    Ok(writer.finish().await?)
}

async fn copy_records(source: &Connection, target: &Transaction<'_>, home: &Path) -> Result<(), DatabaseError> {
    let insert = target.prepare("INSERT INTO nexus.records VALUES ($1, $2, $3)").await?;
    let mut query = source.prepare("SELECT kind, key, record FROM records")?;
    for row in query.query_map([], |row| <(String, String, String)>::try_from(row))? {
        let (kind, key, record) = row?;
        let key = if kind == OWNER { key_in_home(&key, home) } else { key };
        target.execute(&insert, &[&kind, &key.as_bytes(), &record.as_bytes()]).await?;
    }
    let raise = "INSERT INTO nexus.revisions AS stored (kind, number) SELECT DISTINCT kind, 1 FROM nexus.records
        ON CONFLICT (kind) DO UPDATE SET number = stored.number + 1";
    Ok(target.batch_execute(raise).await?)
}
