//! Keeps a host's panels in step with files and folders.

mod startup;
mod watch;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use nexus_reactor::Program;

pub use crate::host::LoadOptions;
use crate::source::Dependencies;
use crate::{Findings, Host, LoadError, Panel, source};
pub use startup::Backlog;

/// The panels at and under some paths.
pub struct Workspace {
    host: Host,
    paths: Vec<PathBuf>,
    load_options: LoadOptions,
    files: BTreeMap<PathBuf, File>,
    folders: Vec<PathBuf>,
}

#[derive(Default)]
struct File {
    /// It and its modules, as they were when it was last read.
    dependencies: Dependencies,
    /// Whether it need not be read again unless one of those changes.
    is_settled: bool,
    /// The panel that it gave, perhaps before a bad edit.
    panel: Option<Panel>,
    /// Why it was last refused, so that the same is not said twice.
    refusal: Option<String>,
}

/// What a scan did.
pub enum Notice {
    /// A panel was loaded, or took an edit.
    Loaded {
        /// The panel.
        panel: Panel,
        /// The checker's warnings.
        warnings: Findings,
    },
    /// A file was not loaded. If it had a panel before, that still serves.
    Refused {
        /// The file.
        path: PathBuf,
        /// Why.
        error: LoadError,
    },
    /// A file has left its folder. Its panel's state stays in the store.
    Removed {
        /// The file.
        path: PathBuf,
    },
}

impl Workspace {
    /// Nothing is loaded before the first [`Workspace::scan`].
    pub fn new(host: &Host, paths: Vec<PathBuf>, load_options: LoadOptions) -> Self {
        Self { host: host.clone(), paths, load_options, files: BTreeMap::new(), folders: Vec::new() }
    }

    /// Loads what is new or changed, and unloads what is gone.
    pub async fn scan(&mut self) -> Vec<Notice> {
        let found = source::find(&self.paths);
        // A file that does not load yet is guarded too: whoever could write it could make it load.
        let new = found.files.iter().filter(|path| !self.files.contains_key(*path));
        new.chain(&found.links).for_each(|path| self.host.0.access.paths.guard(path));
        let present: HashSet<&PathBuf> = found.files.iter().collect();
        let mut notices = Vec::new();
        for (path, file) in self.files.extract_if(.., |path, _| !present.contains(path)) {
            file.panel.into_iter().for_each(|panel| self.host.unload(panel.id()));
            notices.push(Notice::Removed { path });
        }
        // An edit can free an id that a file before it was refused for.
        for _ in 0..2 {
            for path in &found.files {
                let mut file = self.files.remove(path).unwrap_or_default();
                notices.extend(self.update(path, &mut file).await);
                self.files.insert(path.clone(), file);
            }
            if !notices.iter().any(|notice| matches!(notice, Notice::Loaded { .. }))
                || self.files.values().all(|file| file.is_settled)
            {
                break;
            }
        }
        if self.folders != found.folders {
            notices.extend(found.errors.into_iter().map(|(path, error)| Notice::Refused { path, error }));
        }
        self.folders = found.folders;
        // The operator adopted the files that were there, and not whatever may come.
        self.load_options.adopt = false;
        notices
    }

    async fn update(&self, path: &Path, file: &mut File) -> Option<Notice> {
        if file.is_settled && !file.dependencies.have_changed() {
            return None;
        }
        (file.dependencies, file.is_settled) = (Dependencies::default(), true);
        match self.load(path, file).await {
            Ok(loaded) => {
                file.refusal = None;
                loaded
            }
            Err(error) => {
                // What is not the file's own fault may pass, so it is tried again at each scan.
                file.is_settled = matches!(&error, LoadError::Invalid(_));
                let refusal = error.to_string();
                if file.refusal.as_ref() == Some(&refusal) {
                    return None;
                }
                if let Some(panel) = &file.panel {
                    panel.reactor().report_edit(Some(format!(
                        "the edited file was refused, so the version before it still serves: {refusal}"
                    )));
                }
                file.refusal = Some(refusal);
                Some(Notice::Refused { path: path.into(), error })
            }
        }
    }

    async fn load(&self, path: &Path, file: &mut File) -> Result<Option<Notice>, LoadError> {
        let host = &self.host;
        let (program, warnings) = host.check_file(path, &mut file.dependencies)?;
        let Some(program) = program else { return Err(LoadError::Invalid(warnings)) };
        let panel = match file.panel.clone().filter(|panel| panel.id() == program.id()) {
            Some(panel) if panel.reactor().program().hash == program.hash => {
                panel.reactor().report_edit(None);
                return Ok(file.refusal.is_some().then_some(Notice::Loaded { panel, warnings }));
            }
            Some(panel) => self.edit(panel, program, path).await?,
            None => {
                let panel = host.admit(program, Some(path), self.load_options).await?;
                file.panel.replace(panel.clone()).into_iter().for_each(|renamed| host.unload(renamed.id()));
                panel
            }
        };
        Ok(Some(Notice::Loaded { panel, warnings }))
    }

    async fn edit(&self, panel: Panel, program: Program, path: &Path) -> Result<Panel, LoadError> {
        self.host.as_owner(&program, Some(path), self.load_options.adopt, async { Ok(()) }).await?;
        panel.replace(program).await?;
        Ok(panel)
    }
}

/// Commits a due mount or migration in a task of its own, so that no handshake waits for it.
pub fn prepare_in_background(panel: &Panel) {
    let panel = panel.reactor().clone();
    if panel.program().panel.is_per_caller {
        return;
    }
    tokio::spawn(async move {
        if let Err(error) = panel.ready().await {
            tracing::warn!("{}: {error}", panel.id());
        }
    });
}
