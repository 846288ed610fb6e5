//! Rows for those who use them without a tool: an app that embeds the host, a test, and readers of `nexus://ID/db/NAME`.

use std::sync::Arc;
use std::time::Instant;

use nexus_nxml::{CapabilityKind, DbMethod};
use serde_json::Value as Json;

use super::Panel;
use super::transaction::Transaction;
use crate::collections::{Db, Filter, Query, Trace};
use crate::locks::Claim;
use crate::run::Draft;
use crate::{CallError, Caller, Cause, Outcome, Value, nests_deeper, rounded_integer};

const SKIPPED_AT_ONCE: usize = 50_000;

/// Some of the rows that match a filter, in the order of their ids.
pub struct RowPage {
    /// The panel's version.
    pub version: u64,
    /// How many match.
    pub total: usize,
    /// The wanted stretch of them.
    pub rows: Vec<Value>,
    /// Which index would help.
    pub warnings: Vec<String>,
}

impl Panel {
    /// Calls a method of a collection, as one transaction.
    pub async fn use_rows(
        &self,
        name: &str,
        method: DbMethod,
        arguments: [&Json; 2],
        caller: &Caller,
    ) -> Result<Outcome, CallError> {
        let (_queued, submitted, tool) = (self.join_queue()?, Instant::now(), format!("{name}.{}", method.name()));
        let [first, second] = [self.admit(arguments[0])?, self.admit(arguments[1])?];
        let (program, turn) = loop {
            let ordering = self.0.ordering_lock.lock().await;
            let program = self.program();
            let names = vec![program.declared_collection(name)?.name.clone()];
            let claim = match method.needs() {
                CapabilityKind::Write => Claim::new(Vec::new(), names),
                _ => Claim::new(names, Vec::new()),
            };
            let ticket = self.0.locks.enqueue(Arc::new(claim), caller.order());
            drop(ordering);
            if let Some(turn) = self.turn(&program, ticket, &tool, false, submitted).await? {
                break (program, turn);
            }
        };
        let (collection, mut draft, mut trace) =
            (program.declared_collection(name)?, turn.baseline.draft(), Trace::default());
        let mut db =
            Db { context: self.context(&program, caller, false), collection, draft: &mut draft, trace: &mut trace };
        let value = match self.in_time(db.call(method, Some(&first), Some(&second))).await {
            Ok(value) => value,
            Err(error) => return Err(turn.refuse(error).await),
        };
        let arguments = super::prepare::no_arguments();
        let mut transaction =
            Transaction::new(&program, &turn.baseline.snapshot, Cause::Call, &tool, caller, arguments);
        (transaction.outcome.value, transaction.outcome.warnings) = (Some(value.to_json()), trace.warnings);
        transaction.entry.commit.is_of_control = true;
        transaction.absorb_rows(draft.rows.own);
        let staged = self.submit(transaction.finish(), &turn.baseline, turn.share)?;
        drop(turn.ticket);
        staged.durable().await
    }

    /// `filter` is a `where`. `keep` gives the part of a row that is wanted, with its id.
    pub async fn read_rows(
        &self,
        name: &str,
        viewer: &Caller,
        filter: &Json,
        (offset, limit): (usize, usize),
        keep: impl Fn(Value) -> Value + Send + Sync,
    ) -> Result<RowPage, CallError> {
        let filter = Filter::parse(Some(&self.admit(filter)?).filter(|filter| **filter != Value::Null))?;
        let (program, snapshot) = self.ready().await?;
        let (version, collection) = (snapshot.version, program.declared_collection(name)?);
        collection.check_usable(&program, &snapshot)?;
        let (mut draft, mut trace) = (Draft::of(snapshot), Trace::default());
        let mut db =
            Db { context: self.context(&program, viewer, true), collection, draft: &mut draft, trace: &mut trace };
        let read = async {
            let (total, mut query) = (db.count(filter.clone()).await?, Query::all(filter));
            if offset >= total {
                return Ok((total, Vec::new()));
            }
            // Only the ids of the rows that are skipped are held, and not too many at once.
            let only_id = |row: Value| row.child("id").map(|id| ("id", id.clone())).into_iter().collect();
            for skipped in (0..offset).step_by(SKIPPED_AT_ONCE) {
                query.after = db
                    .find(Query { limit: SKIPPED_AT_ONCE.min(offset - skipped), ..query.clone() }, only_id)
                    .await?
                    .pop();
            }
            Ok((total, db.find(Query { limit, ..query }, keep).await?))
        };
        let (total, rows) = self.in_time(read).await?;
        Ok(RowPage { version, total, rows, warnings: trace.warnings })
    }

    fn admit(&self, given: &Json) -> Result<Value, CallError> {
        let limits = self.limits();
        if nests_deeper(given, limits.value_depth) {
            return Err(limits.too_deep("the row or the query"));
        } else if let Some((pointer, reason)) = rounded_integer(given) {
            return Err(CallError::InvalidArgument(format!("at {pointer}, {reason}").into()));
        }
        Some(Value::from(given))
            .filter(|value| value.size() <= limits.value_bytes)
            .ok_or_else(|| limits.too_large("the row or the query"))
    }

    /// No sandbox keeps the time here.
    async fn in_time<T>(&self, work: impl Future<Output = Result<T, CallError>> + Send) -> Result<T, CallError> {
        let most = self.limits().running_time(Some(0));
        tokio::time::timeout(most, Box::pin(work)).await.unwrap_or_else(|_| {
            let message = format!(
                "the query took over {} ms; add an index, or raise `max_call_ms` under [limits]",
                most.as_millis()
            );
            Err(CallError::Timeout(message.into()))
        })
    }
}
