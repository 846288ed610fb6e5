//! Past commits, and how callers see them.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{Panel, UndoScope};
use crate::{CallError, Caller, Commit, Operation, Program, Value};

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
        let keys = commit.patch.iter().filter(shows).map(|operation| program.as_seen(operation).to_value());
        let number = |version: u64| Value::Number(version as f64);
        let members = [
            ("version", Some(number(commit.version))),
            ("time", Some(crate::rfc3339(commit.time).as_str().into())),
            ("tool", Some(shown_tool(program, commit, viewer).into())),
            ("arguments", shows_arguments(program, commit, viewer).then(|| commit.arguments.clone())),
            ("caller", shown_caller(program, commit, viewer).map(Value::from)),
            (
                "patch",
                Some(keys.chain(program.row_patch(commit, viewer).map(|operation| operation.to_value())).collect()),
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
    let hides_rows = *viewer.name() != commit.caller && program.hides_rows(commit, viewer);
    program.lets_oversee(viewer, &commit.caller) && !touches_hidden_key(program, commit) && !hides_rows
}

/// The name of a tool tells what another caller did with their rows.
pub fn shown_tool<'c>(program: &Program, commit: &'c Commit, viewer: &Caller) -> &'c str {
    let is_hidden = !program.lets_oversee(viewer, &commit.caller) && program.hides_rows(commit, viewer);
    if is_hidden { "(hidden)" } else { &commit.tool }
}

/// Who changed a private key, or a row of their own, is not for other callers to know.
pub fn shown_caller<'c>(program: &Program, commit: &'c Commit, viewer: &Caller) -> Option<&'c str> {
    let is_hidden = || touches_hidden_key(program, commit) || program.hides_rows(commit, viewer);
    (program.lets_oversee(viewer, &commit.caller) || !is_hidden()).then_some(&commit.caller)
}
