//! What stands between the network and the routes of `serve --http`: who may come in, how often, and what an
//! operator sees of it. `docs/teams.md` is its manual.

mod admission;
mod connections;
mod credentials;
mod mcp_sessions;
mod metrics;
mod oauth;
mod rate;
mod sessions;
mod settings;
mod sign_in;
pub mod tokens;

use std::sync::Arc;

use axum::routing::get;
use axum::{Router, middleware};
use nexus_core::Host;
use nexus_gateway::Gateway;
use nexus_web::guard::Sites;
use tokio::net::TcpListener;
use url::Url;

use admission::Admission;
pub use settings::Settings;

/// An HTTP server, before it has its routes.
pub struct Front {
    /// Its store holds the tokens.
    pub host: Host,
    /// The servers whose health the metrics give.
    pub gateway: Option<Arc<Gateway>>,
    /// `[http]` and `[oauth]`.
    pub settings: Settings,
    /// Whether every route but `/healthz` needs a token.
    pub requires_token: bool,
    /// Where a proxy offers the server.
    pub public_url: Option<Url>,
    /// The token that may do everything.
    pub admin_token: Option<String>,
}

impl Front {
    /// Adds `/healthz` and `/metrics`, and serves until `closed` has ended and the requests under way are answered.
    pub async fn serve(
        self,
        routes: Router,
        listener: TcpListener,
        closed: impl Future<Output = ()>,
    ) -> std::io::Result<()> {
        let connections = connections::Connections::new(&self.settings.http);
        let gauges = metrics::Gauges {
            host: self.host.clone(),
            gateway: self.gateway.clone(),
            connections: connections.clone(),
        };
        let sites = Sites {
            public_origin: self.public_url.as_ref().map(|url| url.origin().ascii_serialization()),
            accepts_addresses: self.requires_token,
            ..Sites::default()
        };
        let admission = Arc::new(Admission::new(self, listener.local_addr()?)?);
        let router = routes
            .route("/healthz", get(async || "ok\n"))
            .route("/metrics", get(metrics::page).with_state(gauges))
            .layer(middleware::from_fn_with_state(admission, admission::admit));
        connections.serve(sites.guard(router), listener, closed).await;
        Ok(())
    }
}
