//! A host's panels as an MCP server, in both eras of the protocol, on stdio or Streamable HTTP.

mod admission;
mod apps;
mod backpressure;
mod call_request;
mod connection;
mod http;
mod notifications;
mod questions;
mod request;
mod results;
mod sessions;
mod stdio;
mod subscriptions;
mod url_elicitation;
mod verbatim;

use std::sync::Arc;

use axum::http::request::Parts;
use nexus_catalog::Catalog;
use nexus_core::tool_names::Naming;
use nexus_core::{Caller, Host};
use nexus_web::Apps;
use nexus_web::guard::RequestPolicy;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use sessions::Sessions;
pub use stdio::{serve_stdio, standard_streams};

/// The URL elicitations whose end is waited for, over all connections.
const MAX_OPEN_PAGES: usize = 1024;

/// An MCP server for the panels of a host, also those that are loaded later.
#[derive(Clone)]
#[must_use]
pub struct Endpoint {
    host: Host,
    catalog: Catalog,
    apps: Apps,
    requests: RequestPolicy,
    sessions: Arc<Sessions>,
    open_pages: Arc<Semaphore>,
    closing: CancellationToken,
}

impl Endpoint {
    /// Offers each tool as `PANEL__TOOL`, beside the fixed `nexus_` tools.
    pub fn new(host: &Host) -> Self {
        Self {
            host: host.clone(),
            catalog: Catalog::new(host, Naming::Prefixed),
            apps: Apps::new(host),
            requests: RequestPolicy::default(),
            sessions: Arc::default(),
            open_pages: Arc::new(Semaphore::new(MAX_OPEN_PAGES)),
            closing: CancellationToken::new(),
        }
    }

    /// Offers tools under their own names. This suits a host with one panel.
    pub fn unprefixed(self) -> Self {
        Self { catalog: Catalog::new(&self.host, Naming::Own), ..self }
    }

    /// Says who is calling, from the HTTP request. Whoever it names counts as authenticated.
    pub fn caller(mut self, identify: impl Fn(&Parts) -> Option<Caller> + Send + Sync + 'static) -> Self {
        self.requests.identify_by(identify);
        self
    }

    /// Gives every caller one name, which proves nothing.
    pub fn fixed_caller(mut self, caller: Option<Caller>) -> Self {
        self.requests.fix_caller(caller);
        self
    }

    /// Offers this catalog of its host.
    pub fn catalog(self, catalog: Catalog) -> Self {
        Self { catalog, ..self }
    }

    /// Ends once the endpoint is closed.
    pub fn closed(&self) -> impl Future<Output = ()> + Send + 'static + use<> {
        self.closing.clone().cancelled_owned()
    }

    /// Also accepts requests for this host name, beside those of loopback.
    pub fn allow_host(mut self, name: impl Into<String>) -> Self {
        self.requests.allow_host(name.into());
        self
    }

    /// Ends all subscriptions and event streams, of clones too.
    pub fn close(&self) {
        self.closing.cancel();
    }
}
