//! Who made a request, and what they may use.

use std::sync::LazyLock;

use axum::http::request::Parts;
use nexus_catalog::{Catalog, Client, Permissions};
use nexus_core::Caller;
use nexus_core::mcp::QUESTION_KINDS;
use nexus_core::upstream::Dialogue;
use rmcp::RoleServer;
use rmcp::model::{Extensions, Implementation, MetaObject, ProtocolVersion};
use rmcp::service::RequestContext;
use serde_json::{Value as Json, json};

use crate::Endpoint;
use crate::apps::shows_apps;

pub type Context = RequestContext<RoleServer>;

const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";

pub fn server() -> Implementation {
    Implementation::new("nexus", env!("CARGO_PKG_VERSION"))
}

impl Endpoint {
    /// Whoever can start the process can use all of it. Over HTTP, a layer says what a request may use.
    pub(crate) fn catalog_for(&self, extensions: &Extensions) -> Catalog {
        let permissions = |request: &Parts| request.extensions.get::<Permissions>().cloned().unwrap_or_default();
        let request = extensions.get::<Parts>();
        let catalog = self.catalog.within(request.map_or(Permissions::Everything, permissions));
        match request.and_then(|request| request.extensions.get()) {
            Some(Scope(id)) => catalog.only(id),
            None => catalog,
        }
    }

    pub(crate) fn caller_of(&self, context: &Context) -> Caller {
        self.caller_named(context.extensions.get(), context.client_info().as_ref().map(|client| &*client.name))
    }

    /// A token's name comes before all others.
    pub(crate) fn caller_named(&self, request: Option<&Parts>, own_name: Option<&str>) -> Caller {
        let proven = request.and_then(|request| request.extensions.get::<Caller>().cloned());
        let caller =
            proven.or_else(|| (self.identify)(request)).unwrap_or_else(|| Caller::new(own_name.unwrap_or("mcp")));
        if request.is_some() { caller.unordered() } else { caller }
    }

    pub(crate) fn client_of(&self, context: &Context, catalog: &Catalog) -> Client {
        let meta = context
            .meta
            .iter()
            .filter(|(key, _)| !is_protocol_key(key))
            .map(|(key, value)| (key.clone(), value.clone()));
        let capabilities = json!(context.client_capabilities());
        let (dialogue, shows_apps) =
            (Some(Dialogue { kinds: question_kinds(&capabilities), memo: None }), shows_apps(&capabilities));
        Client {
            permissions: catalog.permissions().clone(),
            meta: meta.collect(),
            dialogue,
            shows_apps,
            ..self.caller_of(context).into()
        }
    }
}

/// Whether a key of `_meta` belongs to the protocol itself.
pub fn is_protocol_key(key: &str) -> bool {
    key == "progressToken" || key.starts_with("io.modelcontextprotocol/")
}

/// The kinds of question that a client with these capabilities can answer.
pub fn question_kinds(capabilities: &Json) -> Vec<&'static str> {
    let has_only_urls = |capability: &Json| capability.get("url").is_some() && capability.get("form").is_none();
    let declared = QUESTION_KINDS
        .into_iter()
        .filter(|(.., name)| capabilities[name].is_object() && !has_only_urls(&capabilities[name]));
    declared.map(|(kind, ..)| kind).collect()
}

pub fn is_modern(context: &Context) -> bool {
    context.meta.protocol_version().is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str())
}

/// A modern request stands alone, so each result says which server gave it.
pub fn name_server(meta: &mut Option<MetaObject>, context: &Context) {
    name_server_if(is_modern(context), meta);
}

pub fn name_server_if(is_modern: bool, meta: &mut Option<MetaObject>) {
    if is_modern {
        static SERVER: LazyLock<Json> = LazyLock::new(|| json!(server()));
        meta.get_or_insert_default().0.insert(SERVER_INFO.into(), SERVER.clone());
    } else {
        meta.iter_mut().for_each(|meta| drop::<Option<Json>>(meta.0.shift_remove(SERVER_INFO)));
        meta.take_if(|meta| meta.0.is_empty());
    }
}

/// The panel or server that a request's path names.
#[derive(Clone)]
pub struct Scope(pub String);
