//! Starts a server's process, so that neither it nor its own children outlive us, even if we are killed.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use nexus_net::secrets::Secrets;
use nexus_net::variables::BASIC_VARIABLES;
use tokio::process::{Child, Command};

use crate::environment::Endpoint;
use crate::package::Package;
use crate::sandbox::Sandbox;
use crate::{Settings, loop_detection};

/// It leads the process group, and waits for the end of a pipe that only we hold. On Linux it also finds the
/// descendants that have left the group, by a mark in their environment.
#[cfg(unix)]
const WATCHDOG: &str = r#"
trap '' TERM INT HUP
read -r _
end() {
  for file in $(grep -lsF "NEXUS_SERVER_RUN=$1" /proc/[0-9]*/environ); do file=${file%/*}; kill -s "$2" "${file##*/}"; done
  kill -s "$2" 0
}
end "$1" TERM
sleep 1
end "$1" KILL
"#;

/// Dropping it ends the server and all that it started.
pub struct Process {
    pub child: Child,
    _watchdog: Option<Child>,
    pub sandbox: Option<Sandbox>,
}

impl Process {
    pub fn start(endpoint: Endpoint<'_>, sandbox: Option<Sandbox>, secrets: &mut Secrets) -> io::Result<Self> {
        let mut command = command(endpoint, sandbox.as_ref(), secrets)?;
        let program = command.as_std().get_program().display().to_string();
        let not_started = |error| io::Error::other(format!("`{program}` cannot be started: {error}"));
        let watchdog = watch(&mut command).map_err(not_started)?;
        let child = match &sandbox {
            Some(sandbox) => sandbox.start(command, sandbox.package.as_ref().map(|(_, installed)| installed), endpoint),
            None => command.spawn(),
        };
        Ok(Self { child: child.map_err(not_started)?, _watchdog: watchdog, sandbox })
    }
}

fn command(
    Endpoint { settings, environment, .. }: Endpoint<'_>,
    sandbox: Option<&Sandbox>,
    secrets: &mut Secrets,
) -> io::Result<Command> {
    let unset = |unset| io::Error::other(format!("it {unset}"));
    let mut fill = |name: &str, text: &str| secrets.fill_for(name, text).map_err(unset);
    let is_own_folder = |word: &String| matches!(word.rsplit('=').next(), Some("." | "./" | ".." | "../"));
    let folder = match (&settings.cwd, sandbox) {
        (Some(folder), _) => nexus_core::config::resolve(&environment.home, fill("folder", folder)?.as_ref()),
        (None, Some(sandbox)) => sandbox.home.clone(),
        (None, None) if settings.args.iter().any(is_own_folder) => {
            return Err(io::Error::other(
                "it is given `.` or `..`, and would start in the Nexus home, which holds the store and the admin token; set its `cwd`",
            ));
        }
        (None, None) => environment.home.clone(),
    };
    drop(nexus_files::make_private_folder(&environment.home));
    if !folder.is_dir() {
        return Err(io::Error::other(format!("its working folder {} does not exist", folder.display())));
    }
    let package = sandbox.and_then(|sandbox| sandbox.package.as_ref());
    let installed = package.map(|(package, installed)| (package, installed.program.as_path()));
    let mut command = Command::from(command_line(settings, &folder, installed, fill)?);
    command.env_clear().env(loop_detection::VARIABLE, &environment.loop_detector.lineage);
    command.envs(BASIC_VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    command.envs(package.iter().flat_map(|(package, _)| package.variables()));
    for (name, value) in &settings.env {
        command.envs(secrets.fill_unless_absent(name, value).map_err(unset)?.map(|value| (name, value)));
    }
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    Ok(command)
}

/// The program and its arguments, in `folder`. `fill` gets what each word is for, and the word.
pub fn command_line<E>(
    settings: &Settings,
    folder: &Path,
    installed: Option<(&Package, &Path)>,
    mut fill: impl FnMut(&str, &str) -> Result<String, E>,
) -> Result<std::process::Command, E> {
    let program = match (installed, fill("path", settings.command.as_deref().unwrap_or_default())?) {
        (Some((_, program)), _) => program.into(),
        (None, path) if path.contains(std::path::is_separator) => nexus_core::config::resolve(folder, path.as_ref()),
        (None, name) => executable(&name),
    };
    let mut command = std::process::Command::new(program);
    command.current_dir(folder);
    for (at, argument) in
        settings.args.iter().enumerate().skip(installed.map_or(0, |(package, _)| package.first_argument))
    {
        // The option before it, as in `--user ${WHO}`, says what it is.
        let option = settings.args[..at].last().filter(|before| before.starts_with("--") && argument.starts_with("${"));
        command.arg(fill(option.map_or("", String::as_str), argument)?);
    }
    Ok(command)
}

/// Starts a watchdog, whose group the command will join.
#[cfg(unix)]
fn watch(command: &mut Command) -> io::Result<Option<Child>> {
    let mark = nexus_net::secrets::random_token()?;
    let mut watchdog = Command::new("/bin/sh");
    watchdog.args(["-c", WATCHDOG, "nexus-watchdog", &mark]).env_clear().env("PATH", "/usr/bin:/bin").current_dir("/");
    let watchdog =
        watchdog.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    command
        .process_group(watchdog.id().and_then(|id| i32::try_from(id).ok()).unwrap_or(0))
        .env("NEXUS_SERVER_RUN", mark);
    Ok(Some(watchdog))
}

#[cfg(not(unix))]
fn watch(_: &mut Command) -> io::Result<Option<Child>> {
    Ok(None)
}

#[cfg(windows)]
impl Drop for Process {
    fn drop(&mut self) {
        if let Some(id) = self.child.id() {
            let mut kill = std::process::Command::new("taskkill");
            drop(kill.args(["/T", "/F", "/PID", &id.to_string()]).stdout(Stdio::null()).stderr(Stdio::null()).spawn());
        }
    }
}

/// On Windows, npm's programs are scripts that are found only with their ending.
pub fn executable(program: &str) -> PathBuf {
    if cfg!(windows) && ["npm", "npx", "pnpm", "yarn"].contains(&program) {
        format!("{program}.cmd").into()
    } else {
        program.into()
    }
}
