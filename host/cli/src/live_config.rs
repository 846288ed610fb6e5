//! Keeps a running server in step with `config.toml`.

use std::sync::Arc;
use std::time::Duration;

use nexus_core::config::{Config, ConfigError};
use nexus_core::{Host, grants};
use nexus_gateway::{Gateway, Servers};
use tokio::time::sleep;

/// The file is small, and reading it works on every file system and with every way of saving.
const POLL: Duration = Duration::from_millis(250);
/// An editor may empty the file before it writes it, which must not stop every server.
const SETTLE: Duration = Duration::from_millis(60);

/// Only a workspace starts servers in order to list them.
pub async fn follow(host: Host, gateway: Arc<Gateway>, mut config: Config, is_workspace: bool) {
    let home = config.path.parent().map(ToOwned::to_owned).unwrap_or_default();
    let read = || std::fs::read(Config::path(&home)).ok();
    let mut seen = None;
    loop {
        let bytes = read();
        if seen.as_ref() == Some(&bytes) {
            sleep(POLL).await;
            continue;
        }
        if seen.is_some() {
            sleep(SETTLE).await;
            if read() != bytes {
                continue;
            }
        }
        seen = Some(bytes);
        match Config::read(&home).and_then(|new| apply(&host, &gateway, &config, new)) {
            Ok(new) => config = new,
            Err(error) => tracing::error!("{error}; the config as it was before stays in force"),
        }
        if is_workspace {
            gateway.serve();
        }
    }
}

fn apply(host: &Host, gateway: &Gateway, old: &Config, new: Config) -> Result<Config, ConfigError> {
    let Servers { servers } = Servers::of(&new)?;
    for name in servers.keys().filter(|name| host.panel(name).is_some()) {
        tracing::warn!("the server `{name}` is not listed, because a panel has that id; rename one of them");
    }
    if new.text != old.text {
        new.warnings
            .iter()
            .filter(|warning| !old.warnings.contains(warning))
            .for_each(|warning| tracing::warn!("{warning}"));
        gateway.configure(&servers);
        if !grants::reconfigure(host, new.panels.clone()) {
            tracing::warn!("with --memory, the first grants under [panels] take effect at the next start");
        }
        if new.limits != old.limits {
            tracing::warn!("the changes under [limits] take effect at the next start");
        }
    }
    Ok(new)
}
