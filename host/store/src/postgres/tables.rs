//! The SQL for states. Each is one statement, and so sees one moment.

use std::sync::Arc;

use nexus_reactor::{Batch, HistoryPage, InstanceId, Receipt, Replay, Snapshot, StoreError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_postgres::Row;
use tokio_postgres::types::FromSql;

use super::database::{Database, FORMAT};
use super::{row_id, stamp};
use crate::{MAX_PAGE_BYTES, MIN_REPLAY_BYTES, Retention, broken_chain, wrong_version};

impl Database {
    pub(super) fn column<'a, T: FromSql<'a>>(&self, row: &'a Row, index: usize) -> Result<T, StoreError> {
        row.try_get(index).map_err(|error| self.damaged(error))
    }

    fn parse<T: DeserializeOwned>(&self, record: &[u8]) -> Result<T, StoreError> {
        serde_json::from_slice(record).map_err(|error| self.damaged(format_args!("a record cannot be read: {error}")))
    }
}

pub fn key(id: &InstanceId) -> Vec<u8> {
    row_id(id).to_be_bytes().into()
}

pub fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

fn json(record: &impl Serialize) -> Result<Vec<u8>, StoreError> {
    serde_json::to_vec(record).map_err(|error| StoreError::Failed(format!("a record cannot be stored: {error}")))
}

pub async fn version(database: &Database, id: &InstanceId) -> Result<u64, StoreError> {
    let rows = database.read("SELECT version FROM nexus.instances WHERE id = $1", &[&key(id)]).await?;
    rows.first().map_or(Ok(0), |row| database.column::<i64>(row, 0).map(|version| version as u64))
}

pub async fn load(database: &Database, id: &InstanceId, known: Arc<Snapshot>) -> Result<Arc<Snapshot>, StoreError> {
    let query = "SELECT version, mounted, follows,
            (SELECT snapshot FROM nexus.checkpoints WHERE instance = id AND NOT follows),
            ARRAY(SELECT record FROM nexus.commits AS later WHERE later.instance = id
                AND later.version > CASE WHEN follows THEN $2 ELSE checkpoint END ORDER BY later.version)
        FROM (SELECT *, $2 BETWEEN checkpoint AND version AS follows FROM nexus.instances WHERE id = $1) AS stored";
    let rows = database.read(query, &[&key(id), &signed(known.version)]).await?;
    let Some(row) = rows.first() else {
        return Ok(if known.version == 0 && !known.mounted { known } else { Arc::default() });
    };
    let (version, mounted) = (database.column::<i64>(row, 0)? as u64, database.column(row, 1)?);
    if (version, mounted) == (known.version, known.mounted) {
        return Ok(known);
    }
    let mut snapshot = Replay::from(match (database.column(row, 2)?, database.column::<Option<&[u8]>>(row, 3)?) {
        (true, _) => (*known).clone(),
        (false, checkpoint) => checkpoint.map(|checkpoint| database.parse(checkpoint)).transpose()?.unwrap_or_default(),
    });
    for record in database.column::<Vec<&[u8]>>(row, 4)? {
        let next = snapshot.version() + 1;
        snapshot.advance(&database.parse(record)?).ok_or_else(|| database.damaged(broken_chain(id, next)))?;
    }
    if snapshot.version() != version {
        return Err(database.damaged(broken_chain(id, snapshot.version() + 1)));
    }
    Ok(Arc::new(Snapshot { mounted, ..snapshot.finish() }))
}

pub async fn append(
    database: &Database,
    id: &InstanceId,
    batch: &Batch,
    retention: Retention,
) -> Result<(), StoreError> {
    let Batch { expected, commits, receipts, head } = batch;
    let answer = database
        .write(
            "SELECT * FROM nexus.append($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)",
            &[
                &FORMAT,
                &key(id),
                &&*id.panel,
                &id.instance.as_bytes(),
                &stamp()?,
                &signed(*expected),
                &head.mounted,
                &commits.iter().map(json).collect::<Result<Vec<_>, _>>()?,
                &Vec::from_iter(receipts.iter().map(|receipt| receipt.caller.as_bytes())),
                &Vec::from_iter(receipts.iter().map(|receipt| receipt.key.as_bytes())),
                &Vec::from_iter(receipts.iter().map(|receipt| signed(receipt.expires))),
                &receipts.iter().map(json).collect::<Result<Vec<_>, _>>()?,
                &signed(nexus_reactor::now_ms()),
                &signed(retention.commits),
                &signed(retention.bytes),
            ],
        )
        .await?;
    let row = answer.rows.first().ok_or_else(|| database.damaged("an append gave no answer"))?;
    match database.column(row, 0)? {
        "stored" => {}
        "unknown" if answer.is_repeated => return Err(StoreError::Unknown(format!("{} was away", database.name))),
        _ => return Err(wrong_version(*expected, database.column::<i64>(row, 1)? as u64)),
    }
    if database.column(row, 3)? || database.column::<i64>(row, 2)? as u64 > MIN_REPLAY_BYTES.max(head.size() as u64) {
        // The commits are durable without it, and the next append tries again.
        let query = "SELECT nexus.save_checkpoint($1, $2, $3)";
        if let Err(error) = database.write(query, &[&key(id), &signed(head.version), &json(head)?]).await {
            tracing::warn!("`{}` got no checkpoint: {error}", id.panel);
        }
    }
    Ok(())
}

pub async fn receipt(
    database: &Database,
    id: &InstanceId,
    caller: &str,
    retry_key: &str,
) -> Result<Option<Receipt>, StoreError> {
    let query = "SELECT record, expires FROM nexus.receipts WHERE instance = $1 AND caller = $2 AND key = $3";
    let rows = database.read(query, &[&key(id), &caller.as_bytes(), &retry_key.as_bytes()]).await?;
    let read = |row| match database.column::<&[u8]>(row, 0)? {
        [] => Ok(Receipt::without_outcome(caller, retry_key, database.column::<i64>(row, 1)? as u64)),
        record => database.parse(record),
    };
    rows.first().map(read).transpose()
}

pub async fn instances(database: &Database, panel: &str) -> Result<Vec<String>, StoreError> {
    let rows = database.read("SELECT instance FROM nexus.instances WHERE panel = $1", &[&panel]).await?;
    rows.iter().map(|row| Ok(String::from_utf8_lossy(database.column(row, 0)?).into())).collect()
}

pub async fn forget(database: &Database, id: &InstanceId, head: &Snapshot) -> Result<(), StoreError> {
    let query = "SELECT nexus.forget($1, $2, $3, $4)";
    let answer = database.write(query, &[&FORMAT, &key(id), &signed(head.version), &json(&head)?]).await?;
    let found = answer.rows.first().map_or(Ok(0), |row| database.column::<i64>(row, 0))? as u64;
    if found == head.version { Ok(()) } else { Err(wrong_version(head.version, found)) }
}

/// It takes as long as the tables are large, so no timeout applies.
pub async fn compact(database: &Database) -> Result<(), StoreError> {
    let rewrite = async {
        let connection = database.connection().await?;
        Ok(connection.batch_execute("VACUUM FULL nexus.checkpoints, nexus.commits, nexus.receipts").await?)
    };
    rewrite.await.map_err(|fault| database.failure(&fault))
}

pub async fn history(
    database: &Database,
    id: &InstanceId,
    newest: u64,
    limit: usize,
) -> Result<HistoryPage, StoreError> {
    let query = "SELECT CASE WHEN forgotten < version THEN forgotten + 1 END, ARRAY(
            SELECT record FROM (
                SELECT own.version, record, sum(length(record)) OVER (ORDER BY own.version DESC) - length(record) AS newer_bytes
                FROM nexus.commits AS own WHERE own.instance = id AND own.version > forgotten AND own.version <= $2
                ORDER BY own.version DESC LIMIT $3
            ) AS page WHERE newer_bytes < $4 ORDER BY page.version DESC)
        FROM nexus.instances WHERE id = $1";
    let rows =
        database.read(query, &[&key(id), &signed(newest), &signed(limit as u64), &(MAX_PAGE_BYTES as i64)]).await?;
    let Some(row) = rows.first() else { return Ok(HistoryPage::default()) };
    let commits = database.column::<Vec<&[u8]>>(row, 1)?.into_iter().map(|record| database.parse(record));
    let oldest = database.column::<Option<i64>>(row, 0)?.map(|oldest| oldest as u64);
    Ok(HistoryPage { commits: commits.collect::<Result<_, _>>()?, oldest })
}
