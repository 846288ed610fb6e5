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
    /// The keys that were changed, sorted.
    pub changed: Vec<String>,
    /// What calls in this process emitted.
    pub events: Vec<Event>,
    /// What they asked of the view.
    pub commands: Vec<ViewCommand>,
    before: Seen,
    after: Seen,
}

impl Change {
    /// The JSON Patch from the state before to the state now, without private keys.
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
    /// `audience="all"`.
    #[must_use]
    pub fn for_viewer(mut self, viewer: &Caller) -> Self {
        self.events.retain(|event| viewer.is_among(event.audience.as_deref()));
        self.commands.retain(|command| viewer.is_among(command.audience.as_deref()));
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

    /// Whether the resource of this name (`state`, `computed`, `meta`, `view` or `history`) may read differently now.
    pub fn touches(&self, resource: &str) -> bool {
        let program = &self.after.program;
        let computed = || self.changed.iter().any(|key| program.feeds_computed(key));
        self.is_reload()
            || match resource {
                "state" => self.changed.iter().any(|key| program.shows(key)),
                "computed" => computed(),
                "view" => self.changed.iter().any(|key| program.feeds_view(key)),
                // A computed value that starts or stops failing is among the problems.
                "meta" => self.before.problems != self.after.problems || computed(),
                _ => self.before.snapshot.version != self.version,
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
            let (journal, version) = (&self.panel.0.journal, self.seen.snapshot.version);
            let elsewhere = async {
                journal.store.changed(&journal.id, version).await;
                if journal.refresh().await.is_err() || journal.durable().version == version {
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
        (has_signals || change.touches("history") || change.touches("meta")).then_some(change)
    }
}
