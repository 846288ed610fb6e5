//! Finds the name that a new server is to have.

use nexus_discovery::context::Context;
use nexus_discovery::introspect::Resolve;
use nexus_discovery::{PipelineError, Target};
use nexus_gateway::Servers;

use crate::Pipeline;
use crate::approval::Status;
use crate::approved_servers::Approved;
use crate::proposal::Proposal;
use crate::registry_entry::Entry;

impl Pipeline {
    /// A name that was asked for must be free, or that of an approved server. Any other is made free.
    pub(crate) async fn server_id(
        &self,
        context: &Context,
        target: &Target,
        title: Option<&str>,
    ) -> Result<String, PipelineError> {
        let title = title
            .filter(|title| title.contains(|letter: char| letter.is_ascii_alphabetic()) && target.listed().is_none())
            .map(str::to_lowercase);
        let wanted = target.name.clone().or(title).unwrap_or_else(|| target.likely_name());
        let mut id = nexus_nxml::id_from_stem(&wanted);
        for number in 2.. {
            match self.holder_of(context, &id).await? {
                None if target.name.is_some() || !self.is_anothers(&id, target).await? => break,
                Some(holder) if target.name.is_some() => {
                    return Err(PipelineError::Conflict(format!(
                        "`{id}` is the name of {holder}; choose another name"
                    )));
                }
                _ => id = nexus_nxml::id_from_stem(&format!("{wanted}-{number}")),
            }
        }
        Ok(id)
    }

    /// Whether a server of this name, approved or waiting, came from another target.
    async fn is_anothers(&self, id: &str, target: &Target) -> Result<bool, PipelineError> {
        let mut servers = Vec::from_iter(self.records.get::<Approved>(id).await?);
        for request in self
            .approvals()
            .await?
            .iter()
            .filter(|request| request.server_id == id && request.status == Status::Pending)
        {
            if let Some(Proposal::Server { server, .. }) = self.records.get(&request.id).await? {
                servers.push(server);
            }
        }
        Ok(servers.iter().any(|server| server.origin != target.origin()))
    }

    /// A transaction that approves a server need not watch the entries, as the registrar watches the approved servers.
    pub(crate) async fn holder_of(&self, context: &Context, id: &str) -> Result<Option<&'static str>, PipelineError> {
        let is_panel = self.records.get::<Entry>(id).await?.is_some_and(|entry| entry.is_standing_panel())
            || self.home.join(format!("panels/{id}.nxml")).exists();
        Ok(is_panel
            .then_some("a panel")
            .or(Servers::of(&context.config)?.servers.contains_key(id).then_some("a server in the config")))
    }
}
