//! Streamable HTTP, and who may use it.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::{Authority, Uri};
use axum::http::{Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::CancellationToken;

use crate::Endpoint;
use crate::connection::Connection;

impl Endpoint {
    /// A router with the one route `/mcp`, to merge into or nest in your own.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        let config = StreamableHttpServerConfig::default()
            .with_json_response(true)
            .with_max_request_body_bytes(self.catalog.max_request_bytes())
            // `check_origin` does this, and for the other routes too.
            .disable_allowed_hosts();
        let endpoint = Arc::new(self.clone());
        let service = StreamableHttpService::new(
            move || Ok(Connection::new(endpoint.clone())),
            Arc::<LocalSessionManager>::default(),
            config,
        );
        Router::new()
            .route_service("/mcp", service)
            .route_layer(middleware::from_fn_with_state(self.closing.clone(), end_event_stream))
            .route_layer(middleware::from_fn_with_state(Arc::from(self.allowed_hosts.clone()), check_origin))
    }
}

/// Refuses, on every route, what does not come straight from this machine.
pub fn guard_loopback(router: Router) -> Router {
    router.layer(middleware::from_fn(refuse_proxies)).layer(middleware::from_fn_with_state(Arc::from([]), check_origin))
}

/// A legacy client's GET stream never ends by itself.
async fn end_event_stream(State(closing): State<CancellationToken>, request: Request, next: Next) -> Response {
    if request.method() != Method::GET {
        return next.run(request).await;
    }
    next.run(request).await.map(|body| Body::from_stream(body.into_data_stream().take_until(closing.cancelled_owned())))
}

async fn refuse_proxies(request: Request, next: Next) -> Response {
    match request.headers().keys().find(|name| *name == "forwarded" || name.as_str().starts_with("x-forwarded-")) {
        Some(name) => forbidden(&format!(
            "the header {name} shows a proxy, and this server has no authentication; connect directly"
        )),
        None => next.run(request).await,
    }
}

/// A page of another site can make a browser send requests here, under its own name or from its own origin.
async fn check_origin(State(allowed): State<Arc<[String]>>, request: Request, next: Next) -> Response {
    let is_listed = |site: &Authority| {
        allowed.iter().any(|name| name.eq_ignore_ascii_case(site.host()) || name.eq_ignore_ascii_case(site.as_str()))
    };
    let named = request.headers().get(HOST).map(|host| Authority::try_from(host.as_bytes()).ok());
    let Some(host) =
        named.unwrap_or_else(|| request.uri().authority().cloned()).filter(|host| is_loopback(host) || is_listed(host))
    else {
        return forbidden("the Host header does not name this server; use localhost");
    };
    let is_ours =
        |origin: &Authority| is_listed(origin) || (is_loopback(origin) && origin.port_u16() == host.port_u16());
    let mut origins = request.headers().get_all(ORIGIN).iter().map(|origin| Uri::try_from(origin.as_bytes()));
    if !origins.all(|origin| origin.is_ok_and(|origin| origin.authority().is_some_and(is_ours))) {
        return forbidden("the Origin header names another site, whose pages may not use this server");
    }
    next.run(request).await
}

fn is_loopback(site: &Authority) -> bool {
    let host = site.host().trim_start_matches('[').trim_end_matches(']');
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}

fn forbidden(reason: &str) -> Response {
    (StatusCode::FORBIDDEN, format!("Forbidden: {reason}\n")).into_response()
}
