//! Where a user's things are kept, and the host that uses them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use nexus_approvals::{Pipeline, approved_servers};
use nexus_core::config::Config;
use nexus_core::grants::WayToGrant;
use nexus_core::{Host, HostBuilder};
use nexus_gateway::{Gateway, Servers, Settings, SignIns};
use nexus_store::{PostgresStore, Records, SqliteStore};

use crate::ServerError;

const MIN_ADMIN_TOKEN: usize = 16;

/// A user's folders and store.
#[derive(Clone)]
pub struct Home {
    /// A user may have none, and can then only keep things in memory.
    pub folder: Option<PathBuf>,
    /// Where machine code is kept.
    pub cache: Option<PathBuf>,
    /// The PostgreSQL database that stands in for the folder's own store.
    pub store_url: Option<String>,
}

/// How a command runs panels. Each but the last two is the flag of its name.
#[derive(Default)]
#[expect(missing_docs, reason = "`docs/reference/generated/commands.md` explains them")]
pub struct HostOptions {
    pub memory: bool,
    pub strict: bool,
    pub allow_net: Vec<String>,
    pub allow_read: Vec<PathBuf>,
    pub allow_write: Vec<PathBuf>,
    pub allow_mcp: Vec<String>,
    pub way_to_grant: Option<WayToGrant>,
    pub guarded_home: Option<PathBuf>,
}

/// What a command that runs panels works with.
pub struct Services {
    /// The host, which has no panel yet.
    pub host: Host,
    /// The other servers. There are none without a home.
    pub gateway: Option<Arc<Gateway>>,
    /// The config that both were set up with.
    pub config: Config,
}

impl Home {
    /// The home's folder.
    pub fn folder(&self) -> Result<&Path, ServerError> {
        self.folder.as_deref().ok_or(ServerError::NoHome)
    }

    /// Reads the config, and logs its warnings.
    pub fn config(&self) -> Result<Config, ServerError> {
        let config = self.folder.as_deref().map_or_else(|| Ok(Config::default()), Config::read)?;
        config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        Ok(config)
    }

    /// A host that keeps compiled code, and so far nothing else.
    pub fn host_builder(&self) -> HostBuilder {
        self.cache.iter().fold(Host::builder().page_tracking(true), HostBuilder::cache)
    }

    fn builder_with_store(&self) -> HostBuilder {
        self.store_url.iter().fold(self.host_builder(), HostBuilder::postgres)
    }

    /// Opens the store, and sets the gateway up. No server is started.
    pub async fn open(&self, options: &HostOptions) -> Result<Services, ServerError> {
        let (mut builder, config) = (self.builder_with_store().strict(options.strict), self.config()?);
        builder = options.allow_net.iter().fold(builder, |builder, host| builder.allow_net(host));
        builder = options.allow_read.iter().fold(builder, HostBuilder::allow_read);
        builder = options.allow_write.iter().fold(builder, HostBuilder::allow_write);
        builder = options.way_to_grant.into_iter().fold(builder, HostBuilder::way_to_grant);
        builder = options.guarded_home.clone().into_iter().fold(builder, HostBuilder::guard_home);
        if self.folder.is_none() && options.memory {
            return Ok(Services { host: builder.build()?, gateway: None, config });
        }
        let store = Arc::new(OnceLock::new());
        let gateway = Arc::new(self.gateway_with(store.clone())?);
        let builder = builder.home(self.folder()?.into(), config.clone(), options.memory);
        let host = builder.upstreams(gateway.clone(), &options.allow_mcp).build()?;
        if !options.memory {
            store.get_or_init(|| host.records().clone());
        }
        gateway.configure(&Self::servers(&config, host.records()).await?);
        Ok(Services { host, gateway: Some(gateway), config })
    }

    /// A gateway without servers, whose sign-ins are in these records.
    pub fn gateway(&self, records: Records) -> Result<Gateway, ServerError> {
        self.gateway_with(Arc::new(records.into()))
    }

    /// A host that keeps nothing makes no store, but must find a sign-in in one that a login makes later.
    fn gateway_with(&self, store: Arc<OnceLock<Records>>) -> Result<Gateway, ServerError> {
        let (home, folder, meanwhile) = (self.clone(), self.folder()?.to_owned(), Records::in_memory());
        let open = move || match store.get() {
            Some(records) => Ok(records.clone()),
            None if home.store_url.is_none() && !SqliteStore::exists(&folder) => Ok(meanwhile.clone()),
            None => {
                let records = home.records().map_err(|error| nexus_reactor::StoreError::Failed(error.to_string()))?;
                Ok(store.get_or_init(|| records).clone())
            }
        };
        Ok(Gateway::new(self.folder()?, self.cache.clone(), SignIns::new(open)))
    }

    /// The servers in the config, and those that were approved. Of two with one name, the config's counts.
    pub async fn servers(config: &Config, records: &Records) -> Result<BTreeMap<String, Settings>, ServerError> {
        let (Servers { servers, adjustments }, mut all) =
            (Servers::of(config)?, approved_servers::settings(records).await?);
        for (name, adjustment) in adjustments {
            match all.remove(&name) {
                Some(approved) => drop(all.insert(name, approved.adjusted(&adjustment))),
                None => tracing::warn!(
                    "[servers.{name}] is ignored: give it either `command` or `url`, or approve a server of that name"
                ),
            }
        }
        Ok(all.into_iter().chain(servers).collect())
    }

    /// The records of the store.
    pub fn records(&self) -> Result<Records, ServerError> {
        let limits = Config::read(self.folder()?)?.limits;
        Ok(Records(match &self.store_url {
            Some(url) => Arc::new(PostgresStore::open(url, &limits)?),
            None => Arc::new(SqliteStore::open(self.folder()?, &limits)?),
        }))
    }

    /// The same for a command that is no reason to make a store.
    pub fn records_if_any(&self) -> Result<Records, ServerError> {
        if self.store_url.is_some() || SqliteStore::exists(self.folder()?) {
            self.records()
        } else {
            Ok(Records::in_memory())
        }
    }

    /// The pipeline of a command that serves nothing.
    pub fn pipeline(&self) -> Result<Pipeline, ServerError> {
        self.config()?;
        let (home, folder) = (self.clone(), self.folder()?.to_owned());
        Ok(Pipeline::new(folder.clone(), self.records()?, move |config| {
            home.builder_with_store().home(folder.clone(), config.clone(), false).build()
        })
        .with_cache(self.cache.clone()))
    }

    /// The folder that is served when no other is named. It is made if need be.
    pub(crate) fn panels_folder(&self) -> Result<PathBuf, ServerError> {
        let path = self.folder()?.join("panels");
        match nexus_files::make_private_folder(&path) {
            Ok(()) => Ok(path),
            Err(error) => Err(ServerError::File { verb: "make", path, error }),
        }
    }

    /// `$NEXUS_ADMIN_TOKEN`, or else the one in the home. There is none if that cannot be had, and the panels are still served.
    pub(crate) fn admin_token(&self) -> Result<Option<String>, ServerError> {
        let (token, place) = match std::env::var("NEXUS_ADMIN_TOKEN").ok().filter(|token| !token.trim().is_empty()) {
            Some(token) => (Some(token.trim().to_owned()), "NEXUS_ADMIN_TOKEN"),
            None => (
                self.stored_admin_token().inspect_err(|error| tracing::error!("{error}")).ok(),
                "admin-token in the home",
            ),
        };
        if token.as_ref().is_some_and(|token| token.chars().count() < MIN_ADMIN_TOKEN) {
            return Err(ServerError::ShortAdminToken { place, least: MIN_ADMIN_TOKEN });
        }
        Ok(token)
    }

    /// It is made when it is first needed.
    fn stored_admin_token(&self) -> Result<String, ServerError> {
        let path = self.folder()?.join("admin-token");
        if !path.exists() {
            nexus_files::create_private(&path, format!("{}\n", nexus_net::secrets::random_token()?).as_bytes())?;
        }
        match nexus_files::read_text(&path) {
            Ok(Some(token)) if !token.trim().is_empty() => Ok(token.trim().into()),
            Ok(_) => Err(ServerError::EmptyAdminToken(path)),
            Err(error) => Err(ServerError::File { verb: "read", path, error }),
        }
    }
}
