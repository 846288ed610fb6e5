//! A slow call lets other processes have the lease, and holds only its own keys.
//!
//! It does so only once another process asks, so that a process by itself pays nothing. It notes a [`Hold`] in the
//! header, and takes a lease of that hold's own: calls that conflict with it wait for that one, which ends with the call
//! or with its process.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Panel;
use super::turn::Turn;
use crate::header::Hold;
use crate::journal::{Entry, Journal, Share};
use crate::locks::Claim;
use crate::{CallError, Lease};

/// How often a call that has not ended looks whether the lease is wanted.
const LOOK: Duration = Duration::from_millis(25);
/// Long enough for a process that waits for the keys to take them, before the next call here does.
const HANDOVER: Duration = Duration::from_millis(40);

/// A hold of this process.
pub struct Parked {
    journal: Arc<Journal>,
    id: Arc<str>,
    lease: Box<dyn Lease>,
}

impl Parked {
    pub async fn hand_over(self) {
        let is_wanted = self.lease.is_wanted();
        drop(self);
        if is_wanted {
            tokio::time::sleep(HANDOVER).await;
        }
    }
}

impl Drop for Parked {
    fn drop(&mut self) {
        self.journal.end_hold(&self.id);
    }
}

fn lease_name(hold: &str) -> String {
    format!("hold {hold}")
}

impl Panel {
    /// Takes the lease, at a time when no call in another process holds any of these keys.
    pub(super) async fn lease_keys(&self, claim: &Claim, tool: &str, submitted: Instant) -> Result<Share, CallError> {
        let (journal, mut deadline) = (&self.0.journal, None);
        loop {
            let share = self.lease(tool, submitted).await?;
            let Some(hold) = journal.hold_against(claim) else { return Ok(share) };
            drop(share);
            let deadline = *deadline.get_or_insert(Instant::now() + Duration::from_millis(self.limits().lease_ms));
            Box::pin(journal.named_lease(&lease_name(&hold), deadline)).await?;
            journal.end_hold(&hold);
        }
    }

    /// Does a call's work, and parks the call if another process wants the lease meanwhile.
    pub(super) async fn parking<T>(&self, turn: &mut Turn<'_>, tool: &str, work: impl Future<Output = T>) -> T {
        let park = async {
            // A call that cannot be parked keeps the lease, which is as safe.
            drop(Box::pin(self.park_when_wanted(turn, tool)).await);
            std::future::pending().await
        };
        tokio::select! {
            biased;
            done = work => done,
            never = park => never,
        }
    }

    async fn park_when_wanted(&self, turn: &mut Turn<'_>, tool: &str) -> Result<(), CallError> {
        let (Some(ticket), Some(share)) = (&turn.ticket, &turn.share) else { return Ok(()) };
        loop {
            tokio::time::sleep(LOOK).await;
            if share.held.is_wanted() {
                break;
            }
        }
        let (journal, limits, id) = (&self.0.journal, self.limits(), crate::random_id()?);
        let lease = journal.named_lease(&lease_name(&id), Instant::now() + LOOK).await?;
        lease.announce(tool);
        // The waits for a database and for extensions count apart.
        let expires = crate::now_ms() + 2 * limits.wait_ms + limits.max_call_ms.max(limits.call_ms) + limits.lease_ms;
        let entry =
            Entry { hold: Some(Hold { id: id.clone(), claim: ticket.claim().clone(), expires }), ..Entry::default() };
        turn.parked = Some(Parked { journal: journal.clone(), id, lease });
        turn.share.take().map(|share| journal.submit(entry, &journal.baseline(), share, limits)).transpose().map(drop)
    }

    /// The lease for the commit of a call that has been without it.
    pub(super) async fn resume(&self, turn: &Turn<'_>, tool: &str) -> Result<Share, CallError> {
        let share = self.lease(tool, Instant::now()).await?;
        let (Some(ticket), Some(parked)) = (&turn.ticket, &turn.parked) else { return Ok(share) };
        // A hold ends early if its connection to the database does.
        let (head, read) = (self.0.journal.head(), &turn.baseline.snapshot);
        if let Some(key) = ticket.claim().keys().find(|key| head.version_of(key) != read.version_of(key)) {
            return Err(CallError::Conflict(format!("`{key}` changed while this call ran; try again").into()));
        }
        self.0.journal.end_hold(&parked.id);
        Ok(share)
    }
}
