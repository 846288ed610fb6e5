//! The requests of MCP that a handler's questions stand for, and their answers.

use std::time::Instant;

use nexus_reactor::{Misuse, Question, Schema, Value, rounded_integer};
use serde_json::{Value as Json, json};

use super::content::check_block;

const MAX_SCHEMA_BYTES: usize = 64 << 10;
/// Each kind of question: its name in tokens, its method in MCP, and the capability that a client declares for it.
pub const QUESTION_KINDS: [(&str, &str, &str); 3] = [
    ("elicit", "elicitation/create", "elicitation"),
    ("sample", "sampling/createMessage", "sampling"),
    ("roots", "roots/list", "roots"),
];

fn is_field(field: &Json) -> bool {
    match field["type"].as_str() {
        Some("array") => field["items"]["enum"].is_array() || field["items"]["anyOf"].is_array(),
        other => matches!(other, Some("string" | "number" | "integer" | "boolean")),
    }
}

fn is_conversation(messages: &Json) -> bool {
    let is_block =
        |block: &Json| matches!(block["type"].as_str(), Some("tool_use" | "tool_result")) || check_block(block).is_ok();
    let is_message = |message: &Json| {
        let content = &message["content"];
        matches!(message["role"].as_str(), Some("user" | "assistant"))
            && content.as_array().map_or_else(|| is_block(content), |blocks| blocks.iter().all(is_block))
    };
    messages.as_array().is_some_and(|messages| messages.iter().all(is_message))
}

/// `request` is a text, or the method's parameters.
pub fn request(kind: &str, request: Json) -> Result<(&'static str, Json), Misuse> {
    let (_, method, _) =
        QUESTION_KINDS.into_iter().find(|(name, ..)| *name == kind).ok_or("ask with elicit, sample or roots")?;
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
            Schema::new(&schema).map_err(|reason| Misuse(format!("its schema is not valid: {reason}").into()))?;
            json!({ "message": message, "requestedSchema": schema })
        }
        (_, Json::String(text)) => {
            json!({ "messages": [{ "role": "user", "content": { "type": "text", "text": text } }], "maxTokens": 1024 })
        }
        (_, request) if is_conversation(&request["messages"]) && request["maxTokens"].is_u64() => request,
        _ => return Err("give it a key and then a prompt, or { messages: [{ role, content }], maxTokens }".into()),
    };
    Ok((method, params))
}

pub fn accept(question: &Question, answer: &Json, deadline: Instant) -> Option<Json> {
    match (question.method, answer["action"].as_str()) {
        ("roots/list", _) => answer["roots"].is_array().then(|| answer.clone()),
        ("sampling/createMessage", _) => {
            (answer["content"].is_object() || answer["content"].is_array()).then(|| answer.clone())
        }
        (_, Some(action @ ("decline" | "cancel"))) => Some(json!({ "action": action })),
        (_, Some("accept")) => {
            let (schema, mut content) =
                (&question.params["requestedSchema"], answer["content"].as_object().cloned().unwrap_or_default());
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
