//! Checks a server's result before it is passed on.

use nexus_net::exact_numbers;
use serde_json::{Value as Json, json};

#[derive(Debug, thiserror::Error)]
pub enum InvalidResult {
    #[error("its `{0}` is not a list of objects")]
    List(&'static str),
    #[error("its task has no `status`")]
    Task,
}

/// A client refuses a whole result for one block that it cannot read, so such a block becomes the text of its JSON.
pub fn check(method: &str, result: &mut Json) -> Result<(), InvalidResult> {
    let (field, list) = match method {
        "tasks/get" if result["status"] == "completed" => return check("tools/call", &mut result["result"]),
        "tasks/get" if !result["status"].is_string() => return Err(InvalidResult::Task),
        "tasks/get" | "tasks/update" | "tasks/cancel" => return Ok(()),
        "tools/call"
            if result["content"].is_null()
                && ["structuredContent", "isError"].iter().any(|key| !result[key].is_null()) =>
        {
            return Ok(());
        }
        "tools/call" => ("content", result.get_mut("content")),
        "prompts/get" => ("messages", result.get_mut("messages")),
        "resources/read" => ("contents", result.get_mut("contents")),
        _ => ("values", result.pointer_mut("/completion/values")),
    };
    let items = list.and_then(Json::as_array_mut).ok_or(InvalidResult::List(field))?;
    for item in items {
        match field {
            "values" => {}
            _ if !item.is_object() => return Err(InvalidResult::List(field)),
            "content" => make_readable(item),
            "messages" => make_readable(&mut item["content"]),
            _ => {}
        }
    }
    Ok(())
}

/// A block that cannot be mended, or is of an unknown type, becomes a text block with its JSON.
fn make_readable(block: &mut Json) {
    if !nexus_core::mcp::mend_block(block) {
        let text = block.as_str().map_or_else(|| exact_numbers::restore(block.to_string()), String::from);
        *block = json!({ "type": "text", "text": text });
    }
}
