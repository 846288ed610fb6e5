//! An entry of the registry, and the event of each change to one.

use std::path::PathBuf;

use nexus_approvals::audit;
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

/// What is said of a panel or a server.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Description {
    pub title: String,
    pub description: String,
    /// Its own, if it states one.
    pub version: Option<String>,
    /// Differs whenever what it offers does.
    pub digest: String,
    pub tool_count: usize,
    pub capabilities: Vec<String>,
    pub is_panel: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub id: String,
    pub facts: Description,
    /// A panel's.
    pub file: Option<PathBuf>,
    /// Only a process with this home can tell whether it is gone.
    pub home: PathBuf,
    pub is_removed: bool,
    pub updated_at: String,
    /// Oldest first.
    pub versions: Vec<Version>,
    pub changes: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Version {
    pub version: String,
    pub description: String,
    pub published_at: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Event {
    pub r#type: String,
    pub timestamp: String,
    pub data: Json,
}

impl Record for Entry {
    const KIND: &str = "entry";
}

impl Record for Event {
    const KIND: &str = "event";
}

impl Entry {
    pub fn is_standing_panel(&self) -> bool {
        self.facts.is_panel && !self.is_removed && self.file.as_ref().is_none_or(|file| file.exists())
    }

    /// The one way into and out of the registry. The entry, its audit step and its event are written together.
    pub async fn register(
        mut self,
        transaction: &mut Transaction,
        change: &str,
        tools: &[String],
    ) -> Result<(), StoreError> {
        self.updated_at = audit::now();
        if !self.is_removed {
            // A version never stands for two different things.
            let stated = self.facts.version.clone().unwrap_or_else(|| "1.0.0".into());
            let is_used = self.versions.iter().any(|earlier| earlier.version.split("+r").next() == Some(&stated));
            self.changes += 1;
            let version = if is_used { format!("{stated}+r{}", self.changes) } else { stated };
            self.versions.push(Version {
                version,
                description: self.facts.description.clone(),
                published_at: self.updated_at.clone(),
            });
            self.versions.drain(..self.versions.len().saturating_sub(KEPT_VERSIONS));
        }
        let (facts, version) = (&self.facts, self.versions.last().map_or("", |last| &last.version));
        let data = json!({
            "serverId": format!("{NAMESPACE}{}", self.id), "name": facts.title, "description": facts.description, "version": version,
            "kind": if facts.is_panel { "panel" } else { "server" }, "capabilities": facts.capabilities,
            "tools": tools[..tools.len().min(MAX_TOOLS_IN_EVENT)],
        });
        transaction
            .append(Event { r#type: format!("server.{change}"), timestamp: self.updated_at.clone(), data }, KEPT_EVENTS)
            .await?;
        audit::note(transaction, change, &self.id, "nexus", version).await?;
        transaction.put(&self.id, &self)
    }
}
