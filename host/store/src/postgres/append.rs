//! Stores commits, those of several states in one statement.

use std::sync::Arc;

use nexus_reactor::{Batch, InstanceId, StoreError};
use tokio_postgres::Row;

use super::batcher::for_each_input;
use super::database::{Database, FORMAT, shutting_down};
use super::stamp;
use super::tables::{json, key, signed};
use crate::{MIN_REPLAY_BYTES, Retention, wrong_position};

/// One with more, or with rows, goes alone, so that others do not wait for it.
const MAX_SHARED_BYTES: usize = 32 << 10;

/// The lists of all states are sent end to end, and each state has the place where its part begins.
const STATEMENT: &str = "SELECT verdict, found_version, unsaved_bytes, is_cut_off
    FROM unnest($2::bytea[], $3::text[], $4::bytea[], $5::bigint[], $6::bigint[], $7::boolean[], $8::bigint[], $9::bigint[], $10::bytea[], $11::bigint[])
        WITH ORDINALITY AS given (id, panel, instance, stamp, expected, mounted, expected_revision, revision, header, due, place),
    LATERAL (SELECT ($12::integer[])[place] + 1, $12[place + 1], ($13::integer[])[place] + 1, $13[place + 1]) AS part (a, b, c, d),
    LATERAL nexus.append($1, id, panel, instance, stamp, expected, mounted, ($14::bytea[])[a:b], ($15::bytea[])[c:d], ($16::bytea[])[c:d],
        ($17::bigint[])[c:d], ($18::bytea[])[c:d], $19, $20, $21, $22, $23, expected_revision, revision, header, due)
    ORDER BY place";

/// A batch as it is sent. Its stamp makes it safe to send again.
pub struct Append {
    id: InstanceId,
    stamp: i64,
    batch: Arc<Batch>,
    records: Vec<Vec<u8>>,
    receipts: Vec<Vec<u8>>,
    header: Option<Vec<u8>>,
}

/// Its row, and whether an earlier attempt may have run too.
pub type AppendResult = Result<(Row, bool), StoreError>;

pub async fn append(
    database: &Arc<Database>,
    id: &InstanceId,
    batch: Arc<Batch>,
    retention: Retention,
) -> Result<(), StoreError> {
    let Batch { expected, commits, writes, receipts, head } = &*batch;
    let append = Append {
        id: id.clone(),
        stamp: stamp()?,
        batch: batch.clone(),
        records: commits.iter().map(json).collect::<Result<_, _>>()?,
        receipts: receipts.iter().map(json).collect::<Result<_, _>>()?,
        header: (head.header.revision != expected.1).then(|| json(&head.header)).transpose()?,
    };
    let bytes: usize = append.records.iter().chain(&append.receipts).chain(&append.header).map(Vec::len).sum();
    let verdict = match writes.is_empty() && bytes <= MAX_SHARED_BYTES {
        true => database.appends.run(append, |all| send_together(database.clone(), all, retention)).await,
        false => send(database, &[append], retention).await.pop(),
    };
    let (row, is_repeated) = verdict.unwrap_or_else(|| Err(StoreError::Unknown(shutting_down().to_string())))?;
    match database.column(&row, 0)? {
        "stored" => {}
        "unknown" if is_repeated => return Err(StoreError::Unknown(format!("{} was away", database.name))),
        _ => return Err(wrong_position(*expected, (database.number(&row, 1)?, 0))),
    }
    if database.column(&row, 3)? || database.number(&row, 2)? > MIN_REPLAY_BYTES.max(head.size() as u64) {
        // The commits are durable without it, and the next append tries again.
        let query = "SELECT nexus.save_checkpoint($1, $2, $3)";
        if let Err(error) = database.write(query, &[&key(id), &signed(head.version), &json(head)?]).await {
            tracing::warn!("`{}` got no checkpoint: {error}", id.panel);
        }
    }
    Ok(())
}

/// If the database refuses the statement, each is sent alone, so that no state fails for another.
async fn send_together(database: Arc<Database>, all: Vec<Append>, retention: Retention) -> Vec<AppendResult> {
    let verdicts = send(&database, &all, retention).await;
    if all.len() == 1 || database.is_away() || !matches!(verdicts.first(), Some(Err(StoreError::Failed(_)))) {
        return verdicts;
    }
    let alone = futures_util::future::join_all(all.chunks(1).map(|one| send(&database, one, retention)));
    alone.await.into_iter().flatten().collect()
}

/// Only one that is alone may have rows.
async fn send(database: &Database, all: &[Append], retention: Retention) -> Vec<AppendResult> {
    fn column<'a, T>(all: &'a [Append], value: impl Fn(&'a Append) -> T) -> Vec<T> {
        all.iter().map(value).collect()
    }
    let starts = |count: fn(&Append) -> usize| {
        all.iter().fold(vec![0], |mut starts: Vec<i32>, append| {
            starts.push(starts[starts.len() - 1] + count(append) as i32);
            starts
        })
    };
    let receipts = || all.iter().flat_map(|append| &append.batch.receipts);
    let (row_keys, row_values) = super::rows::columns(&all[0].batch.writes);
    let parameters: super::database::Parameters<'_> = &[
        &FORMAT,
        &column(all, |append| key(&append.id)),
        &column(all, |append| &*append.id.panel),
        &column(all, |append| append.id.instance.as_bytes()),
        &column(all, |append| append.stamp),
        &column(all, |append| signed(append.batch.expected.0)),
        &column(all, |append| append.batch.head.mounted),
        &column(all, |append| signed(append.batch.expected.1)),
        &column(all, |append| signed(append.batch.head.header.revision)),
        &column(all, |append| append.header.as_deref()),
        &column(all, |append| append.batch.head.header.due().map(signed)),
        &starts(|append| append.records.len()),
        &starts(|append| append.receipts.len()),
        &Vec::from_iter(all.iter().flat_map(|append| &append.records)),
        &Vec::from_iter(receipts().map(|receipt| receipt.caller.as_bytes())),
        &Vec::from_iter(receipts().map(|receipt| receipt.key.as_bytes())),
        &Vec::from_iter(receipts().map(|receipt| signed(receipt.expires))),
        &Vec::from_iter(all.iter().flat_map(|append| &append.receipts)),
        &signed(nexus_reactor::now_ms()),
        &signed(retention.commits),
        &signed(retention.bytes),
        &row_keys,
        &row_values,
    ];
    let answer = database.write(STATEMENT, parameters).await;
    for_each_input(
        all.len(),
        answer.map(|answer| answer.rows.into_iter().map(|row| (row, answer.is_repeated)).collect()),
    )
}
