//! Past commits: as callers see them, and as the way back to an earlier version.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::json;

use super::transaction::Transaction;
use super::{Panel, UndoScope};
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
            let journal = &self.panel.0.journal;
            let page = journal.store.history(&journal.id, self.next_version, PAGE).await?;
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

    /// Shows `visit` the commits as `viewer` may see them, newest first and after the first `skip`, until it gives `false`.
    /// Gives the panel's version, and how many commits are kept.
    pub async fn history(
        &self,
        viewer: &Caller,
        skip: u64,
        mut visit: impl FnMut(HistoryEntry) -> bool + Send,
    ) -> Result<(u64, u64), CallError> {
        let (program, snapshot) = self.ready().await?;
        let mut history = self.history_from(snapshot.version.saturating_sub(skip));
        while history.next().await?.is_some_and(|commit| visit(HistoryEntry::new(&program, &commit, viewer))) {}
        let journal = &self.0.journal;
        let oldest = if history.oldest.is_some() {
            history.oldest
        } else {
            journal.store.history(&journal.id, 0, 0).await?.oldest
        };
        Ok((snapshot.version, oldest.map_or(0, |oldest| (snapshot.version + 1).saturating_sub(oldest))))
    }

    /// Makes the state what it was at `version`, as a new commit.
    pub async fn restore(&self, version: u64, caller: &Caller) -> Result<Outcome, CallError> {
        let exclusive = self.exclusive("restore", caller).await?;
        let (program, now) = (self.program(), &exclusive.baseline.snapshot);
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
        self.simulation(transaction.finish(), &exclusive.baseline, Some(exclusive.share))?.durable().await
    }
}

/// A commit, as one viewer may see it.
pub struct HistoryEntry {
    /// What the history resource lists.
    pub shown: Value,
    /// The version that it made.
    pub version: u64,
    /// The first version of the step that an undo of it takes back: its own, unless it goes on with a run of typing.
    pub step: u64,
    /// The version that it takes back.
    pub undoes: Option<u64>,
    /// Whether the viewer may undo it from the panel's page.
    pub may_undo: bool,
}

impl HistoryEntry {
    /// A key is hidden if it was private then, or is private or undeclared now.
    fn new(program: &Program, commit: &Commit, viewer: &Caller) -> Self {
        let shows = |operation: &&Operation| {
            program.shows(&operation.key()) && !commit.private.iter().any(|key| **key == *operation.key())
        };
        let time = jiff::Timestamp::from_millisecond(commit.time as i64)
            .map_or(Value::Null, |time| format!("{time:.3}").as_str().into());
        let number = |version: u64| Value::Number(version as f64);
        let members = [
            ("version", Some(number(commit.version))),
            ("time", Some(time)),
            ("tool", Some(commit.tool.as_str().into())),
            ("arguments", shows_arguments(program, commit, viewer).then(|| commit.arguments.clone())),
            ("caller", shown_caller(program, commit, viewer).map(Value::from)),
            (
                "patch",
                Some(
                    commit.patch.iter().filter(shows).map(|operation| program.as_seen(operation).to_value()).collect(),
                ),
            ),
            ("undoes", commit.undoes.map(number)),
        ];
        Self {
            shown: members.into_iter().filter_map(|(name, value)| Some((name, value?))).collect(),
            version: commit.version,
            step: commit.step(),
            undoes: commit.undoes,
            may_undo: program.panel.undo
                && super::undo::check_allowed(program, commit, viewer, UndoScope::Shared).is_ok(),
        }
    }
}

fn touches_hidden_key(program: &Program, commit: &Commit) -> bool {
    !commit.private.is_empty() || commit.patch.iter().any(|operation| !program.shows(&operation.key()))
}

fn shows_arguments(program: &Program, commit: &Commit, viewer: &Caller) -> bool {
    viewer.oversees(&commit.caller) && !touches_hidden_key(program, commit)
}

/// Who changed a private key is not for other callers to know.
pub fn shown_caller<'c>(program: &Program, commit: &'c Commit, viewer: &Caller) -> Option<&'c str> {
    (viewer.oversees(&commit.caller) || !touches_hidden_key(program, commit)).then_some(&commit.caller)
}
