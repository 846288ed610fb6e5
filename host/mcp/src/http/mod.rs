//! Streamable HTTP.

mod accept;
mod calls;

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use futures_util::StreamExt;
use nexus_catalog::Permissions;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use crate::connection::Connection;
use crate::request::Scope;
use crate::{Endpoint, admission};
pub use accept::NoStream;
use accept::{Accept, JSON};

struct Transport {
    endpoint: Arc<Endpoint>,
    rmcp: StreamableHttpService<Connection, LocalSessionManager>,
}

impl Endpoint {
    /// A router to merge into or nest in your own. It has `/mcp`, and `/mcp/ID` for one panel by itself.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        let config = StreamableHttpServerConfig::default()
            .with_json_response(true)
            // `admit` bounds a body, and may then make it longer.
            .with_max_request_body_bytes(usize::MAX)
            // The guard does this, and for the other routes too.
            .disable_allowed_hosts();
        let endpoint = Arc::new(self.clone());
        let served = endpoint.clone();
        let rmcp = StreamableHttpService::new(move || Ok(Connection::new(served.clone())), Arc::default(), config);
        let router = Router::new().route("/mcp", any(serve)).route("/mcp/{nexus_only}", any(serve));
        self.requests.guard(router.with_state(Arc::new(Transport { endpoint, rmcp })))
    }
}

async fn serve(State(transport): State<Arc<Transport>>, request: Request) -> Response {
    let (endpoint, (mut head, body)) = (&*transport.endpoint, request.into_parts());
    let accept = Accept::take_from(&mut head);
    let body = match admit(endpoint, &mut head, body).await {
        Ok(body) => body,
        Err(refusal) => return accept.adapt(refusal).await,
    };
    if !narrow(endpoint, &mut head) {
        return (StatusCode::NOT_FOUND, "No such panel or server is served here, or it needs a token\n")
            .into_response();
    }
    if accept.takes_json
        && let Some(response) = calls::answer(endpoint, &head, &body).await
    {
        return response;
    }
    let is_get = head.method == Method::GET;
    let response = Box::pin(transport.rmcp.handle(Request::from_parts(head, Body::from(body)))).await;
    let response = accept.adapt(response.map(Body::new)).await;
    if !is_get {
        return response;
    }
    // A legacy client's GET stream never ends by itself.
    response.map(|body| Body::from_stream(body.into_data_stream().take_until(endpoint.closed())))
}

/// Gives the text to parse. The reservation goes with the request, and so lasts until that is answered.
async fn admit(Endpoint { catalog, .. }: &Endpoint, head: &mut Parts, body: Body) -> Result<Bytes, Response> {
    let (body, _unparsed) = nexus_web::body::read(catalog, body).await.map_err(IntoResponse::into_response)?;
    let (reservation, mended) = admission::admit(catalog, &body).await.map_err(|error| {
        let reason = format!("{error}\n");
        match admission::refusal(&body, error, !head.headers.contains_key("mcp-session-id")) {
            Some(response) => ([(CONTENT_TYPE, JSON)], response).into_response(),
            None => (StatusCode::PAYLOAD_TOO_LARGE, reason).into_response(),
        }
    })?;
    head.extensions.insert(reservation);
    Ok(mended.map_or(body, Into::into))
}

/// Keeps a request to the panel or server that its path names. Gives whether the caller may use that.
fn narrow(endpoint: &Endpoint, head: &mut Parts) -> bool {
    let Some(id) = head.uri.path().strip_prefix("/mcp/").map(String::from) else { return true };
    let is_served = endpoint.catalog.within(head.extensions.get::<Permissions>().cloned().unwrap_or_default()).has(&id);
    head.extensions.insert(Scope(id));
    is_served
}
