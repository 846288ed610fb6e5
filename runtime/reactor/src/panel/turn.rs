//! The wait for a ticket's turn, and the state that a call, a click or an input then starts from.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::Panel;
use super::migration::misfits;
use crate::journal::{Baseline, Share};
use crate::locks::Ticket;
use crate::program::Key;
use crate::{CallError, Program, Snapshot};

/// A call whose turn has come, and the state that it starts from.
pub struct Turn<'a> {
    /// A reader has its snapshot, and holds nobody up.
    pub ticket: Option<Ticket<'a>>,
    pub baseline: Baseline,
    pub share: Option<Share>,
}

impl Panel {
    /// Waits for the ticket's turn, and gets the latest state, mounted and migrated, and the lease if it may write.
    /// Gives `None` if the program was superseded meanwhile.
    pub(super) async fn turn<'a>(
        &self,
        program: &Arc<Program>,
        ticket: Ticket<'a>,
        tool: &str,
        is_dry: bool,
        submitted: Instant,
    ) -> Result<Option<Turn<'a>>, CallError> {
        let writes = ticket.may_write();
        ticket.turn().await;
        let (baseline, share) = loop {
            let share = if writes { Some(self.lease(tool, submitted).await?) } else { None };
            self.0.journal.refresh().await?;
            let baseline = self.0.journal.baseline();
            if program.is_superseded.load(Ordering::Acquire) {
                return Ok(None);
            }
            if !self.needs_preparing(program, &baseline.snapshot) {
                break (baseline, share);
            }
            drop(share);
            if is_dry {
                break (Box::pin(self.rehearse(program)).await?, None);
            }
            self.prepare(program).await?;
        };
        Ok(Some(Turn { ticket: writes.then_some(ticket), baseline, share }))
    }
}

impl Turn<'_> {
    /// A refusal can reveal the state that it was based on, so it too waits until that is durable.
    pub async fn refuse(self, error: CallError) -> CallError {
        drop((self.ticket, self.share));
        self.baseline.durability.wait().await.map_or_else(CallError::from, |()| error)
    }
}

/// Checks that the keys fit, and that none has changed since the version that the caller has `seen`.
pub fn check_basis<'k>(
    program: &Program,
    keys: impl Iterator<Item = &'k Key> + Clone,
    seen: Option<u64>,
    snapshot: &Snapshot,
) -> Result<(), CallError> {
    // Another process, running another version of the panel, may have stored what this version cannot use.
    if let Some((_, error)) = misfits(program, snapshot).find(|(name, _)| keys.clone().any(|key| *key.name == **name)) {
        return Err(error);
    }
    let Some(seen) = seen else { return Ok(()) };
    let conflict = match keys.map(|key| &key.name).find(|name| snapshot.version_of(name) > seen) {
        Some(key) => format!("`{key}` has changed since version {seen}"),
        None if seen > snapshot.version => format!("there is no version {seen} yet"),
        None => return Ok(()),
    };
    Err(CallError::Conflict(
        format!("{conflict}; the panel is at version {}, so read it again", snapshot.version).into(),
    ))
}
