//! The steps that every change of state goes through, whatever made it.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;

use super::{Panel, migration};
use crate::collections::{RowWrites, Table, TableChange, sweep};
use crate::files::NewFile;
use crate::jobs::JobChange;
use crate::journal::{Baseline, Durability, Entry, Share, Signals};
use crate::locks::{Claim, Ticket};
use crate::patch::Diff;
use crate::run::Finished;
use crate::{CallError, Caller, Cause, Commit, KeyVersion, Outcome, Program, Snapshot, Value};

const MAX_RECORDED_BYTES: usize = 1024;
/// More operations than a result has room for.
const MAX_SHOWN_OPERATIONS: usize = 100;
/// Every so many commits, some files are looked at, which history may no longer lead back to.
const FILE_SWEEP_INTERVAL: u64 = 64;

/// A change being put together.
pub struct Transaction<'a> {
    program: &'a Program,
    pub base: &'a Snapshot,
    caller: Caller,
    diff: Diff,
    /// When the checks against schemas must be over. Without it, each may take as long as any call may.
    pub deadline: Option<Instant>,
    pub entry: Entry,
    pub jobs: Option<Box<JobChange>>,
    /// Those that the handler took or made. They are not in the entry yet.
    pub files: Vec<Arc<NewFile>>,
    pub outcome: Outcome,
}

impl<'a> Transaction<'a> {
    pub fn new(
        program: &'a Program,
        base: &'a Snapshot,
        cause: Cause,
        tool: &str,
        caller: &Caller,
        arguments: Value,
    ) -> Self {
        let (tool, source) = (tool.into(), program.hash.clone());
        let commit = Commit { cause, tool, caller: caller.name().into(), source, arguments, ..Commit::default() };
        let (entry, caller) = (Entry { commit, ..Entry::default() }, caller.clone());
        let (diff, deadline, jobs, files, outcome) = Default::default();
        Self { program, base, caller, diff, deadline, entry, jobs, files, outcome }
    }

    /// Gives a key a value, which must fit it if it is declared. Without a value, the key is no longer stored.
    pub fn set(&mut self, name: &str, value: Option<Value>) -> Result<(), CallError> {
        let stored = self.base.values.contains_key(name).then(|| self.base.key_version(name));
        let version = match (self.program.key(name), stored) {
            // Another process may run another version of the panel, whose values mean something else.
            (Some(key), Some(stored)) if stored.number != key.version.number => {
                return Err(migration::changed_elsewhere(&migration::other_version(key, stored.number)));
            }
            (_, Some(stored)) => stored,
            (key, None) => key.map(|key| key.version.clone()).unwrap_or_default(),
        };
        self.put(name, value.map(|value| (value, version)))
    }

    /// The same for a value that may be of another version than the one that is stored.
    pub fn put(&mut self, name: &str, versioned: Option<(Value, KeyVersion)>) -> Result<(), CallError> {
        let ((value, version), key) = (versioned.unzip(), self.program.key(name));
        if let (Some(key), Some(value)) = (key, &value) {
            let deadline = self.deadline.unwrap_or_else(|| key.deadline());
            key.check_by(value, deadline).map_err(|violation| {
                let message = format!("{}; store a value that fits, or change its <State>", violation.reason);
                CallError::State(message.into()).or_timeout(deadline)
            })?;
        }
        self.hide_if_private(name);
        let (stored, commit) = (self.base.values.get(name), &mut self.entry.commit);
        // A handler changes the default that it saw. State that is put in place is stored as it is, default or not.
        let builds_on_default =
            stored.is_none() && value.is_some() && matches!(commit.cause, Cause::Call | Cause::Mount);
        let default = key.map(|key| &key.default).filter(|_| builds_on_default);
        commit.defaults.extend(default.map(|default| (name.into(), default.clone())));
        let (before, after) = (self.base.key_version(name), version.unwrap_or_default());
        let is_new = builds_on_default || before != after;
        commit.key_versions.extend((before != after).then(|| (name.into(), (before, after))));
        let operations = self.diff.len();
        self.diff.key(name, stored.or(default), value.as_ref());
        if self.diff.len() > operations {
            self.entry.changes.push((name.into(), value));
        } else if let Some(value) = value.filter(|_| is_new) {
            // It is stored again with the value that it has, so that there is a commit.
            self.diff.rewrite(name, &value);
            self.entry.changes.push((name.into(), Some(value)));
        }
        Ok(())
    }

    fn hide_if_private(&mut self, name: &str) {
        if self.program.key(name).is_some_and(|key| key.is_private) {
            self.entry.commit.private.push(name.into());
        }
    }

    /// Makes the stored keys exactly these.
    pub fn set_all(&mut self, target: &Snapshot) -> Result<(), CallError> {
        let mut removed = self.base.values.keys().filter(|name| !target.values.contains_key(*name));
        removed.try_for_each(|name| self.put(name, None))?;
        target
            .values
            .iter()
            .try_for_each(|(name, value)| self.put(name, Some((value.clone(), target.key_version(name)))))
    }

    /// Puts a whole collection in place, or removes one.
    pub fn set_table(&mut self, name: &Arc<str>, table: Option<&Table>) {
        let stored = self.base.tables.get(name);
        match stored == table {
            true => self.entry.commit.tables.remove(name),
            false => self.entry.commit.tables.insert(name.clone(), TableChange::bulk(stored, table)),
        };
    }

    /// Takes over a draft's changes to rows, which have been checked.
    pub fn absorb_rows(&mut self, rows: Option<Arc<RowWrites>>) {
        let Some((changes, writes)) = rows.map(|rows| Arc::unwrap_or_clone(rows).finish(self.base)) else { return };
        self.entry.writes = (!writes.is_empty()).then(|| writes.into());
        self.entry.commit.tables.extend(changes);
    }

    /// Takes over what a handler did.
    pub fn absorb(&mut self, finished: Finished) -> Result<(), CallError> {
        let Finished {
            value, writes, assigned, rows, jobs, response, content, signals, logs, warnings, inputs, ..
        } = finished;
        (self.files, self.outcome.prompts) = (finished.files, finished.prompts);
        let makes_change = !writes.is_empty() || rows.is_some() || jobs.is_some();
        (self.jobs, self.outcome.response) = (jobs.map(|draft| JobChange::Call(draft).into()), response);
        (self.outcome.logs, self.entry.commit.inputs) = (logs, inputs);
        self.entry.commit.inputs.roles = self.caller.roles().map(Arc::from).collect();
        self.entry.commit.inputs.is_operator = self.caller.is_operator() && self.program.has_roles();
        self.outcome.warnings.extend(warnings);
        self.outcome.value = value.as_ref().map(Value::to_json);
        (self.outcome.content, self.entry.commit.returned) =
            (content, Vec::from_iter(value.filter(|_| makes_change).map(recorded)));
        self.outcome.events = signals.events.clone();
        self.entry.signals = signals;
        self.absorb_rows(rows);
        for (index, value) in writes {
            let key = &self.program.keys[index];
            if assigned.contains(&index) || value != *key.value_in(self.base) {
                self.set(&key.name, Some(value)).map_err(|error| self.failed(error))?;
            } else {
                self.hide_if_private(&key.name);
            }
        }
        Ok(())
    }

    fn failed(&self, mut error: CallError) -> CallError {
        error.failure_mut().logs = self.outcome.logs.clone();
        error.failure_mut().warnings = self.outcome.warnings.clone();
        error
    }

    pub fn finish(self) -> Prepared {
        let Self { program, diff, mut entry, jobs, files, mut outcome, base, caller, .. } = self;
        files.iter().for_each(|file| entry.files.get_or_insert_default().add(file, None, base.version));
        (entry.commit.patch, entry.commit.inverse) = diff.finish();
        entry.commit.time = crate::now_ms();
        outcome.version = base.version;
        // Storing a key's default, or no longer storing it, is no change to anyone who reads it.
        let reads_the_same = |name: &str, value: &Option<Value>| {
            program.key(name).is_some_and(|key| key.value_in(base) == value.as_ref().unwrap_or(&key.default))
        };
        // Where a handler changed a stored value, the diff has compared the two already.
        let is_compared = |name: &str| entry.commit.cause == Cause::Call && base.values.contains_key(name);
        let changed = entry.changes.iter().filter(|(name, value)| is_compared(name) || !reads_the_same(name, value));
        let collections = entry.commit.tables.iter().filter(|(_, change)| change.changes_rows()).map(|(name, _)| name);
        outcome.changed = changed.map(|(name, _)| name).chain(collections).map(|name| name.to_string()).collect();
        outcome.changed.sort();
        outcome.changed.dedup();
        let shows = |key: &str| program.shows(key) && outcome.changed.iter().any(|changed| changed == key);
        let shown = entry.commit.patch.iter().filter(|operation| shows(&operation.key()));
        let rows = program.row_patch(&entry.commit, &caller).take(MAX_SHOWN_OPERATIONS).map(Cow::Owned);
        let shown: Vec<_> = shown.map(|operation| program.as_seen(operation)).chain(rows).collect();
        outcome.show_patch(shown.iter().map(|operation| &**operation));
        Prepared { entry, jobs, outcome }
    }
}

/// A handler's result as its commit records it.
pub fn recorded(value: Value) -> Value {
    if value.size() <= MAX_RECORDED_BYTES {
        return value;
    }
    Value::from_iter([("sha256", crate::sha256([value.to_string().as_bytes()]).as_str().into())])
}

/// A change that is ready to be committed, and the answer if it is.
pub struct Prepared {
    pub entry: Entry,
    /// It is not in the entry yet.
    pub jobs: Option<Box<JobChange>>,
    pub outcome: Outcome,
}

/// An answer that must not be given before the state behind it is durable.
pub struct Staged<'a> {
    panel: &'a Panel,
    outcome: Outcome,
    durability: Durability,
    /// Those that the journal will not deliver, as it stores nothing.
    signals: Signals,
    /// Whether it leaves rows, indexes or jobs unused.
    pub is_bulk: bool,
    /// How many files it adds, if some are to be swept.
    sweeps_files: Option<usize>,
}

impl Staged<'_> {
    pub async fn durable(self) -> Result<Outcome, CallError> {
        self.durability.wait().await?;
        self.panel.0.journal.signal(self.signals);
        if self.is_bulk {
            sweep(self.panel.0.journal.clone(), Vec::new()).boxed().await;
        }
        if let Some(added) = self.sweeps_files {
            self.panel.sweep_files(added).boxed().await;
        }
        Ok(self.outcome)
    }
}

/// The right to change anything.
pub struct Exclusive<'a> {
    pub _ticket: Ticket<'a>,
    pub share: Share,
    pub baseline: Baseline,
}

impl Panel {
    pub(super) async fn lease(&self, tool: &str, submitted: Instant) -> Result<Share, CallError> {
        let time_limit = Duration::from_millis(self.0.runtime.limits.lease_ms);
        Ok(self.0.journal.lease(tool, submitted, time_limit).await?)
    }

    /// Waits for all earlier calls, and holds off all later ones.
    pub(super) async fn exclusive(&self, operation: &str, caller: &Caller) -> Result<Exclusive<'_>, CallError> {
        let (_queued, submitted) = (self.join_queue()?, Instant::now());
        let ticket = self.0.locks.enqueue(Arc::new(Claim::everything()), caller.order());
        ticket.turn().await;
        let share = self.lease_keys(ticket.claim(), operation, submitted).await?;
        let baseline = self.0.journal.baseline();
        // The store's history must be complete before it is searched.
        baseline.durability.wait().await?;
        Ok(Exclusive { _ticket: ticket, share, baseline })
    }

    pub(super) fn join_queue(&self) -> Result<tokio::sync::SemaphorePermit<'_>, CallError> {
        self.0.queued.try_acquire().map_err(|_| {
            let most = self.0.runtime.limits.queued_calls;
            CallError::Busy(
                format!("{most} calls are queued on this panel; try again, or raise `queued_calls` under [limits]")
                    .into(),
            )
        })
    }

    /// Puts a change that concerns no job into the head. `share` may be absent only if there is nothing to store.
    pub(super) fn submit(
        &self,
        prepared: Prepared,
        baseline: &Baseline,
        share: Option<Share>,
    ) -> Result<Staged<'_>, CallError> {
        let Prepared { entry, mut outcome, .. } = prepared;
        let Some(share) = share.filter(|_| !entry.is_void(&baseline.snapshot)) else {
            return Ok(self.answer(outcome, baseline.durability.clone(), entry.signals));
        };
        let (is_bulk, makes_commit) = (entry.is_bulk(), entry.makes_commit());
        let added = entry.files.as_ref().map_or(0, |change| change.added);
        let submitted = self.0.journal.submit(entry, baseline, share, &self.0.runtime.limits);
        // Nothing else may ever make room again.
        if added > 0 && matches!(submitted, Err(CallError::ResourceLimit(_))) {
            let panel = self.clone();
            tokio::spawn(async move { panel.sweep_files(added.max(256)).await });
        }
        let (version, durability) = submitted?;
        let is_time = makes_commit && version % FILE_SWEEP_INTERVAL == 0 && !baseline.snapshot.header.files.is_empty();
        outcome.version = version;
        Ok(Staged {
            is_bulk,
            sweeps_files: (added > 0 || is_time).then_some(added),
            ..self.answer(outcome, durability, Signals::default())
        })
    }

    pub(super) fn answer(&self, outcome: Outcome, durability: Durability, signals: Signals) -> Staged<'_> {
        Staged { panel: self, outcome, durability, signals, is_bulk: false, sweeps_files: None }
    }
}
