//! The forms in which paths are compared.

use std::path::{Path, PathBuf};

/// The path from the root, with its links as they are.
pub fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}

/// The path with its links resolved, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    let path = absolute(path);
    let resolved = |ancestor: &Path| {
        Some(ancestor.canonicalize().ok()?.components().chain(path.strip_prefix(ancestor).ok()?.components()).collect())
    };
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.clone())
}

/// The path of the entry itself, which may be a link.
pub fn real_entry(path: &Path) -> PathBuf {
    let entry = absolute(path);
    entry.parent().zip(entry.file_name()).map_or_else(|| real_path(path), |(parent, name)| real_path(parent).join(name))
}
