//! Notices a gateway that leads back to itself.
//!
//! Each gateway has a random id, and its list of tools carries its own id and those of the gateways behind it. One
//! that finds its own id in a server's list refuses that server. A child process would start itself again without end
//! before any list was made, so it is also told the homes of the gateways above it.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Map, Value as Json, json};

const KEY: &str = "io.nexus/gateways";
pub const VARIABLE: &str = "NEXUS_GATEWAYS";
const MAX_IDS: usize = 100;

pub struct LoopDetector {
    id: String,
    /// The id of the gateway above this process that has the same home.
    twin: Option<String>,
    /// What children get in [`VARIABLE`]: `HOME:ID` for this gateway and each above it.
    pub lineage: String,
}

impl LoopDetector {
    pub fn new(home: &Path) -> Self {
        let home = home.canonicalize().unwrap_or_else(|_| home.into());
        let home = nexus_reactor::sha256([home.as_os_str().as_encoded_bytes()])[..16].to_owned();
        let id = nexus_net::secrets::random_token()
            .map_or_else(|_| std::process::id().to_string(), |token| token[..16].into());
        let above = std::env::var(VARIABLE).unwrap_or_default();
        let twin =
            above.split(',').find_map(|gateway| gateway.strip_prefix(&home)?.strip_prefix(':')).map(String::from);
        Self { lineage: format!("{home}:{id},{above}"), id, twin }
    }

    /// Whether this process was started by a gateway for the same servers, and so must not start them.
    pub fn is_nested(&self) -> bool {
        self.twin.is_some()
    }

    pub fn marks(&self, behind: impl Iterator<Item = String>) -> Map<String, Json> {
        let ids: BTreeSet<String> = behind.chain([self.id.clone()]).chain(self.twin.clone()).collect();
        Map::from_iter([(KEY.into(), json!(ids))])
    }

    /// The gateways behind a list of tools, unless this is one of them.
    pub fn behind(&self, list: &Json) -> Option<Vec<String>> {
        let ids = list["_meta"][KEY].as_array().into_iter().flatten().filter_map(Json::as_str).take(MAX_IDS);
        Some(Vec::from_iter(ids.map(|id| nexus_reactor::shorten(id, 64)))).filter(|ids| !ids.contains(&self.id))
    }
}
