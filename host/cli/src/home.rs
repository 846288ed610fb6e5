//! Where the command keeps things, and the host that uses them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use nexus_core::config::Config;
use nexus_core::records::Records;
use nexus_core::store::{PostgresStore, SqliteStore};
use nexus_core::{Host, HostBuilder, files, secrets};
use nexus_discovery::{Pipeline, approved};
use nexus_gateway::{Gateway, Servers, Settings};

use crate::arguments::Hosting;
use crate::terminal::Failed;

/// Who works at the command line, in the audit log.
pub const OPERATOR: &str = "cli";

const MIN_ADMIN_TOKEN: usize = 16;

static STORE_URL: OnceLock<String> = OnceLock::new();

/// Like the home, the store is the same for all that a command does.
pub fn choose_store(url: Option<String>) {
    url.into_iter().for_each(|url| drop(STORE_URL.set(url)));
}

pub fn store_url() -> Option<String> {
    STORE_URL.get().cloned().or_else(|| std::env::var("NEXUS_STORE").ok().filter(|url| !url.trim().is_empty()))
}

pub fn folder() -> Result<PathBuf, Failed> {
    let named = std::env::var_os("NEXUS_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    named
        .or_else(|| Some(dirs::data_dir()?.join("nexus")))
        .ok_or_else(|| "this user has no data folder; set NEXUS_HOME".into())
}

pub fn config() -> Result<Config, Failed> {
    let config = folder().map_or_else(|_| Ok(Config::default()), |home| Config::read(&home))?;
    config.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    Ok(config)
}

/// A host that keeps compiled code, and so far nothing else.
pub fn builder() -> HostBuilder {
    dirs::cache_dir().into_iter().fold(Host::builder(), |builder, cache| builder.cache(cache.join("nexus")))
}

/// The host of a command that runs panels.
pub struct Home {
    pub host: Host,
    /// There is none without a home.
    pub gateway: Option<Arc<Gateway>>,
    pub config: Config,
}

impl Home {
    pub async fn open(hosting: &Hosting) -> Result<Self, Failed> {
        let (mut builder, config) = (builder().strict(hosting.strict), config()?);
        builder = hosting.allow_net.iter().fold(builder, |builder, host| builder.allow_net(host));
        builder = hosting.allow_read.iter().fold(builder, HostBuilder::allow_read);
        builder = hosting.allow_write.iter().fold(builder, HostBuilder::allow_write);
        if hosting.memory && STORE_URL.get().is_some() {
            return Err(Failed::Usage(
                "--memory keeps nothing, and --store says where to keep it; give one of them".into(),
            ));
        }
        builder = store_url().into_iter().fold(builder, HostBuilder::postgres);
        let gateway = match folder() {
            Ok(home) => {
                let gateway = Arc::new(Gateway::new(&home));
                builder = nexus_core::with_home(builder, home, config.clone(), hosting.memory);
                builder = nexus_core::with_relay(builder, gateway.clone(), &hosting.allow_mcp);
                Some(gateway)
            }
            Err(_) if hosting.memory => None,
            Err(failed) => return Err(failed),
        };
        let host = builder.build()?;
        if let Some(gateway) = &gateway {
            gateway.configure(&servers(&config, nexus_core::records(&host)).await?);
        }
        Ok(Self { host, gateway, config })
    }
}

/// The servers in the config, and those that were approved. Of two with one name, the config's counts.
pub async fn servers(config: &Config, records: &Records) -> Result<BTreeMap<String, Settings>, Failed> {
    let (Servers { servers, adjustments }, mut all) = (Servers::of(config)?, approved::settings(records).await?);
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
pub async fn records() -> Result<Records, Failed> {
    let home = folder()?;
    let limits = Config::read(&home)?.limits;
    Ok(Records(match store_url() {
        Some(url) => Arc::new(PostgresStore::open(&url, &limits)?),
        None => Arc::new(SqliteStore::open(&home, &limits)?),
    }))
}

/// The same for a command that is no reason to make a store.
pub async fn records_if_any() -> Result<Records, Failed> {
    if store_url().is_some() || SqliteStore::exists(&folder()?) { records().await } else { Ok(Records::in_memory()) }
}

pub async fn pipeline() -> Result<Pipeline, Failed> {
    config()?;
    let home = folder()?;
    Ok(nexus_discovery::with_store(home.clone(), records().await?, move |config| {
        let builder = store_url().into_iter().fold(builder(), HostBuilder::postgres);
        nexus_core::with_home(builder, home.clone(), config.clone(), false).build()
    }))
}

/// `$NEXUS_ADMIN_TOKEN`, or else the one in the home. There is none if that cannot be had, and the panels are still served.
pub fn admin_token() -> Result<Option<String>, Failed> {
    let (token, place) = match std::env::var("NEXUS_ADMIN_TOKEN").ok().filter(|token| !token.trim().is_empty()) {
        Some(token) => (Some(token.trim().to_owned()), "NEXUS_ADMIN_TOKEN"),
        None => (stored_admin_token().map_err(Failed::report).ok(), "admin-token in the home"),
    };
    if token.as_ref().is_some_and(|token| token.chars().count() < MIN_ADMIN_TOKEN) {
        return Err(format!("{place} has under {MIN_ADMIN_TOKEN} characters, and could be guessed; make it longer, or remove it and one is made").into());
    }
    Ok(token)
}

/// It is made when it is first needed.
fn stored_admin_token() -> Result<String, Failed> {
    let path = folder()?.join("admin-token");
    if !path.exists() {
        files::create_private(&path, format!("{}\n", secrets::random_token()?).as_bytes())?;
    }
    let token = files::read_text(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let token = token.map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
    token.ok_or_else(|| format!("{} is empty; remove it, and a new token is made", path.display()).into())
}
