//! What the operator lets panels reach. A token only lets a handler ask; this decides the answer.

mod hosts;

use std::collections::{BTreeMap, HashMap};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use nexus_reactor::{ExtensionError, Program};
use parking_lot::RwLock;
use serde::Deserialize;

use crate::{Host, Panel, reactor, source};
pub use hosts::{HostPattern, is_private};

/// Grants for every panel, or `[panels.ID]` in the config.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    /// The hosts that `nexus.http` may reach.
    pub allow_net: Vec<HostPattern>,
    /// The folders that `nexus.fs` may read.
    pub allow_read: Vec<PathBuf>,
    /// The folders that `nexus.fs` may change.
    pub allow_write: Vec<PathBuf>,
    /// The MCP servers that may be called. No extension calls any yet.
    pub allow_mcp: Vec<String>,
    /// What relative URLs are resolved against. It grants nothing.
    pub base_url: Option<String>,
    /// Headers that the host adds to requests, by host. `${NAME}` in a value is read from the environment.
    pub headers: BTreeMap<HostPattern, BTreeMap<String, String>>,
}

/// All grants of a host, and all that they may not reach.
pub(crate) struct Access {
    for_all: Grants,
    configured: BTreeMap<String, Grants>,
    guarded: RwLock<Guarded>,
}

#[derive(Default)]
struct Guarded {
    /// The home, the cache, and files that were named to be served.
    paths: Vec<PathBuf>,
    /// Folders in which any new panel file would be served.
    served_folders: Vec<PathBuf>,
    addresses: Vec<SocketAddr>,
    panels: HashMap<String, Standing>,
}

struct Standing {
    folder: Option<PathBuf>,
    /// Its file and its modules.
    files: Vec<PathBuf>,
    /// Whether the config's grants for its id were meant for this panel.
    is_trusted: bool,
}

/// The path with its links resolved, as far as it exists.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let resolved = |ancestor: &Path| {
        Some(ancestor.canonicalize().ok()?.components().chain(path.strip_prefix(ancestor).ok()?.components()).collect())
    };
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.clone())
}

/// The path of the entry itself, which may be a link.
pub(crate) fn real_entry(path: &Path) -> PathBuf {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
    absolute
        .parent()
        .zip(absolute.file_name())
        .map_or_else(|| real_path(path), |(parent, name)| real_path(parent).join(name))
}

impl Access {
    pub fn new(for_all: Grants, configured: BTreeMap<String, Grants>) -> Self {
        Self { for_all, configured, guarded: RwLock::default() }
    }

    pub fn guard(&self, path: &Path) {
        self.guarded.write().paths.extend([real_path(path), real_entry(path)]);
    }

    pub fn guard_served(&self, path: &Path) {
        if path.is_dir() { self.guarded.write().served_folders.push(real_path(path)) } else { self.guard(path) }
    }

    pub fn admit(&self, program: &Program, file: Option<&Path>, is_trusted: bool) {
        let files = file
            .into_iter()
            .flat_map(|file| source::parts(program, file))
            .flat_map(|part| [real_path(&part), real_entry(&part)]);
        let standing = Standing { folder: file.map(source::folder), files: files.collect(), is_trusted };
        self.guarded.write().panels.insert(program.id().into(), standing);
    }

    /// `path` is a real one.
    pub fn is_guarded(&self, path: &Path) -> bool {
        let guarded = self.guarded.read();
        let is_code = path
            .extension()
            .is_some_and(|extension| ["nxml", "wasm"].iter().any(|code| extension.eq_ignore_ascii_case(code)));
        // The first shows the process's environment, and with it every secret.
        path.starts_with("/proc")
            || guarded
                .paths
                .iter()
                .chain(guarded.panels.values().flat_map(|panel| &panel.files))
                .any(|own| path.starts_with(own))
            || (is_code && guarded.served_folders.iter().any(|folder| path.starts_with(folder)))
    }

    #[cfg(feature = "http")]
    pub fn is_own_address(&self, address: SocketAddr) -> bool {
        let ip = address.ip().to_canonical();
        self.guarded
            .read()
            .addresses
            .iter()
            .any(|own| own.port() == address.port() && (own.ip() == ip || ip.is_unspecified()))
    }

    pub fn folder(&self, panel: &str) -> Option<PathBuf> {
        self.guarded.read().panels.get(panel)?.folder.clone()
    }

    fn is_trusted(&self, panel: &str) -> bool {
        self.guarded.read().panels.get(panel).is_some_and(|standing| standing.is_trusted)
    }

    pub fn grants(&self, panel: &str) -> impl Iterator<Item = &Grants> + Clone {
        [&self.for_all].into_iter().chain(self.configured.get(panel).filter(|_| self.is_trusted(panel)))
    }

    pub fn allows_host(&self, panel: &str, target: &HostPattern) -> bool {
        self.grants(panel).flat_map(|grants| &grants.allow_net).any(|pattern| pattern.covers(target))
    }

    /// How to grant something. `flag` is `net`, `read` or `write`.
    fn way_out(&self, panel: &str, flag: &str, value: &str) -> String {
        let in_config = match self.configured.contains_key(panel) && !self.is_trusted(panel) {
            true => format!(
                "the grants under [panels.{panel}] were given to another file, and follow this one only with --adopt"
            ),
            false => format!("or add it to allow_{flag} under [panels.{panel}] in config.toml"),
        };
        format!("start Nexus with --allow-{flag} {value}; {in_config}")
    }

    pub fn denial(&self, panel: &str, what: &str, flag: &str, value: &str) -> ExtensionError {
        ExtensionError::Denied(format!("`{panel}` may not {what}; {}", self.way_out(panel, flag, value)))
    }

    fn missing(&self, program: &Program) -> Vec<String> {
        let (id, wanted) = (program.id(), program.panel.extensions.iter().flat_map(|extension| &extension.hosts));
        // A panel that names no port is content with either of the web's.
        let is_granted = |host: &str| {
            let mut targets = ["", ":443", ":80"].into_iter().filter_map(|port| format!("{host}{port}").parse().ok());
            targets.any(|target| self.allows_host(id, &target))
        };
        let describe = |host: &String| match host.parse::<HostPattern>() {
            Ok(_) if is_granted(host) => None,
            Ok(pattern) => Some(format!(
                "`{id}` wants to reach {pattern}, which is not granted; {}",
                self.way_out(id, "net", &pattern.to_string())
            )),
            Err(reason) => Some(format!("`{id}` lists a host that cannot be granted: {reason}")),
        };
        wanted.filter_map(describe).collect()
    }
}

/// The hosts that a loaded panel wants and lacks, each with the way to grant it.
pub fn missing(host: &Host, panel: &Panel) -> Vec<String> {
    host.0.access.missing(&reactor(panel).program())
}

/// The same for a panel that is only being checked, given the config's grants.
pub fn missing_from(configured: &BTreeMap<String, Grants>, program: &Program) -> Vec<String> {
    let access = Access::new(Grants::default(), configured.clone());
    access.admit(program, None, true);
    access.missing(program)
}

/// Keeps every panel from this address, at which the host itself listens.
pub fn guard_address(host: &Host, address: SocketAddr) {
    host.0.access.guarded.write().addresses.push(address);
}
