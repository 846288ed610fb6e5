//! The home that the environment and the command line name.

use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use nexus_server::{Home, HostOptions};

use crate::arguments::Hosting;
use crate::terminal::Failed;

/// Who works at the command line, in the audit log.
pub const OPERATOR: &str = "cli";

static STORE_FLAG: OnceLock<String> = OnceLock::new();

/// Like the home, the store is the same for all that a command does.
pub fn choose_store(url: Option<String>) {
    url.into_iter().for_each(|url| drop(STORE_FLAG.set(url)));
}

pub fn home() -> &'static Home {
    static HOME: LazyLock<Home> = LazyLock::new(|| {
        let named = std::env::var_os("NEXUS_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
        let store_variable = || std::env::var("NEXUS_STORE").ok().filter(|url| !url.trim().is_empty());
        Home {
            folder: named.or_else(|| Some(dirs::data_dir()?.join("nexus"))),
            cache: dirs::cache_dir().map(|cache| cache.join("nexus")),
            store_url: STORE_FLAG.get().cloned().or_else(store_variable),
        }
    });
    &HOME
}

pub fn host_options(hosting: &Hosting) -> Result<HostOptions, Failed> {
    if hosting.memory && STORE_FLAG.get().is_some() {
        return Err(Failed::Usage(
            "--memory keeps nothing, and --store says where to keep it; give one of them".into(),
        ));
    }
    Ok(HostOptions {
        memory: hosting.memory,
        strict: hosting.strict,
        allow_net: hosting.allow_net.clone(),
        allow_read: hosting.allow_read.clone(),
        allow_write: hosting.allow_write.clone(),
        allow_mcp: hosting.allow_mcp.clone(),
        ..HostOptions::default()
    })
}
