//! The HTTP server: all routes, behind the checks of their site and their caller.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::get;
use axum::{Router, middleware};
use nexus_web::guard::Sites;
use tokio::net::TcpListener;

use crate::auth::{Authenticator, authenticate};
use crate::connections::Connections;
use crate::home::{Home, Services};
use crate::settings::{Exposure, Settings};
use crate::{ServerError, metrics};

const ROUTES: &str = "MCP is at /mcp, the pages at /, and the registry at /v0.1/servers\n";

/// A server that has its address, and does not answer yet.
pub struct HttpServer {
    listener: TcpListener,
    pub address: SocketAddr,
    pub public_origin: Option<String>,
    requires_token: bool,
    authenticator: Authenticator,
    gauges: metrics::Gauges,
}

/// Only loopback is served without authentication.
pub fn check_exposure(address: SocketAddr, exposure: &Exposure) -> Result<(), ServerError> {
    match &exposure.public_url {
        _ if exposure.requires_token => Ok(()),
        Some(url) => Err(ServerError::OpenUrl(url.clone().into())),
        None if address.ip().is_loopback() => Ok(()),
        None => Err(ServerError::OpenAddress(address)),
    }
}

impl HttpServer {
    pub async fn bind(
        address: SocketAddr,
        exposure: &Exposure,
        home: &Home,
        services: &Services,
    ) -> Result<Self, ServerError> {
        let (Services { host, gateway, .. }, settings) = (services, Settings::of(&services.config)?);
        let listener = TcpListener::bind(address).await.map_err(|error| ServerError::Listen(address, error))?;
        let address = listener.local_addr()?;
        host.protect_address(address);
        let connections = Connections::new(&settings.http);
        Ok(Self {
            listener,
            address,
            public_origin: exposure.public_url.as_ref().map(|url| url.origin().ascii_serialization()),
            requires_token: exposure.requires_token,
            authenticator: Authenticator::new(host, exposure, settings, home.admin_token()?, address)?,
            gauges: metrics::Gauges { host: host.clone(), gateway: gateway.clone(), connections },
        })
    }

    pub fn base_url(&self) -> String {
        self.public_origin.clone().unwrap_or_else(|| format!("http://{}", self.address))
    }

    /// Adds `/healthz` and `/metrics`, and serves until `closed` has ended and the requests under way are answered.
    pub async fn serve(self, routes: Router, closed: impl Future<Output = ()>) {
        tracing::info!("serving MCP at http://{}/mcp", self.address);
        tracing::info!("the pages are at {}/", self.base_url());
        let connections = self.gauges.connections.clone();
        let router = routes
            .fallback(async || (StatusCode::NOT_FOUND, ROUTES))
            .method_not_allowed_fallback(async || (StatusCode::METHOD_NOT_ALLOWED, ROUTES))
            .route("/healthz", get(async || "ok\n"))
            .route("/metrics", get(metrics::page).with_state(self.gauges))
            .layer(middleware::from_fn_with_state(Arc::new(self.authenticator), authenticate));
        let sites =
            Sites { public_origin: self.public_origin, accepts_addresses: self.requires_token, ..Sites::default() };
        connections.serve(sites.guard(router), self.listener, closed).await;
    }
}
