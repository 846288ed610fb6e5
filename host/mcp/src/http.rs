//! Streamable HTTP.

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use nexus_core::catalog::{Catalog, Permit};
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::CancellationToken;

use crate::Endpoint;
use crate::connection::Connection;

/// The panel or server that a request's path names.
#[derive(Clone)]
pub struct Only(pub String);

impl Endpoint {
    /// A router to merge into or nest in your own. It has `/mcp`, and `/mcp/ID` for one panel by itself.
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
            .route_service("/mcp/{nexus_only}", service.clone())
            .route_layer(middleware::from_fn_with_state(self.catalog.clone(), narrow))
            .route_service("/mcp", service)
            .route_layer(middleware::from_fn_with_state(Arc::new(self.clone()), refuse_oversize))
            .route_layer(middleware::from_fn_with_state(self.closing.clone(), end_event_stream));
        nexus_web::guard::own_site(router, &self.allowed_hosts)
    }
}

async fn narrow(State(catalog): State<Catalog>, mut request: Request, next: Next) -> Response {
    let id = request.uri().path().rsplit('/').next().unwrap_or_default().to_owned();
    if !catalog.within(request.extensions().get::<Permit>().cloned().unwrap_or_default()).has(&id) {
        return (StatusCode::NOT_FOUND, "No such panel or server is served here, or it needs a token\n")
            .into_response();
    }
    request.extensions_mut().insert(Only(id));
    next.run(request).await
}

/// A request that declares a small body is passed on unread.
async fn refuse_oversize(State(endpoint): State<Arc<Endpoint>>, request: Request, next: Next) -> Response {
    let is_small = |length| length <= nexus_core::limits(&endpoint.host).value_bytes as u64;
    if request.body().size_hint().upper().is_some_and(is_small) {
        return next.run(request).await;
    }
    let (head, body) = request.into_parts();
    let Ok(body) = axum::body::to_bytes(body, endpoint.catalog.max_request_bytes()).await else {
        return (StatusCode::PAYLOAD_TOO_LARGE, endpoint.too_long()).into_response();
    };
    match endpoint.refusal_of(&body, || !head.headers.contains_key("mcp-session-id")) {
        Some(serde_json::Value::Null) => {
            (StatusCode::PAYLOAD_TOO_LARGE, "The message has too many parts\n").into_response()
        }
        Some(refusal) => axum::Json(refusal).into_response(),
        None => next.run(Request::from_parts(head, body.into())).await,
    }
}

/// A legacy client's GET stream never ends by itself.
async fn end_event_stream(State(closing): State<CancellationToken>, request: Request, next: Next) -> Response {
    if request.method() != Method::GET {
        return next.run(request).await;
    }
    next.run(request).await.map(|body| Body::from_stream(body.into_data_stream().take_until(closing.cancelled_owned())))
}
