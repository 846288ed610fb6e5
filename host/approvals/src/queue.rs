//! Keeps the requests.

use nexus_discovery::PipelineError;
use nexus_gateway::Settings;
use nexus_store::Transaction;

use crate::approval::{AGENT, Approval, Kind, Parties, Status, word};
use crate::approved_servers::Approved;
use crate::proposal::Proposal;
use crate::{Pipeline, audit, risk};

/// Of agents' requests.
const MAX_PENDING: usize = 200;
const KEPT_DECIDED: usize = 1000;

impl Approval {
    /// Expiry is not written down until the next request is.
    pub(crate) fn with_expiry(mut self) -> Self {
        if self.status == Status::Pending && self.expires_at <= audit::now() {
            self.status = Status::Expired;
        }
        self
    }

    pub(crate) async fn close(
        &mut self,
        transaction: &mut Transaction,
        status: Status,
        by: &str,
    ) -> Result<(), PipelineError> {
        self.status = status;
        if matches!(status, Status::Approved | Status::Rejected) {
            (self.decided_by, self.decided_at) = (Some(by.into()), Some(audit::now()));
        }
        transaction.put(&self.id, self)?;
        transaction.remove::<Proposal>(&self.id);
        Ok(self.note(transaction, &word(status), by).await?)
    }

    pub(crate) async fn note(
        &self,
        transaction: &mut Transaction,
        action: &str,
        by: &str,
    ) -> Result<(), nexus_reactor::StoreError> {
        transaction.count::<Self>().await?;
        audit::note(transaction, action, &self.server_id, by, &format!("{} {}", word(self.kind), self.id)).await
    }
}

impl Pipeline {
    /// All requests that are kept, oldest first.
    pub async fn approvals(&self) -> Result<Vec<Approval>, PipelineError> {
        let mut all = Vec::from_iter(self.records.all().await?.into_iter().map(Approval::with_expiry));
        all.sort_by(|ours, theirs| {
            (&ours.requested_at, ours.kind == Kind::Secret).cmp(&(&theirs.requested_at, theirs.kind == Kind::Secret))
        });
        Ok(all)
    }

    pub(crate) async fn approval(&self, id: &str) -> Result<Approval, PipelineError> {
        let unknown = || {
            PipelineError::NotFound(format!(
                "there is no request `{}`; `nexus approvals list` shows them",
                nexus_reactor::shorten(id, 100)
            ))
        };
        self.records.get(id).await?.map(Approval::with_expiry).ok_or_else(unknown)
    }

    /// Queues a request, and one for each secret that it needs and lacks. The reviewers then hear of them.
    pub(crate) async fn propose(
        &self,
        proposal: Proposal,
        server_id: &str,
        by: &Parties,
    ) -> Result<(Approval, Vec<String>), PipelineError> {
        let (request, mut secrets) = (self.enqueue(&proposal, server_id, by).await?, Vec::new());
        for secret_grant in proposal.secret_grants() {
            if !secret_grant.is_approved(&self.records).await? {
                let command = proposal.launch().filter(|launch| launch.command.is_some()).map(Settings::exact_target);
                secrets.push(
                    self.enqueue(&Proposal::Secret { secret_grant, command, urls: proposal.urls() }, server_id, by)
                        .await?,
                );
            }
        }
        for approval in secrets.iter().chain([&request]) {
            self.review(approval).await?;
        }
        Ok((self.approval(&request.id).await?, secrets.into_iter().map(|secret| secret.id).collect()))
    }

    /// Asking twice gives the same request. A new one takes the place of the pending one of its kind for that server.
    async fn enqueue(
        &self,
        proposal: &Proposal,
        server_id: &str,
        parties: &Parties,
    ) -> Result<Approval, PipelineError> {
        let (context, kind, by) = (self.context()?, proposal.kind(), &parties.actor);
        let replaces = matches!(kind, Kind::Server | Kind::Introspection)
            && self.records.get::<Approved>(server_id).await?.is_some();
        let request = Approval {
            id: nexus_net::secrets::random_token()?[..12].into(),
            ..risk::request(proposal, server_id, parties, &context, replaces)
        };
        loop {
            let (mut transaction, all) = (self.records.begin().await?, self.approvals().await?);
            // A server shows its changed tools at every start, and an agent may ask again. One no is enough.
            let stands = |earlier: &Approval| {
                earlier.status == Status::Pending
                    || (earlier.status == Status::Rejected && (kind == Kind::Tools || by.starts_with(AGENT)))
            };
            if let Some(same) = all.iter().find(|earlier| {
                earlier.fingerprint == request.fingerprint && earlier.server_id == server_id && stands(earlier)
            }) {
                return Ok(same.clone());
            }
            let (mut waiting, decided): (Vec<_>, Vec<_>) =
                all.into_iter().partition(|earlier| earlier.status == Status::Pending);
            if by.starts_with(AGENT)
                && waiting.iter().filter(|earlier| earlier.requested_by.starts_with(AGENT)).count() >= MAX_PENDING
            {
                return Err(PipelineError::Conflict(format!(
                    "{MAX_PENDING} requests are pending; a person must decide some first"
                )));
            }
            for earlier in waiting.iter_mut().filter(|other| {
                other.server_id == server_id
                    && other.kind == kind
                    && matches!(kind, Kind::Server | Kind::Tools | Kind::Panel)
            }) {
                earlier.close(&mut transaction, Status::Superseded, by).await?;
            }
            self.tidy(&mut transaction, decided).await?;
            transaction.put(&request.id, &request)?;
            transaction.put(&request.id, proposal)?;
            request.note(&mut transaction, "requested", by).await?;
            if transaction.commit().await? {
                return Ok(request);
            }
        }
    }

    async fn tidy(&self, transaction: &mut Transaction, decided: Vec<Approval>) -> Result<(), PipelineError> {
        let excess = decided.len().saturating_sub(KEPT_DECIDED);
        for (position, mut approval) in decided.into_iter().enumerate() {
            if approval.status == Status::Expired
                && transaction
                    .get::<Approval>(&approval.id)
                    .await?
                    .is_some_and(|stored| stored.status == Status::Pending)
            {
                approval.close(transaction, Status::Expired, "nexus").await?;
            }
            if position < excess {
                transaction.remove::<Approval>(&approval.id);
            }
        }
        Ok(())
    }
}
