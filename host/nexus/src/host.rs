//! The set of panels that are loaded.

use std::path::Path;

use crate::{LoadError, Panel};

/// Loads panels, and holds the sandbox and the store that they share. Clones are the same host.
///
/// Its methods need a Tokio runtime with the time driver on. It prints nothing, opens no port, and touches no folder
/// that it was not given.
#[derive(Clone, Default)]
pub struct Host(pub(crate) nexus_core::Host);

impl Host {
    /// A host that keeps state in memory, with the default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// Loads a panel from its NXML, or from the bytes of a built panel. Without an `id` attribute, its id is `panel`.
    ///
    /// Loading the same text again gives the same panel. To edit one, use [`Panel::reload`].
    pub async fn load(&self, nxml: impl AsRef<[u8]>) -> Result<Panel, LoadError> {
        self.0.load(nxml).await.map(Panel)
    }

    /// Loads a panel from a file. A store on disk remembers the file, and refuses its state to a different panel.
    pub async fn load_file(&self, path: impl AsRef<Path>) -> Result<Panel, LoadError> {
        self.0.load_file(path).await.map(Panel)
    }

    /// The panel with this id.
    pub fn panel(&self, id: &str) -> Option<Panel> {
        self.0.panel(id).map(Panel)
    }

    /// All panels, by id.
    pub fn panels(&self) -> Vec<Panel> {
        self.0.panels().into_iter().map(Panel).collect()
    }

    /// Stops offering a panel. Its state stays in the store, and calls under way finish.
    pub fn unload(&self, id: &str) {
        self.0.unload(id);
    }

    /// Fires the `<Every>` timers of the panels and runs their jobs, as they come and go, until `stop` ends. It then waits
    /// for the calls under way. Of the processes that share a store, only one fires each timer, or runs each job.
    pub async fn run_timers(&self, stop: impl Future<Output = ()>) {
        self.0.run_timers(stop).await;
    }
}
