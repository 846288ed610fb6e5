//! Answers to requests that are refused before they are parsed.

use nexus_core::CallError;
use nexus_core::catalog::Answer;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::request::{SERVER_INFO, server};

const INVALID_REQUEST: i32 = -32600;

#[derive(Deserialize)]
struct Envelope<'a> {
    id: rmcp::model::RequestId,
    method: &'a str,
}

/// The response to a message, if that is a request. A call fails as a call.
pub fn response(message: &[u8], error: CallError, is_modern: bool) -> Option<Json> {
    let Ok(Envelope { id, method }) = serde_json::from_slice(message) else {
        tracing::warn!("ignored a message: {error}");
        return None;
    };
    if method != "tools/call" {
        let error = json!({ "code": INVALID_REQUEST, "message": error.to_string() });
        return Some(json!({ "jsonrpc": "2.0", "id": id, "error": error }));
    }
    let mut result = Answer::of_error(error).into_result();
    if is_modern {
        (result["resultType"], result["_meta"]) = ("complete".into(), json!({ SERVER_INFO: server() }));
    }
    Some(json!({ "jsonrpc": "2.0", "id": id, "result": result }))
}
