//! The wait for a ticket's turn, and the state that a call, a click or an input then starts from.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use super::Panel;
use super::migration::misfits;
use super::parking::Parked;
use super::row_migration::has_rows_to_convert;
use crate::journal::{Baseline, Share};
use crate::locks::Ticket;
use crate::{CallError, Program, Snapshot};

/// A call whose turn has come, and the state that it starts from.
pub struct Turn<'a> {
    /// A reader has its snapshot, and holds nobody up.
    pub ticket: Option<Ticket<'a>>,
    pub baseline: Baseline,
    pub share: Option<Share>,
    pub parked: Option<Parked>,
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
        let writes = ticket.claim().is_writer();
        ticket.turn().await;
        let (baseline, share) = loop {
            let share = if writes { Some(self.lease_keys(ticket.claim(), tool, submitted).await?) } else { None };
            self.0.journal.refresh().await?;
            let baseline = self.0.journal.baseline();
            if program.is_superseded.load(Ordering::Acquire) {
                return Ok(None);
            }
            if !self.needs_preparing(program, &baseline.snapshot) {
                break (baseline, share);
            }
            drop(share);
            // Rows are too many to convert for one call alone. Any read would commit that too.
            if is_dry && !has_rows_to_convert(program, &baseline.snapshot) {
                break (Box::pin(self.rehearse(program)).await?, None);
            }
            self.prepare(program).await?;
        };
        Ok(Some(Turn { ticket: writes.then_some(ticket), baseline, share, parked: None }))
    }
}

impl Turn<'_> {
    /// A refusal can reveal the state that it was based on, so it too waits until that is durable.
    pub async fn refuse(self, error: CallError) -> CallError {
        let durability = self.baseline.durability.clone();
        self.end().await;
        durability.wait().await.map_or_else(CallError::from, |()| error)
    }

    /// Lets the next call have the keys.
    pub async fn end(self) {
        drop(self.share);
        if let Some(parked) = self.parked {
            Box::pin(parked.hand_over()).await;
        }
        drop(self.ticket);
    }
}

/// Checks that the keys and collections of these names fit, and that none has changed since the version that the caller has `seen`.
pub fn check_basis<'k>(
    program: &Program,
    mut keys: impl Iterator<Item = &'k Arc<str>> + Clone,
    seen: Option<u64>,
    snapshot: &Snapshot,
) -> Result<(), CallError> {
    // Another process, running another version of the panel, may have stored what this version cannot use.
    if let Some((_, error)) = misfits(program, snapshot).find(|(name, _)| keys.clone().any(|key| **key == **name)) {
        return Err(error);
    }
    let Some(seen) = seen else { return Ok(()) };
    let conflict = match keys.find(|name| snapshot.version_of(name) > seen) {
        Some(key) => format!("`{key}` has changed since version {seen}"),
        None if seen > snapshot.version => format!("there is no version {seen} yet"),
        None => return Ok(()),
    };
    Err(CallError::Conflict(
        format!("{conflict}; the panel is at version {}, so read it again", snapshot.version).into(),
    ))
}
