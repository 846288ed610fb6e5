//! Keeps a running server in step with `config.toml`, and with the servers that are approved.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use nexus_approvals::approved_servers;
use nexus_core::Host;
use nexus_core::config::Config;
use nexus_gateway::Gateway;
use serde_json::Value as Json;
use tokio::time::sleep;

use crate::ServerError;
use crate::home::Home;

/// The file is small, and reading it works on every file system and with every way of saving.
const POLL: Duration = Duration::from_millis(250);
/// An editor may empty the file before it writes it, which must not stop every server.
const SETTLE: Duration = Duration::from_millis(60);

/// Only a workspace starts servers in order to list them.
pub async fn follow(host: Host, gateway: Arc<Gateway>, mut config: Config, is_workspace: bool) {
    let home = config.path.parent().map(ToOwned::to_owned).unwrap_or_default();
    let read = || std::fs::read(Config::path(&home)).ok();
    let (mut seen, mut generation, mut has_failed) = (None, None, false);
    loop {
        let (bytes, approved) = (read(), approved_servers::generation(host.records()).await.ok().or(generation));
        let is_edited = seen.as_ref() != Some(&bytes);
        if !is_edited && approved == generation && !has_failed {
            sleep(POLL).await;
            continue;
        }
        if is_edited && seen.is_some() {
            sleep(SETTLE).await;
            if read() != bytes {
                continue;
            }
        }
        if is_edited {
            match Config::read(&home).and_then(|new| nexus_gateway::Servers::of(&new).map(|_| new)) {
                Ok(new) => config = apply(&host, &config, new),
                Err(error) => tracing::error!("{error}; the config as it was before stays in force"),
            }
        }
        (seen, generation) = (Some(bytes), approved);
        // The store may be away, so what fails is tried again.
        let failed = configure(&host, &gateway, &config).await.err();
        let was_reported = std::mem::replace(&mut has_failed, failed.is_some());
        if let Some(failed) = failed {
            if !was_reported {
                tracing::error!("{failed}");
            }
            sleep(POLL).await;
        }
        if is_workspace {
            gateway.serve();
        }
    }
}

async fn configure(host: &Host, gateway: &Gateway, config: &Config) -> Result<(), ServerError> {
    let servers = Home::servers(config, host.records()).await?;
    for name in servers.keys().filter(|name| host.panel(name).is_some()) {
        tracing::warn!("the server `{name}` is not listed, because a panel has that id; rename one of them");
    }
    gateway.configure(&servers);
    Ok(())
}

fn apply(host: &Host, old: &Config, new: Config) -> Config {
    new.warnings
        .iter()
        .filter(|warning| !old.warnings.contains(warning))
        .for_each(|warning| tracing::warn!("{warning}"));
    host.set_configured_grants(new.panels.clone());
    for setting in needing_restart(old, &new) {
        tracing::warn!("the changes {setting} take effect at the next start");
    }
    new
}

/// Where the two differ in what is read only once.
fn needing_restart(old: &Config, new: &Config) -> Vec<String> {
    let [before, after] = [old, new].map(|config| config.tables::<Json>().unwrap_or_default());
    let tables = ["http", "oauth"].into_iter().filter(|name| before[*name] != after[*name]);
    let tables = tables.chain((new.limits != old.limits).then_some("limits"));
    let mut changed = Vec::from_iter(tables.map(|name| format!("under [{name}]")));
    for id in BTreeSet::from_iter(old.panels.keys().chain(new.panels.keys())) {
        for key in ["locale", "time_zone"] {
            if before["panels"][id][key] != after["panels"][id][key] {
                changed.push(format!("to `{key}` under [panels.{id}]"));
            }
        }
    }
    changed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_that_need_a_restart_are_named() {
        let config = |text: &str| Config::of_text(std::path::Path::new("home"), text).unwrap();
        let old = config("[oauth.scopes]\nread = '*'\n[panels.p]\ntime_zone = 'UTC'\n");
        let new = config("[http]\nburst = 1\n[oauth.scopes]\n[panels.p]\nallow_mcp = ['a']\n");
        assert_eq!(needing_restart(&old, &new), ["under [http]", "under [oauth]", "to `time_zone` under [panels.p]"]);
        assert!(needing_restart(&old, &old).is_empty());
    }
}
