//! Carries out the word on a request.

use nexus_discovery::context::Context;
use nexus_discovery::{PipelineError, Running, Staged, staging};
use nexus_gateway::pin;
use nexus_store::Transaction;
use serde::Serialize;

use crate::Pipeline;
use crate::approval::{Approval, Kind, Parties, Status, Verdict, word};
use crate::approved_servers::Approved;
use crate::panel_sources::{Replaced, SourceDraft};
use crate::proposal::Proposal;
use crate::submit::Consent;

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
        let (context, is_approved) = (self.context()?, !matches!(verdict, Verdict::Reject(_)));
        let (asked, original) = self.pending(id).await?;
        if let (Proposal::Panel { draft, .. }, true) = (&original, is_approved) {
            self.try_panel(draft).await?;
        }
        // The verdict is recorded before it takes effect, so that of two at once only one does.
        let (approval, proposal, replaced) = self.record_verdict(&context, id, &verdict, by).await?;
        let staged = match if is_approved { self.carry_out(&approval, &proposal, by).await } else { Ok(None) } {
            Ok(staged) => staged,
            Err(error) => {
                return self.reopen(asked, &original, replaced, by).await.and(Err(with_way_out(error, &approval)));
            }
        };
        if matches!(approval.kind, Kind::Server | Kind::Panel) {
            staging::file_away(&context, &approval.server_id, &word(approval.status));
        }
        Ok(Decided { approval, staged })
    }

    async fn try_panel(&self, draft: &SourceDraft) -> Result<(), PipelineError> {
        let (host, file) = (self.host()?, draft.file.display());
        // Where nodes share a store, the folder may be another node's, which then writes the file itself.
        if !draft.has_folder() && !host.is_shared() {
            return Err(PipelineError::Conflict(format!(
                "the folder of {file} is gone; bring it back, or reject this request"
            )));
        }
        host.try_loading(&draft.source, &draft.file).await.map_err(|error| {
            PipelineError::Conflict(format!(
                "this source cannot be loaded, so {file} stays as it is; reject the request: {error}"
            ))
        })
    }

    /// The part of an approval that happens outside the store.
    async fn carry_out(
        &self,
        approval: &Approval,
        proposal: &Proposal,
        by: &str,
    ) -> Result<Option<Staged>, PipelineError> {
        match proposal {
            Proposal::Introspection(target) => self
                .proceed(&self.stages()?, target.clone(), Consent::Given, &Parties::following(approval, by))
                .await
                .map(Some),
            Proposal::Panel { draft, .. } if draft.has_folder() => draft.write().map(|()| None),
            _ => Ok(None),
        }
    }

    async fn reopen(
        &self,
        approval: Approval,
        proposal: &Proposal,
        replaced: Option<Replaced>,
        by: &str,
    ) -> Result<(), PipelineError> {
        loop {
            let mut transaction = self.records.begin().await?;
            transaction.put(&approval.id, &approval)?;
            transaction.put(&approval.id, proposal)?;
            if let (Proposal::Panel { draft, .. }, Some(replaced)) = (proposal, &replaced) {
                draft.retract(&mut transaction, replaced).await?;
            }
            approval.note(&mut transaction, "failed", by).await?;
            if transaction.commit().await? {
                return Ok(());
            }
        }
    }

    async fn record_verdict(
        &self,
        context: &Context,
        id: &str,
        verdict: &Verdict,
        by: &str,
    ) -> Result<(Approval, Proposal, Option<Replaced>), PipelineError> {
        let is_approved = !matches!(verdict, Verdict::Reject(_));
        loop {
            let mut transaction = self.records.begin().await?;
            let (mut approval, mut proposal) = self.pending(id).await?;
            if let Verdict::ApproveWith(confinement) = verdict {
                proposal.amend(confinement)?;
                approval.weigh_command(&proposal, &context.home);
            }
            let replaced = match &verdict {
                Verdict::Approve | Verdict::ApproveWith(_) => {
                    self.enact(context, &mut transaction, &approval, &proposal).await?
                }
                Verdict::Reject(reason) => {
                    approval.reason = Some(nexus_reactor::shorten(reason, 1000)).filter(|reason| !reason.is_empty());
                    None
                }
            };
            approval.close(&mut transaction, if is_approved { Status::Approved } else { Status::Rejected }, by).await?;
            if !is_approved
                && matches!(approval.kind, Kind::Server | Kind::Introspection)
                && transaction.get::<Approved>(&approval.server_id).await?.is_none()
            {
                let is_its_secret = |request: &Approval| {
                    (request.kind, request.status, &request.server_id)
                        == (Kind::Secret, Status::Pending, &approval.server_id)
                };
                for mut secret in self.approvals().await?.into_iter().filter(is_its_secret) {
                    secret.close(&mut transaction, Status::Superseded, by).await?;
                }
            }
            if transaction.commit().await? {
                return Ok((approval, proposal, replaced));
            }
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
    ) -> Result<Option<Replaced>, PipelineError> {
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
            Proposal::Secret { secret_grant, .. } => {
                transaction.put(&secret_grant.key(), secret_grant)?;
                transaction.count::<Approved>().await?;
            }
            Proposal::Panel { draft, .. } => return draft.accept(transaction).await.map(Some),
        }
        Ok(None)
    }

    /// It is boxed, since approving an introspection queues further requests.
    pub(crate) fn review<'a>(&'a self, request: &'a Approval) -> Running<'a, ()> {
        Box::pin(async move {
            for reviewer in self.reviewers.iter().filter(|_| request.status == Status::Pending) {
                if let Some(verdict) = reviewer.review(request).await? {
                    return self.decide(&request.id, verdict, "app").await.map(drop);
                }
            }
            Ok(())
        })
    }
}

fn with_way_out(error: PipelineError, approval: &Approval) -> PipelineError {
    match error {
        PipelineError::Failed(reason) if approval.grants.is_some() => PipelineError::Failed(format!(
            "{reason}. The request is still pending; approve it with --allow-read, --allow-write or --allow-net, or with --no-sandbox"
        )),
        other => other,
    }
}
