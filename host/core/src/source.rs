//! Panel files: finding, reading and checking them.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use nexus_nxml::{Code, Diagnostic, Position, Severity, Span};
use nexus_reactor::{Limits, Program};

use crate::{Findings, LoadError};

/// Folders that hold other people's files.
const SKIPPED_FOLDERS: [&str; 2] = ["node_modules", "target"];

/// Reads a panel's file, but no more of it than it takes to know that it is too large.
pub fn read(path: &Path, limits: &Limits) -> Result<Vec<u8>, LoadError> {
    let (mut bytes, most) = (Vec::new(), nexus_nxml::max_file_bytes(limits.source_bytes) as u64);
    match File::open(path).and_then(|file| file.take(most.saturating_add(1)).read_to_end(&mut bytes)) {
        Ok(_) => Ok(bytes),
        Err(source) => Err(LoadError::Read { path: path.into(), source }),
    }
}

/// Checks a panel. There is a program unless the findings hold an error.
pub fn check(bytes: &[u8], path: &Path, strict: bool, limits: &Limits) -> (Option<Program>, Findings) {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let checked = Program::check(bytes, &stem, strict, limits);
    let text = if checked.diagnostics.is_empty() { "" } else { checked.source.text() };
    (
        checked.program,
        Findings { file: path.display().to_string(), text: text.into(), diagnostics: checked.diagnostics },
    )
}

/// The finding for a file that cannot be read or written.
pub fn inaccessible(path: &Path, message: String) -> Findings {
    let (code, position, help) =
        (Code::UnreadableFile, Position { line: 1, column: 1 }, "check its name and its permissions".into());
    let diagnostic =
        Diagnostic { severity: Severity::Error, code, message, position, help: Some(help), span: Span::default() };
    Findings { file: path.display().to_string(), text: String::new(), diagnostics: vec![diagnostic] }
}

/// Whether a file in a folder counts as a panel. Hidden ones are editors' locks and backups.
pub(crate) fn is_panel(path: &Path) -> bool {
    !is_hidden(path) && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("nxml"))
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// What some paths stand for.
#[derive(Default)]
pub struct Found {
    /// Each path that is not a folder, and the `.nxml` files under those that are, by name.
    pub files: Vec<PathBuf>,
    /// The folders that were searched.
    pub folders: Vec<PathBuf>,
    /// The folders that could not be.
    pub errors: Vec<(PathBuf, LoadError)>,
}

/// Lists the panel files at and under `paths`. Links to folders are followed only if they are named.
pub fn find(paths: &[PathBuf]) -> Found {
    let mut found = Found::default();
    for path in paths {
        if path.is_dir() { found.search(path) } else { found.files.push(path.clone()) }
    }
    let mut seen = std::collections::HashSet::new();
    found.files.retain(|file| seen.insert(std::path::absolute(file).unwrap_or_else(|_| file.clone())));
    found
}

impl Found {
    fn search(&mut self, folder: &Path) {
        let mut entries = match fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Ok(entries) => entries,
            Err(source) => return self.errors.push((folder.into(), LoadError::Read { path: folder.into(), source })),
        };
        self.folders.push(folder.into());
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        for entry in entries {
            let path = entry.path();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                // Opening a named pipe would block.
                self.files.extend((is_panel(&path) && path.is_file()).then_some(path));
            } else if !is_hidden(&path) && !SKIPPED_FOLDERS.iter().any(|name| entry.file_name() == *name) {
                self.search(&path);
            }
        }
    }
}
