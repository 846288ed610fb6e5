//! Which file a panel's stored state belongs to. Ids repeat among published panels, and one must not get at
//! another's data by accident.

use std::path::{Path, PathBuf};

use nexus_files::paths::real_path;
use nexus_reactor::{CallError, Limits, Program, StoreError};
use nexus_store::{OWNER, key_in_home};
use nexus_store::{Record, Records};
use serde::{Deserialize, Serialize};

use crate::{LoadError, source};

const MAX_HOMES: usize = 10_000;

/// The file that a panel's state belongs to, and the one that its grants in the config do. They differ once an approved
/// source has moved in after the first file was removed: it gets the state, but not the operator's grants.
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
    const KIND: &str = OWNER;
}

/// How a host minds owners.
#[derive(Default)]
pub struct Ownership {
    pub owners: Option<Records>,
    /// A host that keeps its state in memory takes none over. The owners matter to it only for the config's grants.
    pub is_in_memory: bool,
    /// Set if other homes share the store. Files and grants are each home's own, and so are the owners.
    pub home: Option<PathBuf>,
}

impl Ownership {
    fn key(&self, id: &str) -> String {
        self.home.as_ref().map_or_else(|| id.into(), |home| key_in_home(id, home))
    }

    /// Those of all homes.
    async fn all_owners(&self, id: &str) -> Result<Vec<Owner>, StoreError> {
        let Some(owners) = &self.owners else { return Ok(Vec::new()) };
        match self.home {
            Some(_) => owners.starting_with(&format!("{id} "), MAX_HOMES).await,
            None => Ok(Vec::from_iter(owners.get(id).await?)),
        }
    }

    pub async fn has_owner(&self, id: &str) -> Result<bool, StoreError> {
        Ok(!self.all_owners(id).await?.is_empty())
    }

    /// The file that would get this id before any other.
    pub async fn file_of(&self, id: &str) -> Option<PathBuf> {
        let owners = self.owners.as_ref().filter(|_| !self.is_in_memory)?;
        Some(owners.get::<Owner>(&self.key(id)).await.ok()??.file.path)
    }

    /// Runs `verify` if the file may use the state under its id, and then records the owner, so that a file that
    /// fails to load takes nothing over. Gives whether the config's grants for the id are meant for this file.
    pub async fn claim(
        &self,
        request: &OwnershipRequest<'_>,
        verify: impl Future<Output = Result<(), CallError>>,
    ) -> Result<bool, LoadError> {
        let Some(owners) = &self.owners else { return Ok(verify.await.map(|()| true)?) };
        let (key, mut verify) = (self.key(request.id), Some(verify));
        loop {
            let mut transaction = owners.begin().await.map_err(CallError::from)?;
            let (owner, is_trusted) = self.judge(request).await?;
            if let Some(verify) = verify.take() {
                verify.await?;
            }
            let Some(owner) = owner else { return Ok(is_trusted) };
            transaction.put(&key, &owner).map_err(CallError::from)?;
            if transaction.commit().await.map_err(CallError::from)? {
                return Ok(is_trusted);
            }
        }
    }

    /// The owner once the claimant has loaded, if that is news; and whether the claimant is trusted.
    pub async fn judge(&self, request: &OwnershipRequest<'_>) -> Result<(Option<Owner>, bool), LoadError> {
        let Some(owners) = &self.owners else { return Ok((None, true)) };
        let current: Option<Owner> = owners.get(&self.key(request.id)).await.map_err(CallError::from)?;
        let judged = match &current {
            Some(current) if !request.adopts => request.against(current),
            None if !request.adopts => request.as_first(&self.all_owners(request.id).await.map_err(CallError::from)?),
            _ => request.as_first(&[]),
        };
        let (owner, is_trusted) = match judged {
            Err(_) if self.is_in_memory => (None, false),
            judged => judged?,
        };
        // The first file to get the config's grants is recorded in any case, or the next would get them too.
        let is_kept = !self.is_in_memory
            || current
                .as_ref()
                .map_or(request.has_grants, |owner| owner.file.path == request.file.path && !request.adopts);
        Ok((owner.filter(|owner| is_kept && current.as_ref() != Some(owner)), is_trusted))
    }
}

/// A file that wants an id.
pub struct OwnershipRequest<'a> {
    pub id: &'a str,
    pub file: File,
    pub adopts: bool,
    /// Whether its source came from an agent. A person has then agreed to its taking an id that was in use.
    pub is_approved: bool,
    /// Whether the config has grants for the id.
    pub has_grants: bool,
    pub limits: &'a Limits,
}

impl File {
    pub fn new(path: &Path, program: &Program) -> Self {
        // JSON holds no path that is not Unicode.
        Self { path: real_path(path).to_string_lossy().into_owned().into(), source: program.hash.clone() }
    }

    /// Whether it is the other, edited in place or moved unchanged.
    fn is_like(&self, other: &File) -> bool {
        self.path == other.path || self.source == other.source
    }
}

impl OwnershipRequest<'_> {
    /// The first in its home. `elsewhere` are the owners in other homes that share the store.
    fn as_first(&self, elsewhere: &[Owner]) -> Result<(Option<Owner>, bool), LoadError> {
        match elsewhere.first() {
            Some(other) if !self.is_approved && !elsewhere.iter().any(|owner| owner.file.is_like(&self.file)) => {
                Err(self.refusal(&other.file))
            }
            _ => Ok((Some(Owner { file: self.file.clone(), trusted: self.file.clone() }), true)),
        }
    }

    /// A copy of the owner's file may use the state, and does not become the owner.
    fn against(&self, Owner { file: owner, trusted }: &Owner) -> Result<(Option<Owner>, bool), LoadError> {
        let (claimant, is_trusted) = (&self.file, trusted.is_like(&self.file));
        let take_over = Ok((
            Some(Owner { file: claimant.clone(), trusted: if is_trusted { claimant } else { trusted }.clone() }),
            is_trusted,
        ));
        if owner.path == claimant.path {
            return take_over;
        }
        let theirs = source::read(&owner.path, self.limits).ok();
        let theirs = theirs.and_then(|bytes| source::check(&bytes, &owner.path, false, self.limits).0);
        let has_left = is_gone(&owner.path) || theirs.as_ref().is_some_and(|theirs| theirs.id() != self.id);
        match theirs {
            _ if has_left && (owner.source == claimant.source || self.is_approved) => take_over,
            _ if owner.source == claimant.source => Ok((None, is_trusted)),
            Some(theirs) if theirs.hash == claimant.source => Ok((None, is_trusted || trusted.path == owner.path)),
            _ => Err(self.refusal(owner)),
        }
    }

    fn refusal(&self, owner: &File) -> LoadError {
        LoadError::NotOwner { id: self.id.into(), owner: owner.path.clone(), claimant: self.file.path.clone() }
    }
}

/// A file that cannot be looked at may still be there.
fn is_gone(path: &Path) -> bool {
    path.metadata()
        .is_err_and(|error| matches!(error.kind(), std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory))
}
