//! The set of panels that are loaded, and what they share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nexus_reactor::{self as reactor, CallError, Program, Runtime};
use parking_lot::RwLock;
use tokio::sync::watch;

use crate::authorship::Authorship;
use crate::grants::Access;
use crate::ownership::{Claim, File, Ownership};
use crate::records::Records;
use crate::{Findings, HostBuilder, LoadError, Panel, source};

/// Loads panels, and holds the sandbox and the store that they share. Clones are the same host.
///
/// Its methods need a Tokio runtime with the time driver on. It prints nothing, opens no port, and touches no folder
/// that it was not given.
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
    pub listing: watch::Sender<()>,
    pub access: Arc<Access>,
    pub ownership: Ownership,
    pub relay: Option<Arc<dyn crate::relay::Relay>>,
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

/// Pulses when a panel comes, goes or is edited.
pub fn follow_panels(host: &Host) -> watch::Receiver<()> {
    host.0.listing.subscribe()
}

/// The limits within which a host's panels run.
pub fn limits(host: &Host) -> &reactor::Limits {
    &host.0.runtime.limits
}

/// The records of a host's store.
pub fn records(host: &Host) -> &Records {
    &host.0.records
}

/// The file that a panel was loaded from.
pub fn file_of(host: &Host, id: &str) -> Option<PathBuf> {
    host.0.panels.read().get(id)?.file.as_deref().map(crate::paths::absolute)
}

/// Whether nodes with other homes may share a host's store.
pub fn is_shared(host: &Host) -> bool {
    host.0.ownership.home.is_some()
}

/// The counts of a host's calls.
pub fn meter(host: &Host) -> &reactor::Meter {
    &host.0.runtime.meter
}

/// Whether a host refuses handlers that declare no capabilities.
pub fn is_strict(host: &Host) -> bool {
    host.0.strict
}

/// Whether a panel that took this id would find stored state or grants.
pub async fn has_past(host: &Host, id: &str) -> Result<bool, CallError> {
    let instance = reactor::InstanceId { panel: id.into(), instance: "".into() };
    Ok(host.0.ownership.has_owner(id).await?
        || host.0.access.has_grants(id)
        || host.0.runtime.store.load(&instance, Arc::default()).await?.version > 0)
}

/// Fails as loading this approved source from this file would. It stores nothing, and serves nothing.
pub async fn try_loading(host: &Host, text: &str, file: &Path) -> Result<(), LoadError> {
    let program = valid(source::check(text.as_bytes(), file, host.0.strict, limits(host)))?;
    // Where homes share a store, each puts the source into its own file for that id.
    if !is_shared(host) {
        host.0.ownership.judge(&host.claim(&program, file, false, true)).await?;
    }
    let loaded = host.panel(program.id());
    match &loaded {
        Some(panel) => crate::reactor(panel).state_effects(&program).await.map(drop)?,
        None => reactor::Panel::new(host.0.runtime.clone(), program).verify().await?,
    }
    Ok(())
}

/// The memory that a host's requests share.
pub fn request_budget(host: &Host) -> &reactor::RequestBudget {
    &host.0.runtime.requests
}

/// How a file is loaded.
#[derive(Clone, Copy, Debug, Default)]
pub struct Admission {
    /// Take the stored state over, even from another file that still exists.
    pub adopt: bool,
    /// Load it even if the stored state does not fit, so that the state can be exported or replaced.
    pub despite_state: bool,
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

    /// Loads a panel from its NXML, or from the bytes of a built panel. Without an `id` attribute, its id is `panel`.
    ///
    /// Loading the same text again gives the same panel. To edit one, use [`Panel::reload`].
    pub async fn load(&self, nxml: impl AsRef<[u8]>) -> Result<Panel, LoadError> {
        self.admit(self.check_text(nxml.as_ref(), "panel")?, None, Admission::default()).await
    }

    /// Loads a panel from a file. A store on disk remembers the file, and refuses its state to a different panel.
    pub async fn load_file(&self, path: impl AsRef<Path>) -> Result<Panel, LoadError> {
        let path = path.as_ref();
        let limits = &self.0.runtime.limits;
        let program = valid(source::check(&source::read(path, limits)?, path, self.0.strict, limits))?;
        self.admit(program, Some(path), Admission::default()).await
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
        self.0.listing.send_replace(());
    }

    pub(crate) fn check_text(&self, bytes: &[u8], name: &str) -> Result<Program, LoadError> {
        valid(source::check_text(bytes, name, self.0.strict, &self.0.runtime.limits))
    }

    pub(crate) async fn admit(
        &self,
        program: Program,
        file: Option<&Path>,
        admission: Admission,
    ) -> Result<Panel, LoadError> {
        let (id, hash) = (program.id().to_owned(), program.hash.clone());
        let existing = |loaded: &Loaded| match loaded.panel.program().hash == hash && loaded.file.as_deref() == file {
            true => Ok(Panel::new(self, &loaded.panel)),
            false => Err(LoadError::IdInUse { id: id.clone(), by: loaded.file.clone() }),
        };
        if let Some(loaded) = self.0.panels.read().get(&id) {
            return existing(loaded);
        }
        let panel = reactor::Panel::new(self.0.runtime.clone(), program);
        let verify = async { if admission.despite_state { Ok(()) } else { panel.verify().await } };
        self.as_owner(&panel.program(), file, admission.adopt, verify).await?;
        let admitted =
            existing(self.0.panels.write().entry(id.clone()).or_insert(Loaded { panel, file: file.map(Into::into) }));
        admitted.iter().for_each(|panel| crate::switches::follow(self, crate::reactor(panel)));
        self.0.listing.send_replace(());
        admitted
    }

    /// A host that keeps nothing may have started before its home had a store.
    async fn authorship(&self, hash: &str) -> Result<Option<Authorship>, reactor::StoreError> {
        #[cfg(feature = "sqlite")]
        if let Some(home) = self.0.unopened_home.as_ref().filter(|home| crate::store::SqliteStore::exists(home)) {
            return Records(Arc::new(crate::store::SqliteStore::open(home, &self.0.runtime.limits)?)).get(hash).await;
        }
        self.0.records.get(hash).await
    }

    fn claim<'a>(&'a self, program: &'a Program, file: &Path, adopts: bool, is_approved: bool) -> Claim<'a> {
        let (id, limits) = (program.id(), &self.0.runtime.limits);
        Claim {
            id,
            file: File::new(file, program),
            adopts,
            is_approved,
            has_grants: self.0.access.has_grants(id),
            limits,
        }
    }

    /// Runs `verify` if the file may use the state under its id, and then records its standing.
    pub(crate) async fn as_owner(
        &self,
        program: &Program,
        file: Option<&Path>,
        adopt: bool,
        verify: impl Future<Output = Result<(), CallError>>,
    ) -> Result<(), LoadError> {
        let authorship = self.authorship(&program.hash).await.map_err(CallError::from)?;
        let is_trusted = match file {
            Some(file) => {
                self.0.ownership.claim(&self.claim(program, file, adopt, authorship.is_some()), verify).await?
            }
            None => verify.await.map(|()| true)?,
        };
        if let Some(Authorship { hosts, .. }) = authorship {
            self.0.access.confine(&program.hash, &hosts);
        }
        self.0.access.admit(program, file, is_trusted);
        Ok(())
    }
}

fn valid((program, findings): (Option<Program>, Findings)) -> Result<Program, LoadError> {
    program.ok_or(LoadError::Invalid(findings))
}
