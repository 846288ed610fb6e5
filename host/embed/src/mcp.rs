//! Serves the app's panels over MCP on loopback, for its agent library.
//!
//! Any program on the machine can reach the port, so each request needs a token. A token names one panel and one caller, and
//! is signed with a key that ends with the process.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::AUTHORIZATION;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use futures_util::FutureExt;
use nexus_catalog::Permissions;
use nexus_core::Host;
use nexus_mcp::Endpoint;
use nexus_net::secrets::{random_token, sign, verify};
use serde_json::{Value as Json, json};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::request::Handle;

/// How long closing waits for clients. One that has stopped reading must not hold the app up for ever.
const GRACE: Duration = Duration::from_secs(30);

pub struct McpServer {
    address: SocketAddr,
    key: Arc<Key>,
}

struct Key(String);

impl Key {
    fn token_for(&self, payload: &str) -> String {
        format!("{payload}.{}", sign(&self.0, &[payload]))
    }

    fn open(&self, token: &str) -> Option<Handle> {
        let (payload, _) =
            token.split_once('.').filter(|&(payload, signature)| verify(&self.0, &[payload], signature))?;
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?).ok()
    }
}

impl McpServer {
    pub async fn start(host: &Host, closing: &CancellationToken, under_way: &TaskTracker) -> std::io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (address, key) = (listener.local_addr()?, Arc::new(Key(random_token()?)));
        host.protect_address(address);
        let (endpoint, closed) = (Endpoint::new(host), closing.clone().cancelled_owned());
        let routes = endpoint.router().layer(middleware::from_fn_with_state(key.clone(), authenticate));
        let overdue = endpoint.closed().then(|()| tokio::time::sleep(GRACE));
        let serving = axum::serve(listener, routes).with_graceful_shutdown(closed.map(move |()| endpoint.close()));
        under_way.spawn(async {
            tokio::select! { _ = serving => {}, () = overdue => {} }
        });
        Ok(Self { address, key })
    }

    pub fn settings_for(&self, handle: &Handle) -> Json {
        let token = self.key.token_for(&BASE64_URL_SAFE_NO_PAD.encode(json!(handle).to_string()));
        let url = format!("http://{}/mcp/{}", self.address, handle.id);
        json!({ "url": url, "headers": { "Authorization": format!("Bearer {token}") } })
    }
}

async fn authenticate(State(key): State<Arc<Key>>, mut request: Request, next: Next) -> Response {
    let token = request.headers().get(AUTHORIZATION).and_then(|header| header.to_str().ok()?.strip_prefix("Bearer "));
    let is_for_path = |handle: &Handle| request.uri().path().strip_prefix("/mcp/") == Some(&handle.id);
    let Some(handle) = token.and_then(|token| key.open(token)).filter(is_for_path) else {
        return (StatusCode::UNAUTHORIZED, "Unauthorized: send the headers that came with this URL\n").into_response();
    };
    request.extensions_mut().insert(Permissions::Panels);
    request.extensions_mut().insert(handle.caller());
    next.run(request).await
}
