//! Which file a panel's stored state belongs to. Ids repeat among published panels, and one must not get at
//! another's data by accident.

use std::path::{Path, PathBuf};

use nexus_reactor::{Limits, Program, Stored};

use crate::{LoadError, source};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub path: PathBuf,
    /// The hash of its text when it was last loaded.
    pub source: String,
}

/// The part of a store that remembers owners.
pub trait Owners: Send + Sync {
    fn owner<'a>(&'a self, id: &'a str) -> Stored<'a, Option<Owner>>;

    /// Gives `false`, and changes nothing, unless the owner is still `expected`.
    fn replace_owner<'a>(&'a self, id: &'a str, expected: Option<Owner>, new: Owner) -> Stored<'a, bool>;
}

/// Who owns the id once the file at `path` has loaded, if that is someone or something new.
pub fn successor(
    current: Option<&Owner>,
    path: &Path,
    program: &Program,
    adopt: bool,
    limits: &Limits,
) -> Result<Option<Owner>, LoadError> {
    let claimant = Owner { path: path.canonicalize().unwrap_or_else(|_| path.into()), source: program.hash.clone() };
    let Some(owner) = current.filter(|owner| !adopt && owner.path != claimant.path && !is_gone(&owner.path)) else {
        return Ok((current != Some(&claimant)).then_some(claimant));
    };
    if owner.source == claimant.source {
        return Ok(None);
    }
    match source::read(&owner.path, limits).ok().and_then(|bytes| source::check(&bytes, &owner.path, false, limits).0) {
        Some(theirs) if theirs.hash == program.hash => Ok(None),
        Some(theirs) if theirs.id() != program.id() => Ok(Some(claimant)),
        _ => Err(LoadError::NotOwner { id: program.id().into(), owner: owner.path.clone(), claimant: claimant.path }),
    }
}

/// A file that cannot be looked at may still be there.
fn is_gone(path: &Path) -> bool {
    path.metadata()
        .is_err_and(|error| matches!(error.kind(), std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory))
}
