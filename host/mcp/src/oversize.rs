//! Answers to requests that are too large to be parsed.

use nexus_core::catalog::Answer;
use nexus_core::limits;
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::Endpoint;

const INVALID_REQUEST: i32 = -32600;

#[derive(Default, Deserialize)]
struct Envelope<'a> {
    id: Option<rmcp::model::RequestId>,
    method: Option<&'a str>,
}

impl Endpoint {
    pub(crate) fn too_long(&self) -> String {
        let most = self.catalog.max_request_bytes();
        format!("the request is over {most} bytes; send less, or raise `value_bytes` under [limits]")
    }

    /// The response to a message with too many parts. A call fails as it would have once it was parsed.
    pub(crate) fn refusal_of(&self, message: &[u8], is_modern: impl FnOnce() -> bool) -> Option<Json> {
        let error = limits(&self.host).admit_request(message).err()?;
        let Envelope { id, method } = serde_json::from_slice(message).unwrap_or_default();
        if id.is_none() || method != Some("tools/call") {
            let error = json!({ "code": INVALID_REQUEST, "message": error.to_string() });
            return Some(json!({ "jsonrpc": "2.0", "id": id, "error": error }));
        }
        let mut result = Answer::of_error(error).into_result();
        if is_modern() {
            result["resultType"] = "complete".into();
        }
        Some(json!({ "jsonrpc": "2.0", "id": id, "result": result }))
    }
}
