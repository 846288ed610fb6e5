//! The catalog's answers in the form that each era of the protocol gives them.

use std::sync::LazyLock;

use nexus_catalog::Answer;
use nexus_core::CallError;
use nexus_core::mcp::drop_invalid_options;
use nexus_core::upstream::Refusal;
use nexus_net::exact_numbers;
use rmcp::ErrorData;
use rmcp::model::{InputRequiredResult, RequestId, ServerJsonRpcMessage};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value as Json, json};

const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
/// The members whose shape the protocol defines. Python writes `null` there for what is absent, and clients refuse that.
const DEFINED: [&str; 8] =
    ["content", "contents", "resource", "annotations", "icons", "messages", "arguments", "completion"];

/// What comes of a request: its answer, or questions for a modern client.
pub enum Step {
    Done(Result<Answer, Refusal>),
    Ask(InputRequiredResult),
}

/// A result for one era.
#[derive(Serialize)]
pub struct Complete {
    #[serde(flatten)]
    answer: Answer,
    #[serde(rename = "resultType", skip_serializing_if = "Option::is_none")]
    result_type: Option<&'static str>,
    #[serde(rename = "_meta", skip_serializing_if = "Meta::is_empty")]
    meta: Meta,
}

#[derive(Serialize)]
struct Meta {
    #[serde(flatten)]
    given: Option<Map<String, Json>>,
    /// A modern request stands alone, so each result says which server gave it.
    #[serde(rename = "io.modelcontextprotocol/serverInfo", skip_serializing_if = "Option::is_none")]
    server: Option<&'static RawValue>,
}

impl Meta {
    fn is_empty(&self) -> bool {
        self.server.is_none() && self.given.as_ref().is_none_or(Map::is_empty)
    }
}

impl Complete {
    pub fn new(mut answer: Answer, is_modern: bool) -> Self {
        static SERVER: LazyLock<Box<RawValue>> =
            LazyLock::new(|| to_raw_value(&crate::request::server()).unwrap_or_default());
        let (mut given, has_type) = (None, matches!(answer, Answer::Task(_)));
        if let Answer::Whole(result) = &mut answer {
            drop_nulls(result);
            result.shift_remove("resultType");
        }
        if let Answer::Whole(result) | Answer::Task(result) = &mut answer {
            given = result.shift_remove("_meta").and_then(|mut meta| meta.as_object_mut().map(std::mem::take));
            given.iter_mut().for_each(|meta| drop(meta.shift_remove(SERVER_INFO)));
        }
        Self {
            answer,
            result_type: (is_modern && !has_type).then_some("complete"),
            meta: Meta { given, server: is_modern.then(|| &**SERVER) },
        }
    }

    /// A list or a read. What a client sees depends on who it is, and can change at any time.
    pub fn cacheable(mut result: Json, is_modern: bool) -> Self {
        if is_modern {
            (result["ttlMs"], result["cacheScope"]) = (0.into(), "private".into());
        }
        Self::new(Answer::whole(result), is_modern)
    }

    pub fn of_call(mut answer: Answer, is_modern: bool) -> Self {
        if let Answer::Whole(result) = &mut answer {
            let is_unfit = |data: &Json| !is_modern && !data.is_object() && !data.is_null();
            let unfit =
                result.get("structuredContent").is_some_and(is_unfit).then(|| result.shift_remove("structuredContent"));
            let content = result.entry("content").or_insert(Json::Null);
            let mut blocks = content.as_array_mut().map(std::mem::take).unwrap_or_default();
            // A legacy client takes only an object there, so any other value must be among the texts.
            if let Some(data) = unfit.flatten().map(|data| to_text(&data)) {
                let is_same = |text: &str| serde_json::from_str::<Json>(text).ok() == serde_json::from_str(&data).ok();
                if !blocks.iter().filter_map(|block| block["text"].as_str()).any(is_same) {
                    blocks.insert(0, json!({ "type": "text", "text": data }));
                }
            }
            *content = blocks.into();
        }
        Self::new(answer, is_modern)
    }
}

fn drop_nulls(object: &mut Map<String, Json>) {
    object.retain(|_, member| !member.is_null());
    for (_, member) in object.iter_mut().filter(|(key, _)| DEFINED.contains(&key.as_str())) {
        match member {
            Json::Array(items) => items.iter_mut().filter_map(Json::as_object_mut).for_each(drop_nulls),
            other => other.as_object_mut().into_iter().for_each(drop_nulls),
        }
    }
}

/// An entry that is not a valid `T` would cost a client the whole list, so it is left out.
pub fn list<T: DeserializeOwned>(entries: Vec<Json>) -> Vec<Json> {
    let checked = |mut entry: Json| {
        entry.as_object_mut().into_iter().for_each(drop_nulls);
        drop_invalid_options(&mut entry);
        let is_valid = T::deserialize(&entry)
            .inspect_err(|error| tracing::warn!("{} is not listed: {error}", entry["name"]))
            .is_ok();
        is_valid.then_some(entry)
    };
    entries.into_iter().filter_map(checked).collect()
}

pub fn typed<T: DeserializeOwned>(result: Json) -> Result<T, CallError> {
    serde_json::from_value(result)
        .map_err(|error| CallError::Upstream(format!("the server's result is not valid MCP: {error}").into()))
}

pub fn to_text(message: &impl Serialize) -> String {
    let mut text = Vec::with_capacity(512);
    serde_json::to_writer(&mut text, message)
        .unwrap_or_else(|error| tracing::error!("cannot write a message: {error}"));
    exact_numbers::restore(String::from_utf8(text).unwrap_or_default())
}

/// The response to a call that rmcp does not handle.
pub fn response(id: RequestId, step: Result<Step, ErrorData>, is_modern: bool) -> String {
    #[derive(Serialize)]
    struct Response<T> {
        jsonrpc: &'static str,
        id: RequestId,
        result: T,
    }
    match step {
        Ok(Step::Done(Ok(answer))) => {
            to_text(&Response { jsonrpc: "2.0", id, result: Complete::of_call(answer, is_modern) })
        }
        Ok(Step::Ask(result)) => to_text(&Response { jsonrpc: "2.0", id, result }),
        Ok(Step::Done(Err(refusal))) => to_text(&ServerJsonRpcMessage::error(error(refusal, None), Some(id))),
        Err(error) => to_text(&ServerJsonRpcMessage::error(error, Some(id))),
    }
}

/// For a request about a tool or a prompt, or about the resource at `uri`.
pub fn error(refusal: impl Into<Refusal>, uri: Option<&str>) -> ErrorData {
    match (refusal.into(), uri) {
        (Refusal::Upstream(error), _) => {
            typed(error).unwrap_or_else(|invalid| ErrorData::internal_error(invalid.to_string(), None))
        }
        (Refusal::MissingCapability(needed), _) => {
            ErrorData::missing_required_client_capability(typed(needed).unwrap_or_default())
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
