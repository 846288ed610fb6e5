//! What the operator lets panels reach. A token only lets a handler ask; this decides the answer.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nexus_net::HostPattern;
use nexus_net::secrets::Secrets;
use nexus_reactor::{ExtensionCall, ExtensionError, Program};
use parking_lot::RwLock;

use crate::config::PanelSettings;
use crate::protected_paths::ProtectedPaths;
use crate::source;

/// Why nobody can use a route that checks signatures.
#[derive(Debug, thiserror::Error)]
#[error(
    "the route {path} of `{panel}` refuses everyone: `secret` under [panels.{panel}.routes.\"{path}\"] in config.toml {reason}"
)]
pub struct MissingSecret {
    panel: String,
    path: String,
    reason: String,
}

impl PanelSettings {
    fn of_hosts(hosts: &[String]) -> Self {
        Self { allow_net: hosts.iter().filter_map(|host| host.parse().ok()).collect(), ..Self::default() }
    }

    /// Each in a few words.
    fn described(&self) -> impl Iterator<Item = String> {
        let hosts = self.allow_net.iter().map(|host| format!("host {host}"));
        let folders = [("reading", &self.allow_read), ("writing", &self.allow_write)];
        let folders = folders
            .into_iter()
            .flat_map(|(verb, all)| all.iter().map(move |path| format!("{verb} {}", path.display())));
        let secrets =
            self.headers.keys().chain(self.query.keys()).map(|host| format!("the config's secrets for {host}"));
        hosts.chain(folders).chain(self.allow_mcp.iter().map(|server| format!("server {server}"))).chain(secrets)
    }
}

/// All grants of a host, and all that they may not reach.
pub(crate) struct Access {
    for_all: Arc<PanelSettings>,
    configured: RwLock<BTreeMap<String, Arc<PanelSettings>>>,
    /// By its hash, all that a source gets which somebody other than the operator wrote.
    confined: RwLock<HashMap<String, Arc<PanelSettings>>>,
    pub paths: ProtectedPaths,
    /// Where the host itself listens.
    addresses: RwLock<Vec<SocketAddr>>,
    trust: RwLock<HashMap<String, Trust>>,
    pub way_to_grant: Option<WayToGrant>,
}

/// Says how to grant something, where that is not by the command's flags or its config. It also gets what is wanted.
pub type WayToGrant = fn(GrantKind, &str) -> String;

/// What a grant gives access to. It displays as the word in its flag and its setting, such as `net` in `--allow-net`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GrantKind {
    /// A host.
    Net,
    /// A folder, to read.
    Read,
    /// A folder, to write.
    Write,
    /// Another MCP server.
    Mcp,
}

impl std::fmt::Display for GrantKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Net => "net",
            Self::Read => "read",
            Self::Write => "write",
            Self::Mcp => "mcp",
        })
    }
}

/// The code that wants something. It displays as its panel's id.
#[derive(Clone, Copy)]
pub(crate) struct Requester<'a> {
    pub panel: &'a str,
    source: &'a str,
}

impl<'a> From<&'a ExtensionCall> for Requester<'a> {
    fn from(call: &'a ExtensionCall) -> Self {
        Self { panel: &call.panel, source: &call.source }
    }
}

impl std::fmt::Display for Requester<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.panel)
    }
}

#[derive(Default)]
struct Trust {
    folder: Option<PathBuf>,
    /// Whether the config's grants for its id were meant for this panel.
    is_trusted: bool,
    /// The hashes of the programs that have had its id without that trust.
    distrusted: HashSet<String>,
}

impl Access {
    pub fn new(for_all: PanelSettings, configured: BTreeMap<String, PanelSettings>) -> Self {
        let access = Self {
            for_all: for_all.into(),
            configured: RwLock::default(),
            confined: RwLock::default(),
            paths: ProtectedPaths::default(),
            addresses: RwLock::default(),
            trust: RwLock::default(),
            way_to_grant: None,
        };
        access.configure(configured);
        access
    }

    pub fn configure(&self, configured: BTreeMap<String, PanelSettings>) {
        *self.configured.write() = configured.into_iter().map(|(id, grants)| (id, grants.into())).collect();
    }

    pub fn admit(&self, program: &Program, file: Option<&Path>, is_trusted: bool) {
        file.into_iter().flat_map(|file| source::parts(program, file)).for_each(|part| self.paths.guard(&part));
        let mut trust = self.trust.write();
        let entry = trust.entry(program.id().into()).or_default();
        (entry.folder, entry.is_trusted) = (file.map(source::folder), is_trusted);
        _ = if is_trusted {
            entry.distrusted.remove(&program.hash)
        } else {
            entry.distrusted.insert(program.hash.clone())
        };
    }

    /// A call that began in a panel without trust must not go on with the grants of the file that replaced it.
    pub fn check_source(&self, call: &ExtensionCall) -> Result<(), ExtensionError> {
        match self.trust.read().get(&call.panel) {
            Some(entry) if entry.is_trusted && entry.distrusted.contains(&call.source) => Err(ExtensionError::Denied(
                format!("`{}` was replaced by another file during this call; call it again", call.panel),
            )),
            _ => Ok(()),
        }
    }

    #[cfg(feature = "http")]
    pub fn is_own_address(&self, address: SocketAddr) -> bool {
        self.addresses.read().iter().any(|listener| nexus_net::address::reaches(address, *listener))
    }

    pub fn folder(&self, panel: &str) -> Option<PathBuf> {
        self.trust.read().get(panel)?.folder.clone()
    }

    fn is_trusted(&self, panel: &str) -> bool {
        self.trust.read().get(panel).is_some_and(|entry| entry.is_trusted)
    }

    /// Gives a source these hosts, and nothing else.
    pub fn confine(&self, source: &str, hosts: &[String]) {
        self.confined.write().insert(source.into(), PanelSettings::of_hosts(hosts).into());
    }

    pub fn has_grants(&self, panel: &str) -> bool {
        self.configured.read().contains_key(panel)
    }

    pub fn grants(&self, Requester { panel, source }: Requester<'_>) -> Vec<Arc<PanelSettings>> {
        if let Some(approved) = self.confined.read().get(source) {
            return vec![approved.clone()];
        }
        let configured = self.configured.read().get(panel).cloned();
        [self.for_all.clone()].into_iter().chain(configured.filter(|_| self.is_trusted(panel))).collect()
    }

    pub fn allows_host(&self, panel: Requester<'_>, target: &HostPattern) -> bool {
        self.grants(panel).iter().flat_map(|grants| &grants.allow_net).any(|pattern| pattern.covers(target))
    }

    pub fn hosts(&self, program: &Program) -> BTreeSet<HostPattern> {
        let grants = self.grants(Requester { panel: program.id(), source: &program.hash });
        grants.iter().flat_map(|grants| &grants.allow_net).cloned().collect()
    }

    pub fn route_secret(&self, program: &Program, path: &str) -> Result<String, MissingSecret> {
        // No panel sees it, so an approved source can have it too.
        let template = self.configured.read().get(program.id()).and_then(|grants| grants.routes.get(path).cloned());
        let reason = match template.map(|route| Secrets::default().fill(&route.secret)) {
            Some(_) if !self.is_trusted(program.id()) => {
                "was set for another file, and follows this one only with --adopt".into()
            }
            Some(Ok(secret)) if !secret.trim().is_empty() => return Ok(secret.trim().into()),
            Some(Ok(_)) => "is empty".into(),
            Some(Err(unset)) => unset.to_string(),
            None => "is not set".into(),
        };
        Err(MissingSecret { panel: program.id().into(), path: path.into(), reason })
    }

    /// How to grant something.
    fn way_out(&self, Requester { panel, source }: Requester<'_>, kind: GrantKind, value: &str) -> String {
        if self.confined.read().contains_key(source) {
            return format!(
                "--allow-{kind} does not apply, as this source came through approval and gets only the `hosts` of its <Extension>; a file that the operator has edited gets the usual grants"
            );
        }
        if let Some(way_to_grant) = self.way_to_grant {
            return way_to_grant(kind, value);
        }
        let in_config = match self.configured.read().contains_key(panel) && !self.is_trusted(panel) {
            true => format!(
                "the grants under [panels.{panel}] were given to another file, and follow this one only with --adopt"
            ),
            false => format!("or add it to allow_{kind} under [panels.{panel}] in config.toml"),
        };
        format!("start Nexus with --allow-{kind} {value}; {in_config}")
    }

    pub fn denial(&self, panel: Requester<'_>, what: &str, kind: GrantKind, value: &str) -> ExtensionError {
        ExtensionError::Denied(format!("`{panel}` may not {what}; {}", self.way_out(panel, kind, value)))
    }

    pub fn describe(&self, program: &Program, approved: Option<&[String]>) -> BTreeSet<String> {
        let extensions = &program.panel.extensions;
        let grants: Vec<Arc<PanelSettings>> = match approved {
            Some(hosts) => vec![PanelSettings::of_hosts(hosts).into()],
            None if extensions.is_empty() => Vec::new(),
            None => {
                [self.for_all.clone()].into_iter().chain(self.configured.read().get(program.id()).cloned()).collect()
            }
        };
        let extensions = extensions.iter().map(|extension| format!("extension {}", extension.name));
        extensions.chain(grants.iter().flat_map(|grants| grants.described())).collect()
    }

    pub fn protect_address(&self, address: SocketAddr) {
        self.addresses.write().push(address);
    }

    pub fn missing(&self, program: &Program) -> Vec<String> {
        let id = Requester { panel: program.id(), source: &program.hash };
        let wanted = program.panel.extensions.iter().flat_map(|extension| &extension.hosts);
        // A panel that names no port is content with either of the web's.
        let is_granted = |host: &str| {
            let mut targets = ["", ":443", ":80"].into_iter().filter_map(|port| format!("{host}{port}").parse().ok());
            targets.any(|target| self.allows_host(id, &target))
        };
        let describe = |host: &String| match host.parse::<HostPattern>() {
            Ok(_) if is_granted(host) => None,
            Ok(pattern) => Some(format!(
                "`{id}` wants to reach {pattern}, which is not granted; {}",
                self.way_out(id, GrantKind::Net, &pattern.to_string())
            )),
            Err(reason) => Some(format!("`{id}` lists a host that cannot be granted: {reason}")),
        };
        wanted.filter_map(describe).chain(self.closed_routes(program, true)).collect()
    }

    /// Why routes refuse everyone: those for which the config has an entry, or else the others.
    fn closed_routes(&self, program: &Program, has_entry: bool) -> Vec<String> {
        let grants = self.configured.read().get(program.id()).cloned().unwrap_or_default();
        let paths = program.panel.routes.iter().filter(|route| route.signer.is_some()).map(|route| route.path.text());
        let paths = paths.filter(|path| grants.routes.contains_key(*path) == has_entry);
        paths.filter_map(|path| Some(self.route_secret(program, path).err()?.to_string())).collect()
    }
}

/// The hosts and secrets that a panel which is only being checked wants and the config lacks, each with the way to give it.
pub fn missing_from(configured: &BTreeMap<String, PanelSettings>, program: &Program) -> Vec<String> {
    let access = Access::new(PanelSettings::default(), configured.clone());
    access.admit(program, None, true);
    [access.missing(program), access.closed_routes(program, false)].concat()
}

/// The hosts that a panel asks for, as grants name them.
pub fn wanted_hosts(program: &Program) -> Result<Vec<String>, nexus_net::InvalidHost> {
    let wanted = program.panel.extensions.iter().flat_map(|extension| &extension.hosts);
    wanted.map(|host| Ok(host.parse::<HostPattern>()?.to_string())).collect()
}
