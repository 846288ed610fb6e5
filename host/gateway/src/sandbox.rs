//! What a confined server has of its own: a home, a temporary folder, and perhaps an installed package.

use std::convert::Infallible;
use std::io;
use std::path::{Path, PathBuf};

use nexus_confinement::{Confined, ConfinementError, Policy};
use nexus_core::config;
use nexus_core::protected_paths::files_of_home;
use nexus_net::secrets::Secrets;
use nexus_net::variables::BASIC_VARIABLES;
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::Settings;
use crate::connection::process::command_line;
use crate::environment::Endpoint;
use crate::package::{Ecosystem, Installed, Package};

const PACKAGES: &str = "packages";
const WAY_OUT: &str =
    "to run it with all of your rights instead, set `sandbox = false`, or approve it with --no-sandbox";

pub struct Sandbox {
    pub home: PathBuf,
    pub package: Option<(Package, Installed)>,
    /// What to add to the reason why it ended.
    pub hint: String,
    /// It holds the folder for temporary files, and all else of a server that is only looked at.
    temporary: TempDir,
}

fn folder_of(home: &Path, server: &str) -> PathBuf {
    home.join("sandboxes").join(server)
}

pub fn packages_of(home: &Path, server: &str) -> PathBuf {
    folder_of(home, server).join(PACKAGES)
}

/// What a confined command would reach without a grant, in words for the person who is asked to approve it.
pub fn implied_grants(home: &Path, server: &str, settings: &Settings) -> Vec<String> {
    let filled = |text: &str| Secrets::default().fill(text).unwrap_or_default();
    // From its own home, a relative path reaches nothing else. `/dev/null` stands for that, since nothing is in it.
    let folder =
        settings.cwd.as_ref().map_or("/dev/null".into(), |folder| config::resolve(home, filled(folder).as_ref()));
    let package = Package::of(settings);
    let installed = package.as_ref().map(|package| (package, Path::new("")));
    let Ok(mut command) = command_line(settings, &folder, installed, |_, word| Ok::<_, Infallible>(filled(word)));
    let search_path = settings.env.get("PATH").map(|path| filled(path).into()).or(std::env::var_os("PATH"));
    let files = nexus_confinement::implied_files(command.env("PATH", search_path.unwrap_or_default()));
    let kept = folder_of(home, server).exists().then(|| format!("what `{server}` has kept in its sandbox so far"));
    files.iter().map(|path| format!("reading {}, for its command", path.display())).chain(kept).collect()
}

/// Keeps the files of a server that is removed, where the next one of its name does not get them.
pub fn set_aside(home: &Path, server: &str) -> io::Result<Option<PathBuf>> {
    let kept = folder_of(home, &format!("{server}.removed-{}", nexus_reactor::now_ms()));
    match std::fs::rename(folder_of(home, server), &kept) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        moved => moved.map(|()| Some(kept)),
    }
}

impl Sandbox {
    /// The first time, this may download the server's package.
    pub async fn prepare(endpoint: Endpoint<'_>) -> io::Result<Self> {
        nexus_confinement::check_support().map_err(explained)?;
        let (settings, temporary) = (endpoint.settings, tempfile::Builder::new().prefix("nexus-server-").tempdir()?);
        let folder = if endpoint.is_transient {
            temporary.path().into()
        } else {
            folder_of(&endpoint.environment.home, endpoint.name)
        };
        let example = settings.cwd.iter().filter(|_| settings.allow_read.is_empty());
        let example = String::from_iter(example.map(|folder| format!(", such as `allow_read = [{folder:?}]`")));
        let hint = format!(" (it is confined, and may lack a grant{example})");
        let mut sandbox = Self { home: folder.join("home"), package: None, hint, temporary };
        [&sandbox.home, &sandbox.tmp()].into_iter().try_for_each(|folder| nexus_files::make_private_folder(folder))?;
        if Ecosystem::of(settings).is_none() {
            return Ok(sandbox);
        }
        let refusal = |reason: String| io::Error::other(format!("its package cannot be installed: {reason}"));
        let package = Package::of(settings).ok_or_else(|| {
            refusal(format!(
                "only one from a registry can, in a sandbox; install it yourself and name its program, or {WAY_OUT}"
            ))
        })?;
        let start_confined = |mut command: Command, installed: &Installed| {
            command
                .env_clear()
                .envs(BASIC_VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
            sandbox.start(command, Some(installed), endpoint)
        };
        let installed = package.install(settings, &folder.join(PACKAGES), start_confined).await;
        sandbox.package = Some((package, installed.map_err(|error| refusal(error.to_string()))?));
        Ok(sandbox)
    }

    fn tmp(&self) -> PathBuf {
        self.temporary.path().join("tmp")
    }

    /// Starts a command, confined.
    pub fn start(
        &self,
        mut command: Command,
        installed: Option<&Installed>,
        endpoint: Endpoint<'_>,
    ) -> io::Result<Child> {
        command.env("HOME", &self.home).env("TMPDIR", self.tmp());
        let search_path = command.as_std().get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, value)| value);
        let programs = installed.and_then(|installed| installed.program.parent()).map(Path::to_owned);
        let folders = programs.into_iter().chain(search_path.into_iter().flat_map(std::env::split_paths));
        let search_path = std::env::join_paths(folders).map_err(io::Error::other)?;
        let confined = Confined::new(command.env("PATH", search_path).as_std_mut(), self.policy(installed, endpoint));
        let (confined, mut child) = (confined.map_err(explained)?, command.spawn()?);
        let supervised = confined.supervise(child.id().unwrap_or_default());
        supervised.map_err(explained).inspect_err(|_| drop(child.start_kill())).map(|()| child)
    }

    fn policy(
        &self,
        installed: Option<&Installed>,
        Endpoint { name, settings, environment, .. }: Endpoint<'_>,
    ) -> Policy {
        let resolved = |paths: &[PathBuf]| paths.iter().map(|path| config::resolve(&environment.home, path)).collect();
        let (name, for_supervisor) = (name.to_owned(), environment.clone());
        Policy {
            readable: resolved(&settings.allow_read),
            writable: resolved(&settings.allow_write),
            private: [self.home.clone(), self.tmp()]
                .into_iter()
                .chain(installed.map(|installed| installed.folder.clone()))
                .collect(),
            programs: installed.and_then(|installed| installed.interpreter.clone()).into_iter().collect(),
            protected: files_of_home(&environment.home).chain(environment.protected.clone()).collect(),
            hosts: settings.allow_net.clone(),
            is_protected_address: Box::new(move |address| {
                for_supervisor
                    .protected_addresses
                    .lock()
                    .iter()
                    .any(|listener| nexus_net::address::reaches(address, *listener))
            }),
            on_refusal: Box::new(move |host| {
                tracing::warn!(
                    "the server `{name}` may not reach {host:?}; if it should, add that to `allow_net` under [servers.{name}]"
                );
            }),
        }
    }
}

fn explained(error: ConfinementError) -> io::Error {
    match error {
        ConfinementError::Unsupported(_) => io::Error::other(format!("{error}; {WAY_OUT}")),
        other => io::Error::other(other),
    }
}
