//! Streamable HTTP.

use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::Method;
use axum::middleware::{self, Next};
use axum::response::Response;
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
            // The guard does this, and for the other routes too.
            .disable_allowed_hosts();
        let endpoint = Arc::new(self.clone());
        let service = StreamableHttpService::new(
            move || Ok(Connection::new(endpoint.clone())),
            Arc::<LocalSessionManager>::default(),
            config,
        );
        let router = Router::new()
            .route_service("/mcp", service)
            .route_layer(middleware::from_fn_with_state(self.closing.clone(), end_event_stream));
        nexus_web::guard::own_site(router, &self.allowed_hosts)
    }
}

/// A legacy client's GET stream never ends by itself.
async fn end_event_stream(State(closing): State<CancellationToken>, request: Request, next: Next) -> Response {
    if request.method() != Method::GET {
        return next.run(request).await;
    }
    next.run(request).await.map(|body| Body::from_stream(body.into_data_stream().take_until(closing.cancelled_owned())))
}
