//! What the operator lets panels reach. A token only lets a handler ask; this decides the answer.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nexus_files::paths::{absolute, real_entry, real_path};
use nexus_net::HostPattern;
use nexus_net::secrets::Secrets;
use nexus_reactor::{ExtensionCall, ExtensionError, Program};
use parking_lot::RwLock;
use serde::Deserialize;

use crate::source;

const MAX_LINKS: usize = 8;

/// What a panel may reach outside itself, and its other settings. Nothing is granted by default.
///
/// These are the keys under `[panels.ID]` in the config. The `--allow-` options add grants for every panel.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    /// The hosts that `nexus.http` may reach, each as `HOST` or `HOST:PORT`. Without a port, any port is allowed.
    /// `*.example.com` covers the names under `example.com`, but not that name itself. `*` covers every public address,
    /// and no private one.
    pub allow_net: Vec<HostPattern>,
    /// The folders that `nexus.fs` may read, to any depth. In the config, `~` is the user's own folder, and a relative
    /// path starts at the Nexus home.
    pub allow_read: Vec<PathBuf>,
    /// The folders in which `nexus.fs` may write, rename and remove. This does not allow reading.
    pub allow_write: Vec<PathBuf>,
    /// The relayed servers whose tools `nexus.mcp` may call.
    pub allow_mcp: Vec<String>,
    /// The URL that the panel's relative URLs are resolved against. It grants nothing. Its query goes with every
    /// request to its origin. `${NAME}` in it is read from the environment.
    pub base_url: Option<String>,
    /// For each host, the headers that Nexus adds to the panel's requests, so that the panel can use a key without
    /// holding it. The host is written as in `allow_net`, cannot be `*`, and still needs its grant. `${NAME}` in a
    /// value is read from the environment.
    pub headers: BTreeMap<HostPattern, BTreeMap<String, String>>,
    /// For each host, the parameters that Nexus adds to the query of the panel's requests. They are written as
    /// `headers` are.
    pub query: BTreeMap<HostPattern, BTreeMap<String, String>>,
    /// The panel's locale, in place of the one in its file.
    pub locale: Option<String>,
    /// The panel's time zone, in place of the one in its file.
    pub time_zone: Option<String>,
    /// The settings of each route that checks signatures, by its `path`.
    pub routes: BTreeMap<String, RouteSettings>,
}

/// The settings of a route that has `verify`. The route is named by its `path`, as the panel writes it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RouteSettings {
    /// The secret that the sender signs with. The panel never sees it. `${NAME}` in it is read from the environment.
    pub secret: String,
}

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

impl Grants {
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
    for_all: Arc<Grants>,
    configured: RwLock<BTreeMap<String, Arc<Grants>>>,
    /// By its hash, all that a source gets which somebody other than the operator wrote.
    confined: RwLock<HashMap<String, Arc<Grants>>>,
    guarded: RwLock<Protected>,
    pub way_to_grant: Option<WayToGrant>,
}

/// Says how to grant something, where that is not by the command's flags or its config. It gets `net`, `read`, `write` or
/// `mcp`, and what is wanted.
pub type WayToGrant = fn(&str, &str) -> String;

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
struct Protected {
    /// The home, the cache, and the files of panels.
    paths: HashSet<PathBuf>,
    /// The files that panels import, and the places where another file would be imported instead.
    unwritable: HashSet<PathBuf>,
    /// The links on the way to those. Replacing one would put something else in their place.
    links: HashSet<PathBuf>,
    addresses: Vec<SocketAddr>,
    panels: HashMap<String, Trust>,
}

impl Protected {
    fn add(&mut self, path: &Path, is_readable: bool, links_left: usize) {
        if is_readable { &mut self.unwritable } else { &mut self.paths }.insert(real_path(path));
        for link in path.ancestors().filter(|_| links_left > 0) {
            // A link whose target is missing resolves to itself, and the target must be guarded all the same.
            if let (Ok(target), Ok(rest)) = (link.read_link(), path.strip_prefix(link))
                && let entry = real_entry(link)
                && (self.links.insert(entry.clone()) || !link.exists())
            {
                self.add(
                    &entry.with_file_name("").join(target).components().chain(rest.components()).collect::<PathBuf>(),
                    is_readable,
                    links_left - 1,
                );
            }
        }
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
    pub fn new(for_all: Grants, configured: BTreeMap<String, Grants>) -> Self {
        let access = Self {
            for_all: for_all.into(),
            configured: RwLock::default(),
            confined: RwLock::default(),
            guarded: RwLock::default(),
            way_to_grant: None,
        };
        access.configure(configured);
        access
    }

    pub fn configure(&self, configured: BTreeMap<String, Grants>) {
        *self.configured.write() = configured.into_iter().map(|(id, grants)| (id, grants.into())).collect();
    }

    /// Puts a file or a folder out of every grant's reach.
    pub fn guard(&self, path: &Path) {
        self.guarded.write().add(&absolute(path), false, MAX_LINKS);
    }

    pub fn guard_against_writes(&self, path: &Path) {
        self.guarded.write().add(&absolute(path), true, MAX_LINKS);
    }

    pub fn guard_home(&self, home: &Path) {
        files_of_home(home).for_each(|path| self.guard(&path));
    }

    pub fn admit(&self, program: &Program, file: Option<&Path>, is_trusted: bool) {
        file.into_iter().flat_map(|file| source::parts(program, file)).for_each(|part| self.guard(&part));
        let mut guarded = self.guarded.write();
        let standing = guarded.panels.entry(program.id().into()).or_default();
        (standing.folder, standing.is_trusted) = (file.map(source::folder), is_trusted);
        _ = if is_trusted {
            standing.distrusted.remove(&program.hash)
        } else {
            standing.distrusted.insert(program.hash.clone())
        };
    }

    /// A call that began in a panel without trust must not go on with the grants of the file that replaced it.
    pub fn check_source(&self, call: &ExtensionCall) -> Result<(), ExtensionError> {
        match self.guarded.read().panels.get(&call.panel) {
            Some(standing) if standing.is_trusted && standing.distrusted.contains(&call.source) => {
                Err(ExtensionError::Denied(format!(
                    "`{}` was replaced by another file during this call; call it again",
                    call.panel
                )))
            }
            _ => Ok(()),
        }
    }

    /// `path` is a real one. Any panel or package might be served by another process, so none can be changed.
    pub fn is_guarded(&self, path: &Path, is_write: bool) -> bool {
        let guarded = self.guarded.read();
        // The first shows the process's environment, and with it every secret.
        path.starts_with("/proc")
            || path.ancestors().any(|ancestor| guarded.paths.contains(ancestor))
            || (is_write && (source::is_code(path) || source::is_installed(path) || guarded.links.contains(path)))
            || (is_write && path.ancestors().any(|ancestor| guarded.unwritable.contains(ancestor)))
    }

    /// Whether anything guarded is in a folder, or would be if a folder stood at this real path.
    pub fn guards_inside(&self, folder: &Path) -> bool {
        let Protected { paths, unwritable, links, .. } = &*self.guarded.read();
        paths.iter().chain(unwritable).chain(links).any(|path| path.starts_with(folder))
    }

    #[cfg(feature = "http")]
    pub fn is_own_address(&self, address: SocketAddr) -> bool {
        self.guarded.read().addresses.iter().any(|listener| nexus_net::address::reaches(address, *listener))
    }

    pub fn folder(&self, panel: &str) -> Option<PathBuf> {
        self.guarded.read().panels.get(panel)?.folder.clone()
    }

    fn is_trusted(&self, panel: &str) -> bool {
        self.guarded.read().panels.get(panel).is_some_and(|standing| standing.is_trusted)
    }

    /// Gives a source these hosts, and nothing else.
    pub fn confine(&self, source: &str, hosts: &[String]) {
        self.confined.write().insert(source.into(), Grants::of_hosts(hosts).into());
    }

    pub fn has_grants(&self, panel: &str) -> bool {
        self.configured.read().contains_key(panel)
    }

    pub fn grants(&self, Requester { panel, source }: Requester<'_>) -> Vec<Arc<Grants>> {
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

    /// How to grant something. `flag` is `net`, `read`, `write` or `mcp`.
    fn way_out(&self, Requester { panel, source }: Requester<'_>, flag: &str, value: &str) -> String {
        if self.confined.read().contains_key(source) {
            return format!(
                "--allow-{flag} does not apply, as this source came through approval and gets only the `hosts` of its <Extension>; a file that the operator has edited gets the usual grants"
            );
        }
        if let Some(way_to_grant) = self.way_to_grant {
            return way_to_grant(flag, value);
        }
        let in_config = match self.configured.read().contains_key(panel) && !self.is_trusted(panel) {
            true => format!(
                "the grants under [panels.{panel}] were given to another file, and follow this one only with --adopt"
            ),
            false => format!("or add it to allow_{flag} under [panels.{panel}] in config.toml"),
        };
        format!("start Nexus with --allow-{flag} {value}; {in_config}")
    }

    pub fn denial(&self, panel: Requester<'_>, what: &str, flag: &str, value: &str) -> ExtensionError {
        ExtensionError::Denied(format!("`{panel}` may not {what}; {}", self.way_out(panel, flag, value)))
    }

    pub fn describe(&self, program: &Program, approved: Option<&[String]>) -> BTreeSet<String> {
        let extensions = &program.panel.extensions;
        let grants: Vec<Arc<Grants>> = match approved {
            Some(hosts) => vec![Grants::of_hosts(hosts).into()],
            None if extensions.is_empty() => Vec::new(),
            None => {
                [self.for_all.clone()].into_iter().chain(self.configured.read().get(program.id()).cloned()).collect()
            }
        };
        let extensions = extensions.iter().map(|extension| format!("extension {}", extension.name));
        extensions.chain(grants.iter().flat_map(|grants| grants.described())).collect()
    }

    pub fn protect_address(&self, address: SocketAddr) {
        self.guarded.write().addresses.push(address);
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
                self.way_out(id, "net", &pattern.to_string())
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

/// A home, and each of its own files, since managers of dotfiles make those links to elsewhere.
pub fn files_of_home(home: &Path) -> impl Iterator<Item = PathBuf> {
    let names = [
        "",
        "config.toml",
        "state.db",
        "locks",
        "panels",
        "admin-token",
        "bundles",
        "kit.d",
        "servers",
        "sandboxes",
        "discovery",
        "overrides.json",
    ];
    names.into_iter().map(|name| home.join(name))
}

/// The hosts and secrets that a panel which is only being checked wants and the config lacks, each with the way to give it.
pub fn missing_from(configured: &BTreeMap<String, Grants>, program: &Program) -> Vec<String> {
    let access = Access::new(Grants::default(), configured.clone());
    access.admit(program, None, true);
    [access.missing(program), access.closed_routes(program, false)].concat()
}

/// The hosts that a panel asks for, as grants name them.
pub fn wanted_hosts(program: &Program) -> Result<Vec<String>, nexus_net::InvalidHost> {
    let wanted = program.panel.extensions.iter().flat_map(|extension| &extension.hosts);
    wanted.map(|host| Ok(host.parse::<HostPattern>()?.to_string())).collect()
}
