//! What passes between a handler and its caller before the result: questions, their answers, progress and logs.
//!
//! No call waits for a person. At a question without an answer it fails, and its caller runs it again with the answer.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;
use serde_json::{Value as Json, json};

use crate::program::Schema;
use crate::value::rounded_integer;
use crate::{LogLine, Value};

const MAX_SCHEMA_BYTES: usize = 64 << 10;
/// Each kind of question: its name in tokens, its method in MCP, and the capability that a client declares for it.
pub const QUESTION_KINDS: [(&str, &str, &str); 3] = [
    ("elicit", "elicitation/create", "elicitation"),
    ("sample", "sampling/createMessage", "sampling"),
    ("roots", "roots/list", "roots"),
];

/// Something that a handler wants to know from its caller.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Question {
    /// What the answer goes under, in [`CallOptions::answers`](crate::CallOptions::answers).
    pub key: String,
    /// `elicitation/create`, `sampling/createMessage` or `roots/list`. The answer is that method's result in MCP.
    pub method: &'static str,
    /// That method's parameters.
    pub params: Json,
    /// Differs whenever the question does.
    #[doc(hidden)]
    pub fingerprint: String,
}

/// What the host knows of the client behind a call.
#[derive(Clone, Default)]
pub struct ClientSide {
    /// By key, the fingerprints of the questions that the answers were given to. An answer to another does not count.
    pub asked: BTreeMap<String, String>,
    /// The kinds of question that it can answer.
    pub kinds: Vec<&'static str>,
    /// Hears of the call while it runs.
    pub listener: Option<Arc<Listener>>,
}

type Listener = dyn Fn(Report<'_>) + Send + Sync;

/// News of a call that is still running.
pub enum Report<'a> {
    /// From `$progress`: how much is done, of how much, and in words.
    Progress(f64, Option<f64>, Option<&'a str>),
    /// From `$log` or `console`.
    Log(&'a LogLine),
}

impl fmt::Debug for ClientSide {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientSide").finish_non_exhaustive()
    }
}

fn is_field(field: &Json) -> bool {
    match field["type"].as_str() {
        Some("array") => field["items"]["enum"].is_array() || field["items"]["anyOf"].is_array(),
        other => matches!(other, Some("string" | "number" | "integer" | "boolean")),
    }
}

fn is_conversation(messages: &Json) -> bool {
    let is_block = |block: &Json| {
        matches!(block["type"].as_str(), Some("tool_use" | "tool_result")) || crate::check_block(block).is_ok()
    };
    let is_message = |message: &Json| {
        let content = &message["content"];
        matches!(message["role"].as_str(), Some("user" | "assistant"))
            && content.as_array().map_or_else(|| is_block(content), |blocks| blocks.iter().all(is_block))
    };
    messages.as_array().is_some_and(|messages| messages.iter().all(is_message))
}

impl Question {
    /// `request` is a text, or the method's parameters. The error is for the handler's author.
    pub(crate) fn new(kind: &str, key: &str, request: Json) -> Result<Self, String> {
        let (_, method, _) =
            QUESTION_KINDS.into_iter().find(|(own, ..)| *own == kind).ok_or("ask with elicit, sample or roots")?;
        if !(1..=100).contains(&key.len()) {
            return Err("its first argument is the question's key, of up to 100 bytes".into());
        }
        let params = match (kind, request) {
            ("roots", _) => json!({}),
            ("elicit", request) => {
                let message = request
                    .as_str()
                    .or(request["message"].as_str())
                    .ok_or("give it a key and then a message, or { message, schema }")?;
                let mut schema = request
                    .get("schema")
                    .or(request.get("requestedSchema"))
                    .cloned()
                    .unwrap_or_else(|| json!({ "properties": {} }));
                let is_flat = schema["properties"].as_object().is_some_and(|fields| fields.values().all(is_field));
                if !is_flat || schema.to_string().len() > MAX_SCHEMA_BYTES {
                    return Err("its schema needs `properties` that are each a string, number, integer, boolean, or an array whose `items` have an `enum`, and must be under 64 KiB".into());
                }
                schema["type"] = "object".into();
                Schema::new(&schema).map_err(|reason| format!("its schema is not valid: {reason}"))?;
                json!({ "message": message, "requestedSchema": schema })
            }
            (_, Json::String(text)) => {
                json!({ "messages": [{ "role": "user", "content": { "type": "text", "text": text } }], "maxTokens": 1024 })
            }
            (_, request) if is_conversation(&request["messages"]) && request["maxTokens"].is_u64() => request,
            _ => return Err("give it a key and then a prompt, or { messages: [{ role, content }], maxTokens }".into()),
        };
        Ok(Self {
            key: key.into(),
            method,
            fingerprint: crate::sha256([method.as_bytes(), params.to_string().as_bytes()])[..32].into(),
            params,
        })
    }

    /// The answer as the handler gets it, unless it is not one to this question.
    pub(crate) fn accept(&self, answer: &Json, deadline: Instant) -> Option<Json> {
        match (self.method, answer["action"].as_str()) {
            ("roots/list", _) => answer["roots"].is_array().then(|| answer.clone()),
            ("sampling/createMessage", _) => {
                (answer["content"].is_object() || answer["content"].is_array()).then(|| answer.clone())
            }
            (_, Some(action @ ("decline" | "cancel"))) => Some(json!({ "action": action })),
            (_, Some("accept")) => {
                let (schema, mut content) =
                    (&self.params["requestedSchema"], answer["content"].as_object().cloned().unwrap_or_default());
                let fields = schema["properties"].as_object()?;
                content.retain(|name, _| fields.contains_key(name));
                for (name, default) in fields.iter().filter_map(|(name, field)| Some((name, field.get("default")?))) {
                    content.entry(name).or_insert_with(|| default.clone());
                }
                let content = Json::from(content);
                let fits = rounded_integer(&content).is_none()
                    && Schema::new(schema).ok()?.check(&Value::from(&content), deadline).is_ok();
                fits.then(|| json!({ "action": "accept", "content": content }))
            }
            _ => None,
        }
    }
}
