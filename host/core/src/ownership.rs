//! Which file a panel's stored state belongs to. Ids repeat among published panels, and one must not get at
//! another's data by accident.

use std::path::{Path, PathBuf};

use nexus_reactor::{CallError, Limits, Program, StoreError};
use serde::{Deserialize, Serialize};

use crate::paths::real_path;
use crate::records::{Record, Records};
use crate::{LoadError, source};

/// The file that a panel's state belongs to, and the one that its grants in the config do. They differ once another
/// panel has moved in after the first one's file was removed: it gets the state, but it has earned no trust.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub file: File,
    pub trusted: File,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct File {
    pub path: PathBuf,
    /// The hash of its text when it was last loaded.
    pub source: String,
}

impl Record for Owner {
    const KIND: &str = "owner";
}

/// How a host minds owners.
#[derive(Default)]
pub struct Ownership {
    pub owners: Option<Records>,
    /// A host that keeps its state in memory takes none over. It consults the owners only about grants.
    pub is_read_only: bool,
    /// Set if other homes share the store. Files and grants are each home's own, and so are the owners.
    pub home: Option<PathBuf>,
}

pub fn shared_key(id: &str, home: &Path) -> String {
    format!("{id} {}", nexus_reactor::sha256([real_path(home).as_os_str().as_encoded_bytes()]))
}

impl Ownership {
    fn key(&self, id: &str) -> String {
        self.home.as_ref().map_or_else(|| id.into(), |home| shared_key(id, home))
    }

    /// In any home.
    pub async fn has_owner(&self, id: &str) -> Result<bool, StoreError> {
        let Some(owners) = &self.owners else { return Ok(false) };
        let first = owners.0.range(Owner::KIND, id, 1).await?.pop();
        Ok(first.is_some_and(|(key, _)| key.split(' ').next() == Some(id)))
    }

    /// Runs `verify` if the file may use the state under its id, and then records the owner, so that a file that
    /// fails to load takes nothing over. Gives whether the config's grants for the id are meant for this file.
    pub async fn claim(
        &self,
        program: &Program,
        file: Option<&Path>,
        adopt: bool,
        limits: &Limits,
        verify: impl Future<Output = Result<(), CallError>>,
    ) -> Result<bool, LoadError> {
        let (Some(owners), Some(file)) = (&self.owners, file) else { return Ok(verify.await.map(|()| true)?) };
        // JSON holds no path that is not Unicode.
        let path = real_path(file).to_string_lossy().into_owned().into();
        let (claimant, key, mut verify) =
            (File { path, source: program.hash.clone() }, self.key(program.id()), Some(verify));
        loop {
            let mut transaction = owners.begin().await.map_err(CallError::from)?;
            let current = transaction.get(&key).await.map_err(CallError::from)?;
            let (owner, is_trusted) = match judge(current.as_ref(), &claimant, program.id(), adopt, limits) {
                Err(_) if self.is_read_only => (None, false),
                judged => judged?,
            };
            if let Some(verify) = verify.take() {
                verify.await?;
            }
            let Some(owner) = owner.filter(|owner| !self.is_read_only && current.as_ref() != Some(owner)) else {
                return Ok(is_trusted);
            };
            transaction.put(&key, &owner).map_err(CallError::from)?;
            if transaction.commit().await.map_err(CallError::from)? {
                return Ok(is_trusted);
            }
        }
    }
}

/// The owner once `claimant` has loaded, unless it is only a copy; and whether it is trusted.
fn judge(
    current: Option<&Owner>,
    claimant: &File,
    id: &str,
    adopt: bool,
    limits: &Limits,
) -> Result<(Option<Owner>, bool), LoadError> {
    let Some(Owner { file: owner, trusted }) = current.filter(|_| !adopt) else {
        return Ok((Some(Owner { file: claimant.clone(), trusted: claimant.clone() }), true));
    };
    let is_trusted = trusted.path == claimant.path || trusted.source == claimant.source;
    let take_over = Ok((
        Some(Owner { file: claimant.clone(), trusted: if is_trusted { claimant } else { trusted }.clone() }),
        is_trusted,
    ));
    if owner.path == claimant.path || is_gone(&owner.path) {
        return take_over;
    }
    if owner.source == claimant.source {
        return Ok((None, is_trusted));
    }
    match source::read(&owner.path, limits).ok().and_then(|bytes| source::check(&bytes, &owner.path, false, limits).0) {
        Some(theirs) if theirs.hash == claimant.source => Ok((None, is_trusted || trusted.path == owner.path)),
        Some(theirs) if theirs.id() != id => take_over,
        _ => Err(LoadError::NotOwner { id: id.into(), owner: owner.path.clone(), claimant: claimant.path.clone() }),
    }
}

/// A file that cannot be looked at may still be there.
fn is_gone(path: &Path) -> bool {
    path.metadata()
        .is_err_and(|error| matches!(error.kind(), std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory))
}
