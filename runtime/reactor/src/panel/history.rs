//! Past commits: as callers see them, and as the way back to an earlier version.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::json;

use super::Panel;
use super::transaction::Transaction;
use crate::{CallError, Caller, Cause, Commit, Operation, Outcome, Program, Replay, Snapshot, Value};

const PAGE: usize = 100;

/// Walks a panel's commits from some version back to the oldest that is kept.
pub struct History<'a> {
    panel: &'a Panel,
    next_version: u64,
    fetched: VecDeque<Arc<Commit>>,
    /// The oldest version that is kept, once a page has been fetched.
    oldest: Option<u64>,
}

impl History<'_> {
    pub async fn next(&mut self) -> Result<Option<Arc<Commit>>, CallError> {
        if self.fetched.is_empty() && self.next_version > 0 {
            let ledger = &self.panel.0.ledger;
            let page = ledger.store.history(&ledger.id, self.next_version, PAGE).await?;
            (self.fetched, self.oldest) = (page.commits.into(), page.oldest);
        }
        let commit = self.fetched.pop_front();
        self.next_version = commit.as_ref().map_or(0, |commit| commit.version - 1);
        Ok(commit)
    }
}

impl Panel {
    pub(super) fn history_from(&self, version: u64) -> History<'_> {
        History { panel: self, next_version: version, fetched: VecDeque::new(), oldest: None }
    }

    /// Shows `visit` the commits, newest first and after the first `skip`, until it gives `false`.
    /// Gives the panel's version, and how many commits are kept.
    pub async fn history(
        &self,
        skip: u64,
        mut visit: impl FnMut(Value) -> bool + Send,
    ) -> Result<(u64, u64), CallError> {
        let (program, snapshot) = self.ready().await?;
        let mut history = self.history_from(snapshot.version.saturating_sub(skip));
        while history.next().await?.is_some_and(|commit| visit(shown(&program, &commit))) {}
        let ledger = &self.0.ledger;
        let oldest = if history.oldest.is_some() {
            history.oldest
        } else {
            ledger.store.history(&ledger.id, 0, 0).await?.oldest
        };
        Ok((snapshot.version, oldest.map_or(0, |oldest| (snapshot.version + 1).saturating_sub(oldest))))
    }

    /// Makes the state what it was at `version`, as a new commit.
    pub async fn restore(&self, version: u64, caller: &Caller) -> Result<Outcome, CallError> {
        let exclusive = self.exclusive("restore", caller).await?;
        let (program, now) = (self.program(), &exclusive.basis.snapshot);
        if version > now.version {
            return Err(CallError::NotFound(
                format!("there is no version {version}; the panel is at version {}", now.version).into(),
            ));
        }
        let (mut then, mut history) = (Replay::from((**now).clone()), self.history_from(now.version));
        while then.version() > version {
            let Some(commit) = history.next().await? else {
                let message = format!(
                    "history no longer reaches version {version}; the oldest that can be restored is {}",
                    then.version()
                );
                return Err(CallError::NotFound(message.into()));
            };
            then.retreat(&commit).ok_or_else(|| {
                CallError::Store(format!("the record of version {} is damaged", commit.version).into())
            })?;
        }
        let then = self.fitted(&program, Snapshot { renamed: Default::default(), ..then.finish() }).await?;
        let mut transaction = Transaction::new(
            &program,
            now,
            Cause::Restore,
            "restore",
            caller,
            Value::from(&json!({ "version": version })),
        );
        transaction.set_all(&then)?;
        self.stage(transaction.finish(), &exclusive.basis, Some(exclusive.share))?.durable().await
    }
}

/// A key is hidden if it was private then, or is private or undeclared now.
fn shown(program: &Program, commit: &Commit) -> Value {
    let shows = |operation: &&Operation| {
        program.shows(&operation.key()) && !commit.private.iter().any(|key| **key == *operation.key())
    };
    let time = jiff::Timestamp::from_millisecond(commit.time as i64)
        .map_or(Value::Null, |time| format!("{time:.3}").as_str().into());
    let mut entry =
        vec![("version", Value::Number(commit.version as f64)), ("time", time), ("tool", commit.tool.as_str().into())];
    if commit.private.is_empty() && commit.patch.iter().all(|operation| shows(&operation)) {
        entry.push(("arguments", commit.arguments.clone()));
    }
    entry.push(("caller", commit.caller.as_str().into()));
    entry.push((
        "patch",
        commit.patch.iter().filter(shows).map(|operation| program.as_seen(operation).to_value()).collect(),
    ));
    entry.extend(commit.undoes.map(|version| ("undoes", Value::Number(version as f64))));
    entry.into_iter().collect()
}
