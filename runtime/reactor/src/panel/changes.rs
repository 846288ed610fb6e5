//! Following a panel as it changes, whichever process changes it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;
use tokio::sync::broadcast::error::TryRecvError;
use tokio::sync::{broadcast, watch};

use super::{Panel, Problems};
use crate::journal::Signals;
use crate::patch::Diff;
use crate::{Caller, Event, Program, Snapshot, ViewCommand};

const RETRY: Duration = Duration::from_millis(250);

/// A feed of one panel's changes.
///
/// It holds no backlog of states: a slow follower gets several commits as one [`Change`].
pub struct Changes {
    panel: Panel,
    seen: Seen,
    pulse: watch::Receiver<()>,
    signals: broadcast::Receiver<Arc<Signals>>,
    /// When it began. This process may not have looked at the state for long before that.
    since: u64,
}

#[derive(Clone)]
struct Seen {
    program: Arc<Program>,
    snapshot: Arc<Snapshot>,
    problems: Problems,
}

/// What happened to a panel since the last change that the feed gave.
#[non_exhaustive]
pub struct Change {
    /// The panel's version now.
    pub version: u64,
    /// The keys and collections that were changed, sorted.
    pub changed: Vec<String>,
    /// What calls emitted, in any process.
    pub events: Vec<Event>,
    /// What calls in this process asked of the view.
    pub commands: Vec<ViewCommand>,
    before: Seen,
    after: Seen,
}

impl Change {
    /// The JSON Patch from the state before to the state now, without private keys and without rows.
    pub fn patch(&self) -> Vec<Json> {
        let [before, after] = [&self.before, &self.after].map(|seen| seen.program.shown_state(&seen.snapshot));
        let added = self.after.program.keys.iter().filter(|key| self.before.program.key(&key.name).is_none());
        let mut diff = Diff::default();
        for key in self.before.program.keys.iter().chain(added) {
            diff.key(&key.name, before.child(&key.name), after.child(&key.name));
        }
        diff.finish().0.iter().filter_map(|operation| serde_json::to_value(operation).ok()).collect()
    }

    /// Leaves out the events and commands that are not meant for this viewer. One who is
    /// [authenticated](Caller::authenticated) gets only those of their own calls, of timers, and of handlers with
    /// `audience="all"`. Nobody gets those of a call that had used a row which they may not see.
    #[must_use]
    pub fn for_viewer(mut self, viewer: &Caller) -> Self {
        self.events.retain(|event| event.recipients.include(viewer));
        self.commands.retain(|command| command.recipients.include(viewer));
        self
    }

    /// Whether the panel's source was edited.
    pub fn is_reload(&self) -> bool {
        !Arc::ptr_eq(&self.before.program, &self.after.program)
    }

    /// Whether the panel's `<Resource>` at this URI may read differently now.
    #[doc(hidden)]
    pub fn touches_uri(&self, uri: &str) -> bool {
        let (program, changed) = (&self.after.program, &self.changed);
        let mut handlers = program
            .panel
            .resources
            .iter()
            .filter(|resource| resource.uri.read(uri).is_some())
            .map(|resource| program.panel.tools[resource.tool].handler);
        self.is_reload()
            || handlers
                .any(|handler| program.claim(handler).keys().any(|key| changed.iter().any(|name| **name == **key)))
    }

    /// Whether the resource of this name (`state`, `computed`, `meta`, `view`, `history`, `jobs` or `db/NAME`) may read differently now.
    pub fn touches(&self, resource: &str) -> bool {
        let program = &self.after.program;
        let computed = || self.changed.iter().any(|key| program.feeds_computed(key));
        self.is_reload()
            || match resource {
                "state" => self.changed.iter().any(|key| program.shows(key)),
                "computed" => computed(),
                "view" => self.changed.iter().any(|key| program.feeds_view(key)),
                "jobs" => self.before.snapshot.header.jobs != self.after.snapshot.header.jobs,
                // A computed value that starts or stops failing is among the problems.
                "meta" => self.before.problems != self.after.problems || computed(),
                _ => match resource.strip_prefix("db/") {
                    Some(collection) => self.changed.iter().any(|name| name == collection),
                    None => self.before.snapshot.version != self.version,
                },
            }
    }
}

impl Panel {
    /// Follows the panel from the state that this process last saw.
    pub fn changes(&self) -> Changes {
        let journal = &self.0.journal;
        Changes {
            pulse: journal.pulse.subscribe(),
            signals: journal.follow_signals(),
            since: crate::now_ms(),
            seen: self.seen(),
            panel: self.clone(),
        }
    }

    fn seen(&self) -> Seen {
        Seen { program: self.program(), snapshot: self.0.journal.durable(), problems: self.0.problems.lock().clone() }
    }
}

impl Changes {
    /// Waits for the next change. It is durable by then. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Change {
        loop {
            self.pulse.mark_unchanged();
            if let Some(change) = self.collect() {
                return change;
            }
            let (journal, position) = (&self.panel.0.journal, self.seen.snapshot.position());
            let elsewhere = async {
                journal.store.changed(&journal.id, position).await;
                if journal.refresh().await.is_err() || journal.durable().position() == position {
                    tokio::time::sleep(RETRY).await;
                }
            };
            tokio::select! {
                _ = self.pulse.changed() => {}
                () = elsewhere => {}
            }
        }
    }

    fn collect(&mut self) -> Option<Change> {
        // Signals are taken first, so that none is given before the state that it speaks of.
        let (mut events, mut commands) = (Vec::new(), Vec::new());
        for _ in 0..self.signals.len() {
            match self.signals.try_recv() {
                Ok(signals) if signals.time_elsewhere.is_some_and(|time| time < self.since) => {}
                Ok(signals) => {
                    events.extend_from_slice(&signals.events);
                    commands.extend_from_slice(&signals.commands);
                }
                Err(TryRecvError::Lagged(_)) => {}
                Err(_) => break,
            }
        }
        let after = self.panel.seen();
        let before = std::mem::replace(&mut self.seen, after.clone());
        let changed = after.snapshot.changed_at.iter().filter(|(_, version)| **version > before.snapshot.version);
        let changed = changed.map(|(key, _)| key.to_string()).collect();
        let change = Change { version: after.snapshot.version, changed, events, commands, before, after };
        let has_signals = !change.events.is_empty() || !change.commands.is_empty();
        (has_signals || ["history", "jobs", "meta"].into_iter().any(|name| change.touches(name))).then_some(change)
    }
}
