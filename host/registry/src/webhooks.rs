//! The orchestrators that want to hear of changes. Each has a place in the log of events, which is its outbox.

use base64::prelude::*;
use hmac::{Hmac, KeyInit, Mac};
use nexus_approvals::audit;
use nexus_discovery::PipelineError;
use nexus_net::address::AddressPolicy;
use nexus_net::secrets::{random_token, redact};
use nexus_net::urls;
use nexus_store::{Record, Records};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use wildmatch::WildMatch;

use crate::entry::{CAPABILITIES, Event};

const MAX_WEBHOOKS: usize = 100;
const TYPES: [&str; 3] = ["server.registered", "server.updated", "server.removed"];
const SECRET_START: &str = "whsec_";

/// What an admin asks for.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Subscription {
    orchestrator_id: String,
    pub webhook_url: String,
    #[serde(default)]
    filters: Filters,
}

/// An empty list lets everything through.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Filters {
    server_ids: Vec<String>,
    capabilities: Vec<String>,
    types: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Webhook {
    pub id: String,
    pub subscription: Subscription,
    secret: String,
    /// The number of the last event that it needs no more.
    pub cursor: u64,
    pub failures: usize,
    /// In milliseconds since 1970, as is the next.
    pub due: u64,
    /// Until then, one process is delivering to it.
    pub claimed_until: u64,
    pub last_error: Option<String>,
    pub is_disabled: bool,
}

impl Record for Webhook {
    const KIND: &str = "webhook";
}

impl Webhook {
    pub fn wants(&self, event: &Event) -> bool {
        let Filters { server_ids, capabilities, types } = &self.subscription.filters;
        let passes = |patterns: &[String], text: &str| {
            patterns.is_empty() || patterns.iter().any(|pattern| WildMatch::new(pattern).matches(text))
        };
        let (server, offered) =
            (event.data["serverId"].as_str().unwrap_or_default(), event.data["capabilities"].as_array());
        (passes(server_ids, server) || passes(server_ids, server.trim_start_matches(crate::entry::NAMESPACE)))
            && passes(types, &event.r#type)
            && (capabilities.is_empty()
                || offered
                    .into_iter()
                    .flatten()
                    .filter_map(Json::as_str)
                    .any(|capability| passes(capabilities, capability)))
    }

    /// As Standard Webhooks asks.
    pub fn signature(&self, id: &str, timestamp: u64, body: &str) -> String {
        sign(
            &BASE64_STANDARD.decode(self.secret.trim_start_matches(SECRET_START)).unwrap_or_default(),
            &format!("{id}.{timestamp}.{body}"),
        )
    }

    /// Without its secret.
    pub fn describe(&self) -> Json {
        let Subscription { orchestrator_id, webhook_url, filters } = &self.subscription;
        let status = if self.is_disabled {
            "disabled"
        } else if self.failures > 0 {
            "failing"
        } else {
            "active"
        };
        json!({
            "id": self.id, "orchestratorId": orchestrator_id, "webhookUrl": redact::url(webhook_url), "filters": filters,
            "status": status, "deliveredUpTo": self.cursor, "lastError": self.last_error,
        })
    }
}

fn sign(key: &[u8], message: &str) -> String {
    let signed = Hmac::<sha2::Sha256>::new_from_slice(key).map(|mac| mac.chain_update(message).finalize().into_bytes());
    format!("v1,{}", BASE64_STANDARD.encode(signed.unwrap_or_default()))
}

/// Gives its description and, this once, its secret. It replaces an earlier one of that orchestrator and URL.
pub async fn add(records: &Records, subscription: Subscription) -> Result<Json, PipelineError> {
    let url = urls::web_url(&subscription.webhook_url)
        .ok_or_else(|| PipelineError::Invalid("webhookUrl must start with http:// or https://".into()))?;
    AddressPolicy::Private.admit(&url).await?;
    if let Some(unknown) = subscription
        .filters
        .types
        .iter()
        .find(|pattern| !TYPES.iter().any(|kind| WildMatch::new(pattern).matches(kind)))
    {
        return Err(PipelineError::Invalid(format!(
            "filters.types: {}",
            nexus_reactor::not_found("type", unknown, TYPES)
        )));
    }
    if let Some(unknown) = subscription
        .filters
        .capabilities
        .iter()
        .find(|wanted| *wanted != "*" && !CAPABILITIES.contains(&wanted.as_str()))
    {
        return Err(PipelineError::Invalid(format!(
            "filters.capabilities: {}",
            nexus_reactor::not_found("capability", unknown, CAPABILITIES)
        )));
    }
    let (id, secret) =
        (random_token()?[..16].to_owned(), format!("{SECRET_START}{}", BASE64_STANDARD.encode(&random_token()?[..48])));
    loop {
        let (mut transaction, mut cursor) = (records.begin().await?, records.count::<Event>().await?);
        transaction.watch::<Event>();
        let is_same = |webhook: &Webhook| {
            (&webhook.subscription.orchestrator_id, &webhook.subscription.webhook_url)
                == (&subscription.orchestrator_id, &subscription.webhook_url)
        };
        let (same, others): (Vec<_>, Vec<_>) = records.all::<Webhook>().await?.into_iter().partition(is_same);
        if others.len() >= MAX_WEBHOOKS {
            return Err(PipelineError::Conflict(format!("there are {MAX_WEBHOOKS} webhooks; delete one first")));
        }
        for earlier in same {
            cursor = earlier.cursor;
            transaction.remove::<Webhook>(&earlier.id);
        }
        let webhook = Webhook {
            id: id.clone(),
            subscription: subscription.clone(),
            secret: secret.clone(),
            cursor,
            failures: 0,
            due: 0,
            claimed_until: 0,
            last_error: None,
            is_disabled: false,
        };
        transaction.put(&id, &webhook)?;
        audit::note(&mut transaction, "webhook added", &subscription.orchestrator_id, "admin", &id).await?;
        if transaction.commit().await? {
            let mut described = webhook.describe();
            described["secret"] = secret.into();
            return Ok(described);
        }
    }
}

/// Removes the webhook with this id, or all of the orchestrator with it.
pub async fn remove(records: &Records, id: &str) -> Result<(), PipelineError> {
    loop {
        let (mut transaction, mut found) = (records.begin().await?, records.all::<Webhook>().await?);
        found.retain(|webhook| webhook.id == id || webhook.subscription.orchestrator_id == id);
        if found.is_empty() {
            return Err(PipelineError::NotFound("no webhook or orchestrator has this id".into()));
        }
        for webhook in found {
            transaction.remove::<Webhook>(&webhook.id);
            audit::note(
                &mut transaction,
                "webhook removed",
                &webhook.subscription.orchestrator_id,
                "admin",
                &webhook.id,
            )
            .await?;
        }
        if transaction.commit().await? {
            return Ok(());
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_signature_matches_a_known_one() {
        let signature = super::sign(b"0123456789abcdef01234567", r#"evt_1.1700000000.{"type":"server.registered"}"#);
        assert_eq!(signature, "v1,FyQkMtqIqylN0aosFIXWBkUJxsF7j8sybtLohFA/Xkw=");
    }
}
