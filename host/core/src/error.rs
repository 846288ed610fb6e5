//! Why a host could not be built, or a panel not loaded.

use std::path::PathBuf;
use std::{fmt, io};

use nexus_nxml::{Diagnostic, Severity};
use nexus_reactor::CallError;

/// Why a host could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// A limit is out of range.
    #[error("{0}")]
    Limit(String),
    /// A grant is malformed, or names a folder that does not exist.
    #[error("{0}")]
    Grant(String),
    /// The store cannot be opened, is damaged, or has a newer format.
    #[error("{0}")]
    Store(String),
}

/// Why a panel was not loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// Its file cannot be read.
    #[error("cannot read {}: {source}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: io::Error,
    },
    /// The checker found errors.
    #[error("{0}")]
    Invalid(Findings),
    /// This host has a different panel with its id.
    #[error("the id `{id}` is taken{}; give this panel another `id`", by.as_ref().map_or(String::new(), |file| format!(" by {}", file.display())))]
    IdInUse {
        /// The id.
        id: String,
        /// The other panel's file, if it has one.
        by: Option<PathBuf>,
    },
    /// The state stored under its id belongs to a different file.
    #[error(
        "the state of `{id}` belongs to {}, and {} is a different panel; give it another `id`, use another home (NEXUS_HOME), or take the state over with --adopt",
        owner.display(), claimant.display()
    )]
    NotOwner {
        /// The id.
        id: String,
        /// The file that owns it.
        owner: PathBuf,
        /// The file that was refused.
        claimant: PathBuf,
    },
    /// New source for a panel has another id.
    #[error("the panel `{old}` cannot become `{new}`; load that as a panel of its own")]
    IdChanged {
        /// The id that the panel has.
        old: String,
        /// The id in the new source.
        new: String,
    },
    /// The stored state cannot be read, or does not fit the panel.
    #[error(transparent)]
    State(#[from] CallError),
}

/// What the checker found in one file. It displays as one line for each finding.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Findings {
    /// The file's name.
    pub file: String,
    /// Its text, for excerpts. Empty if there is no finding.
    pub text: String,
    /// Errors and warnings, in the order of the file.
    pub diagnostics: Vec<Diagnostic>,
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.diagnostics.iter().map(|Diagnostic { severity, code, message, position, help, .. }| {
            let severity = if *severity == Severity::Error { "error" } else { "warning" };
            let help = help.as_ref().map_or(String::new(), |help| format!("; {help}"));
            format!("{}:{}:{}: {severity} {code}: {message}{help}", self.file, position.line, position.column)
        });
        f.write_str(&lines.collect::<Vec<_>>().join("\n"))
    }
}
