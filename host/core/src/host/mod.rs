//! The set of panels that are loaded, and what they share.

mod builder;
mod erase;
mod loading;
mod panel;
mod sealing;
mod startup;
mod testing;
mod timers;
mod tool_switches;

use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use nexus_reactor::{self as reactor, Program, Runtime};
use nexus_store::Records;
use parking_lot::RwLock;
use tokio::sync::watch;

use crate::config::PanelSettings;
use crate::grants::{Access, MissingSecret};
use crate::ownership::Ownership;
pub use builder::HostBuilder;
pub use loading::LoadOptions;
pub use panel::{Panel, ToolInfo, tools_of};
pub(crate) use startup::Startup;

/// Loads panels, and holds the sandbox and the store that they share. Clones are the same host.
#[derive(Clone)]
pub struct Host(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub runtime: Arc<Runtime>,
    pub records: Records,
    #[cfg(feature = "sqlite")]
    pub unopened_home: Option<PathBuf>,
    pub strict: bool,
    pub panels: RwLock<BTreeMap<String, Loaded>>,
    /// Pulses when a panel comes, goes or is edited, and when another server's offer changes.
    pub list_changes: watch::Sender<()>,
    /// Each [`Host::run_timers`] holds a receiver.
    pub schedulers: watch::Sender<()>,
    /// Pulses after each file of that load.
    pub startup: watch::Sender<Option<Startup>>,
    pub access: Arc<Access>,
    pub ownership: Ownership,
    pub upstreams: Option<Arc<dyn crate::upstream::Upstreams>>,
}

pub(crate) struct Loaded {
    pub panel: reactor::Panel,
    pub file: Option<PathBuf>,
}

impl Default for Host {
    fn default() -> Self {
        Self::new()
    }
}

impl Host {
    /// A host that keeps state in memory, with the default limits.
    pub fn new() -> Self {
        Self::builder().plain()
    }

    /// Starts to configure a host.
    pub fn builder() -> HostBuilder {
        HostBuilder::default()
    }

    /// The panel with this id.
    pub fn panel(&self, id: &str) -> Option<Panel> {
        self.0.panels.read().get(id).map(|loaded| Panel::new(self, &loaded.panel))
    }

    /// All panels, by id.
    pub fn panels(&self) -> Vec<Panel> {
        self.0.panels.read().values().map(|loaded| Panel::new(self, &loaded.panel)).collect()
    }

    /// Stops offering a panel. Its state stays in the store, and calls under way finish.
    pub fn unload(&self, id: &str) {
        self.0.panels.write().remove(id);
        self.0.list_changes.send_replace(());
    }

    /// Pulses when a panel comes, goes or is edited, and when the lists of an upstream server change.
    pub fn follow_panels(&self) -> watch::Receiver<()> {
        self.0.list_changes.subscribe()
    }

    /// The file that a panel was loaded from.
    pub fn file_of(&self, id: &str) -> Option<PathBuf> {
        self.0.panels.read().get(id)?.file.as_deref().map(nexus_files::paths::absolute)
    }

    /// The limits within which its panels run.
    pub fn limits(&self) -> &reactor::Limits {
        &self.0.runtime.limits
    }

    /// The records that its store keeps beside panels' state.
    pub fn records(&self) -> &Records {
        &self.0.records
    }

    /// The counts of its calls.
    pub fn metrics(&self) -> &reactor::CallMetrics {
        &self.0.runtime.metrics
    }

    /// The memory that its requests share.
    pub fn request_budget(&self) -> &reactor::RequestBudget {
        &self.0.runtime.requests
    }

    /// The other MCP servers behind it.
    pub fn upstreams(&self) -> Option<&Arc<dyn crate::upstream::Upstreams>> {
        self.0.upstreams.as_ref()
    }

    /// Whether nodes with other homes may share its store.
    pub fn is_shared(&self) -> bool {
        self.0.ownership.home.is_some()
    }

    /// Whether it refuses handlers that declare no capabilities.
    pub fn is_strict(&self) -> bool {
        self.0.strict
    }

    /// The hosts and secrets that a loaded panel wants and lacks, each with the way to give it.
    pub fn missing_grants(&self, panel: &Panel) -> Vec<String> {
        self.0.access.missing(&panel.reactor().program())
    }

    /// The extensions that a program declares and the grants that it would have, each in a few words. `approved` are its
    /// hosts, if it comes through approval.
    pub fn describe_grants(&self, program: &Program, approved: Option<&[String]>) -> BTreeSet<String> {
        self.0.access.describe(program, approved)
    }

    /// Replaces the config's grants.
    pub fn set_configured_grants(&self, configured: BTreeMap<String, PanelSettings>) {
        self.0.access.configure(configured);
    }

    /// The secret that the operator has set for one of a panel's routes.
    pub fn route_secret(&self, program: &Program, path: &str) -> Result<String, MissingSecret> {
        self.0.access.route_secret(program, path)
    }

    /// Runs an agent's script, which reaches nothing but `tools`.
    pub async fn run_script(
        &self,
        code: &str,
        caller: &reactor::Caller,
        tools: Arc<dyn reactor::Extension>,
    ) -> Result<reactor::Outcome, reactor::CallError> {
        let store = Arc::new(nexus_store::MemoryStore::new(self.limits()));
        reactor::run_script(self.0.runtime.clone(), store, code, caller, tools).await
    }

    /// Keeps every panel and confined server from this address, at which the host itself listens.
    pub fn protect_address(&self, address: SocketAddr) {
        self.0.access.protect_address(address);
        self.0.upstreams.iter().for_each(|upstreams| upstreams.protect_address(address));
    }
}
