//! The servers that a person has approved, and the secrets that each may be given.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use nexus_discovery::PipelineError;
use nexus_discovery::introspect::Release;
use nexus_gateway::openapi::{Api, ApiClient};
use nexus_gateway::{ApprovalTerms, Settings};
use nexus_net::variables::BASIC_VARIABLES;
use nexus_reactor::StoreError;
use nexus_store::{Record, Records, Transaction};
use serde::{Deserialize, Serialize};

use crate::audit;

/// A server, exactly as it was approved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Approved {
    pub(crate) id: String,
    pub(crate) approval_id: String,
    /// A hash of the target that it was introspected from.
    pub(crate) origin: String,
    /// How to reach it.
    pub settings: Settings,
    /// The hash of each tool that was approved, by its name.
    pub pins: BTreeMap<String, String>,
    /// What it may tell agents.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) instructions: Option<String>,
    /// Where the MCP registry has it, if it came from there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) release: Option<Release>,
    pub(crate) api: Option<Api>,
}

impl Record for Approved {
    const KIND: &str = "server";
}

/// A variable that one command, one URL or one API's hosts may be given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SecretGrant {
    pub variable: String,
    pub recipient: String,
}

impl Record for SecretGrant {
    const KIND: &str = "loan";
}

impl SecretGrant {
    pub fn all_of(launch: &Settings) -> Vec<Self> {
        let secrets = launch.variables().into_iter().filter(|name| !BASIC_VARIABLES.contains(name));
        secrets
            .map(|name| Self { variable: name.into(), recipient: serde_json::json!(launch.launch()).to_string() })
            .collect()
    }

    pub fn key(&self) -> String {
        nexus_reactor::sha256([self.variable.as_bytes(), self.recipient.as_bytes()])
    }

    pub async fn is_approved(&self, records: &Records) -> Result<bool, StoreError> {
        Ok(records.get::<Self>(&self.key()).await?.is_some())
    }
}

impl Approved {
    pub(crate) fn secret_grants(&self) -> Vec<SecretGrant> {
        let Some(api) = &self.api else { return SecretGrant::all_of(&self.settings) };
        let recipient = Vec::from_iter(api.hosts()).join(", ");
        api.variables()
            .into_iter()
            .map(|name| SecretGrant { variable: name.into(), recipient: recipient.clone() })
            .collect()
    }

    pub(crate) async fn save(&self, transaction: &mut Transaction) -> Result<(), StoreError> {
        transaction.put(&self.id, self)?;
        transaction.count::<Self>().await.map(drop)
    }

    /// An MCP server cannot start without its secrets. An API may have operations that need none.
    async fn into_settings(self, records: &Records) -> Result<Settings, StoreError> {
        let (secret_grants, mut approved_variables) = (self.secret_grants(), BTreeSet::new());
        for secret_grant in &secret_grants {
            approved_variables.extend(secret_grant.is_approved(records).await?.then(|| secret_grant.variable.clone()));
        }
        if let Some(lacking) = secret_grants
            .into_iter()
            .find(|secret_grant| self.api.is_none() && !approved_variables.contains(&secret_grant.variable))
        {
            return Ok(Settings {
                approval_terms: Some(ApprovalTerms::Lacks(lacking.variable)),
                enabled: Some(false),
                ..self.settings
            });
        }
        let approval_terms = self.api.map_or(ApprovalTerms::Pins(self.pins, self.instructions), |api| {
            ApprovalTerms::Adapter(Arc::new(ApiClient::new(api, &self.approval_id, approved_variables)))
        });
        Ok(Settings { approval_terms: Some(approval_terms), ..self.settings })
    }
}

/// Grows whenever [`settings`] may give something else.
pub async fn generation(records: &Records) -> Result<u64, StoreError> {
    records.count::<Approved>().await
}

/// The approved servers as the gateway takes them, enabled or not.
pub async fn settings(records: &Records) -> Result<BTreeMap<String, Settings>, StoreError> {
    let mut all = BTreeMap::new();
    for server in records.all::<Approved>().await? {
        all.insert(server.id.clone(), server.into_settings(records).await?);
    }
    Ok(all)
}

/// What the operator does to an approved server.
#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    /// Relays it again.
    Enable,
    /// Stops relaying it.
    Disable,
    /// Takes back its approval, and that of its secrets.
    Remove,
}

/// Does it, and notes that in the audit log.
pub async fn change(records: &Records, id: &str, action: Action, by: &str) -> Result<(), PipelineError> {
    loop {
        let mut transaction = records.begin().await?;
        let mut server: Approved = transaction
            .get(id)
            .await?
            .ok_or_else(|| PipelineError::NotFound(format!("no server `{id}` is approved")))?;
        server.settings.enabled = Some(action == Action::Enable);
        server.save(&mut transaction).await?;
        if action == Action::Remove {
            let others = records.all::<Approved>().await?;
            let needed = BTreeSet::from_iter(
                others
                    .iter()
                    .filter(|other| other.id != id)
                    .flat_map(Approved::secret_grants)
                    .map(|secret_grant| secret_grant.key()),
            );
            server
                .secret_grants()
                .iter()
                .map(SecretGrant::key)
                .filter(|key| !needed.contains(key))
                .for_each(|key| transaction.remove::<SecretGrant>(&key));
            transaction.remove::<Approved>(id);
        }
        let done = match action {
            Action::Enable => "enabled",
            Action::Disable => "disabled",
            Action::Remove => "withdrawn",
        };
        audit::note(&mut transaction, done, id, by, &server.approval_id).await?;
        if transaction.commit().await? {
            return Ok(());
        }
    }
}
