//! Requests that no honest engine would make, answered as a real one's are. `tests/fuzz` feeds this.

use std::sync::Arc;

use nexus_sandbox::Host;

use super::{Context, Draft, Finished, Run, Unit};
use crate::Snapshot;

/// Gives the replies, and what the handler would have done if it ended there.
pub async fn answer_all(
    context: Context<'_>,
    handler: usize,
    base: Arc<Snapshot>,
    requests: &[Vec<u8>],
) -> (Vec<u8>, Finished) {
    let (mut run, mut replies) = (Run::new(context, Unit::Handler(handler), "raw", Draft::of(base), &[]), Vec::new());
    for request in requests {
        let Some(reply) = run.answer(request).await else { break };
        replies.extend(reply);
    }
    (replies, Finished { writes: run.draft.writes, ..run.finished })
}
