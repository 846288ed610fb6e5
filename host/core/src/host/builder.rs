//! Setting up a host.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use nexus_net::InvalidHost;
use nexus_reactor::{Limits, Runtime, Sandbox, Store, StoreError};
use nexus_store::{MemoryStore, Records};
use parking_lot::RwLock;
use tokio::sync::watch;

use super::Shared;
use crate::config::{Config, PanelSettings, RouteSettings};
use crate::extensions::{self, Custom};
use crate::grants::{Access, WayToGrant};
use crate::ownership::Ownership;
use crate::upstream::Upstreams;
use crate::{BuildError, Extension, Host};

/// The rare options of a [`Host`].
#[derive(Default)]
#[must_use]
pub struct HostBuilder {
    limits: Limits,
    cache: Option<PathBuf>,
    strict: bool,
    tracks_pages: bool,
    home: Option<PathBuf>,
    other_home: Option<PathBuf>,
    is_durable: bool,
    #[cfg(feature = "postgres")]
    postgres: Option<String>,
    hosts: Vec<String>,
    for_all: PanelSettings,
    way_to_grant: Option<WayToGrant>,
    configured: BTreeMap<String, PanelSettings>,
    extensions: BTreeMap<String, Arc<dyn nexus_reactor::Extension>>,
    upstreams: Option<Arc<dyn Upstreams>>,
}

/// Where a host keeps things. What is missing is kept in memory.
#[derive(Default)]
struct Storage {
    store: Option<Arc<dyn Store>>,
    records: Option<Records>,
    ownership: Ownership,
}

impl HostBuilder {
    /// Makes the host use a home and its config, as the command does. With `in_memory`, state is not kept there.
    pub fn home(self, home: PathBuf, config: Config, in_memory: bool) -> Self {
        Self { home: Some(home), is_durable: !in_memory, ..self.config(config) }
    }

    /// Takes the limits and the panels' settings from a config, and uses no home.
    pub fn config(self, config: Config) -> Self {
        Self { limits: config.limits, configured: config.panels, ..self }
    }

    /// Puts other servers behind the host, and lets every panel call those in `granted`.
    pub fn upstreams(mut self, upstreams: Arc<dyn Upstreams>, granted: &[String]) -> Self {
        self.for_all.allow_mcp = granted.into();
        Self { upstreams: Some(upstreams), ..self }
    }

    /// Replaces the default limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Keeps machine code in this folder, which saves a few seconds at each later start. Only the user who runs the
    /// host may be able to write there.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Restores only the pages that a call wrote, which are learnt from their `SIGSEGV`.
    pub fn page_tracking(self, tracks_pages: bool) -> Self {
        Self { tracks_pages, ..self }
    }

    /// Refuses handlers that declare no capabilities.
    pub fn strict(self, strict: bool) -> Self {
        Self { strict, ..self }
    }

    /// Keeps state in this folder, which any number of processes may share. Otherwise it is kept in memory.
    #[cfg(feature = "sqlite")]
    pub fn sqlite(self, home: impl Into<PathBuf>) -> Self {
        Self { home: Some(home.into()), is_durable: true, ..self }
    }

    /// Keeps state in the PostgreSQL database at this URL, which any number of machines may share. It is contacted, and
    /// its schema `nexus` is made or migrated, when the first panel loads.
    #[cfg(feature = "postgres")]
    pub fn postgres(self, url: impl Into<String>) -> Self {
        Self { postgres: Some(url.into()), is_durable: true, ..self }
    }

    /// Offers an extension to the panels that declare `<Extension name="NAME"/>`. It replaces a built-in one of
    /// that name.
    pub fn extension(self, name: &str, extension: Extension) -> Self {
        self.untyped_extension(name, Custom(extension))
    }

    /// The same for one that takes its arguments as a list of JSON values.
    pub fn untyped_extension(mut self, name: &str, extension: impl nexus_reactor::Extension) -> Self {
        self.extensions.insert(name.into(), Arc::new(extension));
        self
    }

    /// Lets every panel reach `HOST[:PORT]` with `nexus.http`. `*.example.com` covers the names under it.
    #[cfg(feature = "http")]
    pub fn allow_net(mut self, host: &str) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Lets every panel read in this folder with `nexus.fs`.
    pub fn allow_read(mut self, folder: impl Into<PathBuf>) -> Self {
        self.for_all.allow_read.push(folder.into());
        self
    }

    /// Lets every panel write and remove in this folder with `nexus.fs`. It does not let them read.
    pub fn allow_write(mut self, folder: impl Into<PathBuf>) -> Self {
        self.for_all.allow_write.push(folder.into());
        self
    }

    /// Keeps every grant from the user's Nexus home, where that is not this host's own.
    pub fn guard_home(self, home: PathBuf) -> Self {
        Self { other_home: Some(home), ..self }
    }

    /// Replaces the advice in a denial.
    pub fn way_to_grant(self, way_to_grant: WayToGrant) -> Self {
        Self { way_to_grant: Some(way_to_grant), ..self }
    }

    /// Sets the secret of the panel's routes that have this `path` and a `verify`.
    pub fn route_secret(mut self, panel: &str, path: &str, secret: &str) -> Self {
        self.configured
            .entry(panel.into())
            .or_default()
            .routes
            .insert(path.into(), RouteSettings { secret: secret.into() });
        self
    }

    /// Opens the store. With a cache, the engine starts to load in the background; otherwise at the first call.
    pub fn build(mut self) -> Result<Host, BuildError> {
        self.limits.check().map_err(|error| BuildError::Limit(error.to_string()))?;
        self.for_all.allow_net = self
            .hosts
            .iter()
            .map(|host| host.parse())
            .collect::<Result<_, _>>()
            .map_err(|error: InvalidHost| BuildError::Grant(error.to_string()))?;
        for folder in self.for_all.allow_read.iter_mut().chain(&mut self.for_all.allow_write) {
            let real = folder.canonicalize().ok().filter(|real| real.is_dir());
            *folder = real.ok_or_else(|| {
                BuildError::Grant(format!(
                    "{} cannot be granted, as it is not a folder; make it first",
                    folder.display()
                ))
            })?;
        }
        let sandbox = Runtime::sandbox(&self.limits, self.cache.clone(), self.tracks_pages);
        if self.cache.is_some() {
            sandbox.preload();
        }
        let backing = self.open_store().map_err(|error| BuildError::Store(error.to_string()))?;
        Ok(self.assemble(sandbox, backing))
    }

    /// A host with nothing that could fail to be set up.
    pub(crate) fn plain(self) -> Host {
        let sandbox = Runtime::sandbox(&self.limits, None, false);
        self.assemble(sandbox, Storage::default())
    }

    /// A host that keeps state in memory still opens its home's store: that must not be a way to another panel's grants.
    fn open_store(&self) -> Result<Storage, StoreError> {
        #[cfg(feature = "postgres")]
        if let Some(url) = &self.postgres {
            let store = nexus_store::PostgresStore::open(url, &self.limits)?;
            return Ok(self.backed_by(store, Some(self.home.clone().unwrap_or_default())));
        }
        #[cfg(feature = "sqlite")]
        if let Some(home) = &self.home
            && (self.is_durable || !self.configured.is_empty() || nexus_store::SqliteStore::exists(home))
        {
            return Ok(self.backed_by(nexus_store::SqliteStore::open(home, &self.limits)?, None));
        }
        match self.is_durable {
            true => Err(StoreError::Failed("keeping state needs the feature `sqlite`".into())),
            false => Ok(Storage::default()),
        }
    }

    #[cfg(any(feature = "postgres", feature = "sqlite"))]
    fn backed_by(&self, store: impl Store + nexus_store::RecordStore, home: Option<PathBuf>) -> Storage {
        let store = Arc::new(store);
        let records = Some(Records(store.clone()));
        let ownership = Ownership { owners: records.clone(), is_in_memory: !self.is_durable, home };
        Storage { records, store: self.is_durable.then_some(store), ownership }
    }

    fn assemble(self, sandbox: Sandbox, Storage { store, records, ownership }: Storage) -> Host {
        let region = |PanelSettings { locale, time_zone, .. }: PanelSettings| nexus_reactor::RegionSettings {
            locale,
            time_zone,
        };
        let regions = self.configured.iter().map(|(id, grants)| (id.clone(), region(grants.clone()))).collect();
        let mut access = Access::new(self.for_all, self.configured);
        access.way_to_grant = self.way_to_grant;
        let access = Arc::new(access);
        self.home.iter().chain(&self.other_home).for_each(|home| access.paths.guard_home(home));
        self.cache.iter().for_each(|cache| access.paths.guard(cache));
        let mut extensions = extensions::built_in(&access, self.upstreams.as_ref());
        extensions.extend(self.extensions);
        let store = store.unwrap_or_else(|| Arc::new(MemoryStore::new(&self.limits)));
        let mut runtime = Runtime::new(self.limits, sandbox, store, extensions, crate::mcp::Mcp);
        runtime.regions = regions;
        let (panels, list_changes) = (
            RwLock::default(),
            self.upstreams.as_ref().map_or_else(watch::Sender::default, |upstreams| upstreams.list_changes()),
        );
        #[cfg(feature = "sqlite")]
        let unopened_home = self.home.filter(|_| records.is_none());
        let records = records.unwrap_or_else(Records::in_memory);
        Host(Arc::new(Shared {
            runtime: runtime.into(),
            records,
            #[cfg(feature = "sqlite")]
            unopened_home,
            strict: self.strict,
            panels,
            list_changes,
            schedulers: watch::Sender::default(),
            startup: watch::Sender::default(),
            access,
            ownership,
            upstreams: self.upstreams,
        }))
    }
}
