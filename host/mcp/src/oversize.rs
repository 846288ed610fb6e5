//! Answers to requests that are too large to be parsed.

use nexus_core::catalog::Answer;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::Endpoint;
use crate::request::{SERVER_INFO, server};

const INVALID_REQUEST: i32 = -32600;

#[derive(Deserialize)]
struct Envelope<'a> {
    id: rmcp::model::RequestId,
    method: &'a str,
}

impl Endpoint {
    pub(crate) fn too_long(&self) -> String {
        let most = self.catalog.max_request_bytes();
        format!("the request is over {most} bytes; send less, or raise `value_bytes` under [limits]")
    }

    /// The response to a message with too many parts, or `null` if it is no request. A call fails as a call.
    pub(crate) fn refusal_of(&self, message: &[u8], is_modern: impl FnOnce() -> bool) -> Option<Json> {
        let error = self.catalog.admit_request(message).err()?;
        let Ok(Envelope { id, method }) = serde_json::from_slice(message) else {
            tracing::warn!("ignored a message with too many parts; raise `value_bytes` under [limits]");
            return Some(Json::Null);
        };
        if method != "tools/call" {
            let error = json!({ "code": INVALID_REQUEST, "message": error.to_string() });
            return Some(json!({ "jsonrpc": "2.0", "id": id, "error": error }));
        }
        let mut result = Answer::of_error(error).into_result();
        if is_modern() {
            (result["resultType"], result["_meta"]) = ("complete".into(), json!({ SERVER_INFO: server() }));
        }
        Some(json!({ "jsonrpc": "2.0", "id": id, "result": result }))
    }
}
