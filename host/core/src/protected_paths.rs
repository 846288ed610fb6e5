//! The files and folders that no grant reaches.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use nexus_files::paths::{absolute, real_entry, real_path};
use parking_lot::RwLock;

use crate::source;

const MAX_LINKS: usize = 8;

/// Those of one host.
#[derive(Default)]
pub(crate) struct ProtectedPaths(RwLock<Protected>);

impl ProtectedPaths {
    /// Puts a file or a folder out of every grant's reach.
    pub fn guard(&self, path: &Path) {
        self.0.write().add(&absolute(path), false, MAX_LINKS);
    }

    pub fn guard_against_writes(&self, path: &Path) {
        self.0.write().add(&absolute(path), true, MAX_LINKS);
    }

    pub fn guard_home(&self, home: &Path) {
        files_of_home(home).for_each(|path| self.guard(&path));
    }

    /// `path` is a real one. Any panel or package might be served by another process, so none can be changed.
    pub fn is_guarded(&self, path: &Path, is_write: bool) -> bool {
        let guarded = self.0.read();
        // The first shows the process's environment, and with it every secret.
        path.starts_with("/proc")
            || path.ancestors().any(|ancestor| guarded.paths.contains(ancestor))
            || (is_write && (source::is_code(path) || source::is_installed(path) || guarded.links.contains(path)))
            || (is_write && path.ancestors().any(|ancestor| guarded.unwritable.contains(ancestor)))
    }

    /// Whether anything guarded is in a folder, or would be if a folder stood at this real path.
    pub fn guards_inside(&self, folder: &Path) -> bool {
        let Protected { paths, unwritable, links } = &*self.0.read();
        paths.iter().chain(unwritable).chain(links).any(|path| path.starts_with(folder))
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
