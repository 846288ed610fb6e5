//! The catalog's plain JSON as rmcp's types.

use nexus_catalog::Answer;
use nexus_core::CallError;
use nexus_core::upstream::Refusal;
use rmcp::ErrorData;
use rmcp::model::{CallToolResult, InputRequiredResult, RequestId, ServerJsonRpcMessage, ServerResult};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use crate::request::name_server_if;

/// What comes of a request: its answer, or questions for a modern client.
pub enum Step {
    Done(Result<Answer, Refusal>),
    Ask(InputRequiredResult),
}

/// An entry that is not valid would cost a client the whole list, so it is left out.
pub fn list<T: DeserializeOwned>(entries: Vec<Json>) -> Vec<T> {
    let read = |entry: Json| {
        T::deserialize(&entry).inspect_err(|error| tracing::warn!("{} is not listed: {error}", entry["name"])).ok()
    };
    entries.into_iter().filter_map(read).collect()
}

pub fn typed<T: DeserializeOwned>(result: Json) -> Result<T, CallError> {
    serde_json::from_value(result)
        .map_err(|error| CallError::Upstream(format!("the server's result is not valid MCP: {error}").into()))
}

pub fn of_call(answer: Answer, is_modern: bool) -> CallToolResult {
    let mut result = match answer {
        Answer { is_relayed, ref json, .. } if is_relayed || json.get("content").is_some() => {
            typed(answer.into_result()).unwrap_or_else(|error| CallToolResult::structured_error(json!(error)))
        }
        Answer { success: true, json, .. } => CallToolResult::structured(json),
        Answer { json, .. } => CallToolResult::structured_error(json),
    };
    name_server_if(is_modern, &mut result.meta);
    result
}

/// The response to a call that rmcp does not handle, in the form that it would give to that era.
pub fn response(id: RequestId, step: Result<Step, ErrorData>, is_modern: bool) -> ServerJsonRpcMessage {
    let mut result = match step {
        Ok(Step::Done(Ok(answer))) => ServerResult::CallToolResult(of_call(answer, is_modern)),
        Ok(Step::Ask(questions)) => ServerResult::InputRequiredResult(questions),
        Ok(Step::Done(Err(refusal))) => return ServerJsonRpcMessage::error(error(refusal, None), Some(id)),
        Err(error) => return ServerJsonRpcMessage::error(error, Some(id)),
    };
    if is_modern {
        result.fill_missing_result_type();
    } else {
        result.strip_result_type_for_legacy_peer();
        result.strip_non_object_output_for_legacy_peer();
    }
    ServerJsonRpcMessage::response(result, id)
}

/// For a request about a tool or a prompt, or about the resource at `uri`.
pub fn error(refusal: impl Into<Refusal>, uri: Option<&str>) -> ErrorData {
    match (refusal.into(), uri) {
        (Refusal::Upstream(error), _) => {
            typed(error).unwrap_or_else(|invalid| ErrorData::internal_error(invalid.to_string(), None))
        }
        (questions @ Refusal::Questions(_), uri) => error(CallError::from(questions), uri),
        (Refusal::Own(error @ CallError::NotFound(_)), Some(uri)) => {
            ErrorData::resource_not_found(error.to_string(), Some(json!({ "uri": uri })))
        }
        (Refusal::Own(error @ (CallError::NotFound(_) | CallError::InvalidArgument(_))), _) => {
            ErrorData::invalid_params(error.to_string(), None)
        }
        (Refusal::Own(error), _) => {
            let mut data = json!({ "code": error.code() });
            uri.into_iter().for_each(|uri| data["uri"] = uri.into());
            ErrorData::internal_error(error.to_string(), Some(data))
        }
    }
}
