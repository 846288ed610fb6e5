//! Who made a request, and what they may use.

use axum::http::request::Parts;
use nexus_catalog::{Catalog, Client, Permissions};
use nexus_core::Caller;
use nexus_core::mcp::{TASKS, kinds_of};
use nexus_core::upstream::Dialogue;
use rmcp::RoleServer;
use rmcp::model::{Implementation, ProtocolVersion};
use rmcp::service::RequestContext;
use serde_json::{Map, Value as Json, json};

use crate::Endpoint;
use crate::apps::shows_apps;

const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";

pub type Context = RequestContext<RoleServer>;

pub fn server() -> Implementation {
    Implementation::new("nexus", env!("CARGO_PKG_VERSION"))
}

impl Endpoint {
    /// Whoever can start the process can use all of it. Over HTTP, a layer says what a request may use.
    pub(crate) fn catalog_for(&self, request: Option<&Parts>) -> Catalog {
        let permissions = |request: &Parts| request.extensions.get::<Permissions>().cloned().unwrap_or_default();
        let catalog = self.catalog.within(request.map_or(Permissions::Everything, permissions));
        // A name that a client gives itself brings no roles.
        let catalog = catalog.for_caller(self.caller_named(request, None)).until(self.closing.clone());
        match request.and_then(|request| request.extensions.get()) {
            Some(Scope(id)) => catalog.only(id),
            None => catalog,
        }
    }

    pub(crate) fn caller_of(&self, context: &Context) -> Caller {
        // For a modern client that gives no name and version, rmcp would give its own.
        let own_name = match is_modern(context) {
            true => context.meta.get(CLIENT_INFO).and_then(|client| client["name"].as_str().map(String::from)),
            false => context.client_info().map(|client| client.name),
        };
        self.caller_named(context.extensions.get(), own_name.as_deref())
    }

    pub(crate) fn caller_named(&self, request: Option<&Parts>, own_name: Option<&str>) -> Caller {
        let caller = self.requests.caller_of(request, own_name.unwrap_or("mcp"));
        if request.is_some() { caller.unordered() } else { caller }
    }

    pub(crate) fn client_of(&self, context: &Context, catalog: &Catalog) -> Client {
        let meta = context.meta.iter().map(|(key, value)| (key.clone(), value.clone())).collect();
        let client = client(self.caller_of(context), &json!(context.client_capabilities()), meta, is_modern(context));
        Client { permissions: catalog.permissions().clone(), ..client }
    }
}

/// A client that has declared these capabilities, and has sent this `_meta`.
pub fn client(caller: Caller, capabilities: &Json, mut meta: Map<String, Json>, is_modern: bool) -> Client {
    meta.retain(|key, _| !is_protocol_key(key));
    let dialogue = Some(Dialogue { kinds: kinds_of(capabilities), memo: None });
    let has_tasks = is_modern && capabilities["extensions"][TASKS].is_object();
    Client { meta, dialogue, shows_apps: shows_apps(capabilities), has_tasks, ..caller.into() }
}

/// Whether a key of `_meta` belongs to the protocol itself.
fn is_protocol_key(key: &str) -> bool {
    key == "progressToken" || key.starts_with("io.modelcontextprotocol/")
}

pub fn is_modern(context: &Context) -> bool {
    context.meta.protocol_version().is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
}

/// The panel or server that a request's path names.
#[derive(Clone)]
pub struct Scope(pub String);
