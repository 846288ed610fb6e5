//! The Landlock rules for some paths.
//!
//! Landlock can only allow, and all that is below an allowed folder is allowed. So a folder that holds something protected is
//! granted entry by entry.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
};
use rustix::fs::{Mode, OFlags};

use super::checked;
use super::paths::Paths;
use crate::ConfinementError;

/// The first version in which a file that cannot be written cannot be truncated either.
const NEEDED: ABI = ABI::V3;

struct Rules {
    ruleset: RulesetCreated,
    excluded: Vec<PathBuf>,
}

fn unsupported() -> ConfinementError {
    ConfinementError::Unsupported("that needs Linux 6.2 or later, with `landlock` among its security modules".into())
}

/// One that allows nothing so far.
pub fn empty() -> Result<RulesetCreated, ConfinementError> {
    let needed =
        Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(AccessFs::from_all(NEEDED));
    let created =
        needed.and_then(|ruleset| ruleset.set_compatibility(CompatLevel::BestEffort).scope(Scope::Signal)?.create());
    created.map_err(|_| unsupported())
}

pub fn build(paths: &Paths) -> Result<OwnedFd, ConfinementError> {
    let mut rules = Rules { ruleset: empty()?, excluded: paths.protected.clone() };
    rules.allow_all(paths).map_err(io::Error::other)?;
    Option::from(rules.ruleset).ok_or_else(unsupported)
}

impl Rules {
    fn allow_all(&mut self, paths: &Paths) -> Result<(), RulesetError> {
        let read = AccessFs::from_read(NEEDED);
        let write = AccessFs::from_write(NEEDED) & !(AccessFs::MakeBlock | AccessFs::MakeChar | AccessFs::MakeSock);
        self.allow(Path::new("/dev/null"), read | write)?;
        paths.private.iter().try_for_each(|folder| self.allow(folder, read | write))?;
        paths.readable.iter().try_for_each(|path| self.allow_around_excluded(path, read))?;
        paths.writable.iter().try_for_each(|path| self.allow_around_excluded(path, write))?;
        // Root owns the system's keys and password hashes, and would need no capability to read them.
        if rustix::process::geteuid().is_root() {
            find_unpublished(Path::new("/etc"), &mut self.excluded);
        }
        paths.system.iter().try_for_each(|path| self.allow_around_excluded(path, read))
    }

    fn allow(&mut self, path: &Path, access: BitFlags<AccessFs>) -> Result<(), RulesetError> {
        let access = if path.is_dir() { access } else { access & AccessFs::from_file(NEEDED) };
        match PathFd::new(path) {
            Ok(opened) if !access.is_empty() => {
                (&mut self.ruleset).add_rule(PathBeneath::new(opened, access)).map(drop)
            }
            _ => Ok(()),
        }
    }

    fn allow_around_excluded(&mut self, real: &Path, access: BitFlags<AccessFs>) -> Result<(), RulesetError> {
        if real == Path::new("/proc") || self.excluded.iter().any(|excluded| real.starts_with(excluded)) {
            return Ok(());
        }
        if real.parent().is_some() && !self.excluded.iter().any(|excluded| excluded.starts_with(real)) {
            return self.allow(real, access);
        }
        self.allow(real, access & AccessFs::ReadDir)?;
        entries(real).try_for_each(|(entry, _)| self.allow_around_excluded(&entry, access))
    }
}

/// Links are left out: each is judged by where it leads.
fn entries(folder: &Path) -> impl Iterator<Item = (PathBuf, std::fs::Metadata)> + use<> {
    let all = folder.read_dir().into_iter().flatten().flatten();
    all.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()))
        .filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)))
}

/// Finds what not every user may read.
fn find_unpublished(folder: &Path, found: &mut Vec<PathBuf>) {
    for (entry, metadata) in entries(folder) {
        if metadata.mode() & libc::S_IROTH == 0 {
            found.push(entry);
        } else if metadata.is_dir() {
            find_unpublished(&entry, found);
        }
    }
}

/// Runs in the child, which is the first to know which folder of `/proc` is its own. It does not allocate.
pub fn enter(ruleset: BorrowedFd<'_>) -> io::Result<()> {
    const PATH_BENEATH: u32 = 1;
    #[repr(C, packed)]
    struct Rule {
        access: u64,
        folder: i32,
    }
    if let Ok(own) = rustix::fs::open(c"/proc/self", OFlags::PATH | OFlags::CLOEXEC, Mode::empty()) {
        let rule = Rule { access: (AccessFs::ReadFile | AccessFs::ReadDir).bits(), folder: own.as_raw_fd() };
        // SAFETY: `rule` has the layout of `landlock_path_beneath_attr`.
        checked(unsafe {
            libc::syscall(libc::SYS_landlock_add_rule, ruleset.as_raw_fd(), PATH_BENEATH, &raw const rule, 0)
        })?;
    }
    restrict(ruleset)
}

/// Applies to the calling thread, and to what it starts.
pub fn restrict(ruleset: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: it takes no pointer.
    checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) }).map(drop)
}
