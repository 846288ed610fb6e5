//! The SQL for states, apart from appending. Each is one statement, and so sees one moment.

use std::sync::Arc;

use nexus_reactor::{Due, HistoryPage, InstanceId, Receipt, Replay, Snapshot, StoreError};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio_postgres::Row;
use tokio_postgres::types::FromSql;

use super::batcher::for_each_input;
use super::database::{Database, FORMAT, shutting_down};
use super::row_id;
use crate::{MAX_PAGE_BYTES, broken_chain, wrong_version};

impl Database {
    pub(super) fn column<'a, T: FromSql<'a>>(&self, row: &'a Row, index: usize) -> Result<T, StoreError> {
        row.try_get(index).map_err(|error| self.damaged(error))
    }

    pub(super) fn number(&self, row: &Row, index: usize) -> Result<u64, StoreError> {
        self.column::<i64>(row, index).map(|number| number as u64)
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

pub fn json(record: &impl Serialize) -> Result<Vec<u8>, StoreError> {
    serde_json::to_vec(record).map_err(|error| StoreError::Failed(format!("a record cannot be stored: {error}")))
}

pub async fn position(database: &Database, id: &InstanceId) -> Result<(u64, u64), StoreError> {
    let rows = database.read("SELECT version, revision FROM nexus.instances WHERE id = $1", &[&key(id)]).await?;
    rows.first().map_or(Ok((0, 0)), |row| Ok((database.number(row, 0)?, database.number(row, 1)?)))
}

pub async fn due(database: &Database, panel: &str, now: u64, limit: usize) -> Result<Vec<Due>, StoreError> {
    let query = "(SELECT instance, due, revision FROM nexus.instances WHERE panel = $1 AND due <= $2 ORDER BY due LIMIT $3)
        UNION ALL (SELECT instance, due, revision FROM nexus.instances WHERE panel = $1 AND due > $2 ORDER BY due LIMIT 1)";
    let read = |row| {
        let instance = String::from_utf8_lossy(database.column(row, 0)?).into();
        Ok(Due { instance, time: database.number(row, 1)?, revision: database.number(row, 2)? })
    };
    database.read(query, &[&panel, &signed(now), &signed(limit as u64)]).await?.iter().map(read).collect()
}

/// A row for each of the states and the positions at which they are known. Its version is null if the state is not stored.
async fn read_changes(database: Arc<Database>, known: Vec<(Vec<u8>, (u64, u64))>) -> Vec<Result<Row, StoreError>> {
    let query = "SELECT version, mounted, follows,
            (SELECT snapshot FROM nexus.checkpoints WHERE instance = id AND NOT follows),
            ARRAY(SELECT record FROM nexus.commits AS later WHERE later.instance = id
                AND later.version > CASE WHEN follows THEN known_version ELSE checkpoint END ORDER BY later.version),
            CASE WHEN revision <> known_revision THEN header END
        FROM unnest($1::bytea[], $2::bigint[], $3::bigint[]) WITH ORDINALITY AS known (own, known_version, known_revision, place)
        LEFT JOIN LATERAL (SELECT *, known_version BETWEEN checkpoint AND version AS follows FROM nexus.instances WHERE id = own LIMIT 1) AS stored ON true
        ORDER BY place";
    let (keys, (versions, revisions)): (Vec<_>, (Vec<_>, Vec<_>)) =
        known.into_iter().map(|(key, (version, revision))| (key, (signed(version), signed(revision)))).unzip();
    for_each_input(keys.len(), database.read(query, &[&keys, &versions, &revisions]).await)
}

pub async fn load(
    database: &Arc<Database>,
    id: &InstanceId,
    known: Arc<Snapshot>,
) -> Result<Arc<Snapshot>, StoreError> {
    let row = database.loads.run((key(id), known.position()), |all| read_changes(database.clone(), all)).await;
    let row = &row.ok_or_else(shutting_down)??;
    if database.column::<Option<i64>>(row, 0)?.is_none() {
        return Ok(if known.position() == (0, 0) && !known.mounted { known } else { Arc::default() });
    }
    let (version, mounted) = (database.number(row, 0)?, database.column(row, 1)?);
    let header = database.column::<Option<&[u8]>>(row, 5)?.map(|header| database.parse(header)).transpose()?;
    if (version, mounted) == (known.version, known.mounted) && header.is_none() {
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
    Ok(Arc::new(Snapshot { mounted, header: header.unwrap_or_else(|| known.header.clone()), ..snapshot.finish() }))
}

/// A row for each state, caller and retry key, with nulls if there is no such receipt.
async fn read_receipts(database: Arc<Database>, wanted: Vec<[Vec<u8>; 3]>) -> Vec<Result<Row, StoreError>> {
    let query = "SELECT record, expires FROM unnest($1::bytea[], $2::bytea[], $3::bytea[]) WITH ORDINALITY AS wanted (id, who, retry_key, place)
        LEFT JOIN LATERAL (SELECT * FROM nexus.receipts WHERE instance = id AND caller = who AND key = retry_key LIMIT 1) AS stored ON true
        ORDER BY place";
    let [ids, callers, keys] = [0, 1, 2].map(|part| Vec::from_iter(wanted.iter().map(|parts| &parts[part])));
    for_each_input(wanted.len(), database.read(query, &[&ids, &callers, &keys]).await)
}

pub async fn receipt(
    database: &Arc<Database>,
    id: &InstanceId,
    caller: &str,
    retry_key: &str,
) -> Result<Option<Receipt>, StoreError> {
    let row = database
        .receipts
        .run([key(id), caller.into(), retry_key.into()], |all| read_receipts(database.clone(), all))
        .await;
    let row = &row.ok_or_else(shutting_down)??;
    let read = |record: &[u8]| match record {
        [] => Ok(Receipt::without_outcome(caller, retry_key, database.number(row, 1)?)),
        record => database.parse(record),
    };
    database.column::<Option<&[u8]>>(row, 0)?.map(read).transpose()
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
        Ok(connection
            .batch_execute("VACUUM FULL nexus.checkpoints, nexus.commits, nexus.receipts, nexus.row_data")
            .await?)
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
