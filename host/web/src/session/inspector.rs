//! What the inspector shows. It is made of what MCP clients may read, so no private key is in it.

use nexus_core::CallError;
use nexus_reactor::{Panel, Value, shorten};
use serde_json::{Value as Json, json};

const MAX_VALUE_BYTES: usize = 16 << 10;
const MAX_COMMITS: usize = 50;
const MAX_OPERATIONS: usize = 20;

pub async fn inspect(panel: &Panel) -> Result<Json, CallError> {
    let (program, (version, state), (_, computed)) = (panel.program(), panel.state().await?, panel.computed().await?);
    let keys = program.panel.state.iter().map(|key| {
        let described = json!({ "name": key.name, "type": key.r#type.name(), "description": key.description, "private": key.private });
        with_value(described, state.child(&key.name))
    });
    let computed =
        program.panel.computed.iter().map(|own| with_value(json!({ "name": own.name }), computed.child(&own.name)));
    let tools = program.public_tools().map(|(index, tool)| {
        json!({
            "name": tool.name,
            "description": tool.description.as_deref().unwrap_or_default(),
            "capabilities": Vec::from_iter(program.tokens(tool.handler).iter().map(ToString::to_string)),
            "declared": program.panel.handlers[tool.handler].declared,
            "schema": program.signatures[index].schema(),
        })
    });
    let mut history = Vec::new();
    let collect = |commit: Value| {
        history.push(summary(&commit));
        history.len() < MAX_COMMITS
    };
    panel.history(0, collect).await?;
    Ok(json!({
        "type": "inspection", "version": version, "state": Vec::from_iter(keys), "computed": Vec::from_iter(computed),
        "tools": Vec::from_iter(tools), "logs": panel.logs(), "history": history, "canUndo": program.panel.undo,
    }))
}

fn with_value(mut described: Json, value: Option<&Value>) -> Json {
    if let Some(value) = value {
        described["value"] = start_of(value, MAX_VALUE_BYTES);
        (described["isCut"], described["bytes"]) = ((value.size() > MAX_VALUE_BYTES).into(), value.size().into());
    }
    described
}

fn summary(commit: &Value) -> Json {
    let Value::Object(members) = commit else { return Json::Null };
    let member = |(name, value): (&str, &Value)| {
        let cut = |value| start_of(value, MAX_VALUE_BYTES / MAX_OPERATIONS);
        (
            name.to_owned(),
            if name == "patch" { value.items().take(MAX_OPERATIONS).map(cut).collect() } else { cut(value) },
        )
    };
    members.iter().map(member).collect()
}

/// As much of a value as fits in about `bytes`.
fn start_of(value: &Value, mut bytes: usize) -> Json {
    let whole = bytes;
    let mut part = |part: &Value| {
        let room = Some(bytes).filter(|room| *room > 0)?;
        bytes = bytes.saturating_sub(part.size() + 1);
        Some(start_of(part, room))
    };
    match value {
        Value::Text(text) => shorten(text, whole).into(),
        Value::List(list) => list.iter().map_while(part).collect(),
        Value::Object(object) => {
            object.iter().map_while(|(key, member)| Some((shorten(key, 200), part(member)?))).collect()
        }
        _ => value.to_json(),
    }
}
