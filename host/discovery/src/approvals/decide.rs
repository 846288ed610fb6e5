//! Carries out the word on a request.

use nexus_core::records::Transaction;
use nexus_gateway::pin;
use serde::Serialize;

use super::{Approval, Kind, Proposal, Status, Verdict, word};
use crate::approved::Approved;
use crate::pipeline::Context;
use crate::{Pipeline, PipelineError, Running, Staged, staging};

/// What came of a verdict.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Decided {
    /// The request as it stands now.
    #[serde(flatten)]
    pub approval: Approval,
    /// What introspection found, if that was allowed by it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub staged: Option<Staged>,
}

impl Pipeline {
    /// Approves or rejects a pending request. If approving fails, the request stays pending.
    ///
    /// An unknown id is [`PipelineError::NotFound`], and a request that is no longer pending [`PipelineError::Conflict`].
    pub async fn decide(&self, id: &str, verdict: Verdict, by: &str) -> Result<Decided, PipelineError> {
        let (context, is_approved) = (self.context()?, matches!(verdict, Verdict::Approve));
        let staged = match self.pending(id).await? {
            (_, Proposal::Introspection(target)) if is_approved => {
                crate::audit::note_alone(&self.records, "allowed", &target.likely_name(), by, id).await?;
                Some(self.proceed(&self.enabled_setup()?, target, true, by).await?)
            }
            _ => None,
        };
        loop {
            let mut transaction = self.records.begin().await?;
            let (mut approval, proposal) = self.pending(id).await?;
            match &verdict {
                Verdict::Approve => self.enact(&context, &mut transaction, &approval, &proposal).await?,
                Verdict::Reject(reason) => {
                    approval.reason = Some(nexus_reactor::shorten(reason, 1000)).filter(|reason| !reason.is_empty())
                }
            }
            approval.close(&mut transaction, if is_approved { Status::Approved } else { Status::Rejected }, by).await?;
            if !is_approved
                && matches!(approval.kind, Kind::Server | Kind::Introspection)
                && transaction.get::<Approved>(&approval.server_id).await?.is_none()
            {
                let is_its_secret = |own: &Approval| {
                    (own.kind, own.status, &own.server_id) == (Kind::Secret, Status::Pending, &approval.server_id)
                };
                for mut secret in self.approvals().await?.into_iter().filter(is_its_secret) {
                    secret.close(&mut transaction, Status::Superseded, by).await?;
                }
            }
            if !transaction.commit().await? {
                continue;
            }
            if let (Proposal::Panel { draft, .. }, true) = (&proposal, is_approved) {
                draft.file.parent().filter(|folder| folder.exists()).into_iter().try_for_each(|_| draft.write())?;
            }
            if matches!(approval.kind, Kind::Server | Kind::Panel) {
                staging::file_away(&context, &approval.server_id, &word(approval.status));
            }
            return Ok(Decided { approval, staged });
        }
    }

    async fn pending(&self, id: &str) -> Result<(Approval, Proposal), PipelineError> {
        let (proposal, approval) = (self.records.get(id).await?, self.approval(id).await?);
        match (approval.status, proposal) {
            (Status::Pending, Some(proposal)) => Ok((approval, proposal)),
            (Status::Expired, _) => Err(PipelineError::Conflict(format!(
                "the request {id} expired at {}; introspect or ask again",
                approval.expires_at
            ))),
            (status, _) => Err(PipelineError::Conflict(format!("the request {id} is {} already", word(status)))),
        }
    }

    async fn enact(
        &self,
        context: &Context,
        transaction: &mut Transaction,
        approval: &Approval,
        proposal: &Proposal,
    ) -> Result<(), PipelineError> {
        let id = &approval.server_id;
        match proposal {
            Proposal::Introspection(_) => {}
            Proposal::Server { server, .. } => {
                if let Some(holder) = self.holder_of(context, id).await? {
                    return Err(PipelineError::Conflict(format!(
                        "`{id}` has become the name of {holder}; introspect again with another name"
                    )));
                }
                Approved { approval_id: approval.id.clone(), ..server.clone() }.save(transaction).await?;
            }
            Proposal::Tools { launch, tools } => {
                let server =
                    transaction.get::<Approved>(id).await?.filter(|server| server.settings.launch() == *launch);
                let mut server = server.ok_or_else(|| {
                    PipelineError::Conflict(format!("`{id}` was removed or replaced since; reject this request"))
                })?;
                server.pins.extend(tools.iter().map(|tool| (tool.name.clone(), pin(tool))));
                server.save(transaction).await?;
            }
            Proposal::Secret { loan, .. } => {
                transaction.put(&loan.key(), loan)?;
                transaction.count::<Approved>().await?;
            }
            Proposal::Panel { draft, .. } => draft.accept(transaction).await?,
        }
        Ok(())
    }

    /// It is boxed, since approving an introspection queues further requests.
    pub(super) fn review<'a>(&'a self, request: &'a Approval) -> Running<'a, ()> {
        Box::pin(async move {
            for reviewer in self.reviewers().iter().filter(|_| request.status == Status::Pending) {
                if let Some(verdict) = reviewer.review(request).await? {
                    return self.decide(&request.id, verdict, "app").await.map(drop);
                }
            }
            Ok(())
        })
    }
}
