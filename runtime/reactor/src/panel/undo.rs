//! Takes back one commit, as a new commit, if nothing that still stands has built on it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde_json::json;

use super::Panel;
use super::transaction::Transaction;
use crate::{CallError, Caller, Cause, Commit, Operation, Outcome, Replay, Snapshot, Value, pointer};

/// Whose commits may be undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UndoScope {
    /// The caller's own, unless the panel turns undo off or the commit changed a private key.
    Own,
    /// Anyone's, with the same exceptions. This is for the person at the panel's page.
    Shared,
    /// Anyone's. This is for the operator.
    Anyone,
}

/// A later commit that still stands, without its values.
struct Later {
    version: u64,
    undoes: Option<u64>,
    tool: String,
    caller: String,
    /// Each path, and whether something was inserted or removed there.
    places: Vec<(String, bool)>,
}

impl Panel {
    /// Undoes the commit that made `version`, or else the latest one in `scope` that is not undone yet.
    pub async fn undo(&self, version: Option<u64>, caller: &Caller, scope: UndoScope) -> Result<Outcome, CallError> {
        let program = self.program();
        if !program.panel.undo && scope != UndoScope::Anyone {
            return Err(CallError::PermissionDenied("this panel turns undo off, with undo=\"false\"".into()));
        }
        let exclusive = self.exclusive("undo", caller).await?;
        let (program, now) = (self.program(), &exclusive.basis.snapshot);
        let mut transaction = Transaction::new(&program, now, Cause::Undo, "nexus_undo", caller, Value::Null);

        if let Some((target, later)) = self.find_target(now.version, version, caller, scope).await? {
            let is_private =
                |key: &str| program.is_private(key) || target.private.iter().any(|private| **private == *key);
            if let Some(operation) =
                target.patch.iter().find(|operation| scope != UndoScope::Anyone && is_private(&operation.key()))
            {
                let message = format!(
                    "version {} changed the private key `{}`, which undo cannot change",
                    target.version,
                    operation.key()
                );
                return Err(CallError::PermissionDenied(message.into()));
            }
            let undone = without(&target, &later, now)?;
            for key in target.patch.iter().map(Operation::key).collect::<BTreeSet<_>>() {
                transaction.set(&key, undone.values.get(&*key).cloned())?;
            }
            transaction.entry.commit.undoes = Some(target.version);
            transaction.entry.commit.arguments = Value::from(&json!({ "version": target.version }));
            transaction.outcome.value = Some(json!({ "undone": target.version, "tool": target.tool }));
        }
        self.stage(transaction.finish(), &exclusive.basis, Some(exclusive.share))?.durable().await
    }

    /// The commit to undo and those after it that stand in its way; `None` if it is undone already.
    async fn find_target(
        &self,
        newest: u64,
        wanted: Option<u64>,
        caller: &Caller,
        scope: UndoScope,
    ) -> Result<Option<(Arc<Commit>, Vec<Later>)>, CallError> {
        let (mut history, mut undone, mut later) = (self.history_from(newest), HashSet::new(), Vec::<Later>::new());
        while let Some(commit) =
            history.next().await?.filter(|commit| wanted.is_none_or(|wanted| commit.version >= wanted))
        {
            let (is_undone, is_own) =
                (undone.contains(&commit.version), scope != UndoScope::Own || commit.caller == caller.name());
            let is_target = match wanted {
                Some(wanted) => commit.version == wanted,
                // Skipping undos lets repeated undos walk back through history.
                None => is_own && !is_undone && matches!(commit.cause, Cause::Call | Cause::Restore),
            };
            if is_target {
                let version = commit.version;
                if !matches!(commit.cause, Cause::Call | Cause::Restore | Cause::Undo) {
                    return Err(CallError::NotFound(
                        format!("version {version} is a {}, which cannot be undone", commit.tool).into(),
                    ));
                }
                if !is_own {
                    return Err(CallError::PermissionDenied(
                        format!("version {version} is another caller's; only your own can be undone").into(),
                    ));
                }
                return Ok((!is_undone).then(|| (commit, without_cancelled(later, version))));
            }
            // What came before a reset or an import is no longer in the state.
            if wanted.is_none() && matches!(commit.cause, Cause::Reset | Cause::Import) {
                break;
            }
            if !is_undone {
                undone.extend(commit.undoes);
                let places = commit
                    .patch
                    .iter()
                    .map(|operation| (operation.path().into(), !matches!(operation, Operation::Replace { .. })));
                let (version, undoes, tool, caller) =
                    (commit.version, commit.undoes, commit.tool.clone(), commit.caller.clone());
                later.push(Later { version, undoes, tool, caller, places: places.collect() });
            }
        }
        Err(CallError::NotFound(match wanted {
            Some(version) => {
                format!("history has no version {version}; the history resource lists those that it has").into()
            }
            None if scope == UndoScope::Own => format!("`{}` has no commit left to undo", caller.name()).into(),
            None => "there is no commit left to undo".into(),
        }))
    }
}

/// The state without `target`.
fn without(target: &Commit, later: &[Later], now: &Snapshot) -> Result<Snapshot, CallError> {
    let conflict = |reason: String| {
        CallError::Conflict(
            format!(
                "version {} cannot be undone: {reason}; change it back with a tool, or first undo the calls since",
                target.version
            )
            .into(),
        )
    };
    let state: Value = now.values.iter().map(|(key, value)| (key, value.clone())).collect();
    for operation in &target.patch {
        let disturbs =
            |later: &&Later| later.places.iter().any(|(path, shifts)| disturbs(path, *shifts, operation, &state));
        if let Some(Later { version, tool, caller, .. }) = later.iter().find(disturbs) {
            return Err(conflict(format!(
                "version {version} ({tool}, by {caller}) has since changed or moved {}",
                operation.path()
            )));
        }
        // Commits that cancel out can still have shifted the paths of those between them.
        if operation
            .value()
            .is_some_and(|value| !state.at(operation.path()).is_some_and(|now| now.is_equivalent(value)))
        {
            return Err(conflict(format!("a later commit has changed {}", operation.path())));
        }
    }
    let mut undone = Replay::from(now.clone());
    undone.apply(&target.inverse).ok_or_else(|| conflict("a later commit has moved what it changed".into()))?;
    Ok(undone.finish())
}

/// Leaves out the undos of commits that came after `target`: each such pair cancels out. The exception is a pair
/// with other work on the same keys between them, whose paths hold only for the state that the first of the pair made.
fn without_cancelled(mut later: Vec<Later>, target: u64) -> Vec<Later> {
    let key = |path: &'_ str| path.split('/').nth(1).map(String::from);
    let mut worked_on: HashMap<Option<String>, BTreeSet<u64>> = HashMap::new();
    for commit in later.iter().filter(|commit| commit.undoes.is_none_or(|undoes| undoes < target)) {
        commit.places.iter().for_each(|(path, _)| _ = worked_on.entry(key(path)).or_default().insert(commit.version));
    }
    later.retain(|commit| {
        let Some(undone) = commit.undoes.filter(|undone| *undone >= target) else { return true };
        let is_straddled = |versions: &BTreeSet<u64>| versions.range(undone..commit.version).next().is_some();
        commit.places.iter().any(|(path, shifts)| *shifts && worked_on.get(&key(path)).is_some_and(is_straddled))
    });
    later
}

/// Whether a later change at `path`, which `shifts` its neighbours if it is in a list, affects an earlier operation.
fn disturbs(path: &str, shifts: bool, earlier: &Operation, state: &Value) -> bool {
    let contains = |outer: &str, inner: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let position_in = |list: &str, path: &str| {
        let index = pointer::index(path.strip_prefix(list)?.strip_prefix('/')?.split('/').next()?)?;
        matches!(state.at(list), Some(Value::List(_))).then_some(index)
    };
    let parent = |path: &'_ str| path.rfind('/').unwrap_or(0);
    let place = earlier.path();
    // Where an item was removed from a list, the next one now stands. Changing that one is no concern of ours.
    let is_gap = matches!(earlier, Operation::Remove { .. }) && position_in(&place[..parent(place)], place).is_some();
    if is_gap && contains(place, path) {
        return false;
    }
    let list = &path[..parent(path)];
    let moves_it =
        shifts && position_in(list, path).zip(position_in(list, place)).is_some_and(|(theirs, ours)| theirs <= ours);
    moves_it || contains(path, place) || contains(place, path)
}
