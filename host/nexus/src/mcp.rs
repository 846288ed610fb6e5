//! The host's panels as an MCP server, inside your own axum app.
//!
//! ```
//! use nexus::{Caller, Host, mcp::Endpoint};
//!
//! #[derive(Clone)]
//! struct SignedIn(String); // put there by your authentication layer
//!
//! let endpoint = Endpoint::new(&Host::new())
//!     .allow_host("tools.example.com")
//!     .caller(|request| Some(Caller::new(&request.extensions.get::<SignedIn>()?.0)));
//! let app: axum::Router = axum::Router::new().merge(endpoint.router());
//! ```

use axum::Router;
use axum::http::request::Parts;

use crate::{Caller, Host};

/// An MCP server for the panels of a host, also those that are loaded later.
#[derive(Clone)]
#[must_use]
pub struct Endpoint(nexus_mcp::Endpoint);

impl Endpoint {
    /// Offers each tool as `PANEL__TOOL`, beside the fixed `nexus_` tools.
    pub fn new(host: &Host) -> Self {
        Self(nexus_mcp::Endpoint::new(&host.0))
    }

    /// Offers tools under their own names. This suits a host with one panel.
    pub fn unprefixed(self) -> Self {
        Self(self.0.unprefixed())
    }

    /// Says who is calling, from the HTTP request, whose extensions hold whatever your own middleware put there.
    /// Without this, or where it gives `None`, the caller has the name that the client gives itself, which proves
    /// nothing. A caller who is named here counts as [authenticated](Caller::authenticated). It turns nobody away: do that
    /// in a layer around the router.
    pub fn caller(self, identify: impl Fn(&Parts) -> Option<Caller> + Send + Sync + 'static) -> Self {
        Self(self.0.caller(identify))
    }

    /// Also accepts requests for this host name, and from pages that it serves. By default only loopback names are
    /// accepted, which keeps other sites' pages from reaching a server on the user's machine.
    pub fn allow_host(self, name: impl Into<String>) -> Self {
        Self(self.0.allow_host(name))
    }

    /// A router to merge into or nest in your own. It has `/mcp`, and `/mcp/ID` for one panel by itself.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        self.0.router()
    }

    /// Ends all subscriptions and event streams, of clones too, so that a graceful shutdown can finish. Calls under
    /// way are still answered.
    pub fn close(&self) {
        self.0.close();
    }
}
