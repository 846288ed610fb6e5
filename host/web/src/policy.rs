//! The content security policies, which let a browser reach only the hosts that a panel has been granted.

use nexus_core::Panel;
use serde_json::{Value as Json, json};

/// The hosts that a view may use. One with neither a widget nor an image has none, whatever its grants.
#[derive(Default)]
pub struct Policy {
    web: Vec<String>,
    sockets: Vec<String>,
}

impl Policy {
    pub fn of(panel: &Panel) -> Self {
        let program = panel.reactor().program();
        if program.panel.view.walk().all(|component| component.prop("module").or(component.prop("src")).is_none()) {
            return Self::default();
        }
        let hosts = panel.granted_hosts();
        let sources = |scheme| hosts.iter().flat_map(|host| host.policy_sources(scheme)).collect();
        Self { web: sources("http"), sockets: sources("ws") }
    }

    /// `frame-src` is what keeps a widget from taking its own frame elsewhere, with data in the address.
    pub fn for_page(&self) -> String {
        format!(
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:{}; connect-src 'self'; \
             frame-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
             require-trusted-types-for 'script'",
            self.web.iter().map(|source| format!(" {source}")).collect::<String>()
        )
    }

    /// For a widget's frame; and for an App, whose policy its widgets inherit.
    ///
    /// A policy does not stop the hints `dns-prefetch` and `preconnect`, so a widget can still leak its props in a
    /// host's name.
    pub fn for_frame(&self) -> String {
        let (web, sockets) = (self.web.join(" "), self.sockets.join(" "));
        let connections = if web.is_empty() { "data: blob:".into() } else { format!("data: blob: {web} {sockets}") };
        format!(
            "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline' {web}; \
             img-src data: blob: {web}; media-src data: blob: {web}; font-src data: {web}; connect-src {connections}; \
             worker-src 'none'; frame-src 'none'; base-uri 'none'; form-action 'none'"
        )
    }

    /// What an App asks of its host.
    pub fn for_host(&self) -> Option<Json> {
        let connections = [&self.web[..], &self.sockets].concat();
        (!self.web.is_empty()).then(|| json!({ "connectDomains": connections, "resourceDomains": self.web }))
    }

    pub fn fill(&self, document: &str) -> String {
        document.replace("{{policy}}", &self.for_frame())
    }
}
