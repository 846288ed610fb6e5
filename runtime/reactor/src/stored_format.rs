//! What a store keeps. The serde forms of these types are the stored format.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::collections::{Keyspace, Table, TableChange};
use crate::jobs::JobLog;
use crate::{Header, Operation, Outcome, Value};

/// The rows that this many resets, imports and the like have replaced can still be restored.
const MAX_RETIRED: usize = 8;

/// The stored state of a panel at one version.
///
/// It holds only keys that were written, whether or not they are still declared. A key that is absent has its default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    /// The number of commits so far.
    pub version: u64,
    /// False until the mount has run or anything is committed, and again after a reset.
    pub mounted: bool,
    /// The latest time that a commit's handler read, in milliseconds.
    pub clock: u64,
    /// The keys.
    pub values: BTreeMap<Arc<str>, Value>,
    /// The version at which each key last changed.
    pub changed_at: BTreeMap<Arc<str>, u64>,
    /// The keys that another has taken over, and its name. A program that still declares one must not start it anew.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub renamed: BTreeMap<Arc<str>, Arc<str>>,
    /// The declaration that each stored value follows, where that is not the default one.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub key_versions: BTreeMap<Arc<str>, KeyVersion>,
    /// The collections that were written.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tables: BTreeMap<Arc<str>, Table>,
    /// The rows that were replaced as a whole, each with the version that did so. Oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub retired: Vec<(u64, Keyspace)>,
    /// A store keeps it by itself, and not in checkpoints.
    #[serde(skip)]
    pub header: Arc<Header>,
}

/// The part of a key's declaration that says what its stored value means.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyVersion {
    /// Its `version`.
    pub number: u32,
    /// A hash of its `migrate`, by which a new one that will not run is noticed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub migrate: Option<Arc<str>>,
}

impl Default for KeyVersion {
    fn default() -> Self {
        Self { number: 1, migrate: None }
    }
}

impl Snapshot {
    /// Its version and its header's revision. Neither ever falls.
    pub fn position(&self) -> (u64, u64) {
        (self.version, self.header.revision)
    }

    /// Takes on all that a commit changes besides the values.
    pub(crate) fn record(&mut self, commit: &Commit) {
        self.version = commit.version;
        let earlier = if was_clock_set_back(self.clock, commit.time) { 0 } else { self.clock };
        self.clock = earlier.max(commit.latest_clock());
        for (key, (_, after)) in &commit.key_versions {
            self.set_key_version(key, after);
        }
        self.record_tables(commit);
        for key in commit.patch.iter().map(Operation::key).chain(commit.tables.keys().map(|name| (&**name).into())) {
            self.renamed.remove(&*key);
            match self.changed_at.get_mut(&*key) {
                Some(version) => *version = commit.version,
                None => drop(self.changed_at.insert(key.into(), commit.version)),
            }
        }
        for (old, new) in &commit.renames {
            self.renamed.values_mut().filter(|heir| *heir == old).for_each(|heir| *heir = new.clone());
            self.renamed.insert(old.clone(), new.clone());
        }
    }

    pub(crate) fn record_tables(&mut self, commit: &Commit) {
        for (name, change) in &commit.tables {
            let table = change.applied_to(self.tables.remove(name));
            self.tables.extend(table.map(|table| (name.clone(), table)));
        }
        for rows in commit.tables.values().filter_map(TableChange::former_rows) {
            if self.tables.values().all(|table| table.layout.rows != rows) {
                self.retired.push((commit.version, rows));
            }
            let versions = BTreeSet::from_iter(self.retired.iter().map(|(version, _)| *version));
            self.retired.retain(|(version, _)| versions.range(version..).count() <= MAX_RETIRED);
        }
    }

    pub(crate) fn set(&mut self, key: &str, value: Option<Value>) {
        match (self.values.get_mut(key), value) {
            (Some(stored), Some(value)) => *stored = value,
            (None, Some(value)) => drop(self.values.insert(key.into(), value)),
            (_, None) => drop(self.values.remove(key)),
        }
    }

    pub(crate) fn key_version(&self, key: &str) -> KeyVersion {
        self.key_versions.get(key).cloned().unwrap_or_default()
    }

    pub(crate) fn set_key_version(&mut self, key: &Arc<str>, version: &KeyVersion) {
        match *version == KeyVersion::default() {
            true => self.key_versions.remove(key),
            false => self.key_versions.insert(key.clone(), version.clone()),
        };
    }

    /// The version at which a key last changed; 0 if it never did.
    pub(crate) fn version_of(&self, key: &str) -> u64 {
        self.changed_at.get(key).copied().unwrap_or(0)
    }

    /// Whether it has neither a key nor a collection.
    pub(crate) fn is_empty(&self) -> bool {
        self.values.is_empty() && self.tables.is_empty()
    }

    /// About the length of the state as JSON.
    pub fn size(&self) -> usize {
        self.values.values().map(Value::size).sum()
    }
}

/// Whether a time that a handler read is further ahead of the system's clock than handlers ever get.
pub(crate) fn was_clock_set_back(read: u64, now: u64) -> bool {
    read > now + 5_000
}

/// What made a commit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "each is named after its operation")]
pub enum Cause {
    #[default]
    Call,
    Mount,
    Migration,
    Undo,
    Restore,
    Import,
    Reset,
}

/// One change of state, with all that is needed to take it back or to run it again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Commit {
    /// The version that it made.
    pub version: u64,
    /// When, in milliseconds since 1970.
    pub time: u64,
    /// What made it.
    pub cause: Cause,
    /// The tool, or the name of the operation.
    pub tool: String,
    /// The arguments, as the handler got them.
    pub arguments: Value,
    /// The caller's name.
    pub caller: String,
    /// The SHA-256 of the panel's text.
    pub source: String,
    /// The defaults of keys that are written for the first time. The patch starts from them.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub defaults: BTreeMap<Arc<str>, Value>,
    /// The change.
    pub patch: Vec<Operation>,
    /// The change back.
    pub inverse: Vec<Operation>,
    /// The changes to collections.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tables: BTreeMap<Arc<str>, TableChange>,
    /// The jobs that it queued and cancelled.
    #[serde(skip_serializing_if = "JobLog::is_empty")]
    pub jobs: JobLog,
    /// The keys that a migration renamed, and their new names.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub renames: BTreeMap<Arc<str>, Arc<str>>,
    /// The keys whose versions it changed, with those before and after.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub key_versions: BTreeMap<Arc<str>, (KeyVersion, KeyVersion)>,
    /// The keys that were private then, and that it may have written or taken its arguments from.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub private: Vec<Arc<str>>,
    /// What the handler took from outside.
    #[serde(skip_serializing_if = "Inputs::is_empty")]
    pub inputs: Inputs,
    /// What the handler returned, if anything; a hash stands for a large value. A replay compares with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub returned: Vec<Value>,
    /// Whether a job made it, which its caller did not ask for by itself.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_of_job: bool,
    /// Whether no tool made it, but typing, a function in the view, a route, or an app that changed a row itself.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_of_control: bool,
    /// The caller's retry key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// The version that it takes back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undoes: Option<u64>,
    /// The first version of the run of typing that it goes on with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<u64>,
}

impl Commit {
    /// The first version of the step that an undo of it takes back.
    pub(crate) fn step(&self) -> u64 {
        self.continues.unwrap_or(self.version)
    }

    pub(crate) fn latest_clock(&self) -> u64 {
        self.inputs.clock.last().map_or(0, |(time, _)| *time)
    }

    /// About its length as JSON.
    pub fn size(&self) -> usize {
        let values = self
            .defaults
            .values()
            .chain(&self.inputs.waits)
            .chain(&self.inputs.scope)
            .chain(&self.returned)
            .chain([&self.arguments])
            .map(Value::size);
        let operations = self.patch.iter().chain(&self.inverse).map(Operation::size);
        let rows = self.tables.values().map(TableChange::bytes);
        values.chain(operations).chain(rows).sum::<usize>() + self.jobs.size() + 20 * self.inputs.clock.len() + 256
    }
}

/// Everything that could differ if a handler ran again on the same state.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Inputs {
    /// Each time that it read, and how often in a row.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clock: Vec<(u64, u64)>,
    /// The seed of its random numbers, in hexadecimal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<String>,
    /// How its waits ended, in that order: `{id, value}` or `{id, error}`; `{id, omitted}` once they are too large.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<Value>,
    /// The loop variables around the control that called it, if it read them and they are not too large.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope: Option<Value>,
    /// `$job`, if it ran as one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<Value>,
    /// What each `$jobs.cancel` gave.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cancels: Vec<bool>,
    /// The caller's roles.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub roles: Arc<[Arc<str>]>,
    /// Whether the caller counted as having every role, if the panel has any use for roles.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_operator: bool,
}

impl Inputs {
    fn is_empty(&self) -> bool {
        let has_caller = !self.roles.is_empty() || self.is_operator;
        let has_jobs = self.job.is_some() || !self.cancels.is_empty();
        self.clock.is_empty()
            && self.seed.is_none()
            && self.waits.is_empty()
            && self.scope.is_none()
            && !has_caller
            && !has_jobs
    }
}

/// The result of a call that had a retry key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Receipt {
    /// The caller's name.
    pub caller: String,
    /// The key.
    pub key: String,
    /// A hash of the tool and the arguments.
    pub fingerprint: String,
    /// When it may be forgotten, in milliseconds since 1970.
    pub expires: u64,
    /// What the call answered, unless that had to be dropped.
    pub outcome: Option<Outcome>,
}

impl Receipt {
    /// All that is left of one whose result was dropped. It still keeps the call from running again.
    pub fn without_outcome(caller: &str, key: &str, expires: u64) -> Self {
        Self { caller: caller.into(), key: key.into(), fingerprint: String::new(), expires, outcome: None }
    }
}
