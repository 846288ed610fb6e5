//! Answers a modern `tools/call` straight from its body.
//!
//! rmcp would start a service and two tasks for each, which costs several times what the call does. It still gets the calls
//! that want notices, since those need a stream, and the ones that break the protocol, in order to refuse them.

use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use nexus_catalog::Client;
use nexus_core::mcp::MODERN;
use rmcp::model::{ClientCapabilities, ErrorCode};
use serde::Deserialize;

use super::accept::JSON;
use crate::call_request::{CallRequest, METHOD};
use crate::notifications::Notices;
use crate::questions::{Era, Exchange, Operation};
use crate::results::{self, Step};
use crate::{Endpoint, request};

/// `None` if the request is for rmcp. Dropping the future, as a disconnection does, rolls the call back.
pub async fn answer(endpoint: &Endpoint, head: &Parts, body: &[u8]) -> Option<Response> {
    let has_only = |name: &str, value: &str| head.headers.get_all(name).iter().eq([value]);
    let is_modern_call = head.method == Method::POST
        && has_only("mcp-protocol-version", MODERN)
        && has_only("mcp-method", METHOD)
        && (has_only("content-type", JSON) || has_only("content-type", "application/json; charset=utf-8"))
        && !head.headers.contains_key("mcp-session-id");
    let CallRequest { id, tool, arguments, meta, protocol, given } =
        is_modern_call.then(|| CallRequest::parse(body))??;
    let wants_notices = protocol.progress_token.is_some() || protocol.log_level.is_some();
    if wants_notices || protocol.version() != Some(MODERN) || !has_only("mcp-name", &tool) {
        return None;
    }

    let (catalog, caller) =
        (&endpoint.catalog_for(Some(head)), endpoint.caller_named(Some(head), protocol.client_name()));
    let capabilities =
        protocol.capabilities.as_ref().filter(|given| ClientCapabilities::deserialize(*given).is_ok())?;
    let client = request::client(caller, capabilities, meta, true);
    let client = Client { permissions: catalog.permissions().clone(), ..client };
    let (wanted, notices) = (Operation::Call(&tool, &arguments), Notices::default());
    let exchange = Exchange { endpoint, catalog, wanted, client, notices, era: Era::Modern, read_turn: None };
    let step = match Box::pin(exchange.run(given, async |_| ())).await {
        Ok(Step::Done(Err(refusal))) => Err(results::error(refusal, None)),
        step => step,
    };
    let status = step.as_ref().map_or_else(|error| status_of(error.code), |_| StatusCode::OK);
    Some((status, [(CONTENT_TYPE, JSON)], results::response(id, step, true)).into_response())
}

fn status_of(code: ErrorCode) -> StatusCode {
    match code {
        ErrorCode::UNSUPPORTED_PROTOCOL_VERSION
        | ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY
        | ErrorCode::HEADER_MISMATCH => StatusCode::BAD_REQUEST,
        ErrorCode::METHOD_NOT_FOUND => StatusCode::NOT_FOUND,
        _ => StatusCode::OK,
    }
}
