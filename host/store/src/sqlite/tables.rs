//! The SQL. Each function runs inside its caller's transaction.

use std::sync::Arc;

use nexus_reactor::{Batch, Commit, Due, HistoryPage, InstanceId, Receipt, Replay, Snapshot};
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::de::DeserializeOwned;

use super::error::SqliteError;
use crate::{MAX_PAGE_BYTES, MIN_REPLAY_BYTES, Retention, broken_chain, wrong_position, wrong_version};

/// A row of `instances`.
#[derive(Default)]
pub struct Instance {
    pub id: i64,
    pub version: u64,
    pub revision: u64,
    pub mounted: bool,
    checkpoint: u64,
    replay_bytes: u64,
    forgotten: u64,
    history_bytes: u64,
}

pub fn instance(connection: &Connection, id: &InstanceId) -> Result<Option<Instance>, SqliteError> {
    let query = "SELECT id, version, revision, mounted, checkpoint, replay_bytes, forgotten, history_bytes FROM instances WHERE panel = ? AND instance = ?";
    let row =
        connection.prepare_cached(query)?.query_row([&*id.panel, &*id.instance], |row| row.try_into()).optional()?;
    Ok(row.map(|(id, version, revision, mounted, checkpoint, replay_bytes, forgotten, history_bytes)| Instance {
        id,
        version,
        revision,
        mounted,
        checkpoint,
        replay_bytes,
        forgotten,
        history_bytes,
    }))
}

/// The JSON in a row's first column, and its length.
fn record<T: DeserializeOwned>(row: &Row<'_>) -> Result<(T, usize), SqliteError> {
    let bytes = row.get_ref(0)?.as_bytes().map_err(|error| SqliteError::Damaged(error.to_string()))?;
    Ok((serde_json::from_slice(bytes)?, bytes.len()))
}

pub fn load(connection: &Connection, id: &InstanceId, known: &Snapshot) -> Result<Snapshot, SqliteError> {
    let stored = instance(connection, id)?.unwrap_or_default();
    let damaged = |version| SqliteError::Damaged(broken_chain(id, version));
    let start = if (stored.checkpoint..=stored.version).contains(&known.version) {
        known.clone()
    } else {
        let mut checkpoint = connection.prepare_cached("SELECT snapshot FROM checkpoints WHERE instance = ?")?;
        checkpoint.query([stored.id])?.next()?.map(record).transpose()?.unwrap_or_default().0
    };
    let mut snapshot = Replay::from(start);
    let mut later =
        connection.prepare_cached("SELECT record FROM commits WHERE instance = ? AND version > ? ORDER BY version")?;
    let mut later = later.query(params![stored.id, snapshot.version()])?;
    while let Some(row) = later.next()? {
        let next = snapshot.version() + 1;
        snapshot.advance(&record(row)?.0).ok_or_else(|| damaged(next))?;
    }
    if snapshot.version() != stored.version {
        return Err(damaged(snapshot.version() + 1));
    }
    let mut header = known.header.clone();
    if header.revision != stored.revision {
        let mut query = connection.prepare_cached("SELECT header FROM instances WHERE id = ?")?;
        header = query.query([stored.id])?.next()?.map(record).transpose()?.unwrap_or_default().0;
    }
    Ok(Snapshot { mounted: stored.mounted, header, ..snapshot.finish() })
}

pub fn due(connection: &Connection, panel: &str, now: u64, limit: usize) -> Result<Vec<Due>, SqliteError> {
    let mut query = connection.prepare_cached(
        "SELECT * FROM (SELECT instance, due, revision FROM instances WHERE panel = ?1 AND due <= ?2 ORDER BY due LIMIT ?3)
        UNION ALL SELECT * FROM (SELECT instance, due, revision FROM instances WHERE panel = ?1 AND due > ?2 ORDER BY due LIMIT 1)",
    )?;
    let read = |row: &Row<'_>| Ok(Due { instance: row.get(0)?, time: row.get(1)?, revision: row.get(2)? });
    Ok(query.query_map(params![panel, now, limit], read)?.collect::<Result<_, _>>()?)
}

/// The row of a state that is about to be written, and must be at this version.
pub fn at_version(connection: &Connection, id: &InstanceId, version: u64) -> Result<Instance, SqliteError> {
    let stored = match instance(connection, id)? {
        Some(stored) => stored,
        None => {
            let id = connection
                .prepare_cached("INSERT INTO instances (panel, instance) VALUES (?, ?)")?
                .insert([&*id.panel, &*id.instance])?;
            Instance { id, ..Instance::default() }
        }
    };
    if stored.version == version {
        Ok(stored)
    } else {
        Err(SqliteError::Explained(wrong_version(version, stored.version)))
    }
}

pub fn append(
    connection: &Connection,
    id: &InstanceId,
    batch: &Batch,
    retention: Retention,
) -> Result<(), SqliteError> {
    let (head, mut stored) = (&batch.head, at_version(connection, id, batch.expected.0)?);
    if stored.revision != batch.expected.1 {
        return Err(SqliteError::Explained(wrong_position(batch.expected, (stored.version, stored.revision))));
    }
    if head.header.revision != stored.revision {
        connection.prepare_cached("UPDATE instances SET revision = ?, header = ?, due = ? WHERE id = ?")?.execute(
            params![head.header.revision, serde_json::to_string(&head.header)?, head.header.due(), stored.id],
        )?;
    }
    batch.writes.iter().try_for_each(|writes| super::rows::write(connection, stored.id, writes))?;
    for commit in &batch.commits {
        let record = serde_json::to_string(commit)?;
        connection.prepare_cached("INSERT INTO commits VALUES (?, ?, ?)")?.execute(params![
            stored.id,
            commit.version,
            record
        ])?;
        stored.replay_bytes += record.len() as u64;
        stored.history_bytes += record.len() as u64;
    }
    while stored.forgotten < head.version && !retention.allows(head.version - stored.forgotten, stored.history_bytes) {
        stored.forgotten += 1;
        let oldest = params![stored.id, stored.forgotten];
        let bytes = connection
            .prepare_cached("SELECT octet_length(record) FROM commits WHERE instance = ? AND version = ?")?
            .query_row(oldest, |row| row.get(0))?;
        connection.prepare_cached("DELETE FROM commits WHERE instance = ? AND version = ?")?.execute(oldest)?;
        stored.history_bytes = stored.history_bytes.saturating_sub(bytes);
    }
    if stored.forgotten > stored.checkpoint || stored.replay_bytes > MIN_REPLAY_BYTES.max(head.size() as u64) {
        connection
            .prepare_cached("REPLACE INTO checkpoints VALUES (?, ?)")?
            .execute(params![stored.id, serde_json::to_string(head)?])?;
        (stored.checkpoint, stored.replay_bytes) = (head.version, 0);
    }
    connection
        .prepare_cached("UPDATE instances SET version = ?, mounted = ?, checkpoint = ?, replay_bytes = ?, forgotten = ?, history_bytes = ?, writes = writes + 1 WHERE id = ?")?
        .execute(params![head.version, head.mounted, stored.checkpoint, stored.replay_bytes, stored.forgotten, stored.history_bytes, stored.id])?;
    batch.receipts.iter().try_for_each(|receipt| add_receipt(connection, stored.id, receipt, retention))
}

/// A new receipt clears away those that have expired, and the oldest results if they outweigh the history's allowance.
fn add_receipt(
    connection: &Connection,
    instance: i64,
    receipt: &Receipt,
    retention: Retention,
) -> Result<(), SqliteError> {
    let mut bytes: u64 = connection
        .prepare_cached("SELECT receipt_bytes FROM instances WHERE id = ?")?
        .query_row([instance], |row| row.get(0))?;
    let mut expired = connection
        .prepare_cached("DELETE FROM receipts WHERE instance = ? AND expires <= ? RETURNING octet_length(record)")?;
    for length in expired.query_map(params![instance, nexus_reactor::now_ms()], |row| row.get(0))? {
        bytes = bytes.saturating_sub(length?);
    }
    let mut oldest = connection.prepare_cached(
        "SELECT rowid, octet_length(record) FROM receipts WHERE instance = ? AND record != '' ORDER BY expires LIMIT 1",
    )?;
    while bytes > retention.bytes
        && let Some((row, length)) = oldest.query_row([instance], |row| <(i64, u64)>::try_from(row)).optional()?
    {
        connection.prepare_cached("UPDATE receipts SET record = '' WHERE rowid = ?")?.execute([row])?;
        bytes = bytes.saturating_sub(length);
    }
    let record = serde_json::to_string(receipt)?;
    connection.prepare_cached("REPLACE INTO receipts VALUES (?, ?, ?, ?, ?)")?.execute(params![
        instance,
        receipt.caller,
        receipt.key,
        receipt.expires,
        record
    ])?;
    connection
        .prepare_cached("UPDATE instances SET receipt_bytes = ? WHERE id = ?")?
        .execute(params![bytes + record.len() as u64, instance])?;
    Ok(())
}

pub fn receipt(
    connection: &Connection,
    id: &InstanceId,
    caller: &str,
    key: &str,
) -> Result<Option<Receipt>, SqliteError> {
    let Some(stored) = instance(connection, id)? else { return Ok(None) };
    let mut query = connection.prepare_cached(
        "SELECT record, record = '', expires FROM receipts WHERE instance = ? AND caller = ? AND key = ?",
    )?;
    match query.query(params![stored.id, caller, key])?.next()? {
        Some(row) if row.get(1)? => Ok(Some(Receipt::without_outcome(caller, key, row.get(2)?))),
        row => Ok(row.map(record).transpose()?.map(|(receipt, _)| receipt)),
    }
}

pub fn instances(connection: &Connection, panel: &str) -> Result<Vec<String>, SqliteError> {
    let mut query = connection.prepare("SELECT instance FROM instances WHERE panel = ?")?;
    Ok(query.query_map([panel], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

/// Gives whether there was such a state.
pub fn forget(connection: &Connection, id: &InstanceId, head: &Snapshot) -> Result<bool, SqliteError> {
    let Some(stored) = instance(connection, id)? else { return Ok(false) };
    if stored.version != head.version {
        return Err(SqliteError::Explained(wrong_version(head.version, stored.version)));
    }
    connection.execute("REPLACE INTO checkpoints VALUES (?, ?)", params![stored.id, serde_json::to_string(head)?])?;
    for statement in [
        "DELETE FROM commits WHERE instance = ?",
        "UPDATE receipts SET record = '' WHERE instance = ?",
        "UPDATE instances SET checkpoint = version, forgotten = version, replay_bytes = 0, history_bytes = 0, receipt_bytes = 0 WHERE id = ?",
    ] {
        connection.execute(statement, [stored.id])?;
    }
    Ok(true)
}

pub fn history(
    connection: &Connection,
    id: &InstanceId,
    newest: u64,
    limit: usize,
) -> Result<HistoryPage, SqliteError> {
    let stored = instance(connection, id)?.unwrap_or_default();
    let mut query = connection.prepare_cached(
        "SELECT record FROM commits WHERE instance = ? AND version <= ? ORDER BY version DESC LIMIT ?",
    )?;
    let mut rows = query.query(params![stored.id, newest, limit])?;
    let (mut commits, mut bytes) = (Vec::new(), 0);
    while bytes < MAX_PAGE_BYTES
        && let Some(row) = rows.next()?
    {
        let (commit, length) = record::<Commit>(row)?;
        commits.push(Arc::new(commit));
        bytes += length;
    }
    Ok(HistoryPage { commits, oldest: (stored.forgotten < stored.version).then_some(stored.forgotten + 1) })
}
