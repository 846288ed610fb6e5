//! Takes back one commit or one run of typing, as a new commit, if nothing that still stands has built on it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use futures_util::FutureExt;
use serde_json::json;

use super::Panel;
use super::history::{shown_caller, shown_tool};
use super::row_migration::Rebuild;
use super::row_undo::{self, RowPlace};
use super::transaction::Transaction;
use crate::jobs::JobChange;
use crate::{CallError, Caller, Cause, Commit, Operation, Outcome, Program, Replay, Snapshot, Value, pointer};

/// Whose commits may be undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UndoScope {
    /// The caller's own, unless the panel turns undo off or the commit changed a private key.
    Own,
    /// Anyone's, with the same exceptions, unless the caller is authenticated. This is for the panel's page.
    Shared,
    /// Anyone's. This is for the operator.
    Anyone,
}

/// A later commit that still stands, without its values.
pub struct Later {
    pub version: u64,
    undoes: Option<u64>,
    /// Its tool and its caller, as far as they may be told.
    pub description: String,
    /// Each path, and whether something was inserted or removed there.
    places: Vec<(String, bool)>,
    pub row_places: Vec<RowPlace>,
}

impl Later {
    fn new(program: &Program, commit: &Commit, viewer: &Caller) -> Self {
        let by = shown_caller(program, commit, viewer).map_or(String::new(), |caller| format!(", by {caller}"));
        let changed = commit
            .patch
            .iter()
            .map(|operation| (operation.path().into(), !matches!(operation, Operation::Replace { .. })));
        // What an earlier version of a key held, such as a row that was removed, must not come back unconverted.
        let converted = commit.key_versions.iter().filter(|(_, (before, after))| before.number != after.number);
        let places = changed.chain(converted.map(|(key, _)| (pointer::join("", key), false))).collect();
        let (description, row_places) =
            (format!("{}{by}", shown_tool(program, commit, viewer)), row_undo::places(commit));
        Self { version: commit.version, undoes: commit.undoes, description, places, row_places }
    }
}

/// What an undo takes back, and what stands in its way.
#[derive(Default)]
struct Step {
    /// Newest first. There are several only for a run of typing, and none if it is undone already.
    commits: Vec<Arc<Commit>>,
    later: Vec<Later>,
}

impl Panel {
    /// Undoes the commit that made `version`, or else the latest one in `scope` that is not undone yet.
    pub async fn undo(&self, version: Option<u64>, caller: &Caller, scope: UndoScope) -> Result<Outcome, CallError> {
        let program = self.program();
        if !program.panel.undo && scope != UndoScope::Anyone {
            return Err(CallError::PermissionDenied("this panel turns undo off, with undo=\"false\"".into()));
        }
        // A migration that is due comes first, so that what is taken back is judged against it.
        if super::migration::is_behind(&program, &self.0.journal.durable()) {
            self.ready().await?;
        }
        let exclusive = self.exclusive("undo", caller).await?;
        let (program, now) = (self.program(), &exclusive.baseline.snapshot);
        let mut transaction = Transaction::new(&program, now, Cause::Undo, "nexus_undo", caller, Value::Null);

        let Step { commits, later } = self.find_step(now.version, version, caller, scope).await?;
        if let (Some(target), Some(first)) = (commits.first(), commits.last()) {
            let (later, mut undone) = (without_cancelled(later, first.version), (**now).clone());
            for commit in &commits {
                check_allowed(&program, commit, caller, scope)?;
                undone = without(commit, &later, &undone)?;
            }
            let keys: BTreeSet<_> = commits.iter().flat_map(|commit| &commit.patch).map(Operation::key).collect();
            for key in &keys {
                let value = undone.values.get(&**key);
                // A call that only set a key to its default is taken back by no longer storing that.
                let was_only_stored = value == now.values.get(&**key) && value == first.defaults.get(&**key);
                transaction.set(key, value.filter(|_| !was_only_stored).cloned())?;
            }
            if !target.tables.is_empty() {
                let mut rebuild = Rebuild::new(self, &program, now);
                let undone = rebuild.undo(target, &later, caller, &mut transaction).boxed().await;
                rebuild.finish(undone).await?;
            }
            transaction.jobs = (!target.jobs.is_empty()).then(|| JobChange::Undo(vec![target.clone()]).into());
            transaction.entry.commit.undoes = Some(target.version);
            transaction.entry.commit.arguments = Value::from(&json!({ "version": target.version }));
            transaction.outcome.value = Some(json!({ "undone": target.version, "tool": target.tool }));
        }
        self.submit_with_jobs(transaction.finish(), &exclusive.baseline, Some(exclusive.share)).await?.durable().await
    }

    async fn find_step(
        &self,
        newest: u64,
        wanted: Option<u64>,
        caller: &Caller,
        scope: UndoScope,
    ) -> Result<Step, CallError> {
        let (program, mut history, mut step) = (self.program(), self.history_from(newest), Step::default());
        // The versions that later commits undo, and the first versions of the steps that those end.
        let (mut undone, mut undone_steps) = (HashSet::new(), HashSet::new());
        let mut oldest = wanted.unwrap_or(0);
        while let Some(commit) = history.next().await?.filter(|commit| commit.version >= oldest) {
            undone_steps.extend(undone.contains(&commit.version).then(|| commit.step()));
            let is_undone = undone_steps.contains(&commit.step());
            let is_target = match (step.commits.first(), wanted) {
                (Some(target), _) => !is_undone && commit.step() == target.step(),
                (None, Some(wanted)) => commit.version == wanted,
                // Skipping undos lets repeated undos walk back through history.
                (None, None) => {
                    is_in_scope(&program, &commit, caller, scope)
                        && !is_undone
                        && !commit.is_of_job
                        && matches!(commit.cause, Cause::Call | Cause::Restore)
                }
            };
            if is_target && is_undone {
                return check_allowed(&program, &commit, caller, scope).map(|()| step);
            } else if is_target {
                oldest = commit.step();
                step.commits.push(commit);
            } else if wanted.is_none() && matches!(commit.cause, Cause::Reset | Cause::Import) {
                // What came before a reset or an import is no longer in the state.
                break;
            } else if !is_undone {
                undone.extend(commit.undoes);
                step.later.push(Later::new(&program, &commit, caller));
            }
        }
        if !step.commits.is_empty() {
            return Ok(step);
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

fn is_in_scope(program: &Program, commit: &Commit, caller: &Caller, scope: UndoScope) -> bool {
    match scope {
        UndoScope::Own => commit.caller == caller.name(),
        UndoScope::Shared => program.lets_oversee(caller, &commit.caller),
        UndoScope::Anyone => true,
    }
}

pub fn check_allowed(program: &Program, commit: &Commit, caller: &Caller, scope: UndoScope) -> Result<(), CallError> {
    let version = commit.version;
    if !matches!(commit.cause, Cause::Call | Cause::Restore | Cause::Undo) {
        return Err(CallError::NotFound(
            format!("version {version} is a {}, which cannot be undone", commit.tool).into(),
        ));
    }
    let is_private = |key: &str| program.is_private(key) || commit.private.iter().any(|private| **private == *key);
    let replaces_hidden_rows =
        || commit.tables.values().any(|change| change.is_bulk) && !program.shows_all_rows(caller);
    let refusal = match commit.patch.iter().map(Operation::key).find(|key| is_private(key)) {
        _ if !is_in_scope(program, commit, caller, scope) => "is another caller's; only your own can be undone".into(),
        Some(key) if scope != UndoScope::Anyone => format!("changed the private key `{key}`, which undo cannot change"),
        _ if !caller.is_operator() && (program.hides_rows(commit, caller) || replaces_hidden_rows()) => {
            "changed rows that are not this caller's".into()
        }
        _ => return Ok(()),
    };
    Err(CallError::PermissionDenied(format!("version {version} {refusal}").into()))
}

pub fn conflict(target: &Commit, reason: &str) -> CallError {
    let (version, way_out) = (target.version, "change it back with a tool, or first undo the calls since");
    CallError::Conflict(format!("version {version} cannot be undone: {reason}; {way_out}").into())
}

/// The keys without `target`.
fn without(target: &Commit, later: &[Later], now: &Snapshot) -> Result<Snapshot, CallError> {
    let conflict = |reason: String| conflict(target, &reason);
    let state: Value = now.values.iter().map(|(key, value)| (key, value.clone())).collect();
    for operation in &target.patch {
        let disturbs = |later: &&Later| {
            later.version > target.version
                && later.places.iter().any(|(path, shifts)| disturbs(path, *shifts, operation, &state))
        };
        if let Some(Later { version, description, .. }) = later.iter().find(disturbs) {
            return Err(conflict(format!(
                "version {version} ({description}) has since changed or moved {}",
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
