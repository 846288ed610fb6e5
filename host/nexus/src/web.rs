//! The live pages and the routes of the host's panels, inside your own axum app.
//!
//! ```
//! let pages = nexus::web::Pages::new(&nexus::Host::new()).allow_host("tools.example.com");
//! let app: axum::Router = axum::Router::new().nest("/panels", pages.router());
//! ```

use axum::Router;
use axum::http::request::Parts;

use crate::{Caller, Host};

/// The live pages of a host's panels, also of those that are loaded later.
///
/// Whoever can open a page can call the panel's tools, and see the private keys that its view shows. Put your own
/// authentication in a layer around the router, and name the person with [`Pages::caller`].
#[derive(Clone)]
#[must_use]
pub struct Pages(nexus_web::Pages);

impl Pages {
    /// The pages of a host.
    pub fn new(host: &Host) -> Self {
        Self(nexus_web::Pages::new(&host.0))
    }

    /// Says who is at a page, from the request that opened its socket. Without this, or where it gives `None`, the
    /// caller is `browser`. A caller who is named here counts as [authenticated](Caller::authenticated).
    pub fn caller(self, identify: impl Fn(&Parts) -> Option<Caller> + Send + Sync + 'static) -> Self {
        Self(self.0.caller(identify))
    }

    /// Also accepts requests for this host name. By default only loopback names are accepted.
    pub fn allow_host(self, name: impl Into<String>) -> Self {
        Self(self.0.allow_host(name))
    }

    /// A router with the list of panels at `/` and each panel at `/p/ID`, to merge into or nest in your own.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        self.0.router()
    }

    /// Disconnects all open pages, of clones too. They reconnect when a server is back.
    pub fn close(&self) {
        self.0.close();
    }
}

/// The `<Route>`s of a host's panels, also of those that are loaded later.
///
/// A route with `verify` checks its sender's signature against [`HostBuilder::route_secret`](crate::HostBuilder::route_secret).
/// Any other is open to whoever reaches it, so put your own authentication in front of those.
#[derive(Clone)]
#[must_use]
pub struct Routes(nexus_web::routes::Routes);

impl Routes {
    /// The routes of a host.
    pub fn new(host: &Host) -> Self {
        Self(nexus_web::routes::Routes::new(&host.0))
    }

    /// Says who is calling, from the request. Without this, or where it gives `None`, the caller is `http`. A caller who is
    /// named here counts as [authenticated](Caller::authenticated).
    pub fn caller(self, identify: impl Fn(&Parts) -> Option<Caller> + Send + Sync + 'static) -> Self {
        Self(self.0.caller(identify))
    }

    /// Also accepts requests for this host name. By default only loopback names are accepted.
    pub fn allow_host(self, name: impl Into<String>) -> Self {
        Self(self.0.allow_host(name))
    }

    /// A router with each panel's routes under `/r/ID`, to merge into or nest in your own.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        self.0.router()
    }
}
