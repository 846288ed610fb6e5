//! The steps that every change of state goes through, whatever made it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Panel, migration};
use crate::journal::{Baseline, Durability, Entry, Share, Signals};
use crate::locks::{Claim, Ticket};
use crate::patch::Diff;
use crate::run::Finished;
use crate::{CallError, Caller, Cause, Commit, KeyVersion, Outcome, Program, Snapshot, Value};

const MAX_RECORDED_BYTES: usize = 1024;

/// A change being put together.
pub struct Transaction<'a> {
    program: &'a Program,
    base: &'a Snapshot,
    diff: Diff,
    /// When the checks against schemas must be over. Without it, each may take as long as any call may.
    pub deadline: Option<Instant>,
    pub entry: Entry,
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
        let (tool, caller, source) = (tool.into(), caller.name().into(), program.hash.clone());
        let commit = Commit { cause, tool, caller, source, arguments, ..Commit::default() };
        let entry = Entry { changes: Vec::new(), commit, mounted: None, receipt: None, signals: Signals::default() };
        Self { program, base, diff: Diff::default(), deadline: None, entry, outcome: Outcome::default() }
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
            self.rewrite(name, value);
        }
        Ok(())
    }

    /// Stores a key again with the value that it has, so that there is a commit.
    pub fn rewrite(&mut self, name: &str, value: Value) {
        self.diff.rewrite(name, &value);
        self.entry.changes.push((name.into(), Some(value)));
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

    /// Takes over what a handler did.
    pub fn absorb(&mut self, finished: Finished) -> Result<(), CallError> {
        let Finished { value, writes, assigned, content, signals, logs, warnings, inputs } = finished;
        (self.outcome.logs, self.entry.commit.inputs) = (logs, inputs);
        self.outcome.warnings.extend(warnings);
        self.outcome.value = value.as_ref().map(Value::to_json);
        (self.outcome.content, self.entry.commit.returned) =
            (content, Vec::from_iter(value.filter(|_| !writes.is_empty()).map(recorded)));
        self.outcome.events = signals.events.clone();
        self.entry.signals = signals;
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
        let Self { program, diff, mut entry, mut outcome, base, .. } = self;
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
        outcome.changed = changed.map(|(name, _)| name.to_string()).collect();
        outcome.changed.sort();
        let shows = |key: &str| program.shows(key) && outcome.changed.iter().any(|changed| changed == key);
        let shown = entry.commit.patch.iter().filter(|operation| shows(&operation.key()));
        let shown: Vec<_> = shown.map(|operation| program.as_seen(operation)).collect();
        outcome.show_patch(shown.iter().map(|operation| &**operation));
        Prepared { entry, outcome }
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
    pub outcome: Outcome,
}

/// An answer that must not be given before the state behind it is durable.
pub struct Staged<'a> {
    panel: &'a Panel,
    outcome: Outcome,
    durability: Durability,
    /// Those that the journal will not deliver, as it stores nothing.
    signals: Signals,
}

impl Staged<'_> {
    pub async fn durable(self) -> Result<Outcome, CallError> {
        self.durability.wait().await?;
        self.panel.0.journal.signal(self.signals);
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
        let share = self.lease(operation, submitted).await?;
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

    /// Puts a change into the head. `share` may be absent only if there is nothing to store.
    pub(super) fn simulation(
        &self,
        prepared: Prepared,
        baseline: &Baseline,
        share: Option<Share>,
    ) -> Result<Staged<'_>, CallError> {
        let Prepared { entry, mut outcome } = prepared;
        let Some(share) = share.filter(|_| !entry.is_void(&baseline.snapshot)) else {
            return Ok(self.answer(outcome, baseline.durability.clone(), entry.signals));
        };
        let (version, durability) = self.0.journal.simulation(entry, baseline, share, &self.0.runtime.limits)?;
        outcome.version = version;
        Ok(self.answer(outcome, durability, Signals::default()))
    }

    pub(super) fn answer(&self, outcome: Outcome, durability: Durability, signals: Signals) -> Staged<'_> {
        Staged { panel: self, outcome, durability, signals }
    }
}
