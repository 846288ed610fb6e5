//! `nexus_remove`: takes a panel out of the workspace, for the agent that wrote it.

use std::sync::Arc;

use nexus_approvals::panel_sources;
use nexus_catalog::Client;
use nexus_core::CallError;
use nexus_reactor::source_hash;
use serde_json::{Value as Json, json};
use tokio::time::timeout;

use super::arguments::RemoveArguments;
use super::{AuthoringTools, LOAD_TIMEOUT};

impl AuthoringTools {
    /// It runs as a task, so that a cancellation cannot leave the removal recorded and the file in place.
    pub(super) async fn remove(self: Arc<Self>, arguments: RemoveArguments, client: Client) -> Result<Json, CallError> {
        let removing = tokio::spawn(async move { self.try_remove(&arguments.panel, &client).await });
        removing.await.map_err(|error| CallError::Execution(error.to_string().into()))?
    }

    async fn try_remove(&self, id: &str, client: &Client) -> Result<Json, CallError> {
        let _alone = self.writing.lock().await;
        let (author, file) =
            (client.caller.name(), self.host.file_of(self.panel(id, client)?.id()).unwrap_or_default());
        let mut listing = self.host.follow_panels();
        loop {
            let mut transaction = self.host.records().begin().await?;
            let (lineage, hash) = (self.lineage(id).await?, panel_sources::text_at(&file)?.as_deref().map(source_hash));
            let is_own = lineage.is_all_by(author)
                && lineage.sources.last().is_some_and(|last| Some(&last.hash) == hash.as_ref());
            if !is_own {
                let message = format!(
                    "somebody else has written or edited `{id}`; only the operator can remove it, by deleting its file"
                );
                return Err(CallError::PermissionDenied(message.into()));
            }
            lineage.remove(&mut transaction, author).await?;
            if transaction.commit().await? {
                break;
            }
        }
        panel_sources::remove_file(&file)?;
        let is_gone = timeout(LOAD_TIMEOUT, listing.wait_for(|()| self.host.panel(id).is_none())).await.is_ok();
        is_gone.then_some(()).ok_or_else(|| {
            CallError::Conflict(
                format!("the file of `{id}` is gone, but the workspace still serves it; the server's log says why")
                    .into(),
            )
        })?;
        self.registrar.catch_up().await?;
        Ok(json!({ "success": true, "value": { "status": "removed" } }))
    }
}
