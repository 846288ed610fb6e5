//! A finished call on its way into the journal.

use std::sync::Arc;

use crate::files::FileChange;
use crate::header::Hold;
use crate::jobs::QueueChange;
use crate::{CallError, Commit, Event, Limits, Receipt, Snapshot, Value, ViewCommand, Writes};

/// What a call tells followers, besides its changes.
#[derive(Debug, Default)]
pub struct Signals {
    pub events: Vec<Event>,
    pub commands: Vec<ViewCommand>,
    /// When the call ended, if that was in another process.
    pub time_elsewhere: Option<u64>,
}

/// A finished call, ready to become part of the head.
#[derive(Default)]
pub struct Entry {
    /// The keys that differ, and their new stored values.
    pub changes: Vec<(Arc<str>, Option<Value>)>,
    pub commit: Commit,
    /// What its changes to rows come to in the store.
    pub writes: Option<Arc<Writes>>,
    pub queue: Option<Box<QueueChange>>,
    pub files: Option<Box<FileChange>>,
    pub hold: Option<Hold>,
    /// Sets whether the state counts as mounted. Otherwise it does from its first change on.
    pub mounted: Option<bool>,
    pub receipt: Option<Receipt>,
    pub signals: Signals,
}

impl Entry {
    pub fn makes_commit(&self) -> bool {
        let Commit { tables, jobs, undoes, .. } = &self.commit;
        !self.changes.is_empty() || !tables.is_empty() || !jobs.is_empty() || undoes.is_some()
    }

    pub fn changes_header(&self) -> bool {
        self.queue.is_some() || self.files.is_some() || self.hold.is_some() || !self.signals.events.is_empty()
    }

    /// Whether it deals with a collection as a whole.
    pub fn is_bulk(&self) -> bool {
        self.commit.tables.values().any(|change| change.is_bulk)
    }

    /// Whether the store need not hear of it.
    pub fn is_void(&self, snapshot: &Snapshot) -> bool {
        !self.makes_commit()
            && !self.changes_header()
            && self.receipt.is_none()
            && self.mounted.is_none_or(|mounted| mounted == snapshot.mounted)
    }

    /// Gives a snapshot its values and their versions, without making a commit of it.
    pub fn rehearse(self, snapshot: &mut Snapshot) {
        self.changes.into_iter().for_each(|(key, value)| snapshot.set(&key, value));
        self.commit.key_versions.iter().for_each(|(key, (_, after))| snapshot.set_key_version(key, after));
        snapshot.record_tables(&self.commit);
    }

    /// `head` may be later than `baseline`, by the commits of calls that do not conflict with this one.
    pub fn applied_to(&mut self, head: &Snapshot, baseline: &Snapshot, limits: &Limits) -> Result<Snapshot, CallError> {
        // The locks rule this out, except against a mount or a migration, which takes none. What was built for a
        // collection is safe from being swept away only while no commit at all has come between.
        let mut names = self.changes.iter().map(|(key, _)| key).chain(self.commit.tables.keys());
        let is_outdated = self.is_bulk() && head.version != baseline.version;
        if let Some(name) = names.find(|name| is_outdated || head.version_of(name) != baseline.version_of(name)) {
            return Err(CallError::Conflict(format!("`{name}` changed while this call ran; try again").into()));
        }
        // The lock on the queue rules this out, unless a batch or the lease has been lost.
        if self.queue.as_ref().is_some_and(|queue| queue.before != head.header.jobs) {
            return Err(CallError::Busy("the jobs changed while this call ran; try again".into()));
        }
        if let Some(change) = self.files.as_ref().filter(|change| change.growth > 0) {
            limits.admit_files(head.header.files.bytes.saturating_add_signed(change.growth))?;
        }
        let mounted = self.mounted.unwrap_or(head.mounted || self.makes_commit());
        let mut next = Snapshot { mounted, ..head.clone() };
        if self.makes_commit() {
            self.commit.version = head.version + 1;
            next.record(&self.commit);
            for (key, default) in &self.commit.defaults {
                next.values.entry(key.clone()).or_insert_with(|| default.clone());
            }
        }
        self.changes.iter().for_each(|(key, value)| next.set(key, value.clone()));
        // State that is over a lowered limit may still shrink.
        if next.size() > limits.state_bytes.max(head.size()) {
            return Err(limits.too_much_state());
        }
        Ok(next)
    }
}
