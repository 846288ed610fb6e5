//! Answers to requests that are refused before they are parsed.

use nexus_catalog::Answer;
use nexus_core::CallError;
use rmcp::ErrorData;
use rmcp::model::{RequestId, ServerJsonRpcMessage};
use serde::Deserialize;

use crate::results::{self, Step};

#[derive(Deserialize)]
struct Envelope<'a> {
    id: RequestId,
    method: &'a str,
}

/// The response to a message, if that is a request. A call fails as a call.
pub fn response(message: &[u8], error: CallError, is_modern: bool) -> Option<ServerJsonRpcMessage> {
    let Ok(Envelope { id, method }) = serde_json::from_slice(message) else {
        tracing::warn!("ignored a message: {error}");
        return None;
    };
    let step = match method {
        "tools/call" => Ok(Step::Done(Ok(Answer::of_error(error)))),
        _ => Err(ErrorData::invalid_request(error.to_string(), None)),
    };
    Some(results::response(id, step, is_modern))
}
