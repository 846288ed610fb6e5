//! Tells the operator of a running server that requests are waiting, whichever process made them.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use crate::Pipeline;
use crate::approval::{Approval, Status, word};

const POLL: Duration = Duration::from_millis(500);
/// A request expires without anything being written.
const RECOUNT: Duration = Duration::from_secs(60);

/// Logs each pending request once, and keeps their number up to date, for ever.
pub async fn follow_pending(pipeline: Pipeline, number: watch::Sender<usize>) {
    let (mut logged, mut seen, mut counted) = (BTreeSet::new(), None, Instant::now());
    loop {
        let generation = pipeline.records.count::<Approval>().await.ok();
        if (generation != seen || counted.elapsed() > RECOUNT)
            && let Ok(mut pending) = pipeline.approvals().await
        {
            pending.retain(|request| request.status == Status::Pending);
            for Approval { id, kind, server_id, .. } in pending.iter().filter(|request| !logged.contains(&request.id)) {
                tracing::info!(
                    "the {} request for {server_id} waits for approval; see `nexus approvals show {id}`",
                    word(kind)
                );
            }
            number.send_if_modified(|number| std::mem::replace(number, pending.len()) != pending.len());
            (logged, seen, counted) =
                (pending.into_iter().map(|request| request.id).collect(), generation, Instant::now());
        }
        tokio::time::sleep(POLL).await;
    }
}
