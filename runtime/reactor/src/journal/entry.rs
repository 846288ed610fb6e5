//! A finished call on its way into the journal.

use std::sync::Arc;

use crate::{CallError, Commit, Event, Limits, Receipt, Snapshot, Value, ViewCommand};

/// What a call tells followers, besides its changes.
#[derive(Debug, Default)]
pub struct Signals {
    pub events: Vec<Event>,
    pub commands: Vec<ViewCommand>,
}

/// A finished call, ready to become part of the head.
pub struct Entry {
    /// The keys that differ, and their new stored values.
    pub changes: Vec<(Arc<str>, Option<Value>)>,
    pub commit: Commit,
    /// Sets whether the state counts as mounted. Otherwise it does from its first change on.
    pub mounted: Option<bool>,
    pub receipt: Option<Receipt>,
    pub signals: Signals,
}

impl Entry {
    /// Whether the store need not hear of it.
    pub fn is_void(&self, snapshot: &Snapshot) -> bool {
        self.changes.is_empty()
            && self.receipt.is_none()
            && self.mounted.is_none_or(|mounted| mounted == snapshot.mounted)
    }

    /// Gives a snapshot its values and their versions, without making a commit of it.
    pub fn rehearse(self, snapshot: &mut Snapshot) {
        self.changes.into_iter().for_each(|(key, value)| snapshot.set(&key, value));
        self.commit.key_versions.iter().for_each(|(key, (_, after))| snapshot.set_key_version(key, after));
    }

    /// `head` may be later than `basis`, by the commits of calls that do not conflict with this one.
    pub fn applied_to(
        &mut self,
        head: &Snapshot,
        baseline: &Snapshot,
        limits: &Limits,
    ) -> Result<Arc<Snapshot>, CallError> {
        let mounted = self.mounted.unwrap_or(head.mounted || !self.changes.is_empty());
        let mut next = Snapshot { mounted, ..head.clone() };
        if !self.changes.is_empty() {
            self.commit.version = head.version + 1;
            next.record(&self.commit);
            for (key, default) in &self.commit.defaults {
                next.values.entry(key.clone()).or_insert_with(|| default.clone());
            }
        }
        for (key, value) in &self.changes {
            // The locks rule this out, except against a mount or a migration, which takes none.
            if head.version_of(key) != baseline.version_of(key) {
                return Err(CallError::Conflict(format!("`{key}` changed while this call ran; try again").into()));
            }
            next.set(key, value.clone());
        }
        // State that is over a lowered limit may still shrink.
        if next.size() > limits.state_bytes.max(head.size()) {
            return Err(limits.too_much_state());
        }
        Ok(Arc::new(next))
    }
}
