//! The real paths that a policy and a command come to.

use std::io;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use super::program;
use crate::{ConfinementError, Policy};

const MAX_LINKS: usize = 40;

/// The folder `/proc` is not among these, since it shows the command lines of other processes.
const SYSTEM: [&str; 25] = [
    "/bin",
    "/dev/random",
    "/dev/urandom",
    "/dev/zero",
    "/etc",
    "/etc/resolv.conf",
    "/gnu/store",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/proc/cpuinfo",
    "/proc/filesystems",
    "/proc/loadavg",
    "/proc/meminfo",
    "/proc/stat",
    "/proc/sys/vm",
    "/proc/uptime",
    "/proc/version",
    "/sbin",
    "/snap",
    "/sys/devices/system",
    "/sys/fs/cgroup",
    "/sys/kernel/mm",
    "/usr",
];

#[derive(Default)]
pub struct Paths {
    pub system: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub private: Vec<PathBuf>,
    pub protected: Vec<PathBuf>,
}

impl Paths {
    pub fn of(policy: &Policy, command: &Command) -> Result<Self, ConfinementError> {
        let real = |path: &PathBuf| path.canonicalize().map_err(|error| refusal(path, &error));
        let mut paths = Self {
            private: policy.private.iter().map(real).collect::<Result<_, _>>()?,
            writable: policy.writable.iter().map(real).collect::<Result<_, _>>()?,
            ..Self::default()
        };
        for protected in &policy.protected {
            // Replacing a link on the way would put something else in its place.
            let mut links = Vec::new();
            drop(resolve(protected, &mut links));
            paths.protected.extend(links.into_iter().chain([nexus_files::paths::real_path(protected)]));
        }
        for granted in policy.readable.iter().chain(&policy.writable) {
            let real = paths.resolve(granted).map_err(|error| refusal(granted, &error))?;
            if paths.is_protected(&real) {
                return Err(refusal(granted, &io::Error::other("it is Nexus's own")));
            }
        }
        paths.system = system();
        paths.readable = policy.readable.iter().map(real).collect::<Result<_, _>>()?;
        let files = program::files_of(command, &policy.programs, &paths);
        paths.readable.extend(files.installations.into_iter().chain(files.others));
        Ok(paths)
    }

    /// The real path, unless the way to it has a link that the program may have made in an earlier run.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let mut links = Vec::new();
        let real = resolve(path, &mut links)?;
        match links.iter().find(|link| self.is_writable(link)) {
            Some(link) => Err(io::Error::other(format!(
                "the program can change the link {}; grant the folder that it leads to",
                link.display()
            ))),
            None => Ok(real),
        }
    }

    pub fn is_protected(&self, real: &Path) -> bool {
        self.protected.iter().any(|protected| real.starts_with(protected))
    }

    pub fn is_writable(&self, real: &Path) -> bool {
        let is_in = |folders: &[PathBuf]| folders.iter().any(|folder| real.starts_with(folder));
        let holds_protected = || self.protected.iter().any(|protected| protected.starts_with(real));
        is_in(&self.private) || (is_in(&self.writable) && !self.is_protected(real) && !holds_protected())
    }
}

fn system() -> Vec<PathBuf> {
    SYSTEM.iter().filter_map(|path| Path::new(path).canonicalize().ok()).collect()
}

/// What a command would read without a grant, besides the system's files and the installations of its programs.
pub fn implied_files(command: &Command) -> Vec<PathBuf> {
    let program::Files { installations, mut others } = program::files_of(command, &[], &Paths::default());
    let expected = [system(), installations].concat();
    others.retain(|path| !expected.iter().any(|folder| path.starts_with(folder)));
    others.sort();
    others.dedup_by(|path, before| path.starts_with(before));
    others
}

fn refusal(path: &Path, error: &io::Error) -> ConfinementError {
    let reason = match error.kind() {
        io::ErrorKind::NotFound => "it does not exist; make it first".into(),
        _ => error.to_string(),
    };
    ConfinementError::Grant { path: path.into(), reason }
}

/// Gives the real path, and adds the links that lead there.
pub fn resolve(path: &Path, links: &mut Vec<PathBuf>) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for part in std::path::absolute(path)?.components() {
        if part == Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(part);
        if real.symlink_metadata()?.is_symlink() {
            if links.len() >= MAX_LINKS {
                return Err(io::Error::from_raw_os_error(libc::ELOOP));
            }
            links.push(real.clone());
            real = resolve(&real.with_file_name(real.read_link()?), links)?;
        }
    }
    Ok(real)
}
