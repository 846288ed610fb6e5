//! All that a host offers an agent, by name: its panels' tools, the fixed `nexus_` tools, and resources.

mod fixed;
mod query;

use nexus_nxml::client_safe_name;
use nexus_reactor::{CallError, CallOptions, Caller, not_found};
use serde_json::{Value as Json, json};
use tokio::sync::watch;

use crate::resource::Address;
use crate::{Host, Panel, ResourceInfo, ToolInfo, Updates, reactor};

const SEPARATOR: &str = "__";

/// A host's tools and resources under the names that clients see.
#[derive(Clone)]
pub struct Catalog {
    host: Host,
    naming: Naming,
}

/// What panels' tools are listed as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    /// Their own names. The first panel to have a name gets it.
    Own,
    /// `PANEL__TOOL`.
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

/// A tool's result object.
pub struct Answer {
    /// Whether the call succeeded.
    pub success: bool,
    /// The object.
    pub json: Json,
}

impl<T: serde::Serialize> From<Result<T, CallError>> for Answer {
    fn from(result: Result<T, CallError>) -> Self {
        Self { success: result.is_ok(), json: result.map_or_else(|error| json!(error), |outcome| json!(outcome)) }
    }
}

impl Catalog {
    /// It follows the host, as panels come and go.
    pub fn new(host: &Host, naming: Naming) -> Self {
        Self { host: host.clone(), naming }
    }

    /// The panel that is served by itself, if this is not a workspace.
    pub fn only_panel(&self) -> Option<Panel> {
        let mut panels = (self.naming == Naming::Own).then(|| self.host.panels())?;
        panels.pop().filter(|_| panels.is_empty())
    }

    fn listed_name(&self, panel: &Panel, tool: &str) -> String {
        self.naming.listed(panel.id(), tool)
    }

    fn panel_tools(&self) -> Vec<ToolInfo> {
        let mut seen = std::collections::HashSet::new();
        let panels = self.host.panels();
        let all = panels.iter().flat_map(|panel| {
            panel.tools().into_iter().map(|tool| ToolInfo { name: self.listed_name(panel, &tool.name), ..tool })
        });
        all.filter(|tool| seen.insert(tool.name.clone())).collect()
    }

    /// The panels' tools, and then the fixed ones.
    pub fn tools(&self) -> Vec<ToolInfo> {
        self.panel_tools().into_iter().chain(fixed::tools()).collect()
    }

    /// The panel that has a listed tool, and its own name for it.
    fn find_tool(&self, name: &str) -> Result<(Panel, String), CallError> {
        let has = |panel: &Panel, tool: &str| reactor(panel).program().has_public_tool(tool);
        let found = if self.naming == Naming::Prefixed {
            name.split_once(SEPARATOR).and_then(|(id, tool)| {
                let panel = self.host.panel(id)?;
                // A long name is listed in a shortened form.
                let shortened = || {
                    panel.tools().into_iter().map(|tool| tool.name).find(|tool| self.listed_name(&panel, tool) == name)
                };
                let tool = if has(&panel, tool) { tool.into() } else { shortened()? };
                Some((panel, tool))
            })
        } else {
            self.host.panels().into_iter().find(|panel| has(panel, name)).map(|panel| (panel, name.into()))
        };
        found.ok_or_else(|| not_found("tool", name, self.panel_tools().iter().map(|tool| tool.name.as_str())))
    }

    /// Calls a listed tool. The error is for a name that is not listed; every other failure is an answer.
    pub async fn call(&self, name: &str, arguments: &Json, caller: &Caller) -> Result<Answer, CallError> {
        if let Some(tool) = fixed::named(name) {
            return Ok(Box::pin(tool.call(self, arguments, caller)).await);
        }
        let (panel, tool) = self.find_tool(name)?;
        Ok(reactor(&panel).call(&tool, arguments, caller, &CallOptions::default()).await.into())
    }

    /// The resources of all panels.
    pub fn resources(&self) -> Vec<ResourceInfo> {
        self.host.panels().iter().flat_map(Panel::resources).collect()
    }

    /// The text of a resource, and its type.
    pub async fn read(&self, uri: &str) -> Result<(String, &'static str), CallError> {
        let address = Address::parse(uri)?;
        let (_, content) = address.resource.read(reactor(&self.host.find(&address.panel)?), self.naming).await?;
        Ok((content.to_text().into(), address.resource.mime_type()))
    }

    /// Follows a resource from now on.
    pub fn follow(&self, uri: &str) -> Result<Updates, CallError> {
        let address = Address::parse(uri)?;
        self.host.find(&address.panel)?;
        Ok(Updates::new(&self.host, address))
    }

    /// Pulses when the lists of tools and resources may have changed.
    pub fn follow_lists(&self) -> watch::Receiver<()> {
        self.host.0.listing.subscribe()
    }

    /// The longest request worth reading. It leaves room for escapes, and to tell a caller that it is over the limit.
    pub fn max_request_bytes(&self) -> usize {
        self.host.0.runtime.limits.value_bytes.saturating_mul(8).max(1 << 20)
    }

    /// What an agent should know before its first call.
    pub fn instructions(&self) -> String {
        let panels = self.host.panels();
        let introduce = |panel: &Panel| {
            let program = reactor(panel).program();
            let meta = &program.panel.meta;
            let description = meta
                .description
                .as_deref()
                .map_or(String::new(), |text| format!(": {}", nexus_reactor::shorten(text, 300)));
            format!("\n- nexus://{}/state ({}){description}", meta.id, nexus_reactor::shorten(&meta.title, 100))
        };
        let some: String = panels.iter().take(20).map(introduce).collect();
        format!(
            "Each panel keeps state between calls, and each call is a transaction. Look at state with nexus_read; nexus://PANEL/view is what a person sees, and nexus_show shows it to them.{some}"
        )
    }
}
