//! The log of every step: who asked for what, who decided, and what was registered.

use nexus_reactor::StoreError;
use nexus_store::{Record, Records, Transaction};
use serde::{Deserialize, Serialize};

const KEPT: u64 = 100_000;

/// One step.
#[derive(Serialize, Deserialize)]
pub struct Step {
    /// When, in RFC 3339.
    pub time: String,
    /// What happened, such as `approved`.
    pub action: String,
    /// The panel or server that it happened to.
    pub server_id: String,
    /// Who did it.
    pub by: String,
    /// The request, the version or the target.
    pub detail: String,
}

impl Record for Step {
    const KIND: &str = "audit";
}

/// The time now.
pub fn now() -> String {
    nexus_reactor::rfc3339(nexus_reactor::now_ms())
}

/// Adds a step to the transaction that takes it.
pub async fn note(
    transaction: &mut Transaction,
    action: &str,
    server_id: &str,
    by: &str,
    detail: &str,
) -> Result<(), StoreError> {
    let [action, server_id, by, detail] = [action, server_id, by, detail].map(|text| nexus_reactor::shorten(text, 500));
    transaction.append(Step { time: now(), action, server_id, by, detail }, KEPT).await
}

/// Adds a step that changes no other record.
pub async fn note_alone(
    records: &Records,
    action: &str,
    server_id: &str,
    by: &str,
    detail: &str,
) -> Result<(), StoreError> {
    loop {
        let mut transaction = records.begin().await?;
        note(&mut transaction, action, server_id, by, detail).await?;
        if transaction.commit().await? {
            return Ok(());
        }
    }
}
