//! The HTTP server of `serve --http` and `dev`.

use std::net::{SocketAddr, ToSocketAddrs};

use axum::routing::get;
use axum::serve::ListenerExt;
use nexus_core::{Host, grants};
use nexus_mcp::Endpoint;
use nexus_web::{Pages, guard};
use tokio::net::TcpListener;

use crate::terminal::Failed;

pub fn loopback_address(text: &str) -> Result<SocketAddr, Failed> {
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
    if !address.ip().is_loopback() {
        return Err(format!(
            "{address} could be reached from other machines, and Nexus has no authentication; use 127.0.0.1"
        )
        .into());
    }
    Ok(address)
}

pub async fn listen(host: &Host, address: SocketAddr) -> Result<TcpListener, Failed> {
    let listener = TcpListener::bind(address).await;
    let listener = listener.map_err(|error| format!("cannot listen at {address}: {error}; choose another port"))?;
    grants::guard_address(host, listener.local_addr()?);
    Ok(listener)
}

pub async fn serve(
    endpoint: &Endpoint,
    pages: Pages,
    registry: axum::Router,
    listener: TcpListener,
) -> std::io::Result<()> {
    // Without one, the panels are still served.
    let admin_token = crate::home::admin_token().map_err(Failed::report).ok();
    let address = listener.local_addr()?;
    tracing::info!("serving MCP at http://{address}/mcp");
    tracing::info!("the pages are at http://{address}/");
    let router = endpoint.router().merge(pages.router()).merge(registry).route("/healthz", get(async || "ok\n"));
    let (listener, closed) = (listener.tap_io(|stream| drop(stream.set_nodelay(true))), nexus_mcp::closed(endpoint));
    let closed = async move {
        closed.await;
        pages.close();
    };
    axum::serve(listener, guard::loopback(guard::admit(router, admin_token))).with_graceful_shutdown(closed).await
}
