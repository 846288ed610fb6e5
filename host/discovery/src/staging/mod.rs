//! Writes down what was found, for people and other tools to read. Nothing is ever served from these files.

mod rtfs;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use serde::Serialize;

use crate::context::{Context, Named};
use crate::options::RTFS;
use crate::{Introspection, PipelineError};

/// One file that describes a server. Its path is relative to the server's folder, and one that leads out fails the staging.
#[derive(Clone, Debug)]
pub struct StagedFile {
    path: PathBuf,
    text: String,
    role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Manifest,
    Capability,
    Other,
}

/// What introspection has left for a person to look at.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Staged {
    /// The request to approve next. There is none if approvals are turned off.
    pub approval_id: Option<String>,
    /// The name that the server will have.
    pub server_id: String,
    /// `mcp`, `openapi`, `browser` or `panel`. It is `None` if a person must first allow the command to run.
    pub source: Option<&'static str>,
    /// The folder with the files.
    pub output_dir: Option<PathBuf>,
    /// One file for each tool, relative to that folder.
    pub capability_files: Vec<PathBuf>,
    /// The file that describes the server itself.
    pub server_json_path: Option<PathBuf>,
    /// The requests for the secrets that it needs.
    pub secret_approval_ids: Vec<String>,
    /// What was mended, guessed or left out.
    pub warnings: Vec<String>,
}

impl StagedFile {
    /// The file for the server itself.
    pub fn manifest(path: impl Into<PathBuf>, text: String) -> Self {
        Self { path: path.into(), text, role: Role::Manifest }
    }

    /// The file for one tool.
    pub fn capability(path: impl Into<PathBuf>, text: String) -> Self {
        Self { path: path.into(), text, role: Role::Capability }
    }

    /// Any other file.
    pub fn other(path: impl Into<PathBuf>, text: String) -> Self {
        Self { path: path.into(), text, role: Role::Other }
    }
}

/// A format for staged files, named in `staging.layout`.
pub trait StagingStage: Send + Sync + 'static {
    /// The files that describe a server. The pipeline writes them.
    fn files(&self, server_id: &str, found: &Introspection) -> Result<Vec<StagedFile>, PipelineError>;
}

pub(crate) fn stages() -> Named<dyn StagingStage> {
    [(RTFS.into(), Arc::new(rtfs::Rtfs) as _)].into()
}

fn pending(context: &Context) -> PathBuf {
    context.home.join(&context.options.staging.pending_subdir)
}

/// Replaces the server's folder as a whole.
pub fn write(
    context: &Context,
    stage: &dyn StagingStage,
    id: &str,
    found: &Introspection,
) -> Result<Staged, PipelineError> {
    let (base, files) = (pending(context), stage.files(id, found)?);
    if let Some(stray) =
        files.iter().find(|file| !file.path.components().all(|part| matches!(part, Component::Normal(_))))
    {
        return Err(PipelineError::Failed(format!(
            "the staged file {} is not inside its server's folder",
            stray.path.display()
        )));
    }
    let write = || {
        let _lock = nexus_files::lock(&context.home, "staging")?;
        fs::create_dir_all(&base)?;
        let draft = tempfile::tempdir_in(&base)?;
        for StagedFile { path, text, .. } in &files {
            path.parent().into_iter().try_for_each(|folder| fs::create_dir_all(draft.path().join(folder)))?;
            fs::write(draft.path().join(path), text)?;
        }
        replace(draft.path(), &base.join(id))
    };
    write().map_err(|error| PipelineError::Store(format!("cannot stage in {}: {error}", base.display())))?;
    let paths = |role| files.iter().filter(move |file| file.role == role).map(|file| file.path.clone());
    Ok(Staged {
        server_id: id.into(),
        source: Some(found.source()),
        capability_files: paths(Role::Capability).collect(),
        server_json_path: paths(Role::Manifest).next().map(|path| base.join(id).join(path)),
        output_dir: Some(base.join(id)),
        warnings: found.warnings.clone(),
        ..Staged::default()
    })
}

fn replace(from: &Path, to: &Path) -> io::Result<()> {
    if to.exists() {
        fs::remove_dir_all(to)?;
    }
    fs::rename(from, to)
}

/// Moves a server's files to the folder `approved` or `rejected`, if they are here.
pub fn file_away(context: &Context, id: &str, outcome: &str) {
    let (from, base) = (pending(context).join(id), pending(context).with_file_name(outcome));
    if let Some(Err(error)) =
        from.exists().then(|| fs::create_dir_all(&base).and_then(|()| replace(&from, &base.join(id))))
    {
        tracing::warn!("{} was not moved to {}: {error}", from.display(), base.display());
    }
}
