//! The tools of approved servers that the gateway holds back, because they are not as they were pinned.

use nexus_discovery::PipelineError;
use nexus_gateway::{Gateway, pin};

use crate::Pipeline;
use crate::approval::Parties;
use crate::approved_servers::Approved;
use crate::proposal::Proposal;

impl Pipeline {
    /// Queues the tools that a gateway holds back, as one request for each server.
    pub async fn queue_held(&self, gateway: &Gateway) -> Result<(), PipelineError> {
        for (id, settings) in gateway.settings().into_iter().filter(|(_, settings)| settings.approval_terms.is_some()) {
            let mut tools = gateway.report(&id).map(|report| report.held).unwrap_or_default();
            // The gateway may not have heard yet of an approval.
            let approved = self.records.get::<Approved>(&id).await?;
            let Some(approved) = approved.filter(|approved| approved.settings.launch() == settings.launch()) else {
                continue;
            };
            tools.retain(|tool| approved.pins.get(&tool.name) != Some(&pin(tool)));
            if !tools.is_empty() {
                tracing::warn!(
                    "`{id}` has {} tools that are not as they were approved, and are held back; see `nexus approvals list`",
                    tools.len()
                );
                let proposal = Proposal::Tools { launch: settings.launch(), tools };
                self.propose(proposal, &id, &Parties::named("nexus")).await?;
            }
        }
        Ok(())
    }
}
