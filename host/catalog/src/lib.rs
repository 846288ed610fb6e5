//! All that a host offers an agent, by name: its panels' tools, other servers', the fixed `nexus_` ones, and resources.

mod answer;
mod arguments;
mod builtin_tools;
mod client;
mod dispatch;
mod links;
mod optional_tool;
mod panel_resources;
mod permissions;
mod prompts;
pub mod ranking;
mod read_query;
mod relay;
mod relayed_apps;
mod resources;
pub mod schema;
mod script;
mod search;
mod subscription;
mod tasks;
mod tools;
mod waiting;

use std::sync::Arc;

use nexus_core::tool_names::Naming;
use nexus_core::upstream::{Listing, Upstreams};
use nexus_core::{Host, Panel};
use nexus_reactor::{CallError, Caller, not_found, shorten};
use serde_json::{Map, Value as Json};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use answer::Answer;
pub use client::Client;
pub use optional_tool::{Effect, OptionalTool};
pub use permissions::{InvalidPattern, Permissions, ToolScope};
pub use subscription::Updates;
pub use tools::definition;

const SCHEME: &str = "nexus://";

/// A host's tools and resources under the names that clients see.
#[derive(Clone)]
pub struct Catalog {
    host: Host,
    naming: Naming,
    /// Whether other servers are relayed.
    is_workspace: bool,
    is_compact: bool,
    permissions: Permissions,
    /// Whose roles decide which tools are listed.
    caller: Caller,
    only: Option<Arc<str>>,
    optional_tools: Arc<[OptionalTool]>,
    closing: Option<CancellationToken>,
}

impl Catalog {
    /// It follows the host, as panels and servers come and go.
    pub fn new(host: &Host, naming: Naming) -> Self {
        Self {
            host: host.clone(),
            naming,
            is_workspace: naming == Naming::Prefixed,
            is_compact: false,
            permissions: Permissions::Everything,
            caller: Caller::new("nexus").operator(),
            only: None,
            optional_tools: Arc::default(),
            closing: None,
        }
    }

    /// How it lists the panels' tools.
    pub fn naming(&self) -> Naming {
        self.naming
    }

    /// Lists only the fixed tools. The others can still be found and called.
    #[must_use]
    pub fn compact(self) -> Self {
        Self { is_compact: true, ..self }
    }

    /// Offers further `nexus_` tools.
    #[must_use]
    pub fn with_tools(self, tools: Vec<OptionalTool>) -> Self {
        Self { optional_tools: tools.into(), ..self }
    }

    /// Ends the waits of `nexus_read` when this is cancelled.
    #[must_use]
    pub fn until(self, closing: CancellationToken) -> Self {
        Self { closing: Some(closing), ..self }
    }

    /// What the client may use.
    pub fn permissions(&self) -> &Permissions {
        &self.permissions
    }

    /// The part that a client may use.
    #[must_use]
    pub fn within(&self, permissions: Permissions) -> Self {
        Self { permissions, ..self.clone() }
    }

    /// Without the tools that need a role which this caller lacks.
    #[must_use]
    pub fn for_caller(self, caller: Caller) -> Self {
        Self { caller, ..self }
    }

    /// One panel or server by itself, with its tools under their own names.
    #[must_use]
    pub fn only(&self, id: &str) -> Self {
        Self { only: Some(id.into()), naming: Naming::Own, is_compact: false, ..self.clone() }
    }

    /// Whether the client may use anything of a panel or a server.
    pub fn has(&self, id: &str) -> bool {
        let is_served = self.panel(id).is_some() || self.upstreams_with(id).is_some();
        is_served && (self.permissions.covers(id) || !self.only(id).own_tools().is_empty())
    }

    /// The panel that is served by itself, if this is not a workspace.
    pub fn only_panel(&self) -> Option<Panel> {
        let mut panels = (self.naming == Naming::Own).then(|| self.whole_panels())?;
        panels.pop().filter(|_| panels.is_empty())
    }

    fn includes(&self, id: &str) -> bool {
        self.only.as_deref().is_none_or(|only| only == id)
    }

    fn panel(&self, id: &str) -> Option<Panel> {
        self.host.panel(id).filter(|_| self.includes(id))
    }

    fn panels(&self) -> Vec<Panel> {
        self.only.as_deref().map_or_else(|| self.host.panels(), |id| Vec::from_iter(self.host.panel(id)))
    }

    /// The panels whose resources and controls the client may use.
    pub fn whole_panels(&self) -> Vec<Panel> {
        self.panels().into_iter().filter(|panel| self.permissions.covers(panel.id())).collect()
    }

    /// One of those. The error does not tell whether another exists.
    pub fn whole_panel(&self, id: &str) -> Result<Panel, CallError> {
        let panel = self.panel(id).filter(|_| self.permissions.covers(id));
        panel.ok_or_else(|| not_found("panel", id, self.whole_panels().iter().map(Panel::id)))
    }

    /// Whether the client may open the view of a panel with this id, be there one now or not.
    pub fn may_show(&self, id: &str) -> bool {
        self.includes(id) && self.permissions.covers(id)
    }

    /// A whole panel, in order to change it.
    pub fn changeable_panel(&self, id: &str) -> Result<Panel, CallError> {
        let panel = self.whole_panel(id)?;
        let refusal = || CallError::PermissionDenied("this token is read-only; ask for another".into());
        self.permissions.may_change(id).then_some(panel).ok_or_else(refusal)
    }

    fn upstreams(&self) -> Option<&Arc<dyn Upstreams>> {
        self.host.upstreams().filter(|_| self.is_workspace && self.permissions != Permissions::Panels)
    }

    /// The relay, if it has this server. Of a panel and a server with one name, the panel counts.
    fn upstreams_with(&self, server: &str) -> Option<&Arc<dyn Upstreams>> {
        self.upstreams()
            .filter(|upstreams| self.includes(server) && upstreams.has(server) && self.host.panel(server).is_none())
    }

    fn listings(&self) -> impl Iterator<Item = (String, Arc<Listing>)> {
        let listings = self.upstreams().into_iter().flat_map(|upstreams| upstreams.listings());
        listings.filter(|(name, _)| self.includes(name) && self.host.panel(name).is_none())
    }

    /// Those whose resources and prompts the client may use.
    fn whole_listings(&self) -> impl Iterator<Item = (String, Arc<Listing>)> {
        self.listings().filter(|(name, _)| self.permissions.covers(name))
    }

    /// What goes into the `_meta` of the list of tools.
    pub fn marks(&self) -> Map<String, Json> {
        self.host.upstreams().filter(|_| self.is_workspace).map(|upstreams| upstreams.marks()).unwrap_or_default()
    }

    /// Pulses when the lists of tools, resources and prompts may have changed.
    pub fn follow_lists(&self) -> watch::Receiver<()> {
        self.host.follow_panels()
    }

    /// The longest request worth reading. It leaves room for escapes, and to tell a caller that it is over the limit.
    pub fn max_request_bytes(&self) -> usize {
        self.host.limits().value_bytes.saturating_mul(8).max(1 << 20)
    }

    /// The memory that requests share.
    pub fn request_budget(&self) -> &nexus_reactor::RequestBudget {
        self.host.request_budget()
    }

    /// What an agent should know before its first call.
    pub fn instructions(&self) -> String {
        if self.only_server().is_some() {
            return self.whole_listings().find_map(|(_, listing)| listing.instructions.clone()).unwrap_or_default();
        }
        let introduce = |panel: &Panel| {
            let program = panel.reactor().program();
            let meta = &program.panel.meta;
            let description =
                meta.description.as_deref().map_or(String::new(), |text| format!(": {}", shorten(text, 300)));
            let rows =
                String::from_iter(program.panel.collections.iter().take(10).map(|rows| format!(", /db/{}", rows.name)));
            format!("\n- nexus://{}/state{rows} ({}){description}", meta.id, shorten(&meta.title, 100))
        };
        let some: String = self.whole_panels().iter().take(20).map(introduce).collect();
        let finding = if self.is_compact {
            "Look for tools with nexus_find, and call them with nexus_call, or many at once with nexus_run. "
        } else {
            ""
        };
        format!(
            "{finding}Each panel keeps state between calls, and each call is a transaction. Look at state with nexus_read; \
            nexus://PANEL/view is what a person sees, and nexus_show shows it to them.{some}{}",
            self.relayed_instructions()
        )
    }
}
