//! Panel files: finding, reading and checking them.

mod dependencies;
mod panel_folder;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use nexus_files::paths::{absolute, real_path};
use nexus_nxml::{Code, Source, Span};
use nexus_reactor::{Files, Limits, NoFiles, Program};

use crate::built_panel::{self, Built};
use crate::{Findings, LoadError};
pub(crate) use dependencies::Dependencies;
use panel_folder::{Author, PanelFolder};

const MAX_BYTECODE_BYTES: usize = 64 << 20;
const PACKAGES: &str = "node_modules";
/// Folders that hold other people's files.
const SKIPPED_FOLDERS: [&str; 2] = [PACKAGES, "target"];

/// Reads a panel's file, but no more of it than it takes to know that it is too large.
pub fn read(path: &Path, limits: &Limits) -> Result<Vec<u8>, LoadError> {
    // A built panel also holds its modules of both kinds, and its bytecode.
    let most =
        if is_built(path) { limits.module_bytes.saturating_mul(2).saturating_add(MAX_BYTECODE_BYTES) } else { 0 };
    read_start(path, most.saturating_add(nexus_nxml::max_file_bytes(limits.source_bytes)))
        .map_err(|source| LoadError::Read { path: path.into(), source })
}

/// One byte more than `most`, if there are that many.
fn read_start(path: &Path, most: usize) -> io::Result<Vec<u8>> {
    // Without room, `read_to_end` would start with a series of tiny reads.
    let mut bytes = Vec::with_capacity(most.min(8 << 10));
    File::open(path)?.take((most as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Checks a panel's file, NXML or built. There is a program unless the findings hold an error.
pub fn check(bytes: &[u8], path: &Path, strict: bool, limits: &Limits) -> (Option<Program>, Findings) {
    check_noting(bytes, path, strict, limits, &mut Dependencies::default())
}

/// The same, noting the other files on which the outcome depends.
pub(crate) fn check_noting(
    bytes: &[u8],
    path: &Path,
    strict: bool,
    limits: &Limits,
    dependencies: &mut Dependencies,
) -> (Option<Program>, Findings) {
    let (stem, folder) = (path.file_stem().unwrap_or_default().to_string_lossy(), folder(path));
    let files = PanelFolder::new(&folder, Author::Operator, limits);
    let checked = check_with(bytes, path, &stem, strict, limits, &files);
    dependencies.extend(files.dependencies.into_inner());
    checked
}

/// The same for a text that an agent sends, and that would be saved in `folder`.
pub fn check_draft(text: &str, folder: &Path, strict: bool, limits: &Limits) -> (Option<Program>, Findings) {
    let folder = real_path(folder);
    check_with(
        text.as_bytes(),
        "panel".as_ref(),
        "panel",
        strict,
        limits,
        &PanelFolder::new(&folder, Author::Agent, limits),
    )
}

/// The same for a panel that is in no folder. `name` is its id unless it has one.
pub fn check_text(bytes: &[u8], name: &str, strict: bool, limits: &Limits) -> (Option<Program>, Findings) {
    check_with(bytes, Path::new(name), name, strict, limits, &NoFiles)
}

fn check_with(
    bytes: &[u8],
    path: &Path,
    stem: &str,
    strict: bool,
    limits: &Limits,
    files: &dyn Files,
) -> (Option<Program>, Findings) {
    let checked = match built_panel::is_wasm(bytes).then(|| Built::open(bytes)) {
        None => Program::check(bytes, stem, strict, limits, files),
        Some(Ok(built)) => Program::check(built.source, built.id, strict, limits, &built),
        Some(Err(reason)) => {
            return (
                None,
                about_file(
                    path,
                    Code::InvalidModule,
                    reason.to_string(),
                    "`nexus build` makes a built panel from NXML",
                ),
            );
        }
    };
    let text = if checked.diagnostics.is_empty() { "" } else { checked.source.text() };
    let findings = Findings { file: path.display().to_string(), text: text.into(), diagnostics: checked.diagnostics };
    (checked.program, findings)
}

/// The folder in which a panel's file really is.
pub(crate) fn folder(file: &Path) -> PathBuf {
    let mut folder = real_path(file);
    folder.pop();
    folder
}

/// The file that a program was read from, and its WebAssembly modules.
pub(crate) fn parts(program: &Program, file: &Path) -> Vec<PathBuf> {
    [file.into()].into_iter().chain(program.modules.keys().map(|module| folder(file).join(module))).collect()
}

/// The finding for a file that cannot be read or written.
pub fn inaccessible(path: &Path, message: String) -> Findings {
    about_file(path, Code::UnreadableFile, message, "check its name and its permissions")
}

fn about_file(path: &Path, code: Code, message: String, help: &str) -> Findings {
    let diagnostic = Source::new("").error(code, Span::default(), message, help);
    Findings { file: path.display().to_string(), text: String::new(), diagnostics: vec![diagnostic] }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

/// Whether a file is named as panels and modules are.
pub(crate) fn is_code(path: &Path) -> bool {
    has_extension(path, "nxml") || has_extension(path, "wasm")
}

/// Whether a path is in a folder of installed packages, or is one.
pub(crate) fn is_installed(path: &Path) -> bool {
    path.components().any(|part| part.as_os_str().eq_ignore_ascii_case(PACKAGES))
}

/// Whether a file is named as those are that a script can import.
pub(crate) fn is_importable(path: &Path) -> bool {
    nexus_nxml::MODULE_EXTENSIONS.iter().any(|extension| has_extension(path, extension))
}

/// Whether a file in a folder is named as panels are, and is not hidden like editors' locks and backups.
pub(crate) fn may_be_code(path: &Path) -> bool {
    !is_hidden(path) && is_code(path)
}

/// Whether a file is a built panel. Opening a named pipe would block, so only files are looked into.
pub fn is_built(path: &Path) -> bool {
    !has_extension(path, "nxml")
        && path.is_file()
        && read_start(path, built_panel::SIGNATURE_BYTES).is_ok_and(|start| built_panel::has_signature(&start))
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// What some paths stand for.
#[derive(Default)]
pub struct Found {
    /// Each path that is not a folder, and the NXML files and built panels under those that are, by name.
    pub files: Vec<PathBuf>,
    /// The links in those folders that are named as panels are, whatever they lead to now.
    pub links: Vec<PathBuf>,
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
    found.files.retain(|file| seen.insert(absolute(file)));
    // Where a panel and a build of it have one id, the first is served, and that should be the source.
    found.files.sort_by_key(|file| has_extension(file, "wasm"));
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
                self.links.extend((may_be_code(&path) && path.is_symlink()).then(|| path.clone()));
                let is_panel =
                    may_be_code(&path) && path.is_file() && (has_extension(&path, "nxml") || is_built(&path));
                self.files.extend(is_panel.then_some(path));
            } else if !is_hidden(&path) && !SKIPPED_FOLDERS.iter().any(|name| entry.file_name() == *name) {
                self.search(&path);
            }
        }
    }
}
