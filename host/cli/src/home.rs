//! Where the command keeps things, and the host that uses them.

use std::path::PathBuf;

use nexus_core::config::Config;
use nexus_core::{Host, HostBuilder};

use crate::arguments::Hosting;
use crate::terminal::Failed;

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

pub fn host(hosting: &Hosting) -> Result<Host, Failed> {
    let mut builder = Host::builder().strict(hosting.strict);
    builder = hosting.allow_net.iter().fold(builder, |builder, host| builder.allow_net(host));
    builder = hosting.allow_read.iter().fold(builder, HostBuilder::allow_read);
    builder = hosting.allow_write.iter().fold(builder, HostBuilder::allow_write);
    if let Some(cache) = dirs::cache_dir() {
        builder = builder.cache(cache.join("nexus"));
    }
    match folder() {
        Ok(home) => builder = nexus_core::with_home(builder, home, config()?, hosting.memory),
        Err(_) if hosting.memory => {}
        Err(failed) => return Err(failed),
    }
    Ok(builder.build()?)
}
