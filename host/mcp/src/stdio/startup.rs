//! Holds a message back until the panels that it is about are loaded.

use nexus_core::Host;
use nexus_core::tool_names::SEPARATOR;
use nexus_net::json;

use crate::call_request::{CallRequest, METHOD};

pub async fn wait(host: &Host, message: &[u8]) {
    let method = json::member(message, "method").and_then(|method| serde_json::from_slice(method).ok());
    match method {
        Some("initialize" | "notifications/initialized" | "server/discover" | "ping") => {}
        Some(METHOD)
            if let Some(call) = CallRequest::parse(message)
                && let Some((id, _)) = call.tool.split_once(SEPARATOR) =>
        {
            host.started_for(id).await
        }
        _ => host.started().await,
    }
}
