//! Ties each legacy MCP session to the caller and the rights that opened it, so that knowing its id is no way into its stream.

use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use nexus_net::secrets::{random_token, sign, verify};

const HEADER: &str = "mcp-session-id";

/// Sessions end with the process, and so may the key.
pub struct McpSessions {
    key: String,
}

impl McpSessions {
    pub fn new() -> std::io::Result<Self> {
        Ok(Self { key: random_token()? })
    }

    fn sealed(&self, holder: &str, id: &str) -> String {
        format!("{id}.{}", sign(&self.key, &[holder, id]))
    }

    pub async fn bind(&self, holder: &str, mut request: Request, next: Next) -> Response {
        if let Some(given) = request.headers().get(HEADER) {
            let given = given.to_str().unwrap_or_default();
            let verified = given.rsplit_once('.').filter(|&(id, seal)| verify(&self.key, &[holder, id], seal));
            let Some(id) = verified.and_then(|(id, _)| HeaderValue::from_str(id).ok()) else {
                return (
                    StatusCode::NOT_FOUND,
                    "Not Found: the session has ended, or is another node's; start a new one\n",
                )
                    .into_response();
            };
            request.headers_mut().insert(HEADER, id);
        }
        let mut response = next.run(request).await;
        let id = response.headers().get(HEADER).and_then(|id| id.to_str().ok());
        if let Some(sealed) = id.and_then(|id| self.sealed(holder, id).try_into().ok()) {
            response.headers_mut().insert(HEADER, sealed);
        }
        response
    }
}
