//! Changes to the entries of the registry, and the event of each.

use nexus_approvals::audit;
use nexus_approvals::registry_entry::{Entry, Version};
use nexus_reactor::StoreError;
use nexus_store::{Record, Transaction};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

/// What the names of our entries start with.
pub(crate) const NAMESPACE: &str = "local.nexus/";
pub(crate) const CAPABILITIES: [&str; 3] = ["tools", "resources", "prompts"];
const KEPT_EVENTS: u64 = 10_000;
const KEPT_VERSIONS: usize = 20;
/// Receivers expect small messages.
const MAX_TOOLS_IN_EVENT: usize = 100;

#[derive(Serialize, Deserialize)]
pub(crate) struct Event {
    pub r#type: String,
    pub timestamp: String,
    pub data: Json,
}

impl Record for Event {
    const KIND: &str = "event";
}

/// The one way into and out of the registry. The entry, its audit step and its event are written together.
pub async fn register(
    mut entry: Entry,
    transaction: &mut Transaction,
    change: &str,
    tools: &[String],
) -> Result<(), StoreError> {
    entry.updated_at = audit::now();
    if !entry.is_removed {
        // A version never stands for two different things.
        let stated = entry.facts.version.clone().unwrap_or_else(|| "1.0.0".into());
        let is_used = entry.versions.iter().any(|earlier| earlier.version.split("+r").next() == Some(&stated));
        entry.changes += 1;
        let version = if is_used { format!("{stated}+r{}", entry.changes) } else { stated };
        entry.versions.push(Version {
            version,
            description: entry.facts.description.clone(),
            published_at: entry.updated_at.clone(),
        });
        entry.versions.drain(..entry.versions.len().saturating_sub(KEPT_VERSIONS));
    }
    let (facts, version) = (&entry.facts, entry.versions.last().map_or("", |last| &last.version));
    let data = json!({
        "serverId": format!("{NAMESPACE}{}", entry.id), "name": facts.title, "description": facts.description, "version": version,
        "kind": if facts.is_panel { "panel" } else { "server" }, "capabilities": facts.capabilities,
        "tools": tools[..tools.len().min(MAX_TOOLS_IN_EVENT)],
    });
    transaction
        .append(Event { r#type: format!("server.{change}"), timestamp: entry.updated_at.clone(), data }, KEPT_EVENTS)
        .await?;
    audit::note(transaction, change, &entry.id, "nexus", version).await?;
    transaction.put(&entry.id, &entry)
}
