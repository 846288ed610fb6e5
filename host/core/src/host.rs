//! The set of panels that are loaded, and what they share.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nexus_reactor::{self as reactor, CallError, Limits, Program, Runtime, Sandbox, Store};
use parking_lot::RwLock;
use tokio::sync::watch;

use crate::ownership::{self, Owners};
use crate::store::MemoryStore;
use crate::{BuildError, LoadError, Panel, source};

/// Loads panels, and holds the sandbox and the store that they share. Clones are the same host.
///
/// Its methods need a Tokio runtime with the time driver on. It prints nothing, opens no port, and touches no folder
/// that it was not given.
#[derive(Clone)]
pub struct Host(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub runtime: Arc<Runtime>,
    pub strict: bool,
    pub panels: RwLock<BTreeMap<String, Loaded>>,
    /// Pulses when a panel comes, goes or is edited.
    pub listing: watch::Sender<()>,
    owners: Option<Arc<dyn Owners>>,
}

pub(crate) struct Loaded {
    pub panel: reactor::Panel,
    pub file: Option<PathBuf>,
}

/// The rare options of a [`Host`].
#[derive(Default)]
#[must_use]
pub struct HostBuilder {
    limits: Limits,
    cache: Option<PathBuf>,
    strict: bool,
    #[cfg(feature = "sqlite")]
    home: Option<PathBuf>,
}

impl HostBuilder {
    /// Replaces the default limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Keeps the engine's machine code in this folder, which saves a few seconds at each later start. Only the user
    /// who runs the host may be able to write there.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Refuses handlers that declare no capabilities.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Keeps state in this folder, which any number of processes may share. Otherwise it is kept in memory.
    #[cfg(feature = "sqlite")]
    pub fn sqlite(self, home: impl Into<PathBuf>) -> Self {
        Self { home: Some(home.into()), ..self }
    }

    /// Opens the store. With a cache, the engine starts to load in the background; otherwise at the first call.
    pub fn build(self) -> Result<Host, BuildError> {
        self.limits.check().map_err(|error| BuildError::Limit(error.to_string()))?;
        let sandbox = Runtime::sandbox(&self.limits, self.cache.clone());
        if self.cache.is_some() {
            sandbox.preload();
        }
        #[cfg(feature = "sqlite")]
        if let Some(home) = &self.home {
            let store = crate::store::SqliteStore::open(home, &self.limits);
            let store = Arc::new(store.map_err(|error| BuildError::Store(error.to_string()))?);
            return Ok(self.on(sandbox, store.clone(), Some(store)));
        }
        Ok(self.in_memory(sandbox))
    }

    fn in_memory(self, sandbox: Sandbox) -> Host {
        let store = Arc::new(MemoryStore::new(&self.limits));
        self.on(sandbox, store, None)
    }

    fn on(self, sandbox: Sandbox, store: Arc<dyn Store>, owners: Option<Arc<dyn Owners>>) -> Host {
        let runtime = Arc::new(Runtime::new(self.limits, sandbox, store, HashMap::new()));
        let (panels, listing) = (RwLock::default(), watch::Sender::new(()));
        Host(Arc::new(Shared { runtime, strict: self.strict, panels, listing, owners }))
    }
}

impl Default for Host {
    fn default() -> Self {
        Self::new()
    }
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
        Self::builder().in_memory(Runtime::sandbox(&Limits::default(), None))
    }

    /// Starts to configure a host.
    pub fn builder() -> HostBuilder {
        HostBuilder::default()
    }

    /// Loads a panel from its NXML. Without an `id` attribute, its id is `panel`.
    ///
    /// Loading the same text again gives the same panel. To edit one, use [`Panel::reload`].
    pub async fn load(&self, nxml: impl AsRef<[u8]>) -> Result<Panel, LoadError> {
        self.admit(self.check(nxml.as_ref(), Path::new("panel"))?, None, Admission::default()).await
    }

    /// Loads a panel from a file. A store on disk remembers the file, and refuses its state to a different panel.
    pub async fn load_file(&self, path: impl AsRef<Path>) -> Result<Panel, LoadError> {
        let path = path.as_ref();
        let program = self.check(&source::read(path, &self.0.runtime.limits)?, path)?;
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

    pub(crate) fn find(&self, id: &str) -> Result<Panel, CallError> {
        self.panel(id).ok_or_else(|| reactor::not_found("panel", id, self.0.panels.read().keys().map(String::as_str)))
    }

    pub(crate) fn check(&self, bytes: &[u8], path: &Path) -> Result<Program, LoadError> {
        let (program, findings) = source::check(bytes, path, self.0.strict, &self.0.runtime.limits);
        program.ok_or(LoadError::Invalid(findings))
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
        self.0.listing.send_replace(());
        admitted
    }

    /// Runs `verify` if the file may use the state under its id, and then records the owner. A file that fails to
    /// load takes nothing over.
    pub(crate) async fn as_owner(
        &self,
        program: &Program,
        file: Option<&Path>,
        adopt: bool,
        verify: impl Future<Output = Result<(), CallError>>,
    ) -> Result<(), LoadError> {
        let (Some(owners), Some(file)) = (&self.0.owners, file) else { return Ok(verify.await?) };
        let mut verify = Some(verify);
        loop {
            let current = owners.owner(program.id()).await.map_err(CallError::from)?;
            let successor = ownership::successor(current.as_ref(), file, program, adopt, &self.0.runtime.limits)?;
            if let Some(verify) = verify.take() {
                verify.await?;
            }
            let Some(successor) = successor else { return Ok(()) };
            if owners.replace_owner(program.id(), current, successor).await.map_err(CallError::from)? {
                return Ok(());
            }
        }
    }
}
