//! All that a host offers an agent, by name: its panels' tools, other servers', the fixed `nexus_` ones, and resources.

mod fixed;
mod query;
pub mod ranking;
mod resources;
mod tools;

use std::sync::Arc;

use nexus_nxml::client_safe_name;
use nexus_reactor::{CallError, Caller, shorten};
use serde_json::{Map, Value as Json, json};
use tokio::sync::{mpsc, watch};

use crate::relay::{Notice, Relay};
use crate::{Host, Panel, reactor};

/// Stands between the name of a panel or a server and that of its tool.
pub const SEPARATOR: &str = "__";

/// A host's tools and resources under the names that clients see.
#[derive(Clone)]
pub struct Catalog {
    host: Host,
    naming: Naming,
    is_compact: bool,
    permit: Permit,
}

/// What panels' tools are listed as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// Their own names. The first panel to have a name gets it, and no other server is listed.
    Own,
    /// `PANEL__TOOL`, in a workspace.
    Prefixed,
}

impl Naming {
    pub(crate) fn listed(self, panel: &str, tool: &str) -> String {
        match self {
            Self::Own => tool.into(),
            Self::Prefixed => client_safe_name(&format!("{panel}{SEPARATOR}{tool}")),
        }
    }
}

/// What a client may use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Permit {
    /// The panels. This is what anyone on the machine gets over HTTP.
    #[default]
    Panels,
    /// Other servers too.
    Everything,
}

/// Whom a request is from, and the way back to them while it runs.
#[derive(Clone)]
pub struct Client {
    /// Who it is.
    pub caller: Caller,
    /// Where notices of progress go, if it has asked for them.
    pub notices: Option<mpsc::Sender<Notice>>,
    /// The request's `_meta`, without the keys of the protocol itself.
    pub meta: Map<String, Json>,
}

impl From<Caller> for Client {
    fn from(caller: Caller) -> Self {
        Self { caller, notices: None, meta: Map::new() }
    }
}

/// What a tool gave.
pub struct Answer {
    /// Whether the call succeeded.
    pub success: bool,
    /// Our result object, or another server's whole result.
    pub json: Json,
    /// Whether it is the latter.
    pub is_relayed: bool,
}

impl<T: serde::Serialize> From<Result<T, CallError>> for Answer {
    fn from(result: Result<T, CallError>) -> Self {
        let success = result.is_ok();
        Self { success, json: result.map_or_else(|error| json!(error), |outcome| json!(outcome)), is_relayed: false }
    }
}

impl Catalog {
    /// It follows the host, as panels and servers come and go.
    pub fn new(host: &Host, naming: Naming) -> Self {
        Self { host: host.clone(), naming, is_compact: false, permit: Permit::Everything }
    }

    /// Lists only the fixed tools. The others can still be found and called.
    #[must_use]
    pub fn compact(self) -> Self {
        Self { is_compact: true, ..self }
    }

    /// The part that a client may use.
    #[must_use]
    pub fn within(&self, permit: Permit) -> Self {
        Self { permit, ..self.clone() }
    }

    /// The panel that is served by itself, if this is not a workspace.
    pub fn only_panel(&self) -> Option<Panel> {
        let mut panels = (self.naming == Naming::Own).then(|| self.host.panels())?;
        panels.pop().filter(|_| panels.is_empty())
    }

    fn relay(&self) -> Option<&Arc<dyn Relay>> {
        self.host.0.relay.as_ref().filter(|_| self.naming == Naming::Prefixed && self.permit == Permit::Everything)
    }

    /// The relay, if it has this server. Of a panel and a server with one name, the panel counts.
    fn relay_to(&self, server: &str) -> Option<&Arc<dyn Relay>> {
        self.relay().filter(|relay| relay.has(server) && self.host.panel(server).is_none())
    }

    fn offers(&self) -> impl Iterator<Item = (String, Arc<crate::relay::Offer>)> {
        self.relay().into_iter().flat_map(|relay| relay.offers()).filter(|(name, _)| self.host.panel(name).is_none())
    }

    /// What goes into the `_meta` of the list of tools.
    pub fn marks(&self) -> Map<String, Json> {
        self.host
            .0
            .relay
            .as_ref()
            .filter(|_| self.naming == Naming::Prefixed)
            .map(|relay| relay.marks())
            .unwrap_or_default()
    }

    /// Pulses when the lists of tools, resources and prompts may have changed.
    pub fn follow_lists(&self) -> watch::Receiver<()> {
        self.host.0.listing.subscribe()
    }

    /// The longest request worth reading. It leaves room for escapes, and to tell a caller that it is over the limit.
    pub fn max_request_bytes(&self) -> usize {
        self.host.0.runtime.limits.value_bytes.saturating_mul(8).max(1 << 20)
    }

    /// What an agent should know before its first call.
    pub fn instructions(&self) -> String {
        let introduce = |panel: &Panel| {
            let program = reactor(panel).program();
            let meta = &program.panel.meta;
            let description =
                meta.description.as_deref().map_or(String::new(), |text| format!(": {}", shorten(text, 300)));
            format!("\n- nexus://{}/state ({}){description}", meta.id, shorten(&meta.title, 100))
        };
        let some: String = self.host.panels().iter().take(20).map(introduce).collect();
        let finding =
            if self.is_compact { "Look for tools with nexus_find, and call them with nexus_call. " } else { "" };
        format!(
            "{finding}Each panel keeps state between calls, and each call is a transaction. Look at state with nexus_read; \
            nexus://PANEL/view is what a person sees, and nexus_show shows it to them.{some}"
        )
    }
}
