//! The HTTP server of `serve --http` and `dev`.

use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use axum::http::StatusCode;
use nexus_core::config::Config;
use nexus_core::{Host, grants};
use nexus_front::{Front, Settings};
use nexus_gateway::Gateway;
use nexus_mcp::Endpoint;
use nexus_web::Pages;
use tokio::net::TcpListener;

use crate::arguments::Exposure;
use crate::terminal::Failed;

/// Only loopback is served without authentication.
pub fn address(text: &str, exposure: &Exposure) -> Result<SocketAddr, Failed> {
    let complete = if text.trim_start_matches(':').parse::<u16>().is_ok() {
        format!("127.0.0.1:{}", text.trim_start_matches(':'))
    } else {
        text.into()
    };
    let unreadable = || Failed::Usage(format!("--http needs an address such as 127.0.0.1:8080, not `{text}`"));
    let address = complete
        .to_socket_addrs()
        .ok()
        .and_then(|found| found.min_by_key(SocketAddr::is_ipv6))
        .ok_or_else(unreadable)?;
    match &exposure.public_url {
        _ if exposure.auth => Ok(address),
        Some(url) => Err(format!("{url} could be reached from other machines; add --auth").into()),
        None if address.ip().is_loopback() => Ok(address),
        None => {
            Err(format!("{address} could be reached from other machines; use 127.0.0.1, or serve with --auth").into())
        }
    }
}

/// A server that has its address, and does not answer yet.
pub struct Listening {
    listener: TcpListener,
    front: Front,
    pub address: SocketAddr,
    pub public_url: Option<String>,
}

impl Listening {
    pub async fn start(
        address: SocketAddr,
        Exposure { auth, public_url }: Exposure,
        host: &Host,
        gateway: Option<Arc<Gateway>>,
        config: &Config,
    ) -> Result<Self, Failed> {
        let (settings, listener) = (Settings::of(config)?, TcpListener::bind(address).await);
        let listener = listener.map_err(|error| format!("cannot listen at {address}: {error}; choose another port"))?;
        let address = listener.local_addr()?;
        grants::guard_address(host, address);
        let admin_token = crate::home::admin_token()?;
        let advertised = public_url.as_ref().map(|url| url.origin().ascii_serialization());
        let front = Front { host: host.clone(), gateway, settings, requires_token: auth, public_url, admin_token };
        Ok(Self { listener, front, address, public_url: advertised })
    }

    pub fn base_url(&self) -> String {
        self.public_url.clone().unwrap_or_else(|| format!("http://{}", self.address))
    }

    pub async fn serve(self, endpoint: &Endpoint, pages: Pages, registry: axum::Router) -> std::io::Result<()> {
        tracing::info!("serving MCP at http://{}/mcp", self.address);
        tracing::info!("the pages are at {}/", self.base_url());
        const WHERE: &str = "MCP is at /mcp, the pages at /, and the registry at /v0.1/servers\n";
        let (unknown, misdirected) =
            (async || (StatusCode::NOT_FOUND, WHERE), async || (StatusCode::METHOD_NOT_ALLOWED, WHERE));
        let routes = endpoint
            .router()
            .merge(pages.router())
            .merge(registry)
            .fallback(unknown)
            .method_not_allowed_fallback(misdirected);
        let closed = async {
            nexus_mcp::closed(endpoint).await;
            pages.close();
        };
        self.front.serve(routes, self.listener, closed).await
    }
}
