//! Holds a message back until the panels that it is about are loaded.

use nexus_core::Host;
use nexus_core::tool_names::SEPARATOR;
use nexus_net::json;

use crate::call_request::{CallRequest, METHOD};

pub async fn wait(host: &Host, message: &[u8]) {
    let method = json::member(message, "method").map(serde_json::from_slice::<String>);
    match method.map(Result::unwrap_or_default).as_deref() {
        // An answer to a question has no method.
        None
        | Some("initialize" | "server/discover" | "ping" | "notifications/initialized" | "notifications/cancelled") => {
        }
        Some(METHOD)
            if let Some(call) = CallRequest::parse(message)
                && let Some((id, _)) = call.tool.split_once(SEPARATOR) =>
        {
            host.started_for(id).await
        }
        _ => host.started().await,
    }
}
